//! Each thread's samples in the order of time, thinned if there are too many.

use opscope::profile::Sample;
use opscope::symbols::NameId;
use serde::Serialize;

use super::tree::Tree;
use crate::figures::sum;

/// The slices of one thread. A slice is a stretch of time with one stack and one phase.
#[derive(Default, Serialize)]
pub(super) struct Lane {
    thread: usize,
    /// The time since the end of the slice before, which is usually 0 and so compresses well.
    gap: Vec<u64>,
    wall: Vec<u64>,
    cpu: Vec<u64>,
    node: Vec<u32>,
    phase: Vec<usize>,
    #[serde(skip)]
    end_ns: u64,
}

/// The lanes of `samples`, and the length of time within which samples were made one, if any were.
pub(super) fn lanes(
    samples: &[Sample],
    tree: &Tree,
    limit: usize,
    mut phase_index: impl FnMut(Option<NameId>) -> usize,
) -> (Vec<Lane>, Option<u64>) {
    let mut sorted: Vec<_> = samples.iter().filter(|sample| sample.weight.wall_ns > 0).collect();
    sorted.sort_by_key(|sample| (sample.signature.thread, sample.time_ns));
    let threads = || sorted.chunk_by(|a, b| a.signature.thread == b.signature.thread);

    // Any two neighbouring slices are longer together than this, which bounds their number.
    let extent = |own: &[&Sample]| own[own.len() - 1].time_ns - own[0].start_ns();
    let all_ns = sum(threads().map(extent));
    let slice_ns = (sorted.len() > limit).then(|| all_ns.div_ceil((limit as u64 / 2).max(1)));

    let lane = |mut rest: &[&Sample]| {
        let mut lane = Lane { thread: rest[0].signature.thread.index(), ..Lane::default() };
        while let Some(first) = rest.first() {
            let until = slice_ns.map_or(0, |ns| first.start_ns().saturating_add(ns));
            let together = 1 + rest[1..].iter().take_while(|sample| sample.time_ns <= until).count();
            let (group, later) = rest.split_at(together);
            let (chosen, wall) = representative(group, lane.wall.len());
            let cpu = u128::from(chosen.weight.cpu_ns) * u128::from(wall) / u128::from(chosen.weight.wall_ns);
            let gap = first.start_ns().saturating_sub(lane.end_ns);
            lane.end_ns = lane.end_ns.saturating_add(gap).saturating_add(wall);
            lane.gap.push(gap);
            lane.wall.push(wall);
            lane.cpu.push(cpu.try_into().unwrap_or(u64::MAX));
            lane.node.push(tree.node(chosen.signature.stack));
            lane.phase.push(phase_index(chosen.signature.phase));
            rest = later;
        }
        lane
    };
    (threads().map(lane).collect(), slice_ns)
}

/// The sample that stands for the `ordinal`th group, and the wall time of the group.
///
/// A sample's chance follows its wall time. The moment that is looked at moves by the golden ratio from
/// one group to the next, so that work with the period of the groups keeps its share.
fn representative<'a>(group: &[&'a Sample], ordinal: usize) -> (&'a Sample, u64) {
    const GOLDEN: u64 = 0x9E37_79B9_7F4A_7C15;
    let wall = sum(group.iter().map(|sample| sample.weight.wall_ns));
    let mut moment = ((u128::from(GOLDEN.wrapping_mul(ordinal as u64)) * u128::from(wall)) >> 64) as u64;
    let holds_moment = |sample: &&&Sample| {
        let holds = moment < sample.weight.wall_ns;
        moment = moment.saturating_sub(sample.weight.wall_ns);
        holds
    };
    (group.iter().find(holds_moment).unwrap_or(&group[0]), wall)
}
