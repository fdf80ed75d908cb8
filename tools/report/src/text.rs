//! Figures and names as people read them.

use std::borrow::Cow;
use std::fmt::Display;

use anstyle::{AnsiColor, Style};
use opscope::Priority;

/// Text that a terminal shows rather than obeys: control characters, those that reorder what is around them,
/// and the two more that XML cannot hold are written as escapes such as `\n` and `\u{1b}`.
pub fn printable(text: &str) -> Cow<'_, str> {
    let acts = |c: char| {
        c.is_control()
            || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}')
    };
    if !text.contains(acts) {
        return text.into();
    }
    let mut shown = String::with_capacity(text.len() + 8);
    text.chars().for_each(|c| if acts(c) { shown.extend(c.escape_default()) } else { shown.push(c) });
    shown.into()
}

/// At most `width` characters, with an ellipsis for the middle, where a path or a name says least.
pub(crate) fn shortened(text: &str, width: usize) -> Cow<'_, str> {
    let len = text.chars().count();
    if len <= width {
        return text.into();
    }
    let head = width / 3;
    let tail = text.chars().skip(len + head + 1 - width);
    text.chars().take(head).chain(['…']).chain(tail).collect()
}

/// A whole number with commas between its thousands.
pub(crate) fn number(value: impl Into<i128>) -> String {
    let value = value.into();
    let mut text = value.to_string();
    let first = usize::from(value < 0) + 1;
    for at in (first..text.len().saturating_sub(2)).rev().step_by(3) {
        text.insert(at, ',');
    }
    text
}

/// A number of things, such as `1 thread` or `2,000 samples`.
pub fn counted(count: u64, noun: &str) -> String {
    format!("{} {noun}{}", number(count), if count == 1 { "" } else { "s" })
}

/// Nanoseconds, to three figures, in a unit that suits them.
pub fn duration(ns: u64) -> String {
    scaled(ns, 1000.0, &["ns", "µs", "ms", "s"])
}

/// Bytes, to three figures, in a unit that suits them.
pub(crate) fn bytes(bytes: u64) -> String {
    scaled(bytes, 1024.0, &["B", "KiB", "MiB", "GiB", "TiB"])
}

fn scaled(value: u64, step: f64, units: &[&str]) -> String {
    let (mut value, mut unit) = (value as f64, 0);
    while value >= step - 0.5 && unit + 1 < units.len() {
        (value, unit) = (value / step, unit + 1);
    }
    let decimals = if unit == 0 { 0 } else { usize::from(value < 99.95) + usize::from(value < 9.995) };
    format!("{value:.decimals$} {}", units[unit])
}

/// A source position as far as it is known: `file:line`, `file` or nothing.
pub(crate) fn position(file: Option<&str>, line: Option<u32>) -> String {
    match (file, line) {
        (Some(file), Some(line)) => format!("{file}:{line}"),
        (file, _) => file.unwrap_or_default().into(),
    }
}

/// How much a log message matters, in a word.
pub(crate) fn priority(priority: Priority) -> &'static str {
    ["debug", "info", "warning", "error"][priority as usize]
}

/// Colours text, or leaves it plain.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Paint(pub bool);

impl Paint {
    pub const HEADING: Style = Style::new().bold();
    pub const FAINT: Style = Style::new().dimmed();
    pub const WARM: Style = AnsiColor::Yellow.on_default();
    pub const HOT: Style = AnsiColor::Red.on_default().bold();
    pub const MISSED: Style = AnsiColor::Magenta.on_default();

    pub fn with(self, style: Style, text: impl Display) -> String {
        if self.0 { format!("{style}{text}{style:#}") } else { text.to_string() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn figures_read_well_at_their_edges() {
        assert_eq!([0, 999, 1000, -123_456, i64::MIN].map(number)[..4], ["0", "999", "1,000", "-123,456"]);
        assert_eq!(
            [0, 999, 9_996, 999_600, 7_200_000_000_000].map(duration),
            ["0 ns", "999 ns", "10.0 µs", "1.00 ms", "7200 s"]
        );
        assert_eq!([1023, 1024, 5 << 30].map(bytes), ["1023 B", "1.00 KiB", "5.00 GiB"]);
    }
}
