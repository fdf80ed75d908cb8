//! Time and calls by function.

use std::cmp::Reverse;

use opscope::profile::{Activity, Coverage, Tally, Timing, Transfer};
use opscope::{Kind, Level};

use crate::Report;
use crate::figures::add_up;
use crate::table::row;

row! {
    /// A function, over all threads, receivers and versions of its code.
    FunctionRow {
        /// Its name, with the defining class if there is one.
        name: String,
        /// The file that defines it.
        file: Option<String>,
        /// The line of its definition.
        line: Option<u32>,
        /// Samples that found it innermost.
        samples: u64,
        /// Time while it was innermost.
        self_ns: u64,
        /// Time while it was on the stack, once however often it was there.
        total_ns: u64,
        /// Sampled CPU time while it was innermost.
        self_cpu_ns: Option<u64>,
        /// Calls and tail calls of it.
        calls: Option<u64>,
        /// Its shortest call.
        min_ns: Option<u64>,
        /// Its longest call.
        max_ns: Option<u64>,
        /// The mean of its calls, callees included.
        mean_ns: Option<u64>,
        /// The median call, to within a sixteenth.
        p50_ns: Option<u64>,
        /// The 99th percentile, to within a sixteenth.
        p99_ns: Option<u64>,
        /// `self_ns` as a share of all threads' time.
        self_percent: Option<f64>,
        /// `total_ns` as a share of all threads' time.
        total_percent: Option<f64>,
        /// Sampled CPU time while it was on the stack.
        total_cpu_ns: Option<u64>,
        /// How often it went on as a generator, which is not a call.
        resumptions: Option<u64>,
        /// Bytecodes executed in it.
        bytecodes: Option<u64>,
        /// Whether `self_ns` and `total_ns` were timed rather than sampled.
        exact: bool,
    }
}

impl Report<'_> {
    /// The functions that ran, by falling self time.
    pub fn functions(&self) -> Vec<FunctionRow> {
        self.functions_by_routine().into_iter().map(|(_, row)| row).collect()
    }

    pub(crate) fn functions_by_routine(&self) -> Vec<(usize, FunctionRow)> {
        let sampled = self.sampled_tree(false).by_routine(self.routines.all().len());
        let (mut entries, mut executed) = (vec![[0_u64; 2]; sampled.len()], vec![0_u64; sampled.len()]);
        for (call, count) in &self.totals.calls {
            entries[self.routines.of(call.callee.function)][usize::from(call.transfer == Transfer::Resume)]
                .merge(count);
        }
        self.totals
            .sites
            .iter()
            .for_each(|(site, count)| executed[self.routines.of(site.frame.function)].merge(count));
        let timings = add_up(self.totals.timings.iter().filter_map(|(on, timing)| match on.item {
            Activity::Function(function) => Some((self.routines.of(function), timing.clone())),
            Activity::Phase(_) => None,
        }));
        let mut has_code = vec![false; sampled.len()];
        for (id, function) in self.symbols.functions() {
            has_code[self.routines.of(id)] |= !function.instructions.is_empty();
        }
        let all_timed = self.profile.coverage(Level::Time) == Coverage::Whole;

        let row = |at: usize| {
            let (routine, (own, total), timing) = (&self.routines[at], sampled[at], timings.get(&at));
            let ([calls, resumptions], bytecodes) = (entries[at], executed[at]);
            let ran = total.samples | total.wall_ns | total.cpu_ns | calls | resumptions | bytecodes > 0;
            // A thread that ended before its first sample is `[unknown]` to the sampler, but its calls were timed.
            let unsampled = all_timed
                && !timings.is_empty()
                && routine.kind == Kind::Marker
                && total.samples | calls == 0;
            if (!ran || unsampled) && timing.is_none() {
                return None;
            }
            let timed = timing.filter(|_| all_timed);
            // A call that was still open when the profile was taken has added nothing to the total yet.
            let open = timed.is_some_and(|timed| timed.total_ns < timed.self_ns || timed.count < calls);
            let (self_ns, total_ns) = match timed {
                Some(timed) if open => (timed.self_ns, timed.total_ns.max(timed.self_ns).max(total.wall_ns)),
                Some(timed) => (timed.self_ns, timed.total_ns),
                None => (own.wall_ns, total.wall_ns),
            };
            let counted = self.has_calls && (routine.kind != Kind::Marker || calls > 0);
            let ended = timing.filter(|timing| timing.count > 0);
            let row = FunctionRow {
                name: routine.name.clone(),
                file: routine.file.clone(),
                line: routine.line,
                samples: own.samples,
                self_ns,
                total_ns,
                self_cpu_ns: self.cpu(own.cpu_ns),
                calls: counted.then_some(calls),
                min_ns: ended.map(|timing| timing.min_ns),
                max_ns: ended.map(|timing| timing.max_ns),
                mean_ns: ended.and_then(Timing::mean_ns),
                p50_ns: ended.and_then(|timing| timing.percentile_ns(50.0)),
                p99_ns: ended.and_then(|timing| timing.percentile_ns(99.0)),
                self_percent: self.share(self_ns),
                total_percent: self.share(total_ns),
                total_cpu_ns: self.cpu(total.cpu_ns),
                resumptions: counted.then_some(resumptions),
                bytecodes: self.bytecodes(bytecodes).filter(|_| has_code[at] && counted || bytecodes > 0),
                exact: timed.is_some() && !open,
            };
            Some((at, row))
        };
        let mut rows: Vec<_> = (0..sampled.len()).filter(|&at| self.shown[at]).filter_map(row).collect();
        rows.sort_unstable_by_key(|(at, row)| (Reverse((row.self_ns, row.total_ns, row.calls)), *at));
        rows
    }
}
