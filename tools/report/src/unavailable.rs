//! Whether a profile has what a view or an export is made from.

use opscope::profile::{Coverage, Timeline};
use opscope::{Level, Profile};

use crate::Report;

/// The label that marks a run which was cut to a time range.
pub(crate) const RANGE_LABEL: &str = "time range";

/// A profile does not have what a view is made from.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Unavailable {
    /// It was recorded at a lower level.
    #[error("this profile has no {what}: record with --level {level}")]
    Level {
        /// What is missing.
        what: &'static str,
        /// The lowest level that has it.
        level: Level,
    },
    /// Its host does not count bytecodes at any level.
    #[error("this profile has no bytecode counts: its host does not report every bytecode")]
    Bytecodes,
    /// The flight recorder was off.
    #[error("this profile has no flight recorder: record with --history N")]
    History,
    /// It is the sum of several runs.
    #[error("a merged profile has no {0}: give the file of one run")]
    Merged(&'static str),
    /// It was cut to a time range, and these figures have no times.
    #[error("{0} cannot be cut to a time range: leave out --from and --to")]
    Range(&'static str),
    /// The trace is not held in memory.
    #[error("a trace is read from its file, not from a profile in memory")]
    Trace,
}

impl Report<'_> {
    pub(crate) fn require(&self, level: Level, what: &'static str) -> Result<(), Unavailable> {
        match self.profile.coverage(level) {
            Coverage::Absent if level > Level::Sample && self.is_cut() => Err(Unavailable::Range(what)),
            Coverage::Absent => Err(Unavailable::Level { what, level }),
            _ => Ok(()),
        }
    }

    pub(crate) fn require_bytecodes(&self) -> Result<(), Unavailable> {
        if !self.profile.runs().iter().any(|run| run.counts_bytecodes) {
            return Err(Unavailable::Bytecodes);
        }
        self.require(Level::Count, "bytecode counts")?;
        self.has_bytecodes.then_some(()).ok_or(Unavailable::Bytecodes)
    }

    pub(crate) fn require_whole_run(&self, what: &'static str) -> Result<(), Unavailable> {
        if self.is_cut() { Err(Unavailable::Range(what)) } else { Ok(()) }
    }

    pub(crate) fn require_one_run(&self, what: &'static str) -> Result<(), Unavailable> {
        if self.profile.runs().len() > 1 { Err(Unavailable::Merged(what)) } else { Ok(()) }
    }

    pub(crate) fn require_timeline(&self, what: &'static str) -> Result<(), Unavailable> {
        self.require_one_run(what)?;
        if lacks_timeline(self.profile) { Err(Unavailable::Merged(what)) } else { Ok(()) }
    }

    /// Whether the profile was cut to a time range.
    pub(crate) fn is_cut(&self) -> bool {
        self.profile.runs().iter().any(|run| run.labels.contains_key(RANGE_LABEL))
    }
}

/// Whether a profile has samples and no trace of their times, as one run that was picked from a sum.
pub(crate) fn lacks_timeline(profile: &Profile) -> bool {
    !profile.totals().signatures.is_empty() && *profile.timeline() == Timeline::default()
}
