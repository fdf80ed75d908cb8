//! Where the sampler books what it finds: the histogram, the file and the recent timeline, within their caps.

use std::collections::VecDeque;
use std::sync::Arc;

use super::fairness::Sweep;
use super::journal::Journal;
use crate::histogram::Histogram;
use crate::profile::{Accuracy, Moment, Row, Site, Timeline};
use crate::registry::OTHER;
use crate::ring::message::FrameBytes;
use crate::shared::Shared;
use crate::symbols::*;
use crate::{Callee, Name, Phase};

/// How many rows there may be for each stack that is allowed.
const ROWS_PER_STACK: usize = 4;
/// How many saved flight recorders, log events and other timeline items a snapshot keeps.
const RECENT: [usize; 3] = [256, 1024, 4096];

pub(super) struct Ledger {
    pub(super) shared: Arc<Shared>,
    pub(super) histogram: Arc<Histogram>,
    pub(super) journal: Option<Journal>,
    /// The registry's names for the slots of each probe.
    pub(super) phases: Vec<(NameId, ())>,
    pub(super) counters: Vec<(NameId, ())>,
    pub(super) watermarks: Vec<(NameId, Accuracy)>,
    pub(super) shared_watermarks: Vec<(NameId, u64)>,
    /// The opcodes that hosts have put in place of the registered ones.
    pub(super) revised: foldhash::HashMap<(FunctionId, u32), NameId>,
    /// The highest value of each shared watermark that came with a stack, and that stack.
    pub(super) shared_peaks: [Option<(i64, StackId)>; crate::limits::WATERMARKS],
    pub(super) folded: u64,
    /// Whether the rings of running threads are to be left as they are.
    pub(super) holds_back: bool,
    pub(super) sweep: Sweep,
    rows: usize,
    recent: [VecDeque<Moment>; 3],
    omitted: u64,
}

/// The last stack that a thread sent, so that the part it shares with the next is not looked up again.
#[derive(Default)]
pub(super) struct StackCache(Vec<(FrameBytes, StackId)>);

impl Ledger {
    pub(super) fn new(shared: Arc<Shared>, histogram: Arc<Histogram>, journal: Option<Journal>) -> Self {
        let mut ledger = Ledger {
            shared,
            histogram,
            journal,
            phases: Vec::new(),
            counters: Vec::new(),
            watermarks: Vec::new(),
            shared_watermarks: Vec::new(),
            revised: Default::default(),
            shared_peaks: [None; _],
            folded: 0,
            holds_back: false,
            sweep: Sweep::default(),
            rows: 0,
            recent: Default::default(),
            omitted: 0,
        };
        ledger.catch_up();
        ledger
    }

    /// Copies what was registered since the last time. Do this after reading ids and before using them.
    pub(super) fn catch_up(&mut self) {
        let known = self.histogram.symbols().lens();
        let registry = self.shared.own_registry();
        let new: Vec<_> = registry.symbols.after(known).collect();
        self.phases.clone_from(&registry.phases.0);
        self.counters.clone_from(&registry.counters.0);
        self.watermarks.clone_from(&registry.watermarks.0);
        self.shared_watermarks.clone_from(&registry.shared_watermarks.0);
        // A reader of the histogram may hold us up now, which must not hold up a host that registers.
        drop(registry);
        if !new.is_empty() {
            let mut symbols = self.histogram.symbols_mut();
            new.into_iter().for_each(|symbol| _ = symbols.add(symbol));
        }
    }

    pub(super) fn phase(&self, slot: u32) -> Option<NameId> {
        (slot != Phase::NONE.0).then(|| self.phases.get(slot as usize).map_or(OTHER, |(name, ())| *name))
    }

    /// A name that came from a host, if it was registered.
    pub(super) fn name(&self, name: Name) -> Option<NameId> {
        name.id().filter(|id| id.index() < self.histogram.symbols().len(Space::Name))
    }

    /// The site at `pc`, if the function has an instruction there.
    pub(super) fn site(
        &self,
        thread: ThreadId,
        frame: Frame,
        function: &FunctionInfo,
        pc: u32,
    ) -> Option<Site> {
        let pc = frame.function.clamp_pc(pc);
        let registered = function.instruction(pc)?.opcode;
        let opcode = self.revised.get(&(frame.function, pc)).copied().unwrap_or(registered);
        Some(Site { thread, frame, pc, opcode })
    }

    /// The stack with `callee` on top of `parent`; `None` if it is new and there are too many.
    pub(super) fn push_frame(&mut self, parent: Option<StackId>, callee: Callee) -> Option<StackId> {
        self.push_within(parent, callee, self.shared.options.max_stacks)
    }

