//! Counters, and the totals of the exact counts.

use opscope::Role;

use crate::figures::{add_up, sum};
use crate::table::row;
use crate::{Report, Unavailable};

row! {
    /// A number that only grows, over all threads.
    CounterRow {
        /// Its name.
        name: String,
        /// Its value.
        count: u64,
        /// `host` if the host or the guest counted it; `derived` if it is a total of the exact counts.
        origin: &'static str,
    }
}

impl Report<'_> {
    /// The derived totals and then the host's counters, each by name.
    ///
    /// # Errors
    /// If the profile was cut to a time range.
    pub fn counters(&self) -> Result<Vec<CounterRow>, Unavailable> {
        self.require_whole_run("counters")?;
        let mut derived = Vec::from_iter(self.has_calls.then(|| ("calls", self.all_calls())));
        if let Ok(edges) = self.edges() {
            let sites = || self.totals.sites.iter().filter(|(site, _)| self.shows(site.frame.function));
            let branches = sites().filter(|(site, _)| {
                self.symbols[site.frame.function]
                    .instruction(site.pc)
                    .is_some_and(|it| it.role == Role::Branch)
            });
            derived.extend([
                ("bytecodes", sum(sites().map(|(_, count)| *count))),
                ("branches", sum(branches.map(|(_, count)| *count))),
                (
                    "branches taken",
                    sum(edges.iter().filter(|edge| edge.not_taken.is_some()).map(|edge| edge.taken)),
                ),
                ("loop iterations", sum(edges.iter().filter_map(|edge| edge.iterations))),
            ]);
        }
        let own = add_up(self.totals.counters.iter().map(|(on, count)| (&self.symbols[on.item], *count)));
        let rows = [("derived", derived), ("host", own.into_iter().collect())].map(|(origin, mut counts)| {
            counts.sort_unstable();
            counts.into_iter().map(move |(name, count)| CounterRow { name: name.into(), count, origin })
        });
        Ok(rows.into_iter().flatten().collect())
    }
}
