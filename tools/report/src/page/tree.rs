//! The call tree behind the flame graph, cut down to a size that a browser opens.

use opscope::Profile;
use opscope::symbols::StackId;
use serde::Serialize;

use super::frames::{Frames, LEFT_OUT};
use crate::call_tree::{CallTree, TOP};
use crate::figures::{Figures, add_up_sorted};
use crate::{Metric, Report};

/// The tree in preorder, so that the descendants of a node follow it directly. Node 0 is the root.
#[derive(Serialize)]
pub(super) struct Tree {
    depth: Vec<u32>,
    frame: Vec<u32>,
    weights: Vec<Weights>,
    #[serde(skip)]
    node_of_stack: Vec<u32>,
    /// How many frames were folded into one that is [`LEFT_OUT`].
    #[serde(skip)]
    pub(super) folded: usize,
}

/// What the stacks weigh by one metric, sorted by thread and node.
#[derive(Serialize)]
struct Weights {
    metric: &'static str,
    thread: Vec<u32>,
    node: Vec<u32>,
    value: Vec<u64>,
}

/// A figure for each [`Metric`].
type ByMetric = Figures<{ Metric::ALL.len() }>;

impl Tree {
    /// Keeps the `limit` frames that have the largest share of any metric.
    pub(super) fn new(report: &Report, frames: &mut Frames, limit: usize) -> Tree {
        let profile = report.profile;
        let measured = Metric::ALL.into_iter().filter(|&metric| metric != Metric::Cpu || report.has_cpu);
        let figures = measured.clone().flat_map(|metric| {
            metric.weights(profile).map(move |(_, stack, value)| {
                (stack, Figures(Metric::ALL.map(|each| if each == metric { value } else { 0 })))
            })
        });
        let whole = CallTree::new(report, figures, false);
        let shares = shares(&whole);
        let mut order = whole.in_order(|_| 0);
        order.retain(|&node| shares[node as usize] > 0.0);

        // Many threads multiply the weights that a frame has, and then fewer frames fit.
        let most_weights = limit.saturating_mul(2).saturating_add(report.symbols.threads().len());
        let mut kept = order.len().min(limit);
        loop {
            let (nodes, places) = prune(&whole, &order, &largest(&order, &shares, kept));
            let node_of_stack: Vec<_> = whole.node_of.iter().map(|&node| places[node as usize]).collect();
            let weights = measured.clone().map(|metric| Weights::new(profile, metric, &node_of_stack));
            let weights: Vec<_> = weights.filter(|weights| !weights.node.is_empty()).collect();
            if kept == 0 || weights.iter().all(|weights| weights.node.len() <= most_weights) {
                let (depth, frame) = nodes.into_iter().map(|(depth, at)| (depth, frames.index(at))).unzip();
                return Tree { depth, frame, weights, node_of_stack, folded: order.len() - kept };
            }
            kept /= 2;
        }
    }

    pub(super) fn node(&self, stack: StackId) -> u32 {
        self.node_of_stack[stack.index()]
    }
}

/// The largest share of any metric that each node has with its callees.
fn shares(tree: &CallTree<ByMetric>) -> Vec<f64> {
    let totals = tree.totals();
    let of = |Figures(own): &ByMetric| {
        let shares = own.iter().zip(totals[TOP as usize].0).map(|(&own, all)| own as f64 / all.max(1) as f64);
        shares.fold(0.0, f64::max)
    };
    totals.iter().map(of).collect()
}

/// By node: whether it is among the `count` of `order` with the largest shares. Ties go to the earlier in
/// that order, so no node is chosen without its parent.
fn largest(order: &[u32], shares: &[f64], count: usize) -> Vec<bool> {
    let mut ranked: Vec<_> = order.iter().map(|&node| shares[node as usize]).zip(0..).collect();
    if count < ranked.len() {
        ranked.select_nth_unstable_by(count, |a, b| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1)));
    }
    let mut chosen = vec![false; shares.len()];
    ranked[..count].iter().for_each(|&(_, at): &(f64, usize)| chosen[order[at] as usize] = true);
    chosen
}

/// The depth and routine of each node that is left, in preorder, and the place there that stands for each
/// node of the whole tree. The callees that a node loses become one child that is [`LEFT_OUT`].
fn prune(whole: &CallTree<ByMetric>, order: &[u32], kept: &[bool]) -> (Vec<(u32, u32)>, Vec<u32>) {
    let mut loses = vec![false; kept.len()];
    order.iter().for_each(|&node| loses[whole[node].parent as usize] |= !kept[node as usize]);

    let (mut nodes, mut places) = (Vec::new(), vec![0; kept.len()]);
    for &node in [TOP].iter().chain(order) {
        let parent = whole[node].parent as usize;
        if node == TOP || kept[node as usize] {
            let (depth, routine) =
                if node == TOP { (0, LEFT_OUT) } else { (whole[node].depth + 1, whole[node].routine) };
            places[node as usize] = nodes.len() as u32;
            nodes.push((depth, routine));
            nodes.extend(loses[node as usize].then_some((depth + 1, LEFT_OUT)));
        } else {
            places[node as usize] = places[parent] + u32::from(parent == TOP as usize || kept[parent]);
        }
    }
    (nodes, places)
}

impl Weights {
    fn new(profile: &Profile, metric: Metric, node_of_stack: &[u32]) -> Weights {
        let rows = (metric.weights(profile).filter(|&(_, _, value)| value > 0))
            .map(|(thread, stack, value)| ((thread.index() as u32, node_of_stack[stack.index()]), value));
        let ((thread, node), value) = add_up_sorted(rows).into_iter().unzip();
        Weights { metric: metric.name(), thread, node, value }
    }
}
