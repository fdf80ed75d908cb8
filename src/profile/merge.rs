//! The sum of two profiles.

use super::{Gauge, Mark, Profile, Row, Timeline, Totals};
use crate::symbols::{Frame, HasIds, Space, StackId, Symbols};

impl Profile {
    /// The sum of this profile and another, in time that follows the size of `other` alone.
    ///
    /// Functions match by name, source position and code, and threads by name and labels. Counts and times
    /// add up, and a watermark keeps its highest peak. A timeline belongs to one run, so the sum of two
    /// runs has none. The order and grouping of merges decide nothing but the ids and the order of the runs.
    #[must_use]
    pub fn merge(mut self, other: &Profile) -> Profile {
        if self.runs.is_empty() && self.totals == Totals::default() {
            return other.clone();
        }
        let mut new_ids: [Vec<u32>; Space::ALL.len()] = Default::default();
        for mut symbol in other.symbols.all() {
            symbol.visit_ids(&mut |space, id| *id = new_ids[space as usize][*id as usize]);
            new_ids[symbol.space() as usize].push(self.symbols.add(symbol));
        }
        for mut row in other.totals.rows() {
            row.visit_ids(&mut |space, id| *id = new_ids[space as usize][*id as usize]);
            if let Row::Watermark(gauge, mark) = &row {
                self.break_tie(gauge, mark);
            }
            self.totals.merge(row);
        }
        self.runs.extend_from_slice(&other.runs);
        if !other.runs.is_empty() {
            self.timeline = Timeline::default();
        }
        self
    }

    /// Of two stacks at the same peak, keeps the one that sorts first by what its ids stand for.
    fn break_tie(&mut self, gauge: &Gauge, other: &Mark) {
        if let Some(Mark { peak, stack: Some(ours), .. }) = self.totals.watermarks.get_mut(gauge)
            && let Some(theirs) = other.stack.filter(|_| other.peak == *peak)
            && sorts_before(&self.symbols, theirs, *ours)
        {
            *ours = theirs;
        }
    }
}

fn sorts_before(symbols: &Symbols, a: StackId, b: StackId) -> bool {
    match symbols.frames(a).zip(symbols.frames(b)).find(|(a, b)| a != b) {
        Some((a, b)) => meaning(symbols, a) < meaning(symbols, b),
        None => symbols.frames(a).count() < symbols.frames(b).count(),
    }
}

/// All that tells a frame from another, without ids.
fn meaning(symbols: &Symbols, frame: Frame) -> impl Ord {
    let function = &symbols[frame.function];
    let classes = [function.class, frame.receiver].map(|class| class.map(|class| &symbols[class]));
    let source = function.source.map(|source| (&symbols[source].path, symbols[source].hash));
    let code =
        function.instructions.iter().map(|it| format!("{:?}", it.clone().with_opcode(&symbols[it.opcode])));
    (
        &function.name,
        classes,
        function.kind,
        source,
        function.line,
        function.fingerprint,
        code.collect::<Vec<_>>(),
    )
}
