//! The options that every host takes.

use std::path::{Path, PathBuf};
use std::time::Duration;

use opscope::{Level, Options};

/// How to record a program. The field comments are the command line's help.
#[derive(Clone, Debug)]
#[cfg_attr(feature = "command-line", derive(clap::Args))]
pub struct RecordOptions {
    /// How much to record; each level adds to the one before
    #[cfg_attr(feature = "command-line", arg(long, default_value_t, value_parser = flags::level_parser()))]
    pub level: Level,
    /// Samples a second
    #[cfg_attr(feature = "command-line", arg(long, value_name = "HZ", default_value_t = Self::default().rate))]
    #[cfg_attr(feature = "command-line", arg(value_parser = flags::rate_parser(), allow_negative_numbers = true))]
    pub rate: u32,
    /// Keep each thread's last N bytecodes and events, and save them at the end and on an error
    #[cfg_attr(feature = "command-line", arg(long, value_name = "N", default_value_t = 0))]
    #[cfg_attr(feature = "command-line", arg(value_parser = flags::history_parser()))]
    pub history: usize,
    /// The profile to write [default: the program's name with .opscope, numbered if that is taken]
    #[cfg_attr(feature = "command-line", arg(short, long, value_name = "FILE"))]
    pub output: Option<PathBuf>,
    /// Also write the HTML report
    #[cfg(feature = "command-line")]
    #[arg(long, value_name = "FILE")]
    pub html: Option<PathBuf>,
    /// A label that tells this run from others after a merge; may be repeated
    #[cfg_attr(feature = "command-line", arg(long = "label", value_name = "KEY=VALUE", value_parser = parse_label))]
    pub labels: Vec<(String, String)>,
    /// Stop writing the trace and the timeline at this size; totals are still written
    #[cfg_attr(feature = "command-line", arg(long, value_name = "MIB", default_value_t = Self::default().max_size))]
    pub max_size: u64,
    /// At level `trace`, drop and count records rather than wait when a ring is full
    #[cfg_attr(feature = "command-line", arg(long))]
    pub lossy: bool,
    /// At level `time`, put calls that last this many microseconds on the timeline
    #[cfg_attr(feature = "command-line", arg(long, value_name = "US"))]
    #[cfg_attr(feature = "command-line", arg(default_value_t = Self::default().span_threshold))]
    pub span_threshold: u64,
    /// Print no summary
    #[cfg_attr(feature = "command-line", arg(short, long))]
    pub quiet: bool,
}

impl Default for RecordOptions {
    fn default() -> Self {
        Options::default().into()
    }
}

impl From<Options> for RecordOptions {
    fn from(options: Options) -> Self {
        RecordOptions {
            level: options.level,
            rate: options.rate_hz,
            history: options.history,
            output: options.output,
            #[cfg(feature = "command-line")]
            html: None,
            labels: options.labels.into_iter().collect(),
            max_size: options.max_file_bytes >> 20,
            lossy: options.lossy,
            span_threshold: options.span_threshold.as_micros() as u64,
            quiet: false,
        }
    }
}

impl RecordOptions {
    /// Sets the label `process`, unless the user has.
    pub fn set_process_label(&mut self, name: String) {
        // Of two labels with one key, the later one counts.
        self.labels.insert(0, ("process".into(), name));
    }

    pub(crate) fn to_profiler_options(&self, output: &Path, counts_bytecodes: bool) -> Options {
        Options {
            level: self.level,
            rate_hz: self.rate,
            history: self.history,
            output: Some(output.into()),
            max_file_bytes: self.max_size.saturating_mul(1 << 20),
            span_threshold: Duration::from_micros(self.span_threshold),
            lossy: self.lossy,
            labels: self.labels.iter().cloned().collect(),
            counts_bytecodes,
            ..Options::default()
        }
    }
}

#[cfg(feature = "command-line")]
pub use flags::parse_label;

#[cfg(feature = "command-line")]
mod flags {
    use std::ffi::OsString;

    use clap::builder::{PossibleValuesParser, RangedU64ValueParser, TypedValueParser};
    use opscope::{Level, limits};

    use super::RecordOptions;

    pub fn level_parser() -> impl TypedValueParser<Value = Level> {
        PossibleValuesParser::new(Level::ALL.map(Level::name)).try_map(|name| name.parse())
    }

    pub fn rate_parser() -> impl TypedValueParser<Value = u32> {
        clap::value_parser!(u32).range(1..=i64::from(limits::RATE_HZ))
    }

    pub fn history_parser() -> impl TypedValueParser<Value = usize> {
        RangedU64ValueParser::new().range(0..=limits::HISTORY as u64)
    }

    /// Splits a label into its key and value.
    ///
    /// # Errors
    /// If `text` has no `=`.
    pub fn parse_label(text: &str) -> Result<(String, String), &'static str> {
        text.split_once('=').map(|(key, value)| (key.into(), value.into())).ok_or("write it as KEY=VALUE")
    }

    impl RecordOptions {
        /// The flags that parse as these options, for passing them to another process.
        pub fn to_arguments(&self) -> Vec<OsString> {
            let mut arguments = vec![
                format!("--level={}", self.level),
                format!("--rate={}", self.rate),
                format!("--history={}", self.history),
                format!("--max-size={}", self.max_size),
                format!("--span-threshold={}", self.span_threshold),
            ];
            arguments.extend(self.labels.iter().map(|(key, value)| format!("--label={key}={value}")));
            arguments.extend(self.lossy.then(|| "--lossy".into()));
            arguments.extend(self.quiet.then(|| "--quiet".into()));
            let paths = [("--output=", &self.output), ("--html=", &self.html)].into_iter();
            let paths = paths.filter_map(|(flag, path)| {
                Some(OsString::from_iter([flag.as_ref(), path.as_ref()?.as_os_str()]))
            });
            arguments.into_iter().map(OsString::from).chain(paths).collect()
        }
    }
}
