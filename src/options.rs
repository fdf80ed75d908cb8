//! What a profiler is started with.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fmt::Display;
use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

use crate::{Clock, Error, Level, limits};

/// How to profile. Set the fields that matter and take the rest from `..Options::default()`.
#[derive(Clone, Debug)]
pub struct Options {
    /// How much to record. The default is [`Level::Sample`].
    pub level: Level,
    /// Samples a second, on average. The default is 1,000.
    pub rate_hz: u32,
    /// How many records each thread's flight recorder keeps. The default, 0, switches it off.
    pub history: usize,
    /// The file to append to twice a second. An existing file is replaced only if it is empty or a profile.
    pub output: Option<PathBuf>,
    /// The size at which the file stops taking the timeline and the trace. Totals are still appended.
    pub max_file_bytes: u64,
    /// How many distinct stacks are kept. Further ones fold into `[other]`.
    pub max_stacks: usize,
    /// At [`Level::Time`], calls and phases at least this long go on the timeline. The default is 1 ms.
    pub span_threshold: Duration,
    /// At [`Level::Trace`], drop and count records rather than wait when a ring is full.
    pub lossy: bool,
    /// Whether the host calls `step` for every bytecode. If not, bytecode counts are absent rather than 0.
    pub counts_bytecodes: bool,
    /// What [`Probe::charge`](crate::Probe::charge) counts in, such as `gas`.
    pub cost_unit: String,
    /// Labels that tell this run from others after a merge. `host` and `process` have defaults.
    pub labels: BTreeMap<String, String>,
    /// The source of wall time, if not the system's.
    pub clock: Option<Clock>,
}

impl Default for Options {
    fn default() -> Self {
        Options {
            level: Level::default(),
            rate_hz: 1000,
            history: 0,
            output: None,
            max_file_bytes: limits::FILE_BYTES,
            max_stacks: limits::STACKS,
            span_threshold: Duration::from_millis(1),
            lossy: false,
            counts_bytecodes: true,
            cost_unit: "cost".into(),
            labels: BTreeMap::new(),
            clock: None,
        }
    }
}

impl From<Level> for Options {
    fn from(level: Level) -> Self {
        Options { level, ..Options::default() }
    }
}

/// An environment variable, unless it is unset or empty.
fn variable(name: &str) -> Option<OsString> {
    std::env::var_os(name).filter(|value| !value.is_empty())
}

fn parsed<T: FromStr<Err: Display>>(name: &'static str, default: T) -> Result<T, Error> {
    let Some(value) = variable(name).map(|value| value.display().to_string()) else { return Ok(default) };
    value.parse().map_err(|cause: T::Err| Error::Environment { name, cause: cause.to_string(), value })
}

impl Options {
    /// These options, changed by whichever of `OPSCOPE_OUTPUT`, `OPSCOPE_LEVEL`, `OPSCOPE_RATE` and
    /// `OPSCOPE_HISTORY` are set. It lets an interpreter's users ask for a profile, with no flag of its own.
    ///
    /// # Errors
    /// If a variable holds no level or no number.
    pub fn with_env(self) -> Result<Self, Error> {
        Ok(Options {
            output: variable("OPSCOPE_OUTPUT").map(PathBuf::from).or(self.output),
            level: parsed("OPSCOPE_LEVEL", self.level)?,
            rate_hz: parsed("OPSCOPE_RATE", self.rate_hz)?,
            history: parsed("OPSCOPE_HISTORY", self.history)?,
            ..self
        })
    }

    pub(crate) fn check(&self) -> Result<(), Error> {
        let within = |option, value: usize, min: usize, max: usize| {
            (min..=max).contains(&value).then_some(()).ok_or(Error::OutOfRange { option, value, min, max })
        };
        within("the sampling rate", self.rate_hz as usize, 1, limits::RATE_HZ as usize)?;
        within("the history", self.history, 0, limits::HISTORY)?;
        within("the number of stacks", self.max_stacks, 1, 1 << 28)
    }
}
