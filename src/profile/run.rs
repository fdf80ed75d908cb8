//! The facts about one run of one process.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::Level;

/// One run of one process. A merged profile has several.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Run {
    /// When it started, in nanoseconds since 1970. Every other time counts from here.
    pub started_unix_ns: u64,
    /// The process id.
    pub pid: u32,
    /// `host` (the machine), `process` (the program) and the user's own labels.
    pub labels: BTreeMap<String, String>,
    /// The working directory, where relative source paths start.
    pub directory: String,
    /// The nominal sampling rate.
    pub rate_hz: u32,
    /// How long it lasted, or has lasted so far.
    pub duration_ns: u64,
    /// How long it was at each level, indexed by `level as usize`. A pause counts as `off`.
    pub level_ns: [u64; 5],
    /// Whether threads' CPU clocks could be read.
    pub cpu_time: bool,
    /// Whether the host reports every bytecode at `count` and above.
    pub counts_bytecodes: bool,
    /// The name of the host's cost unit, such as `gas`.
    pub cost_unit: String,
    /// What the probes themselves were measured to cost.
    pub probe_cost: Option<ProbeCost>,
    /// How often a limit made detail fold into `[other]`.
    pub folded: u64,
    /// When the file reached its size limit. From then on it got totals, but no timeline or trace.
    pub file_limit_ns: Option<u64>,
    /// Whether the profiler was finished. If not, the process is still running or was killed.
    pub finished: bool,
    /// The part of the file that could not be read.
    pub damage: Option<Damage>,
    /// When the file was last rewritten because it had been deleted, truncated or replaced. Totals are complete,
    /// but the samples, spans and trace before that time are missing.
    #[serde(skip)]
    pub rewritten_ns: Option<u64>,
}

impl Run {
    /// What tells it from every other run, and stays the same while it goes on.
    pub fn identity(&self) -> (u64, u32, &BTreeMap<String, String>) {
        (self.started_unix_ns, self.pid, &self.labels)
    }
}

/// The cost of the probes at the run's level, in picoseconds, measured in the process at its end.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct ProbeCost {
    /// An enter and its exit.
    pub call_ps: u64,
    /// One bytecode.
    pub step_ps: u64,
}

/// Where reading a file stopped early. Everything before that place was read.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Damage {
    /// The file.
    pub path: String,
    /// The offset of the first byte that was not used.
    pub offset: u64,
    /// How many bytes were not used.
    pub bytes: u64,
    /// Why, such as "a chunk's checksum is wrong".
    pub cause: String,
}

/// How much of a profile was recorded at some level or above.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Coverage {
    /// None of it: that level's figures are absent.
    Absent,
    /// Some of it: that level's figures leave out the rest.
    Partial,
    /// All of it.
    Whole,
}

impl Coverage {
    pub(super) fn of(level: Level, runs: &[Run], measures: impl Fn(&Run) -> bool) -> Coverage {
        let (mut covered, mut missed) = (false, false);
        for run in runs {
            let (below, from) = run.level_ns.split_at(level as usize);
            covered |= measures(run) && from.iter().any(|&ns| ns > 0);
            missed |= !measures(run) || below.iter().any(|&ns| ns > 0);
        }
        match (covered, missed) {
            (false, _) => Coverage::Absent,
            (true, true) => Coverage::Partial,
            (true, false) => Coverage::Whole,
        }
    }
}
