//! Bytecodes, branches and counters.

use super::{Mode, Probe};
use crate::layout::Hot;
use crate::{Counter, limits};

impl Probe {
    /// The running function dispatches its instruction at `pc`.
    ///
    /// This looks at the mode each time. A [`DispatchLoop`](super::DispatchLoop) does not have to.
    #[inline(always)]
    pub fn step(&mut self, pc: u32) {
        let hot = self.hot();
        if hot.is(Mode::Off) {
            return;
        }
        hot.position.set(hot.stack.top().callee().first_position() | u64::from(pc));
        let Some(block) = hot.top_block() else { return };
        let mode = if hot.is(Mode::Count) { Mode::Count } else { Mode::Record };
        match block.sites().get(pc as usize) {
            Some(cell) if hot.count(mode, cell, block.base + pc) => self.turn_page(),
            Some(_) => {}
            None => block.strays.add(1),
        }
    }

    /// The branch at `pc` of the running function is taken, to its first target. Report nothing when it
    /// is not, nor for a jump that is always taken: those counts follow from the others.
    #[inline(always)]
    pub fn taken(&mut self, pc: u32) {
        let hot = self.hot();
        if hot.counts_edges.get() != 0
            && let Some(cell) = hot.top_block().and_then(|block| block.sites().get(pc as usize))
        {
            cell.taken.add(1);
        }
    }

    /// Like [`taken`](Self::taken), for an instruction with several targets.
    pub fn taken_to(&mut self, pc: u32, target: u32) {
        if !self.settings.counting {
            return;
        }
        let block = self.block(self.hot().stack.top().block.get());
        match block.further_targets.binary_search_by_key(&(pc, target), |(branch, _)| *branch) {
            Ok(index) => block.further_targets[index].1.add(1),
            Err(_) => match block.function.instruction(pc).map(|instruction| instruction.targets.first()) {
                Some(Some(&first)) if first == target => self.taken(pc),
                _ => self.misuse(),
            },
        }
    }

    #[inline(always)]
    fn measure(&mut self, measure: impl FnOnce(&Hot)) {
        if !self.hot().is(Mode::Off) {
            measure(self.hot());
        }
    }

    /// Adds to a counter.
    #[inline(always)]
    pub fn count(&mut self, counter: Counter, more: u64) {
        self.measure(|hot| hot.add(counter, more));
    }

    /// The guest reads memory: adds to the counters `memory reads` and `bytes read`.
    #[inline(always)]
    pub fn read(&mut self, bytes: u64) {
        self.measure(|hot| hot.add_bytes(Counter::READS, bytes));
    }

    /// The guest writes memory: adds to the counters `memory writes` and `bytes written`.
    #[inline(always)]
    pub fn wrote(&mut self, bytes: u64) {
        self.measure(|hot| hot.add_bytes(Counter::WRITES, bytes));
    }
}

impl Hot {
    #[inline(always)]
    pub(super) fn add(&self, counter: Counter, more: u64) {
        self.counters[(counter.0 as usize).min(limits::COUNTERS - 1)].add(more);
    }

    /// Adds one to a counter, and `bytes` to the one after it.
    #[inline(always)]
    pub(super) fn add_bytes(&self, counter: Counter, bytes: u64) {
        self.add(counter, 1);
        self.add(Counter(counter.0 + 1), bytes);
    }
}
