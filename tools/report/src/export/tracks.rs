//! Each thread's stacks along an axis, for the formats that have a timeline.
//!
//! However the stacks are arranged, each thread keeps its total, and so does each stack that is not folded.

use opscope::profile::Tally;
use opscope::symbols::{NameId, ThreadId};

use super::Notes;
use super::tree::Tree;
use crate::figures::sum;
use crate::text::{duration, number};
use crate::{Metric, Report, captions};

/// How many boxes a chart of all threads may have. Browsers open such a file in seconds.
pub const BOXES: usize = 500_000;

/// A stretch of the axis during which a thread had one stack.
#[derive(Clone, Copy)]
pub struct Stretch {
    pub start: u64,
    pub length: u64,
    pub cpu_ns: u64,
    pub node: u32,
    pub phase: Option<NameId>,
}

impl Stretch {
    pub fn end(&self) -> u64 {
        self.start.saturating_add(self.length)
    }
}

pub struct Track {
    pub thread: ThreadId,
    pub title: String,
    /// In order, and without overlap.
    pub stretches: Vec<Stretch>,
}

/// Which side of a box.
#[derive(Clone, Copy, PartialEq)]
pub enum Side {
    Open,
    Close,
}

pub struct Tracks {
    pub tree: Tree,
    pub all: Vec<Track>,
    pub notes: Notes,
    boxes: usize,
}

impl Tracks {
    /// Follows the timeline where that has all of the metric, and else lays the stacks side by side.
    /// The chart gets at most so many `boxes`.
    pub fn new(report: &Report, metric: Metric, boxes: usize) -> Self {
        let tree = Tree::new(report);
        let samples = &report.profile.timeline().samples;
        let total = sum(metric.weights(report.profile).map(|(.., weight)| weight));
        let is_timed = metric == Metric::Wall && sum(samples.iter().map(|one| one.weight.wall_ns)) == total;

        let mut by_thread = vec![Vec::new(); report.symbols.threads().len()];
        let mut add = |thread: ThreadId, stack, phase, start, length, cpu_ns| {
            by_thread[thread.index()].push(Stretch { start, length, cpu_ns, node: tree.of(stack), phase });
        };
        if is_timed {
            for sample in samples {
                let (key, weight) = (sample.signature, sample.weight);
                add(key.thread, key.stack, key.phase, sample.start_ns(), weight.wall_ns, weight.cpu_ns);
            }
        } else if metric == Metric::Wall {
            for (key, weight) in &report.totals.signatures {
                add(key.thread, key.stack, key.phase, 0, weight.wall_ns, weight.cpu_ns);
            }
        } else {
            metric
                .weights(report.profile)
                .for_each(|(thread, stack, all)| add(thread, stack, None, 0, all, 0));
        }

        let track = |(thread, title): (ThreadId, String)| {
            let mut stretches = std::mem::take(&mut by_thread[thread.index()]);
            stretches.sort_by_key(|stretch| stretch.start);
            Track { thread, title, stretches }
        };
        let all = captions::threads(report).into_iter().map(track).collect();
        let mut tracks = Tracks { tree, all, notes: Notes::new(), boxes };
        if is_timed {
            tracks.all.iter_mut().for_each(|track| settle(&mut track.stretches));
            tracks.coarsen(total);
        } else {
            tracks.regroup(u64::MAX);
            let note = "The profile has no complete timeline, so each thread's stacks stand side by side.";
            tracks.notes.extend((metric == Metric::Wall).then(|| note.into()));
        }
        tracks.fold(report, metric);
        tracks
    }

