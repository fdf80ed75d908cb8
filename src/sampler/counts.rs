//! Folding one thread's exact counters: the sampler books how much each has grown since it last looked.

use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed};

use foldhash::HashMap;

use super::ledger::Ledger;
use crate::probe::{Announcement, Block, CallEdge, CostNode, Station, Taken, Timer};
use crate::profile::{Branch, Call, On, Row, Site, Timing};
use crate::registry::OTHER;
use crate::ring::words::SiteRange;
use crate::symbols::{FunctionId, Marker, NameId, StackId, ThreadId};
use crate::sync::{Solo, fence};

struct SeenBlock {
    block: Arc<Block>,
    /// The count and the taken branches of each site.
    sites: Vec<[u64; 2]>,
    further_targets: Vec<u64>,
    returns: u64,
    strays: u64,
}

struct SeenTimer {
    timer: Arc<Timer>,
    /// Total, self and summed time.
    sums: [u64; 3],
    durations: Taken,
}

pub(super) struct Counts {
    thread: ThreadId,
    blocks: Vec<SeenBlock>,
    blocks_of: HashMap<FunctionId, Vec<usize>>,
    edges: Vec<(Arc<CallEdge>, u64)>,
    timers: Vec<SeenTimer>,
    /// With its stack, unless that was past the cap.
    costs: Vec<(Arc<CostNode>, Option<StackId>, u64)>,
    counters: Vec<u64>,
    phases: Vec<u64>,
    /// The thread's site ids, by ascending base.
    pub(super) ranges: Vec<SiteRange>,
    /// How often each site id has come through the ring since the last fold.
    pub(super) traced: Vec<u64>,
    /// Steps at a pc where their function has no instruction.
    pub(super) misuses: u64,
}

impl Counts {
    pub(super) fn new(thread: ThreadId) -> Self {
        let (blocks, blocks_of, edges, timers, costs, counters, phases, ranges, traced) = Default::default();
        Counts {
            thread,
            blocks,
            blocks_of,
            edges,
            timers,
            costs,
            counters,
            phases,
            ranges,
            traced,
            misuses: 0,
        }
    }

    pub(super) fn site_ids(&self) -> usize {
        self.blocks.last().map_or(0, |last| last.block.head.base as usize + last.block.head.len as usize)
    }

    pub(super) fn admit(&mut self, ledger: &mut Ledger, announced: Announcement) {
        match announced {
            Announcement::Block(block) => {
                let (len, base) = (block.head.len as usize, block.head.base);
                self.ranges.extend((len > 0).then_some(SiteRange { base, frame: block.frame }));
                self.blocks_of.entry(block.frame.function).or_default().push(self.blocks.len());
                let further_targets = vec![0; block.further_targets.len()];
                self.blocks.push(SeenBlock {
                    block,
                    sites: vec![[0; 2]; len],
                    further_targets,
                    returns: 0,
                    strays: 0,
                });
            }
            Announcement::Edge(edge) => self.edges.push((edge, 0)),
            Announcement::Timer(timer) => {
                self.timers.push(SeenTimer { timer, sums: [0; 3], durations: Taken::default() });
            }
            Announcement::Cost(node) => {
                ledger.catch_up();
                let stack = match node.parent.map(|parent| self.costs[parent].1) {
                    Some(None) => None,
                    parent => ledger.push_frame(parent.flatten(), node.callee),
                };
                self.costs.push((node, stack, 0));
            }
        }
    }

    /// Books one instruction's count so far, because its opcode is about to change.
    pub(super) fn fold_instruction(&mut self, ledger: &mut Ledger, function: FunctionId, pc: u32) {
        for block in self.blocks_of.get(&function).cloned().unwrap_or_default() {
            if pc < self.blocks[block].block.head.len {
                self.fold_site(ledger, block, pc);
            }
        }
    }

    /// Most sites stand still from one fold to the next, so they are passed over in a tight loop.
    fn fold_sites(&mut self, ledger: &mut Ledger, index: usize) {
        let mut pc = 0;
        loop {
            let SeenBlock { block, sites, .. } = &self.blocks[index];
            let traced = self.traced.get(block.head.base as usize..).unwrap_or_default();
            let cells = block.head.sites().iter().zip(sites).enumerate().skip(pc);
            let mut moved = cells.filter(|(pc, (cell, seen))| {
                [cell.count.get(), cell.taken.get()] != **seen
                    || traced.get(*pc).is_some_and(|count| *count > 0)
            });
            let Some((found, _)) = moved.next() else { return };
            self.fold_site(ledger, index, found as u32);
            pc = found + 1;
        }
    }

