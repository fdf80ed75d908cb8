//! Reading views back, and all that makes the profiles for them.

use opscope::Profile;
use opscope_report::table::Format;
use opscope_report::{Options, Report, View, ViewError};
use serde_json::Value;

pub use crate::guest::*;
pub use crate::sketch::{MS, Sketch};

pub fn written(report: &Report, view: View, format: Option<Format>) -> Result<String, ViewError> {
    let mut out = Vec::new();
    view.write(report, format, &mut out)?;
    Ok(String::from_utf8(out).unwrap())
}

/// Each row of a view as some of its values, between spaces. An absent one is `-`.
pub fn rows(profile: &Profile, view: View, keys: &str) -> Vec<String> {
    rows_with(profile, Options::default(), view, keys)
}

pub fn rows_with(profile: &Profile, options: Options, view: View, keys: &str) -> Vec<String> {
    let value = |row: &Value, key| match row.get(key).unwrap_or_else(|| panic!("{view} has no key {key}")) {
        Value::Null => "-".into(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    };
    let json = written(&Report::with(profile, options), view, Some(Format::Json)).unwrap();
    let rows: Vec<Value> = serde_json::from_str(&json).unwrap();
    rows.iter().map(|row| keys.split(' ').map(|key| value(row, key)).collect::<Vec<_>>().join(" ")).collect()
}

/// Without the profiler's own frames, which a real run has or not as its samples fall.
pub fn guests(mut rows: Vec<String>) -> Vec<String> {
    rows.retain(|row| !row.starts_with('['));
    rows.sort();
    rows
}

pub fn text(profile: &Profile, options: Options, view: View) -> String {
    written(&Report::with(profile, options), view, None).unwrap()
}
