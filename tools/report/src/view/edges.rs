//! Branches and loops.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use opscope::Role;
use opscope::profile::{Edge, Tally};

use crate::figures::{percent, sum};
use crate::report::line_of;
use crate::table::row;
use crate::{Report, Unavailable};

row! {
    /// One target of a conditional branch, or a jump backwards.
    EdgeRow {
        /// The file.
        file: Option<String>,
        /// The line of the branch.
        line: Option<u32>,
        /// Its column.
        column: Option<u32>,
        /// The function.
        function: String,
        /// The pc of the branch.
        pc: u32,
        /// Its opcode.
        opcode: String,
        /// The pc of the target.
        to_pc: u32,
        /// The line of the target.
        to_line: Option<u32>,
        /// How often it went there.
        taken: u64,
        /// How often it did not. Absent for a jump that has no choice.
        not_taken: Option<u64>,
        /// `taken` as a share of both.
        taken_percent: Option<f64>,
        /// How often it went backwards, if it can: the turns of its loop.
        iterations: Option<u64>,
    }
}

impl Report<'_> {
    /// The branches, busiest first, those that never ran included.
    ///
    /// # Errors
    /// Without bytecode counts.
    pub fn edges(&self) -> Result<Vec<EdgeRow>, Unavailable> {
        self.require_bytecodes()?;
        let mut rows = BTreeMap::<_, EdgeRow>::new();
        let edges = self.profile.edges();
        for ways in edges.chunk_by(|a, b| (a.function, a.from) == (b.function, b.from)) {
            for row in self.rows_of_branch(ways) {
                let key = (self.routines.of(ways[0].function), row.pc, row.to_pc, row.line, row.column);
                let add = |sum: &mut EdgeRow| {
                    sum.taken.merge(&row.taken);
                    sum.not_taken.iter_mut().for_each(|sum| sum.merge(&row.not_taken.unwrap_or(0)));
                    sum.iterations.iter_mut().for_each(|sum| sum.merge(&row.iterations.unwrap_or(0)));
                };
                rows.entry((key, row.opcode.clone())).and_modify(add).or_insert(row);
            }
        }
        let mut rows: Vec<_> = rows.into_values().collect();
        for row in &mut rows {
            row.taken_percent =
                row.not_taken.and_then(|not| percent(row.taken, row.taken.saturating_add(not)));
        }
        rows.sort_by_key(|row| Reverse(row.taken.saturating_add(row.not_taken.unwrap_or(0))));
        Ok(rows)
    }

    /// The rows for all the ways out of one instruction.
    fn rows_of_branch(&self, ways: &[Edge]) -> Vec<EdgeRow> {
        let Edge { function, from: pc, .. } = ways[0];
        let Some(from) = self.symbols[function].instruction(pc).filter(|_| self.shows(function)) else {
            return Vec::new();
        };
        let decides = from.role == Role::Branch && ways[0].taken;
        let goes_back = |edge: &&Edge| edge.to <= pc;
        let all = sum(ways.iter().map(|way| way.count));
        let shown = ways.iter().filter(|way| if decides { way.taken } else { goes_back(way) });
        let row = |(at, way): (usize, &Edge)| {
            // A loop may also close on the side that is not taken, which has no row of its own.
            let untaken = ways.last().filter(|last| decides && !last.taken && at == 0);
            let turns = [way].into_iter().chain(untaken).filter(goes_back).map(|edge| edge.count);
            EdgeRow {
                file: self.routine(function).file.clone(),
                line: line_of(from),
                column: (from.column > 0).then_some(from.column),
                function: self.routine(function).name.clone(),
                pc,
                opcode: self.symbols[from.opcode].into(),
                to_pc: way.to,
                to_line: self.line_at(function, way.to),
                taken: way.count,
                not_taken: decides.then_some(all - way.count),
                taken_percent: None,
                iterations: turns.reduce(u64::saturating_add),
            }
        };
        // An operand that is never dispatched would show as a loop that never turned.
        shown.filter(|_| from.role != Role::Fused || all > 0).enumerate().map(row).collect()
    }
}