    /// Calls `visit` with each side of each box of a flame chart, in order: its routine and its place.
    pub fn chart<E>(
        &self,
        track: &Track,
        mut visit: impl FnMut(Side, u32, u64) -> Result<(), E>,
    ) -> Result<(), E> {
        let (mut open, mut new, mut end) = (Vec::<u32>::new(), Vec::new(), 0);
        let routine = |node: u32| self.tree[node].routine;
        for stretch in track.stretches.iter().filter(|stretch| stretch.length > 0) {
            let stays =
                |&node: &u32| stretch.start == end && open.get(self.tree[node].depth as usize) == Some(&node);
            new.extend(self.tree.path(stretch.node).take_while(|node| !stays(node)));
            let shared = self.tree[stretch.node].depth as usize + 1 - new.len();
            open.drain(shared..).rev().try_for_each(|node| visit(Side::Close, routine(node), end))?;
            open.extend(new.drain(..).rev());
            open[shared..].iter().try_for_each(|&node| visit(Side::Open, routine(node), stretch.start))?;
            end = stretch.end();
        }
        open.into_iter().rev().try_for_each(|node| visit(Side::Close, routine(node), end))
    }

    /// Whether the chart is within the limit, a stretch counting as half a box.
    fn fits(&self) -> bool {
        let mut sides: usize = self.all.iter().map(|track| track.stretches.len()).sum();
        let mut count = |_, _, _| {
            sides += 1;
            if sides <= 2 * self.boxes { Ok(()) } else { Err(()) }
        };
        self.all.iter().all(|track| self.chart(track, &mut count).is_ok())
    }

    /// Gives up the order of the samples within ever longer windows, until the chart fits.
    fn coarsen(&mut self, total_ns: u64) {
        let end = self.all.iter().filter_map(|track| Some(track.stretches.last()?.end())).max().unwrap_or(0);
        let mut windows =
            std::iter::successors(Some((total_ns / self.boxes as u64).max(1000)), |ns| ns.checked_mul(4));
        let mut used = None;
        while used.is_none_or(|window| window < end) && !self.fits() {
            used = windows.next().or(Some(u64::MAX));
            used.into_iter().for_each(|window| self.regroup(window));
        }
        self.notes.extend(used.map(|window| {
            let window = duration(window.min(end));
            format!("To keep to a size that viewers open, the order of the samples within each {window} is left out.")
        }));
    }

    /// Folds ever more of the lightest stacks into `[other]`, until the chart fits.
    fn fold(&mut self, report: &Report, metric: Metric) {
        let (mut limit, mut kept) = (self.boxes / 2, None);
        while limit > 0 && !self.fits() {
            let totals = self.tree.totals(self.tree.weights(report, metric));
            if limit < totals.len() {
                let floor = *totals.clone().select_nth_unstable_by(limit, |a, b| b.cmp(a)).1;
                let places = self.tree.prune(&totals, floor);
                let stretches = self.all.iter_mut().flat_map(|track| &mut track.stretches);
                stretches.for_each(|stretch| stretch.node = places[stretch.node as usize]);
                self.regroup(u64::MAX);
                kept = Some(self.tree.nodes.len() as u64 / 2);
            }
            limit /= 2;
        }
        self.notes.extend(kept.map(|kept| {
            let kept = number(kept);
            format!("To keep to a size that viewers open, all but the {kept} heaviest stacks are folded into [other].")
        }));
    }

    /// Sorts the stretches of each window by stack.
    fn regroup(&mut self, window: u64) {
        for track in &mut self.all {
            for group in track.stretches.chunk_by_mut(|a, b| a.start / window == b.start / window) {
                let start = group[0].start;
                group.sort_unstable_by_key(|stretch| (stretch.node, stretch.phase));
                group.iter_mut().for_each(|stretch| stretch.start = start);
            }
            settle(&mut track.stretches);
        }
    }
}

/// Moves each stretch past the one before it, and joins the two if they touch and are alike.
fn settle(stretches: &mut Vec<Stretch>) {
    stretches.dedup_by(|next, last| {
        next.start = next.start.max(last.end());
        let joins = next.start == last.end()
            && (next.length == 0 || (next.node, next.phase) == (last.node, last.phase));
        if joins {
            last.length.merge(&next.length);
            last.cpu_ns.merge(&next.cpu_ns);
        }
        joins
    });
}
