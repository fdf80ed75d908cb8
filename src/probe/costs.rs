//! A deterministic cost, such as gas or fuel, charged exactly to the stack that incurred it.

use std::sync::Arc;

use foldhash::HashMap;

use super::{Announcement, Probe};
use crate::Callee;
use crate::limits::{EDGES, LEAF_FRAMES, ROOT_FRAMES};
use crate::symbols::Marker;
use crate::sync::Solo;

/// One stack that costs can go to. Nodes are numbered in the order in which they are announced.
pub(crate) struct CostNode {
    pub(crate) parent: Option<usize>,
    pub(crate) callee: Callee,
    pub(crate) units: Solo,
}

#[derive(Default)]
pub(super) struct Costs {
    nodes: Vec<Arc<CostNode>>,
    by_parent: HashMap<(Option<usize>, Callee), usize>,
    /// The node of each frame from the root up, as far as a charge has needed them.
    path: Vec<usize>,
}

impl Costs {
    /// Once a host charges costs, its returns take the general path, which keeps `path` true.
    pub(super) fn in_use(&self) -> bool {
        !self.nodes.is_empty()
    }

    /// Notes that the frames above `depth` are gone.
    #[inline(always)]
    pub(super) fn truncate(&mut self, depth: usize) {
        self.path.truncate(depth + 1);
    }

    pub(super) fn forget(&mut self) {
        self.path.clear();
    }
}

impl Probe {
    /// Charges the current stack with units of [`Options::cost_unit`](crate::Options::cost_unit).
    #[inline]
    pub fn charge(&mut self, units: u64) {
        if self.settings.on {
            let node =
                self.costs.path.get(self.hot().stack.depth()).copied().unwrap_or_else(|| self.extend_path());
            self.costs.nodes[node].units.add(units);
        }
    }

    #[inline(never)]
    fn extend_path(&mut self) -> usize {
        const DEEPEST: usize = ROOT_FRAMES + LEAF_FRAMES;
        self.close_gates();
        let rooted = self.hot().stack.slots()[0].callee() != Callee::marker(Marker::Host);
        let mut node = 0;
        for depth in self.costs.path.len()..=self.hot().stack.depth() {
            let parent = match depth {
                0 => None,
                1 if !rooted => None,
                _ if depth <= DEEPEST => Some(self.costs.path[depth - 1]),
                _ => Some(self.cost_node(Some(self.costs.path[DEEPEST]), Callee::marker(Marker::Cut))),
            };
            node = self.cost_node(parent, self.hot().stack.slots()[depth].callee());
            self.costs.path.push(node);
        }
        node
    }

    fn cost_node(&mut self, parent: Option<usize>, callee: Callee) -> usize {
        let Costs { nodes, by_parent, .. } = &mut self.costs;
        let mut key = (parent, callee);
        if nodes.len() >= EDGES && !by_parent.contains_key(&key) {
            self.station.folded.add(1);
            key = (None, Callee::marker(Marker::Other));
        }
        *by_parent.entry(key).or_insert_with(|| {
            let node = Arc::new(CostNode { parent: key.0, callee: key.1, units: Solo::new(0) });
            self.outlet.announce(Announcement::Cost(node.clone()));
            nodes.push(node);
            nodes.len() - 1
        })
    }
}
