//! Allocations and costs, by stack.

use std::cmp::Reverse;

use opscope::profile::{On, Table, Tally};
use opscope::symbols::StackId;

use crate::call_tree::CallTree;
use crate::figures::{percent, sum};
use crate::table::row;
use crate::{Metric, Report, Unavailable};

row! {
    /// A stack, over all threads.
    StackPlace {
        /// The innermost function.
        name: String,
        /// The file that defines it.
        file: Option<String>,
        /// The line of its definition.
        line: Option<u32>,
        /// All of the stack, as `root > … > leaf`, with `f ×3` for direct recursion.
        stack: String,
    }
}

row! {
    /// What a stack allocated. The total of bytes is exact, and their split between stacks is sampled.
    AllocationRow {
        /// Bytes.
        bytes: u64,
        /// `bytes` as a share of all rows'.
        bytes_percent: Option<f64>,
        /// An estimate of how many allocations they were.
        count: u64,
        /// How many allocations were sampled.
        samples: u64,
    }
}

row! {
    /// Exactly what a stack was charged.
    CostRow {
        /// How many units.
        cost: u64,
        /// `cost` as a share of all rows'.
        cost_percent: Option<f64>,
        /// The name of the unit, such as `gas`.
        unit: String,
    }
}

impl Report<'_> {
    /// The stacks that allocated, by falling bytes.
    ///
    /// # Errors
    /// If the profile was cut to a time range.
    pub fn allocations(&self) -> Result<impl Iterator<Item = (AllocationRow, StackPlace)>, Unavailable> {
        self.require_whole_run("allocations")?;
        let stacks = self.heaviest(&self.totals.allocations, |allocated| allocated.bytes);
        Ok(stacks.map(|(all, bytes_percent, place)| {
            (AllocationRow { bytes: all.bytes, bytes_percent, count: all.count, samples: all.samples }, place)
        }))
    }

    /// The stacks that were charged, by falling cost.
    ///
    /// # Errors
    /// If the profile was cut to a time range.
    pub fn costs(&self) -> Result<impl Iterator<Item = (CostRow, StackPlace)>, Unavailable> {
        self.require_whole_run("costs")?;
        let unit = self.unit(Metric::Cost);
        let stacks = self.heaviest(&self.totals.costs, |cost| *cost);
        Ok(stacks.map(move |(cost, cost_percent, place)| {
            (CostRow { cost, cost_percent, unit: unit.clone() }, place)
        }))
    }

    /// Stacks by falling size, each with its share. A stack is spelled out only when it is read.
    fn heaviest<W: Tally + Copy + Default>(
        &self,
        table: &Table<On<StackId>, W>,
        size: fn(&W) -> u64,
    ) -> impl Iterator<Item = (W, Option<f64>, StackPlace)> {
        let weights = table.iter().map(|(on, weight)| (on.item, *weight));
        let tree = CallTree::new(self, weights, self.options.fold_recursion);
        let sized = tree.in_order(|_| 0).into_iter().map(|node| (Reverse(size(&tree[node].own)), node));
        let mut sized: Vec<_> = sized.filter(|(size, _)| size.0 > 0).collect();
        sized.sort_by_key(|(size, _)| *size);
        let all = sum(sized.iter().map(|(size, _)| size.0));
        sized.into_iter().map(move |(size, node)| {
            let leaf = self.routines[tree[node].routine as usize].clone();
            let stack = self.chain_text(tree.path(node).map(|at| tree[at].routine as usize));
            let place = StackPlace { name: leaf.name, file: leaf.file, line: leaf.line, stack };
            (tree[node].own, percent(size.0, all), place)
        })
    }
}
