//! Adding figures up, ranking them, and taking shares.

use std::hash::Hash;

use foldhash::HashMap;
use opscope::profile::{Tally, Weight};

/// The sampled time and the exact count of some instructions.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Heat {
    pub weight: Weight,
    pub count: u64,
}

impl Tally for Heat {
    fn merge(&mut self, other: &Self) {
        self.weight.merge(&other.weight);
        self.count.merge(&other.count);
    }
}

/// Combines the figures that have the same key.
pub(crate) fn add_up<K: Hash + Eq, V: Tally>(figures: impl IntoIterator<Item = (K, V)>) -> HashMap<K, V> {
    let mut sums = HashMap::<K, V>::default();
    for (key, figure) in figures {
        sums.entry(key).and_modify(|sum| sum.merge(&figure)).or_insert(figure);
    }
    sums
}

/// Like [`add_up`], but sorted by key. With nearly as many keys as figures, sorting misses the cache far less
/// than hashing does.
pub(crate) fn add_up_sorted<K: Ord + Copy, V: Tally>(
    figures: impl IntoIterator<Item = (K, V)>,
) -> Vec<(K, V)> {
    let mut sums: Vec<_> = figures.into_iter().collect();
    sums.sort_unstable_by_key(|(key, _)| *key);
    sums.dedup_by(|(key, figure), (last, sum)| {
        if key == last {
            sum.merge(figure);
        }
        key == last
    });
    sums
}

/// Some figures that add up side by side.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Figures<const N: usize>(pub [u64; N]);

impl<const N: usize> Default for Figures<N> {
    fn default() -> Self {
        Figures([0; N])
    }
}

impl<const N: usize> Tally for Figures<N> {
    fn merge(&mut self, other: &Self) {
        self.0.iter_mut().zip(&other.0).for_each(|(figure, more)| figure.merge(more));
    }
}

/// The entries of a map, highest `rank` first, and then by key.
pub(crate) fn ranked<K: Ord, V, R: Ord>(map: HashMap<K, V>, rank: impl Fn(&V) -> R) -> Vec<(K, V)> {
    let mut entries: Vec<_> = map.into_iter().collect();
    entries.sort_unstable_by(|a, b| rank(&b.1).cmp(&rank(&a.1)).then_with(|| a.0.cmp(&b.0)));
    entries
}

pub(crate) fn sum(figures: impl IntoIterator<Item = u64>) -> u64 {
    figures.into_iter().fold(0, u64::saturating_add)
}

/// `part` as a percentage of `whole`, to two decimals.
pub(crate) fn percent(part: u64, whole: u64) -> Option<f64> {
    (whole > 0).then(|| (part as f64 * 10_000.0 / whole as f64).round() / 100.0)
}
