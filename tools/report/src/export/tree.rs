//! The call tree laid out flat, in an order that does not depend on a profile's ids.

use opscope::profile::Tally;
use opscope::symbols::StackId;

use crate::call_tree::{CallTree, TOP};
use crate::captions::Captions;
use crate::{Metric, Report};

/// A routine, as called through one chain of callers.
#[derive(Clone, Copy)]
pub struct Node {
    pub parent: Option<u32>,
    pub routine: u32,
    /// How many callers it has.
    pub depth: u32,
}

pub struct Tree {
    pub captions: Captions,
    /// Each node comes right before its descendants, and siblings go by name.
    pub nodes: Vec<Node>,
    of_stack: Vec<u32>,
}

impl Tree {
    pub fn new(report: &Report) -> Self {
        let tree = CallTree::<u64>::new(report, std::iter::empty(), false);
        let mut places = vec![0; tree.nodes.len()];
        let place = |(at, place): (u32, u32)| {
            places[at as usize] = place;
            let node = tree[at];
            let parent = (node.parent != TOP).then(|| places[node.parent as usize]);
            Node { parent, routine: node.routine, depth: node.depth }
        };
        let nodes = tree.in_order(|_| 0).into_iter().zip(0..).map(place).collect();
        let of_stack = tree.node_of.iter().map(|&at| places[at as usize]).collect();
        Tree { captions: Captions::new(report), nodes, of_stack }
    }

    /// The node of a stack.
    pub fn of(&self, stack: StackId) -> u32 {
        self.of_stack[stack.index()]
    }

    /// A node and its callers, leaf first.
    pub fn path(&self, node: u32) -> impl Iterator<Item = u32> {
        std::iter::successors(Some(node), |&at| self[at].parent)
    }

    /// The weight of the stacks that end in each node.
    pub fn own<W: Tally + Default>(&self, weights: impl Iterator<Item = (StackId, W)>) -> Vec<W> {
        let mut own = vec![W::default(); self.nodes.len()];
        weights.for_each(|(stack, weight)| own[self.of(stack) as usize].merge(&weight));
        own
    }

    /// [`own`](Self::own) by a metric, over all threads.
    pub fn weights(&self, report: &Report, metric: Metric) -> Vec<u64> {
        self.own(metric.weights(report.profile).map(|(_, stack, weight)| (stack, weight)))
    }

    /// Adds the weight of each node to its callers.
    pub fn totals<W: Tally + Copy>(&self, mut own: Vec<W>) -> Vec<W> {
        for (at, node) in self.nodes.iter().enumerate().rev() {
            let total = own[at];
            node.parent.into_iter().for_each(|parent| own[parent as usize].merge(&total));
        }
        own
    }

    /// Folds the callees of each node that weigh no more than `floor` into one `[other]`. Returns the node
    /// that each old one became.
    pub fn prune(&mut self, totals: &[u64], floor: u64) -> Vec<u32> {
        let other = |parent, depth| Node { parent, routine: self.captions.other, depth };
        let mut kept = vec![other(None, 0)];
        let mut places = Vec::<u32>::with_capacity(self.nodes.len());
        for (node, &total) in self.nodes.iter().zip(totals) {
            let parent = node.parent.map(|parent| places[parent as usize]);
            let place = match parent {
                Some(parent) if kept[parent as usize].routine == self.captions.other => parent,
                _ if total <= floor || node.routine == self.captions.other => parent.map_or(0, |at| at + 1),
                _ => {
                    let place = kept.len() as u32;
                    kept.extend([Node { parent, ..*node }, other(Some(place), node.depth + 1)]);
                    place
                }
            };
            places.push(place);
        }
        self.nodes = kept;
        self.of_stack.iter_mut().for_each(|at| *at = places[*at as usize]);
        places
    }
}

impl std::ops::Index<u32> for Tree {
    type Output = Node;

    fn index(&self, node: u32) -> &Node {
        &self.nodes[node as usize]
    }
}
