//! A profile as a stream of entries: what the file stores, and what merging renumbers.

use serde::{Deserialize, Serialize};

use super::{Moment, Profile, Row, Run, Timeline, Timing, Totals};
use crate::symbols::{HasIds, Space, Symbol};

/// One step in building a profile.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum Entry {
    /// A further run.
    Run(Box<Run>),
    /// The last run, as it stands now.
    Progress(Box<Run>),
    Symbol(Symbol),
    Row(Row),
    Moment(Moment),
    /// So many items are missing from the timeline.
    Omitted(u64),
    /// The totals and the timeline start again.
    Reset,
    /// [`Run::rewritten_ns`] of the last run. Since version 2.
    Rewritten(u64),
}

impl Run {
    /// The entries that store this run. `variant` is [`Entry::Run`] or [`Entry::Progress`].
    pub(crate) fn into_entries(self, variant: fn(Box<Run>) -> Entry) -> impl Iterator<Item = Entry> {
        let rewritten = self.rewritten_ns.map(Entry::Rewritten);
        [variant(Box::new(self))].into_iter().chain(rewritten)
    }
}

/// The parts of a profile contradict each other.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Inconsistent(pub(crate) &'static str);

const NO_RUN: Inconsistent = Inconsistent("no run has begun");

impl Profile {
    /// The entries that build this profile.
    pub(crate) fn entries(&self) -> impl Iterator<Item = Entry> {
        (self.runs.iter().flat_map(|run| run.clone().into_entries(Entry::Run)))
            .chain(self.symbols.all().map(Entry::Symbol))
            .chain(self.totals.rows().map(Entry::Row))
            .chain(self.timeline.moments().map(Entry::Moment))
            .chain([Entry::Omitted(self.timeline.omitted)])
    }

    /// Applies an entry from outside, and says whether it is a row with a new key. One that is refused changes
    /// nothing.
    pub(crate) fn apply(&mut self, mut entry: Entry) -> Result<bool, Inconsistent> {
        self.check(&mut entry)?;
        match entry {
            Entry::Run(run) => self.runs.push(*run),
            Entry::Progress(run) => *self.last_run_mut().ok_or(NO_RUN)? = *run,
            Entry::Rewritten(time_ns) => self.last_run_mut().ok_or(NO_RUN)?.rewritten_ns = Some(time_ns),
            Entry::Symbol(symbol) => {
                let next = self.symbols.len(symbol.space());
                if self.symbols.add(symbol) as usize != next {
                    return Err(Inconsistent("a symbol is defined twice"));
                }
            }
            Entry::Row(row) => return Ok(self.totals.update(row)),
            Entry::Moment(moment) => self.timeline.push(moment),
            Entry::Omitted(items) => self.timeline.omitted = items,
            Entry::Reset => (self.totals, self.timeline) = (Totals::default(), Timeline::default()),
        }
        Ok(false)
    }

    pub(super) fn check(&self, entry: &mut Entry) -> Result<(), Inconsistent> {
        match entry {
            Entry::Symbol(Symbol::Function(it)) if !it.instructions.is_sorted_by(|a, b| a.pc < b.pc) => {
                Err(Inconsistent("a function's instructions are out of order"))
            }
            Entry::Row(Row::Timing(_, it))
                if it.buckets.keys().any(|&at| usize::from(at) >= Timing::BUCKETS) =>
            {
                Err(Inconsistent("a duration is in a bucket that does not exist"))
            }
            _ => self.symbols.knows(entry).then_some(()).ok_or(Inconsistent("an id points at nothing")),
        }
    }
}

impl HasIds for Entry {
    fn visit_ids(&mut self, visit: &mut impl FnMut(Space, &mut u32)) {
        match self {
            Entry::Symbol(symbol) => symbol.visit_ids(visit),
            Entry::Row(row) => row.visit_ids(visit),
            Entry::Moment(moment) => moment.visit_ids(visit),
            Entry::Run(_) | Entry::Progress(_) | Entry::Omitted(_) | Entry::Reset | Entry::Rewritten(_) => {}
        }
    }
}
