//! How much is recorded.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// How much a profiler records. Each level adds to the one before it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[repr(u32)]
pub enum Level {
    /// Nothing.
    Off,
    /// Wall and CPU time by stack, bytecode and phase; watermarks; the host's counters.
    #[default]
    Sample,
    /// The exact count of every call, bytecode, branch edge and opcode pair.
    Count,
    /// The exact duration of every call and phase.
    Time,
    /// Every bytecode and event, as a record in the file.
    Trace,
}

impl Level {
    /// Every level, cheapest first.
    pub const ALL: [Level; 5] = [Level::Off, Level::Sample, Level::Count, Level::Time, Level::Trace];

    /// The level's name on the command line.
    pub const fn name(self) -> &'static str {
        ["off", "sample", "count", "time", "trace"][self as usize]
    }
}

impl fmt::Display for Level {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// The text names no [`Level`].
#[derive(Debug, thiserror::Error)]
#[error("unknown level {0:?}: use off, sample, count, time or trace")]
pub struct UnknownLevel(String);

impl FromStr for Level {
    type Err = UnknownLevel;

    fn from_str(text: &str) -> Result<Self, UnknownLevel> {
        Level::ALL.into_iter().find(|level| level.name() == text).ok_or_else(|| UnknownLevel(text.into()))
    }
}
