//! What is kept for each key, and how two of them become one.

use serde::{Deserialize, Serialize};

use crate::symbols::{StackId, has_ids};

/// A figure that can be combined with another for the same key. Sums saturate.
pub trait Tally: Clone {
    /// Combines with the figure of another thread or run.
    fn merge(&mut self, other: &Self);

    /// Combines with a later reading from the same run.
    fn update(&mut self, later: &Self) {
        self.merge(later);
    }
}

impl Tally for u64 {
    fn merge(&mut self, other: &u64) {
        *self = self.saturating_add(*other);
    }
}

/// Sampled time: each sample weighs the time that really passed since the one before.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Weight {
    /// How many samples.
    pub samples: u64,
    /// Wall time.
    pub wall_ns: u64,
    /// CPU time; meaningless unless [`Profile::has_cpu_time`](super::Profile::has_cpu_time).
    pub cpu_ns: u64,
}

impl Tally for Weight {
    fn merge(&mut self, other: &Self) {
        self.samples.merge(&other.samples);
        self.wall_ns.merge(&other.wall_ns);
        self.cpu_ns.merge(&other.cpu_ns);
    }
}

has_ids!(Weight);

/// Allocations, sampled by bytes. Each byte belongs to one sample, so a thread's total of bytes is exact
/// and their split between stacks is an estimate. The counter `allocations` has their exact number.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Allocated {
    /// How many samples.
    pub samples: u64,
    /// How many allocations they stand for, judging by the sizes of the sampled ones.
    pub count: u64,
    /// How many bytes they stand for.
    pub bytes: u64,
}

impl Tally for Allocated {
    fn merge(&mut self, other: &Self) {
        self.samples.merge(&other.samples);
        self.count.merge(&other.count);
        self.bytes.merge(&other.bytes);
    }
}

has_ids!(Allocated);

/// A thread's time and the fate of its ring records: `recorded = merged + dropped`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Account {
    /// Wall time while it was profiled.
    pub wall_ns: u64,
    /// CPU time while it was profiled.
    pub cpu_ns: u64,
    /// Records that it offered to its ring.
    pub recorded: u64,
    /// Records that the sampler took from the ring.
    pub merged: u64,
    /// Records that did not fit in the ring.
    pub dropped: u64,
    /// Probe calls that made no sense and were ignored, such as an exit without an enter.
    pub misuses: u64,
    /// The core that it was pinned to.
    pub core: Option<u32>,
}

impl Tally for Account {
    fn merge(&mut self, other: &Self) {
        self.wall_ns.merge(&other.wall_ns);
        self.cpu_ns.merge(&other.cpu_ns);
        self.recorded.merge(&other.recorded);
        self.merged.merge(&other.merged);
        self.dropped.merge(&other.dropped);
        self.misuses.merge(&other.misuses);
        self.core = self.core.filter(|&core| other.core == Some(core));
    }
}

has_ids!(Account);

/// How far a watermark's peak can be trusted, best first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Accuracy {
    /// Every change was seen.
    #[default]
    Exact,
    /// Threads added their changes in batches, so the true peak is at most this far away.
    Within(u64),
    /// The value was only sampled, so the true peak may be higher.
    Sampled,
}

/// The state of a watermark.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Mark {
    /// The last value.
    pub current: i64,
    /// The highest value.
    pub peak: i64,
    /// The stack at a moment when the value was within a sixteenth of the peak.
    pub stack: Option<StackId>,
    /// How far the peak can be trusted.
    pub accuracy: Accuracy,
}

impl Tally for Mark {
    fn merge(&mut self, other: &Self) {
        if other.peak > self.peak || (other.peak == self.peak && self.stack.is_none()) {
            (self.peak, self.stack) = (other.peak, other.stack);
        }
        self.current = self.current.max(other.current);
        self.accuracy = self.accuracy.max(other.accuracy);
    }

    fn update(&mut self, later: &Self) {
        if later.peak >= self.peak {
            *self = *later;
        }
        self.current = later.current;
    }
}

has_ids!(Mark: stack);
