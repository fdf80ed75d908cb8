//! Time by phase of the host, and by named task.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use opscope::Level;
use opscope::profile::{Activity, Coverage, Timing};
use opscope::symbols::NameId;

use crate::Report;
use crate::figures::{add_up, ranked, sum};
use crate::table::row;

/// The row for time outside every phase or task.
const NONE: &str = "[none]";

row! {
    /// A phase of the host, such as its collector or compiler.
    PhaseRow {
        /// Its name; `[none]` while the host just runs the guest.
        phase: String,
        /// Samples that found it innermost.
        samples: u64,
        /// Time while it was innermost.
        self_ns: u64,
        /// `self_ns` as a share of all threads' time.
        self_percent: Option<f64>,
        /// Sampled CPU time while it was innermost.
        self_cpu_ns: Option<u64>,
        /// How often it was entered.
        entries: Option<u64>,
        /// Exact time in it, with the phases inside it.
        total_ns: Option<u64>,
        /// Its shortest stay.
        min_ns: Option<u64>,
        /// Its longest stay.
        max_ns: Option<u64>,
        /// The mean stay.
        mean_ns: Option<u64>,
        /// The median stay, to within a sixteenth.
        p50_ns: Option<u64>,
        /// The 99th percentile, to within a sixteenth.
        p99_ns: Option<u64>,
        /// Whether `self_ns` was timed rather than sampled.
        exact: bool,
    }
}

row! {
    /// The tasks of one name, on whichever threads they ran.
    TaskRow {
        /// The name; `[none]` outside every named task.
        task: String,
        /// Samples that found it innermost.
        samples: u64,
        /// Sampled time while it was innermost.
        self_ns: u64,
        /// `self_ns` as a share of all threads' time.
        self_percent: Option<f64>,
        /// Sampled CPU time while it was innermost.
        self_cpu_ns: Option<u64>,
        /// How many threads it was sampled on.
        threads: u64,
    }
}

impl Report<'_> {
    /// The phases, by falling time.
    pub fn phases(&self) -> Vec<PhaseRow> {
        let sampled = add_up(self.totals.signatures.iter().map(|(key, weight)| (key.phase, *weight)));
        let sampled = add_up(sampled.into_iter().map(|(phase, weight)| (self.name_or_none(phase), weight)));
        let entries = add_up(self.totals.phases.iter().map(|(on, count)| (&self.symbols[on.item], *count)));
        let timings = add_up(self.totals.timings.iter().filter_map(|(on, timing)| match on.item {
            Activity::Phase(phase) => Some((&self.symbols[phase], timing.clone())),
            Activity::Function(_) => None,
        }));
        // Timers know nothing of stacks, so they do not stand for the part that a name lets through.
        let all_timed = self.profile.coverage(Level::Time) == Coverage::Whole && self.options.name.is_none();

        let mut names: BTreeSet<_> =
            sampled.keys().chain(entries.keys()).chain(timings.keys()).copied().collect();
        let has_timers = all_timed && !timings.is_empty();
        names.extend(has_timers.then_some(NONE));
        let row = |phase: &str| {
            let weight = sampled.get(phase).copied().unwrap_or_default();
            let timing = timings.get(phase).filter(|_| phase != NONE);
            let (timed, ended) = (timing.filter(|_| all_timed), timing.filter(|timing| timing.count > 0));
            let self_ns = timed.map_or(weight.wall_ns, |timed| timed.self_ns);
            PhaseRow {
                phase: phase.into(),
                samples: weight.samples,
                self_ns,
                self_percent: self.share(self_ns),
                self_cpu_ns: self.cpu(weight.cpu_ns),
                entries: entries.get(phase).copied().filter(|_| phase != NONE),
                total_ns: timing.map(|timing| timing.total_ns.max(timing.self_ns)),
                min_ns: ended.map(|timing| timing.min_ns),
                max_ns: ended.map(|timing| timing.max_ns),
                mean_ns: ended.and_then(Timing::mean_ns),
                p50_ns: ended.and_then(|timing| timing.percentile_ns(50.0)),
                p99_ns: ended.and_then(|timing| timing.percentile_ns(99.0)),
                exact: timed.is_some(),
            }
        };
        let mut rows: Vec<_> = names.into_iter().map(row).collect();
        // Samples beside timers would not add up to the whole, so the guest has what the phases leave.
        let in_phases = sum(rows.iter().filter(|row| !row.is_none()).map(|row| row.self_ns));
        if let Some(guest) = rows.iter_mut().find(|row| has_timers && row.is_none()) {
            guest.self_ns = self.wall_ns.saturating_sub(in_phases);
            guest.self_percent = self.share(guest.self_ns);
        }
        rows.sort_by_key(|row| Reverse(row.self_ns));
        rows
    }

    /// The named tasks, by falling time.
    pub fn tasks(&self) -> Vec<TaskRow> {
        let on_threads =
            add_up(self.totals.signatures.iter().map(|(key, weight)| ((key.task, key.thread), *weight)));
        let threads = add_up(on_threads.keys().map(|(task, _)| (self.name_or_none(*task), 1)));
        let tasks =
            add_up(on_threads.into_iter().map(|((task, _), weight)| (self.name_or_none(task), weight)));
        let rows = ranked(tasks, |weight| weight.wall_ns).into_iter().map(|(task, weight)| TaskRow {
            task: task.into(),
            samples: weight.samples,
            self_ns: weight.wall_ns,
            self_percent: self.share(weight.wall_ns),
            self_cpu_ns: self.cpu(weight.cpu_ns),
            threads: threads[task],
        });
        rows.collect()
    }

    fn name_or_none(&self, name: Option<NameId>) -> &str {
        name.map_or(NONE, |name| &self.symbols[name])
    }
}

impl PhaseRow {
    /// Whether this is the time outside every phase.
    pub(crate) fn is_none(&self) -> bool {
        self.phase == NONE
    }
}
