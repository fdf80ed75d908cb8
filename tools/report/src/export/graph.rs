//! Who called whom, for the formats that keep a call graph rather than stacks.

use foldhash::HashMap;
use opscope::profile::{Tally, Transfer, Weight};
use opscope::symbols::Frame;

use super::Notes;
use super::tree::Tree;
use crate::Report;
use crate::figures::sum;

/// The calls of one routine by another. The roots are called by `[host]`.
#[derive(Clone, Copy, Default)]
pub struct Edge {
    pub caller: u32,
    pub callee: u32,
    /// How many there were or, where calls were not counted, how many samples found the two together.
    pub calls: u64,
    /// The line of the busiest call site.
    pub line: Option<u32>,
    /// Sampled in the callee itself.
    pub own: Weight,
    /// Sampled in the callee and below. Under recursion the outermost call has all of it, so the edges into
    /// a routine add up to its total.
    pub total: Weight,
    /// The time of the stacks that have this edge, once however often they have it.
    pub cumulative_ns: u64,
}

impl Edge {
    fn ends(&self) -> (u32, u32) {
        (self.caller, self.callee)
    }
}

/// Every edge, by caller and callee.
pub fn edges(report: &Report, tree: &Tree) -> Vec<Edge> {
    let (counted, tail_callers) = counted(report);
    let own = tree.own(report.totals.signatures.iter().map(|(signature, weight)| (signature.stack, *weight)));
    let totals = tree.totals(own.clone());
    let (mut path, mut active) = (Vec::new(), vec![0_u32; tree.captions.all.len()]);
    let mut sampled = Vec::with_capacity(tree.nodes.len());
    for ((node, total), at) in tree.nodes.iter().zip(&totals).zip(0_u32..) {
        path.drain(node.depth as usize..).for_each(|left: u32| active[left as usize] -= 1);
        let (caller, callee) = (path.last().copied().unwrap_or(tree.captions.host), node.routine);
        path.push(callee);
        active[callee as usize] += 1;
        if *total != Weight::default() && (caller, callee) != (tree.captions.host, tree.captions.host) {
            // A tail call takes its caller off the stack, so the frame below never made the call.
            let is_uncounted = || counted.binary_search_by_key(&(caller, callee), Edge::ends).is_err();
            let caller = *tail_callers.get(&callee).filter(|_| is_uncounted()).unwrap_or(&caller);
            sampled.push(((caller, callee), at, active[callee as usize] == 1));
        }
    }
    sampled.sort_unstable();
    let sizes = tree.totals(vec![1_u64; tree.nodes.len()]);

    let (mut edges, mut counted) = (Vec::new(), counted.into_iter().peekable());
    for nodes in sampled.chunk_by(|a, b| a.0 == b.0) {
        let ends @ (caller, callee) = nodes[0].0;
        edges.extend(std::iter::from_fn(|| counted.next_if(|edge| edge.ends() < ends)));
        let mut edge =
            counted.next_if(|edge| edge.ends() == ends).unwrap_or(Edge { caller, callee, ..Edge::default() });
        let mut past_outer = 0;
        for &(_, at, is_outermost) in nodes {
            // A node comes right before its descendants.
            if u64::from(at) >= past_outer {
                past_outer = u64::from(at) + sizes[at as usize];
                edge.cumulative_ns.merge(&totals[at as usize].wall_ns);
            }
            edge.own.merge(&own[at as usize]);
            if is_outermost {
                edge.total.merge(&totals[at as usize]);
            }
            if !report.has_calls {
                edge.calls.merge(&totals[at as usize].samples);
            }
        }
        edges.push(edge);
    }
    edges.extend(counted);
    edges
}

/// For each routine, the other one that most often reached it by a tail call.
type TailCallers = HashMap<u32, u32>;

/// The edges that were counted, in order and without their time.
fn counted(report: &Report) -> (Vec<Edge>, TailCallers) {
    let routine = |frame: Frame| report.routines.of(frame.function) as u32;
    let calls = report.totals.calls.iter().filter(|_| report.has_calls).map(|(call, &count)| {
        ((routine(call.caller), routine(call.callee)), count, call.caller.function, call.pc, call.transfer)
    });
    let mut calls: Vec<_> = calls.collect();
    calls.sort_unstable_by_key(|(ends, ..)| *ends);
    let (mut edges, mut tails) = (Vec::new(), Vec::new());
    for sites in calls.chunk_by(|a, b| a.0 == b.0) {
        let (caller, callee) = sites[0].0;
        let lines = sites
            .iter()
            .filter_map(|&(_, count, function, pc, _)| Some((count, report.line_at(function, pc?)?)));
        let by = |transfer| sites.iter().filter(move |site| site.4 == transfer).map(|site| site.1);
        let calls = sum(by(Transfer::Call).chain(by(Transfer::TailCall)));
        edges.push(Edge {
            caller,
            callee,
            calls,
            line: lines.max().map(|(_, line)| line),
            ..Edge::default()
        });
        tails.extend(
            by(Transfer::TailCall).max().filter(|_| caller != callee).map(|count| (count, caller, callee)),
        );
    }
    // The busiest come last, and so have the last word.
    tails.sort_unstable();
    (edges, tails.into_iter().map(|(_, caller, callee)| (callee, caller)).collect())
}

/// Says so if [`Edge::calls`] are samples.
pub fn notes(report: &Report) -> Notes {
    let note = "Calls were not counted, so the counts of calls are counts of samples; --level count has the real ones.";
    Vec::from_iter((!report.has_calls).then(|| note.into()))
}
