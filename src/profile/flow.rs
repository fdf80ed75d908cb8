//! Control-flow edges, derived from the counts of sites and taken branches.

use super::{Profile, Table, Tally};
use crate::symbols::{FunctionId, FunctionInfo, Next};

/// How often one instruction ran right after another of the same function.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Edge {
    /// The function.
    pub function: FunctionId,
    /// The pc of the first.
    pub from: u32,
    /// The pc of the second.
    pub to: u32,
    /// Whether it is one of the first's targets, rather than its successor when no branch is taken.
    pub taken: bool,
    /// How often, over all threads.
    pub count: u64,
}

impl Profile {
    /// How often each instruction ran, over all threads: for each function, by [`FunctionId::index`], one
    /// count for each of its instructions.
    pub fn site_counts(&self) -> Vec<Vec<u64>> {
        let functions = self.symbols.functions();
        let mut counts: Vec<_> =
            functions.map(|(_, function)| vec![0; function.instructions.len()]).collect();
        for (site, count) in &self.totals.sites {
            if let Some(index) = self.symbols[site.frame.function].index_of(site.pc) {
                counts[site.frame.function.index()][index].merge(count);
            }
        }
        counts
    }

    /// Every edge of every function, those that never ran included, by function and first pc.
    pub fn edges(&self) -> Vec<Edge> {
        let mut taken = Table::<_, u64>::default();
        for (branch, count) in &self.totals.branches {
            taken.entry((branch.function, branch.from, branch.to)).or_default().merge(count);
        }
        let functions = self.symbols.functions().zip(self.site_counts());
        functions
            .flat_map(|((id, function), counts)| {
                edges_of(id, function, &counts, |from, to| taken.get(&(id, from, to)).copied().unwrap_or(0))
            })
            .collect()
    }
}

/// An instruction's successor gets its count less its taken branches. That is too much where an
/// instruction raised an error or has not finished, so no instruction receives more than it ran.
fn edges_of(
    id: FunctionId,
    function: &FunctionInfo,
    counts: &[u64],
    taken: impl Fn(u32, u32) -> u64,
) -> Vec<Edge> {
    let mut edges = Vec::new();
    for (index, instruction) in function.instructions.iter().enumerate() {
        let edge = |to, taken, count| Edge { function: id, from: instruction.pc, to, taken, count };
        let mut left = counts[index];
        for &target in &instruction.targets {
            let count = taken(instruction.pc, target);
            left = left.saturating_sub(count);
            edges.push(edge(target, true, count));
        }
        edges.extend(function.successor(index).map(|to| edge(to, false, left)));
    }

    // Taken branches are measured and jumps cannot fail, so what is missing was lost by falling through.
    let certainty = |edge: &Edge| match function.instruction(edge.from).map(|from| from.next) {
        _ if edge.taken => 0,
        Some(Next::Jump(_)) => 1,
        _ => 2,
    };
    let mut room = counts.to_vec();
    for round in 0..3 {
        for edge in edges.iter_mut().filter(|edge| certainty(edge) == round) {
            let Some(to) = function.index_of(edge.to) else { continue };
            edge.count = if edge.taken { edge.count } else { edge.count.min(room[to]) };
            room[to] = room[to].saturating_sub(edge.count);
        }
    }
    edges
}
