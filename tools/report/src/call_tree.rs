//! Stacks as a tree of routines, with threads, receivers and versions added up.

use std::cmp::Reverse;

use foldhash::HashMap;
use opscope::profile::{Tally, Weight};
use opscope::symbols::StackId;

use crate::Report;

/// The node above every root.
pub(crate) const TOP: u32 = 0;

#[derive(Clone, Copy)]
pub(crate) struct Node<W> {
    pub parent: u32,
    pub routine: u32,
    /// How many callers it has.
    pub depth: u32,
    /// The weight of the stacks that end here.
    pub own: W,
}

/// A node's index is greater than its parent's.
pub(crate) struct CallTree<W> {
    pub nodes: Vec<Node<W>>,
    /// By parent and routine. It is filled only once [`child`](Self::child) needs it.
    children: HashMap<(u32, u32), u32>,
    /// The node of each stack, by [`StackId::index`].
    pub node_of: Vec<u32>,
}

impl<W: Tally + Copy + Default> CallTree<W> {
    /// With `fold_recursion`, a call of a routine that is on the stack already goes back to that node.
    pub fn new(report: &Report, weights: impl Iterator<Item = (StackId, W)>, fold_recursion: bool) -> Self {
        let (stacks, is_varied) = (report.symbols.stacks(), varied_routines(report));
        let (nodes, node_of) = (Vec::with_capacity(stacks.len() + 1), Vec::with_capacity(stacks.len()));
        let mut tree = CallTree { nodes, children: HashMap::default(), node_of };
        tree.nodes.push(Node { parent: TOP, routine: u32::MAX, depth: 0, own: W::default() });
        // Stacks are distinct, so two can share a node only at or below a varied routine. The others need no
        // lookup, which in a large profile is a cache miss each.
        let (mut shared, mut may_share) = (HashMap::default(), Vec::with_capacity(stacks.len()));
        for (_, stack) in stacks {
            let parent = stack.parent.map_or(TOP, |parent| tree.node_of[parent.index()]);
            let routine = report.routines.of(stack.frame.function) as u32;
            let shares = fold_recursion
                || is_varied[routine as usize]
                || stack.parent.is_some_and(|parent| may_share[parent.index()]);
            let outer = fold_recursion.then(|| tree.path(parent).find(|&at| tree[at].routine == routine));
            let node = outer.flatten().unwrap_or_else(|| match shares {
                true => *shared.entry((parent, routine)).or_insert_with(|| tree.push(parent, routine)),
                false => tree.push(parent, routine),
            });
            tree.node_of.push(node);
            may_share.push(shares);
        }
        for (stack, weight) in weights {
            tree.nodes[tree.node_of[stack.index()] as usize].own.merge(&weight);
        }
        tree
    }

    /// The node for `routine` called from `parent`, added if it is new.
    pub fn child(&mut self, parent: u32, routine: u32) -> u32 {
        let first = 1 + self.children.len();
        let unlisted = self.nodes[first..].iter().enumerate();
        self.children.extend(unlisted.map(|(at, node)| ((node.parent, node.routine), (first + at) as u32)));
        self.children.get(&(parent, routine)).copied().unwrap_or_else(|| self.push(parent, routine))
    }

    fn push(&mut self, parent: u32, routine: u32) -> u32 {
        let depth = if parent == TOP { 0 } else { self[parent].depth + 1 };
        self.nodes.push(Node { parent, routine, depth, own: W::default() });
        self.nodes.len() as u32 - 1
    }

    /// A node and its callers, leaf first.
    pub fn path(&self, node: u32) -> impl Iterator<Item = u32> {
        std::iter::successors(Some(node), |&at| Some(self[at].parent)).take_while(|&at| at != TOP)
    }

    /// For each node, its weight with that of its callees.
    pub fn totals(&self) -> Vec<W> {
        let mut totals: Vec<_> = self.nodes.iter().map(|node| node.own).collect();
        for (at, node) in self.nodes.iter().enumerate().skip(1).rev() {
            let total = totals[at];
            totals[node.parent as usize].merge(&total);
        }
        totals
    }

    /// Every node, each followed by its callees. Those come by falling `rank`, and then by name.
    pub fn in_order(&self, rank: impl Fn(u32) -> u64) -> Vec<u32> {
        let key = |at: u32| (self[at].parent, Reverse(rank(at)), self[at].routine, at);
        let mut siblings: Vec<_> = (1..self.nodes.len() as u32).map(key).collect();
        siblings.sort_unstable();
        self.depth_first(siblings.into_iter().map(|(parent, .., at)| (parent, at)))
    }

