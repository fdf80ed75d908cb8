//! Counts the memory that a file's entries take, since a few stored bytes can stand for very many.

use std::collections::BTreeMap;

use super::limits::{DECODED_BYTES, Limit, STACK_FRAMES, TEXT_BYTES};
use crate::profile::{Entry, Moment, Profile, Record, Row, Run, Timing};
use crate::symbols::{FunctionInfo, HasIds, Instruction, Space, Symbol};

/// About what an item takes in a table, with the table's spare room and without what the item points to.
const ITEM_BYTES: usize = 128;
/// The least that a `BTreeMap` takes once it has anything.
const NODE_BYTES: usize = 640;

#[derive(Debug)]
pub(super) struct Budget {
    pub(super) limit: u64,
    /// Runs and symbols, which outlast a reset.
    lasting: u64,
    /// Rows and moments.
    figures: u64,
    last_run: usize,
    /// By [`Space`] and id: a stack's frames, and the bytes of text that spell out any other symbol.
    lengths: [Vec<u16>; Space::ALL.len()],
}

impl Default for Budget {
    fn default() -> Self {
        Budget { limit: DECODED_BYTES, lasting: 0, figures: 0, last_run: 0, lengths: Default::default() }
    }
}

impl Budget {
    /// Counts an entry, unless it is a row. What a row takes is returned, to be [spent](Self::spend) only if
    /// its key is new. The entry's ids need not have been checked.
    pub(super) fn admit(&mut self, entry: &mut Entry) -> Result<usize, Limit> {
        match entry {
            Entry::Run(run) => self.keep_run(run, 0),
            Entry::Progress(run) => self.keep_run(run, self.last_run),
            Entry::Symbol(symbol) => self.lasting += (ITEM_BYTES + self.define(symbol)?) as u64,
            Entry::Row(row) => return Ok(self.row_bytes(row)),
            Entry::Moment(moment) => self.figures += moment_bytes(moment) as u64,
            Entry::Omitted(_) | Entry::Rewritten(_) => {}
            Entry::Reset => self.figures = 0,
        }
        self.check(0).map(|()| 0)
    }

    /// Whether a profile could be read again.
    pub(super) fn admit_all(profile: &Profile) -> Result<(), Limit> {
        let mut budget = Budget::default();
        profile.entries().try_for_each(|mut entry| budget.admit(&mut entry).and_then(|row| budget.spend(row)))
    }

    pub(super) fn spend(&mut self, bytes: usize) -> Result<(), Limit> {
        self.figures += bytes as u64;
        self.check(0)
    }

    /// Whether there is room for so many bytes besides.
    pub(super) fn check(&self, besides: usize) -> Result<(), Limit> {
        let is_within = self.lasting + self.figures + besides as u64 <= self.limit;
        is_within.then_some(()).ok_or(Limit::Decoded(self.limit))
    }

    fn keep_run(&mut self, run: &Run, replaced: usize) {
        let damage = run.damage.as_ref().map_or(0, |damage| damage.path.len() + damage.cause.len());
        let texts = run.directory.len() + run.cost_unit.len() + damage;
        self.last_run = size_of::<Run>() + label_bytes(&run.labels) + texts;
        self.lasting = self.lasting + self.last_run as u64 - replaced as u64;
    }

    /// Notes a symbol's length, and returns the bytes of what it points to.
    fn define(&mut self, symbol: &Symbol) -> Result<usize, Limit> {
        let text = |text: &str| (text.len() <= TEXT_BYTES).then_some(text.len()).ok_or(Limit::Text);
        let (length, bytes) = match symbol {
            Symbol::Name(name) => (text(name)?, name.len()),
            Symbol::Source(source) => (text(&source.path)?, source.path.len()),
            Symbol::Function(function) => {
                let length = text(&function.name)?
                    + function.class.map_or(0, |class| self.length(Space::Name, class.0))
                    + function.source.map_or(0, |source| self.length(Space::Source, source.0));
                let instruction = |it: &Instruction| {
                    let spelled = length + self.length(Space::Name, it.opcode.0);
                    (size_of::<Instruction>() + spelled).saturating_mul(1 + it.targets.len())
                };
                let own = size_of::<FunctionInfo>() + length;
                (length, function.instructions.iter().map(instruction).fold(own, usize::saturating_add))
            }
            Symbol::Stack(stack) => {
                let frames = 1 + stack.parent.map_or(0, |parent| self.length(Space::Stack, parent.0));
                ((frames <= STACK_FRAMES).then_some(frames).ok_or(Limit::Stack)?, 0)
            }
            Symbol::Thread(thread) => (text(&thread.name)?, thread.name.len() + label_bytes(&thread.labels)),
        };
        self.lengths[symbol.space() as usize].push(length as u16);
        Ok(bytes)
    }

    fn row_bytes(&self, row: &mut Row) -> usize {
        // Later rows with its key can fill every bucket.
        let mut bytes = ITEM_BYTES + if let Row::Timing(..) = row { 16 * Timing::BUCKETS } else { 0 };
        row.visit_ids(&mut |space, id| {
            bytes += if space == Space::Stack { 0 } else { self.length(space, *id) };
        });
        bytes
    }

    fn length(&self, space: Space, id: u32) -> usize {
        self.lengths[space as usize].get(id as usize).map_or(0, |&length| length.into())
    }
}

fn label_bytes(labels: &BTreeMap<String, String>) -> usize {
    let each = labels.iter().map(|(key, value)| ITEM_BYTES + key.len() + value.len());
    each.reduce(|sum, more| sum + more).map_or(0, |all| NODE_BYTES + all)
}

fn moment_bytes(moment: &Moment) -> usize {
    ITEM_BYTES
        + match moment {
            Moment::Log(log) => log.message.len(),
            Moment::History(saved) => (size_of::<Record>() + saved.reason.len()) * (1 + saved.records.len()),
            Moment::Sample(_) | Moment::Span(_) | Moment::Reading(_) => 0,
        }
}
