//! Exact durations, with percentiles from log-linear buckets.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::Tally;
use crate::symbols::has_ids;

/// Each doubling of the duration is split into `1 << SPLIT` buckets.
const SPLIT: u32 = 3;

/// The durations of the calls of a function, or of the stays in a phase.
///
/// Time while a task is suspended is no part of any figure.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Timing {
    /// How many have ended.
    pub count: u64,
    /// Time during which at least one was on the stack, so recursion is not counted twice.
    pub total_ns: u64,
    /// Time during which one was the innermost.
    pub self_ns: u64,
    /// The sum of the durations, nested ones included.
    pub sum_ns: u64,
    /// The shortest; meaningless while `count` is 0.
    pub min_ns: u64,
    /// The longest.
    pub max_ns: u64,
    /// How many fell into each bucket. `docs/file-format.md` gives their bounds.
    pub buckets: BTreeMap<u16, u64>,
}

impl Timing {
    /// How many buckets there are. The last takes everything from 69 minutes up.
    pub(crate) const BUCKETS: usize = 320;

    /// The bucket of a duration.
    #[inline]
    pub(crate) fn bucket(ns: u64) -> usize {
        // A float's exponent and first bits of fraction are just that, and cheaper than a bit scan on AMD.
        let of_float = |ns: u64| (ns as i64 as f64).to_bits() >> (f64::MANTISSA_DIGITS - 1 - SPLIT);
        match of_float(ns).wrapping_sub(of_float(1 << SPLIT)) as usize {
            above if above < Self::BUCKETS - (1 << SPLIT) => above + (1 << SPLIT),
            _ => {
                std::hint::cold_path();
                ns.min(Self::BUCKETS as u64 - 1) as usize
            }
        }
    }

    fn middle_of(bucket: u16) -> u64 {
        let bucket = u64::from(bucket).min(Self::BUCKETS as u64 - 1);
        let shift = (bucket >> SPLIT).saturating_sub(1);
        ((bucket - (shift << SPLIT)) << shift) + (1 << shift) / 2
    }

    /// The mean duration.
    pub fn mean_ns(&self) -> Option<u64> {
        self.sum_ns.checked_div(self.count)
    }

    /// The duration that `percent` of them did not exceed, to within a sixteenth.
    pub fn percentile_ns(&self, percent: f64) -> Option<u64> {
        let all = self.buckets.values().fold(0, |sum: u64, count| sum.saturating_add(*count));
        let rank = ((all as f64 * percent / 100.0).ceil() as u64).min(all);
        let mut seen = 0;
        let (&bucket, _) = self.buckets.iter().find(|(_, count)| {
            seen.merge(count);
            seen >= rank
        })?;
        Some(Self::middle_of(bucket).max(self.min_ns).min(self.max_ns))
    }
}

impl Tally for Timing {
    fn merge(&mut self, other: &Self) {
        // The extremes of a side without calls mean nothing, so they give way to the other side's.
        self.min_ns = (self.count == 0, self.min_ns).min((other.count == 0, other.min_ns)).1;
        self.max_ns = (self.count > 0, self.max_ns).max((other.count > 0, other.max_ns)).1;
        self.count.merge(&other.count);
        self.total_ns.merge(&other.total_ns);
        self.self_ns.merge(&other.self_ns);
        self.sum_ns.merge(&other.sum_ns);
        for (bucket, count) in &other.buckets {
            self.buckets.entry(*bucket).or_default().merge(count);
        }
    }
}

has_ids!(Timing);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_middle_of_a_bucket_is_within_a_sixteenth_of_all_that_it_holds() {
        let powers = (4..42).flat_map(|power| [(1 << power) - 1, 1 << power, (1 << power) + 1]);
        for ns in (0..5000).chain(powers) {
            let middle = Timing::middle_of(Timing::bucket(ns) as u16);
            assert!(middle.abs_diff(ns) * 16 <= ns, "{ns} ns reads as {middle} ns");
        }
    }
}
