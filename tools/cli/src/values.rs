//! Parsers for the values of flags.

use std::time::Duration;

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};

/// One of `all`, by the name that `describe` gives it. Help and completions list them.
pub fn one_of<T: Copy + Send + Sync, V: Into<PossibleValue> + 'static>(
    all: &'static [T],
    describe: fn(T) -> V,
) -> impl TypedValueParser<Value = T> {
    let named = move |name: String| {
        let found = all.iter().copied().find(|value| describe(*value).into().get_name() == name);
        found.expect("clap admits only the listed names")
    };
    PossibleValuesParser::new(all.iter().copied().map(describe)).map(named)
}

/// A share that is a number and not negative. It may end in `%`.
pub fn percentage(text: &str) -> Result<f64, &'static str> {
    let percent = text.trim_end_matches('%').parse().ok();
    percent
        .filter(|percent: &f64| percent.is_finite() && *percent >= 0.0)
        .ok_or("write a number from 0 up, such as 5")
}

/// Nanoseconds, from a time as reports write it. A bare number is in seconds.
pub fn time(text: &str) -> Result<u64, &'static str> {
    const HINT: &str = "write a number and ns, us, ms, s, m or h, such as 1.5s";
    let (number, unit) = text.split_at(text.trim_end_matches(char::is_alphabetic).len());
    let units = [
        ("ns", 1e-9),
        ("us", 1e-6),
        ("µs", 1e-6),
        ("ms", 1e-3),
        ("s", 1.0),
        ("", 1.0),
        ("m", 60.0),
        ("h", 3600.0),
    ];
    let (_, seconds) = units.into_iter().find(|(name, _)| *name == unit).ok_or(HINT)?;
    let time =
        Duration::try_from_secs_f64(number.trim().parse::<f64>().or(Err(HINT))? * seconds).or(Err(HINT))?;
    time.as_nanos().try_into().or(Err(HINT))
}
