//! The threads and the runs that a profile covers, and their watermarks.

use opscope::Level;
use opscope::profile::{Accuracy, Run};

use crate::figures::{add_up, percent};
use crate::labels::label_text;
use crate::table::row;
use crate::{Report, watermark};

row! {
    /// A thread. In a merged profile, it is those that had the same name and labels.
    ThreadRow {
        /// Its name.
        thread: String,
        /// How long it was profiled.
        wall_ns: u64,
        /// Its CPU time in that while.
        cpu_ns: Option<u64>,
        /// Records that it offered to its ring: `merged` and `dropped` together.
        recorded: Option<u64>,
        /// Records that reached the profile.
        merged: Option<u64>,
        /// Records that did not fit in the ring.
        dropped: Option<u64>,
        /// Probe calls that made no sense and were ignored.
        misuses: Option<u64>,
        /// The core that it was pinned to.
        core: Option<u32>,
        /// `cpu_ns` as a share of `wall_ns`.
        cpu_percent: Option<f64>,
        /// Samples of it.
        samples: u64,
        /// Bytecodes that it executed.
        bytecodes: Option<u64>,
        /// The labels that tell it from the threads of other runs, if any do.
        labels: Option<String>,
    }
}

row! {
    /// A watermark of one thread, or one that all threads share. Threads' peaks come at different moments,
    /// so their sum is no peak.
    WatermarkRow {
        /// `stack`, `heap`, or one of the host's own.
        name: String,
        /// The thread; absent for a shared watermark.
        thread: Option<String>,
        /// The last value.
        current: i64,
        /// The highest value.
        peak: i64,
        /// `frames` for `stack`, and `bytes` for `heap`.
        unit: Option<&'static str>,
        /// `exact`; `bounded` by `error`; or `sampled`, when the true peak may be higher.
        accuracy: &'static str,
        /// How far the true peak can be from a `bounded` one.
        error: Option<u64>,
        /// The stack at a moment when the value was within a sixteenth of the peak, root first.
        stack: Option<String>,
        /// The labels that tell the thread from those of other runs, if any do.
        labels: Option<String>,
    }
}

row! {
    /// One run of one process.
    RunRow {
        /// The program.
        process: Option<String>,
        /// The machine.
        host: Option<String>,
        /// The process id.
        pid: u32,
        /// When it started, in milliseconds since 1970.
        started_unix_ms: u64,
        /// How long it lasted.
        duration_ns: u64,
        /// The levels that it was at, between commas.
        levels: String,
        /// The nominal sampling rate.
        rate_hz: u32,
        /// `finished`, `unfinished` or `damaged`.
        state: &'static str,
        /// The user's own labels, as `key=value` between commas.
        labels: Option<String>,
    }
}

impl Report<'_> {
    /// The threads, by name.
    pub fn threads(&self) -> Vec<ThreadRow> {
        let samples = add_up(self.totals.signatures.iter().map(|(key, weight)| (key.thread, weight.samples)));
        let executed = add_up(self.totals.sites.iter().map(|(site, count)| (site.thread, *count)));
        let (labels, is_cut) = (self.telling_labels(), self.is_cut());
        let whole = |count: u64| (!is_cut).then_some(count);
        let mut threads: Vec<_> = self.totals.threads.iter().collect();
        threads.sort_by_cached_key(|(thread, _)| self.thread_order(**thread));
        let rows = threads.into_iter().map(|(thread, account)| ThreadRow {
            thread: self.thread(*thread),
            wall_ns: account.wall_ns,
            cpu_ns: self.cpu(account.cpu_ns),
            recorded: whole(account.recorded),
            merged: whole(account.merged),
            dropped: whole(account.dropped),
            misuses: whole(account.misuses),
            core: account.core,
            cpu_percent: self.cpu(account.cpu_ns).and_then(|cpu_ns| percent(cpu_ns, account.wall_ns)),
            samples: samples.get(thread).copied().unwrap_or(0),
            bytecodes: self.bytecodes(executed.get(thread).copied().unwrap_or(0)),
            labels: labels(*thread),
        });
        rows.collect()
    }

    /// The watermarks, by name and thread.
    pub fn watermarks(&self) -> Vec<WatermarkRow> {
        let labels = self.telling_labels();
        let mut marks: Vec<_> = self.totals.watermarks.iter().collect();
        marks.sort_by_cached_key(|(gauge, _)| {
            (&self.symbols[gauge.name], gauge.thread.map(|thread| self.thread_order(thread)))
        });
        let rows = marks.into_iter().map(|(gauge, mark)| {
            let name = &self.symbols[gauge.name];
            let (accuracy, error) = match mark.accuracy {
                Accuracy::Exact => ("exact", None),
                Accuracy::Within(error) => ("bounded", Some(error)),
                Accuracy::Sampled => ("sampled", None),
            };
            WatermarkRow {
                name: name.into(),
                thread: gauge.thread.map(|thread| self.thread(thread)),
                current: mark.current,
                peak: mark.peak,
                unit: watermark::unit(name),
                accuracy,
                error,
                stack: mark.stack.map(|stack| self.stack_text(stack)),
                labels: gauge.thread.and_then(&labels),
            }
        });
        rows.collect()
    }

    /// The runs, earliest first.
    pub fn runs(&self) -> Vec<RunRow> {
        let mut runs: Vec<_> = self.profile.runs().iter().collect();
        runs.sort_unstable();
        let rows = runs.into_iter().map(|run| RunRow {
            process: run.labels.get("process").cloned(),
            host: run.labels.get("host").cloned(),
            pid: run.pid,
            started_unix_ms: run.started_unix_ns / 1_000_000,
            duration_ns: run.duration_ns,
            levels: levels_of(std::slice::from_ref(run)),
            rate_hz: run.rate_hz,
            state: match run {
                Run { damage: Some(_), .. } => "damaged",
                Run { finished: false, .. } => "unfinished",
                _ => "finished",
            },
            labels: label_text(&run.labels, |key| key != "process" && key != "host"),
        });
        rows.collect()
    }
}

/// The levels that some runs were at.
pub(crate) fn levels_of(runs: &[Run]) -> String {
    let used = |level: &Level| runs.iter().any(|run| run.level_ns[*level as usize] > 0);
    Level::ALL.into_iter().filter(used).map(Level::name).collect::<Vec<_>>().join(", ")
}