    /// Every node, each followed by its callees in the order given. Each is given after its parent, and
    /// paired with it.
    fn depth_first(&self, nodes: impl Iterator<Item = (u32, u32)>) -> Vec<u32> {
        let mut sizes = vec![1; self.nodes.len()];
        (1..self.nodes.len()).rev().for_each(|at| sizes[self.nodes[at].parent as usize] += sizes[at]);
        let (mut order, mut free) = (vec![TOP; self.nodes.len() - 1], vec![0_u32; self.nodes.len()]);
        for (parent, at) in nodes {
            let place = free[parent as usize];
            free[parent as usize] += sizes[at as usize];
            (order[place as usize], free[at as usize]) = (at, place + 1);
        }
        order
    }

    /// [`by_class`](Self::by_class), for each of so many routines.
    pub fn by_routine(&self, routines: usize) -> Vec<(W, W)> {
        self.by_class(routines, |node| self[node].routine as usize)
    }

    /// Sorts the nodes into so many classes, and gives for each the weight of the stacks that end in it, and
    /// of those that have it anywhere. A stack counts once, however often it has the class.
    pub fn by_class(&self, classes: usize, class_of: impl Fn(u32) -> usize) -> Vec<(W, W)> {
        let (totals, mut sums) = (self.totals(), vec![(W::default(), W::default()); classes]);
        let (mut path, mut active) = (Vec::new(), vec![0_u32; classes]);
        // Only the search for a class's outermost nodes goes in the tree's order, so it touches the least it can.
        let places: Vec<_> =
            (0..).zip(&self.nodes).map(|(at, node)| (node.depth, class_of(at) as u32)).collect();
        let mut is_outermost = vec![false; places.len()];
        for at in self.depth_first((1..self.nodes.len() as u32).map(|at| (self[at].parent, at))) {
            let (depth, class) = places[at as usize];
            path.drain(depth as usize..).for_each(|left: u32| active[left as usize] -= 1);
            is_outermost[at as usize] = active[class as usize] == 0;
            active[class as usize] += 1;
            path.push(class);
        }
        for (at, node) in self.nodes.iter().enumerate().skip(1) {
            let (own, total) = &mut sums[places[at].1 as usize];
            own.merge(&node.own);
            if is_outermost[at] {
                total.merge(&totals[at]);
            }
        }
        sums
    }
}

/// By routine: whether stacks have it as more than one frame, by its versions or receivers.
fn varied_routines(report: &Report) -> Vec<bool> {
    let count = report.routines.all().len();
    let (mut first, mut is_varied) = (vec![None; count], vec![false; count]);
    for (_, stack) in report.symbols.stacks() {
        let routine = report.routines.of(stack.frame.function);
        is_varied[routine] |= *first[routine].get_or_insert(stack.frame) != stack.frame;
    }
    is_varied
}

impl<W> std::ops::Index<u32> for CallTree<W> {
    type Output = Node<W>;

    fn index(&self, node: u32) -> &Node<W> {
        &self.nodes[node as usize]
    }
}

impl Report<'_> {
    /// The tree of sampled time.
    pub(crate) fn sampled_tree(&self, fold_recursion: bool) -> CallTree<Weight> {
        let weights = self.totals.signatures.iter().map(|(signature, weight)| (signature.stack, *weight));
        CallTree::new(self, weights, fold_recursion)
    }

    /// The tree of wall time alone, which takes less memory.
    pub(crate) fn wall_tree(&self) -> CallTree<u64> {
        let weights = self.totals.signatures.iter().map(|(signature, it)| (signature.stack, it.wall_ns));
        CallTree::new(self, weights, false)
    }

    /// A stack, as [`chain_text`](Self::chain_text) writes it.
    pub(crate) fn stack_text(&self, stack: StackId) -> String {
        self.chain_text(self.symbols.frames(stack).map(|frame| self.routines.of(frame.function)))
    }

    /// Routines, given leaf first, as `root > … > leaf`. Direct recursion is written once, as `f ×3`.
    pub(crate) fn chain_text(&self, routines: impl Iterator<Item = usize>) -> String {
        let routines: Vec<_> = routines.collect();
        let frame = |calls: &[usize]| match calls.len() {
            1 => self.routines.caption(calls[0]),
            depth => format!("{} ×{depth}", self.routines.caption(calls[0])),
        };
        routines.chunk_by(usize::eq).rev().map(frame).collect::<Vec<_>>().join(" > ")
    }
}