    fn fold_site(&mut self, ledger: &mut Ledger, block: usize, pc: u32) {
        let (thread, SeenBlock { block, sites, .. }) = (self.thread, &mut self.blocks[block]);
        let (cell, [seen_count, seen_taken]) = (&block.head.sites()[pc as usize], &mut sites[pc as usize]);
        // A branch is taken after it is counted, so in this order it never seems taken more often than run.
        let taken = cell.taken.since(seen_taken);
        let traced = self.traced.get_mut((block.head.base + pc) as usize).filter(|count| **count > 0);
        let count = cell.count.since(seen_count) + traced.map_or(0, std::mem::take);
        if count > 0 {
            match ledger.site(thread, block.frame, &block.function, pc) {
                Some(site) => ledger.add(Row::Site(site, count)),
                None => self.misuses += count,
            }
        }
        if taken > 0
            && let Some(&to) = block.function.instruction(pc).and_then(|from| from.targets.first())
        {
            ledger.add(Row::Branch(Branch { thread, function: block.frame.function, from: pc, to }, taken));
        }
    }

    pub(super) fn fold(&mut self, station: &Station, ledger: &mut Ledger) {
        let thread = self.thread;
        let book = |ledger: &mut Ledger, cell: &Solo, seen: &mut u64, row: &dyn Fn(u64) -> Row| {
            let grown = cell.since(seen);
            if grown > 0 {
                ledger.add(row(grown));
            }
            grown
        };
        for index in 0..self.blocks.len() {
            self.fold_sites(ledger, index);
            let SeenBlock { block, further_targets, returns, strays, .. } = &mut self.blocks[index];
            let function = block.frame.function;
            // Where we lack a function's code, its bytecodes still count, as those of `[other]`.
            if function == Marker::Other.id() || function == Marker::Unknown.id() {
                let site = Site { thread, frame: Marker::Other.id().into(), pc: 0, opcode: OTHER };
                book(ledger, &block.head.strays, strays, &|count| Row::Site(site, count));
            } else {
                self.misuses += block.head.strays.since(strays);
            }
            for (&((from, to), ref cell), seen) in block.further_targets.iter().zip(further_targets) {
                book(ledger, cell, seen, &|count| Row::Branch(Branch { thread, function, from, to }, count));
            }
            book(ledger, &block.head.returns, returns, &|count| {
                Row::Change(On { thread, item: block.frame }, count)
            });
        }
        // A thread stops owing a call before it counts it, so in this order none is seen twice.
        let counted = Vec::from_iter(self.edges.iter().map(|(edge, _)| edge.calls.load(Relaxed)));
        fence(Acquire);
        let owed = station.hot.owed.load(Relaxed);
        for ((edge, seen), counted) in self.edges.iter_mut().zip(counted) {
            let CallEdge { caller, pc, callee, transfer, .. } = **edge;
            let calls = (counted + u64::from(std::ptr::eq(owed, &edge.calls))).saturating_sub(*seen);
            *seen += calls;
            if calls > 0 {
                ledger.add(Row::Call(Call { thread, caller, pc, callee, transfer }, calls));
            }
            if calls > 0 && caller != callee {
                ledger.add(Row::Change(On { thread, item: callee }, calls));
            }
        }
        for (node, stack, seen) in self.costs.iter_mut().filter(|(node, _, seen)| node.units.get() != *seen) {
            let item = stack.unwrap_or_else(|| ledger.folded_stack(node.callee));
            book(ledger, &node.units, seen, &|units| Row::Cost(On { thread, item }, units));
        }
        type NamedRow = fn(On<NameId>, u64) -> Row;
        let arrays: [(&[Solo], _, _, NamedRow); 2] = [
            (&station.hot.counters, &mut self.counters, ledger.counters.clone(), Row::Counter),
            (&station.phase_entries, &mut self.phases, ledger.phases.clone(), Row::Phase),
        ];
        for (cells, seen, names, row) in arrays {
            // Slots beyond the registered ones are left for later: their names may be on the way.
            seen.resize(names.len(), 0);
            for ((cell, seen), (item, ())) in cells.iter().zip(seen).zip(names) {
                book(ledger, cell, seen, &|count| row(On { thread, item }, count));
            }
        }
        self.timers.iter_mut().for_each(|seen| seen.fold(thread, ledger));
    }
}

impl SeenTimer {
    fn fold(&mut self, thread: ThreadId, ledger: &mut Ledger) {
        let (timer, [total, own, sum]) = (&*self.timer, &mut self.sums);
        let buckets = timer.durations.take(&mut self.durations);
        let [total_ns, self_ns, sum_ns] =
            [timer.total_ns.since(total), timer.self_ns.since(own), timer.sum_ns.since(sum)];
        let count = buckets.values().sum();
        let mut timing = Timing { count, total_ns, self_ns, sum_ns, buckets, ..Timing::default() };
        if timing != Timing::default() {
            timing.max_ns = timer.max_ns.get();
            timing.min_ns = timer.min_ns.get().min(timing.max_ns);
            ledger.add(Row::Timing(On { thread, item: timer.activity }, timing));
        }
    }
}
