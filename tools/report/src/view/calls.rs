//! Who calls whom, and on what.

use std::cmp::Reverse;

use opscope::Level;
use opscope::profile::Transfer;

use crate::call_tree::{Node, TOP};
use crate::figures::{Figures, add_up_sorted, percent, sum};
use crate::table::row;
use crate::{Report, Unavailable};

row! {
    /// An edge of the call graph, over all call sites.
    CallRow {
        /// The caller; `[host]` for a call from outside the guest.
        caller: String,
        /// The callee.
        callee: String,
        /// Calls, tail calls included.
        count: Option<u64>,
        /// How many of them were tail calls.
        tail_calls: Option<u64>,
        /// How often the callee went on as a generator, which is not a call.
        resumptions: Option<u64>,
        /// Sampled time with the callee right above the caller. Tail calls leave no such stack.
        total_ns: Option<u64>,
        /// The file that defines the caller.
        caller_file: Option<String>,
        /// The line of its definition.
        caller_line: Option<u32>,
        /// The file that defines the callee.
        callee_file: Option<String>,
        /// The line of its definition.
        callee_line: Option<u32>,
    }
}

row! {
    /// One class of receiver at one call site.
    ReceiverRow {
        /// The file of the call site.
        file: Option<String>,
        /// Its line.
        line: Option<u32>,
        /// The function that it is in.
        function: String,
        /// Its pc. If the host publishes none, all of a function's call sites are one.
        pc: Option<u32>,
        /// The receiver's class.
        receiver: String,
        /// The method that the call reached.
        callee: String,
        /// How many calls.
        count: u64,
        /// `count` as a share of the site's calls.
        count_percent: Option<f64>,
        /// How many classes the site has seen.
        classes: u64,
    }
}

impl Report<'_> {
    /// The exact call graph, busiest edge first.
    ///
    /// # Errors
    /// Below level `count`.
    pub fn calls(&self) -> Result<impl Iterator<Item = CallRow>, Unavailable> {
        self.require(Level::Count, "exact calls")?;
        Ok(self.call_graph())
    }

    /// The edges of the call graph that were counted or sampled, at any level.
    pub(crate) fn call_graph(&self) -> impl Iterator<Item = CallRow> {
        // An edge's figures are its count for each kind of transfer, and then its sampled time.
        let only =
            |at: usize, figure| Figures(std::array::from_fn(|each| if each == at { figure } else { 0 }));
        let counted = self.totals.calls.iter().map(|(call, &count)| {
            let ends = [call.caller, call.callee].map(|frame| self.routines.of(frame.function) as u32);
            (ends, only(call.transfer as usize, count))
        });
        let counted = add_up_sorted(counted);
        // The host is on no stack, so it calls a root only if that was counted.
        let host = self.host_routine().map(|host| host as u32);
        let sampled = self.sampled_edges().filter(|(_, ns)| *ns > 0).filter_map(|((caller, callee), ns)| {
            let is_counted =
                |host: &u32| counted.binary_search_by_key(&[*host, callee], |edge| edge.0).is_ok();
            Some(([caller.or_else(|| host.filter(is_counted))?, callee], only(3, ns)))
        });
        let mut edges: Vec<(_, Figures<4>)> = add_up_sorted(counted.iter().copied().chain(sampled));
        edges.retain(|(ends, _)| ends.iter().any(|&routine| self.shown[routine as usize]));
        edges.sort_unstable_by_key(|&(ends, Figures([counts @ .., ns]))| (Reverse((sum(counts), ns)), ends));

        let row = |(ends, Figures([counts @ .., ns])): ([u32; 2], Figures<4>)| {
            let [caller, callee] = ends.map(|routine| self.routines[routine as usize].clone());
            // Stacks also show neighbours that no call joined, such as a resumed task and the frame below it.
            let counted = |transfers: &[Transfer]| {
                (counts != [0; 3]).then(|| sum(transfers.iter().map(|&transfer| counts[transfer as usize])))
            };
            CallRow {
                caller: caller.name,
                callee: callee.name,
                count: counted(&[Transfer::Call, Transfer::TailCall]),
                tail_calls: counted(&[Transfer::TailCall]),
                resumptions: counted(&[Transfer::Resume]),
                total_ns: Some(ns)
                    .filter(|&ns| ns > 0 || counted(&[Transfer::Call, Transfer::Resume]) > Some(0)),
                caller_file: caller.file,
                caller_line: caller.line,
                callee_file: callee.file,
                callee_line: callee.line,
            }
        };
        edges.into_iter().map(row)
    }

    /// The time of each callee right above each caller, or at the root.
    fn sampled_edges(&self) -> impl Iterator<Item = ((Option<u32>, u32), u64)> {
        let tree = self.wall_tree();
        let ends = |node: &Node<u64>| ((node.parent != TOP).then(|| tree[node.parent].routine), node.routine);
        let mut nodes: Vec<_> = tree.nodes.iter().map(ends).zip(0_u32..).collect();
        nodes.sort_unstable_by_key(|(ends, _)| *ends);
        let (mut edges, mut edge_of) = (Vec::new(), vec![0; nodes.len()]);
        for alike in nodes.chunk_by(|a, b| a.0 == b.0) {
            alike.iter().for_each(|&(_, node)| edge_of[node as usize] = edges.len());
            edges.push(alike[0].0);
        }
        let sums = tree.by_class(edges.len(), |node| edge_of[node as usize]);
        edges.into_iter().zip(sums.into_iter().map(|(_, total)| total))
    }

    /// The receivers of each call site, busiest site first, and then commonest class first.
    ///
    /// # Errors
    /// Below level `count`.
    pub fn receivers(&self) -> Result<Vec<ReceiverRow>, Unavailable> {
        self.require(Level::Count, "receivers by call site")?;
        Ok(self.call_sites().into_iter().flatten().collect())
    }

    pub(super) fn call_sites(&self) -> Vec<Vec<ReceiverRow>> {
        let sends = self
            .call_counts()
            .filter(|(call, _)| self.shows(call.caller.function) || self.shows(call.callee.function));
        let sends = add_up_sorted(sends.filter_map(|(call, count)| {
            let (caller, callee) = (call.caller.function, call.callee.function);
            let site = (self.routines.of(caller), call.pc, call.pc.and_then(|pc| self.line_at(caller, pc)));
            Some(((site, &self.symbols[call.callee.receiver?], self.routines.of(callee)), count))
        }));

        let mut sites = Vec::new();
        for sends in sends.chunk_by(|a, b| a.0.0 == b.0.0) {
            let all = sum(sends.iter().map(|(_, count)| *count));
            let classes = sends.chunk_by(|a, b| a.0.1 == b.0.1).count() as u64;
            let rows = sends.iter().map(|&(((caller, pc, line), receiver, callee), count)| ReceiverRow {
                file: self.routines[caller].file.clone(),
                line,
                function: self.routines[caller].name.clone(),
                pc,
                receiver: receiver.into(),
                callee: self.routines[callee].name.clone(),
                count,
                count_percent: percent(count, all),
                classes,
            });
            let mut rows: Vec<_> = rows.collect();
            rows.sort_by_key(|row| Reverse(row.count));
            sites.push((all, rows));
        }
        sites.sort_by_key(|(all, _)| Reverse(*all));
        sites.into_iter().map(|(_, rows)| rows).collect()
    }
}