    fn push_within(&mut self, parent: Option<StackId>, callee: Callee, cap: usize) -> Option<StackId> {
        let symbols = self.histogram.symbols();
        let frame = symbols.checked(callee.frame());
        let (known, full) =
            (symbols.find(&Symbol::Stack(Stack { parent, frame })), symbols.len(Space::Stack) >= cap);
        drop(symbols);
        known.map(StackId).or_else(|| (!full).then(|| self.histogram.symbols_mut().add_stack(parent, frame)))
    }

    pub(super) fn marker(&mut self, marker: Marker) -> StackId {
        self.histogram.symbols_mut().add_stack(None, marker.id().into())
    }

    /// What stands in for a stack past the cap: its leaf on top of `[other]`, so self time stays right.
    pub(super) fn folded_stack(&mut self, leaf: Callee) -> StackId {
        self.folded += 1;
        let other = self.marker(Marker::Other);
        self.push_within(Some(other), leaf, 2 * self.shared.options.max_stacks).unwrap_or(other)
    }

    /// The stack of these frames, root first.
    pub(super) fn stack(&mut self, frames: &[FrameBytes], StackCache(path): &mut StackCache) -> StackId {
        let callee = |bytes: &FrameBytes| Callee(u64::from_ne_bytes(*bytes));
        let Some(leaf) = frames.last() else { return self.marker(Marker::Host) };
        path.truncate(frames.iter().zip(&*path).take_while(|(frame, (cached, _))| *frame == cached).count());
        for frame in &frames[path.len()..] {
            match self.push_frame(path.last().map(|(_, parent)| *parent), callee(frame)) {
                Some(stack) => path.push((*frame, stack)),
                None => return self.folded_stack(callee(leaf)),
            }
        }
        path[frames.len() - 1].1
    }

    pub(super) fn add(&mut self, mut row: Row) {
        let cap = ROWS_PER_STACK * self.shared.options.max_stacks;
        if self.rows >= cap && !self.histogram.tables.has_key_of(&row) {
            self.blur(&mut row, self.rows >= 2 * cap);
        }
        self.rows += usize::from(self.histogram.tables.update(&row));
        if let Some(journal) = &mut self.journal {
            journal.add(row);
        }
    }

    /// Folds a row that there is no room for: first it loses its thread, later everything but its figure.
    fn blur(&mut self, row: &mut Row, fully: bool) {
        if matches!(row, Row::Thread(..) | Row::Watermark(..)) {
            return;
        }
        self.folded += 1;
        let thread = self.shared.own_registry().other_thread();
        self.catch_up();
        let stack = self.marker(Marker::Other);
        let other = Frame::from(Marker::Other.id());
        let fully = fully && {
            row.visit_ids(&mut |space, id| *id = if space == Space::Thread { thread.0 } else { *id });
            !self.histogram.tables.has_key_of(row)
        };
        row.visit_ids(&mut |space, id| match space {
            Space::Thread => *id = thread.0,
            Space::Stack if fully => *id = stack.0,
            Space::Function if fully => *id = other.function.0,
            _ => {}
        });
        match row {
            Row::Signature(key, _) if fully => (key.pc, key.task) = (None, None),
            Row::Position(key, _) | Row::Site(key, _) if fully => {
                (key.frame, key.pc, key.opcode) = (other, 0, OTHER)
            }
            Row::Branch(key, _) if fully => (key.from, key.to) = (0, 0),
            Row::Call(key, _) if fully => (key.caller, key.pc, key.callee) = (other, None, other),
            Row::Change(key, _) if fully => key.item = other,
            _ => {}
        }
    }

    /// Puts an item on the timeline. With a file, a snapshot keeps only those that are rare and precious.
    pub(super) fn note(&mut self, moment: Moment) {
        let kind = match moment {
            Moment::History(_) => 0,
            Moment::Log(_) => 1,
            _ => 2,
        };
        let room = if kind == 2 && self.journal.is_some() { 0 } else { RECENT[kind] };
        if let Some(journal) = &mut self.journal {
            journal.note(moment.clone());
        }
        self.recent[kind].push_back(moment);
        if self.recent[kind].len() > room {
            self.recent[kind].pop_front();
            self.omitted += 1;
        }
    }

    pub(super) fn timeline(&self) -> Timeline {
        let mut timeline = Timeline { omitted: self.omitted, ..Timeline::default() };
        self.recent.iter().flatten().for_each(|moment| timeline.push(moment.clone()));
        timeline
    }

    pub(super) fn reset(&mut self) {
        self.histogram.tables.clear();
        self.recent.iter_mut().for_each(VecDeque::clear);
        (self.rows, self.omitted, self.shared_peaks) = (0, 0, [None; _]);
        if let Some(journal) = &mut self.journal {
            journal.reset();
        }
    }
}
