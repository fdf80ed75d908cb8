//! Log events and long spans, from the timeline.

use std::cmp::Reverse;

use opscope::Level;
use opscope::profile::Activity;

use crate::table::row;
use crate::text::priority;
use crate::{Report, Unavailable};

row! {
    /// A message that the host or the guest logged.
    LogRow {
        /// When, since the start of the run. Below level `time` it may be a tick late.
        time_ns: u64,
        /// The thread.
        thread: String,
        /// `debug`, `info`, `warning` or `error`, for the priorities 0 to 3.
        priority: &'static str,
        /// The text.
        message: String,
        /// The file that it came from.
        file: Option<String>,
        /// The line in that file.
        line: Option<u32>,
        /// How many messages the thread had logged before. Traces and flight recorders refer to this.
        ordinal: u64,
    }
}

row! {
    /// A call or a phase that lasted longer than the run's threshold.
    SpanRow {
        /// The thread.
        thread: String,
        /// When it began, since the start of the run.
        start_ns: u64,
        /// How long it lasted.
        duration_ns: u64,
        /// How many frames, or phases, were below it.
        depth: u32,
        /// `call` or `phase`.
        kind: &'static str,
        /// The function or the phase.
        name: String,
        /// The file that defines the function.
        file: Option<String>,
        /// The line of its definition.
        line: Option<u32>,
    }
}

impl Report<'_> {
    /// The log events, earliest first.
    ///
    /// # Errors
    /// If the profile is the sum of several runs.
    pub fn logs(&self) -> Result<impl Iterator<Item = LogRow>, Unavailable> {
        self.require_timeline("log events")?;
        let mut logs: Vec<_> = self.profile.timeline().logs.iter().collect();
        logs.sort_by_cached_key(|log| (log.time_ns, self.thread_order(log.thread), log.ordinal));
        Ok(logs.into_iter().map(|log| LogRow {
            time_ns: log.time_ns,
            thread: self.thread(log.thread),
            priority: priority(log.priority),
            message: log.message.clone(),
            file: log.source.map(|source| self.sources.get_path(source).into()),
            line: (log.line > 0).then_some(log.line),
            ordinal: log.ordinal,
        }))
    }

    /// The spans of each thread, earliest first.
    ///
    /// # Errors
    /// Below level `time`, or if the profile is the sum of several runs.
    pub fn spans(&self) -> Result<impl Iterator<Item = SpanRow>, Unavailable> {
        self.require_timeline("spans")?;
        if !self.is_cut() {
            self.require(Level::Time, "spans")?;
        }
        let shown = self.profile.timeline().spans.iter().filter(|span| match span.activity {
            Activity::Function(function) => self.shows(function),
            Activity::Phase(_) => self.options.name.is_none(),
        });
        let mut spans: Vec<_> = shown.collect();
        spans.sort_by_cached_key(|span| {
            (self.thread_order(span.thread), span.start_ns, Reverse(span.duration_ns), span.depth)
        });
        Ok(spans.into_iter().map(|span| {
            let (kind, name, routine) = match span.activity {
                Activity::Function(function) => {
                    ("call", &*self.routine(function).name, Some(self.routine(function)))
                }
                Activity::Phase(phase) => ("phase", &self.symbols[phase], None),
            };
            SpanRow {
                thread: self.thread(span.thread),
                start_ns: span.start_ns,
                duration_ns: span.duration_ns,
                depth: span.depth,
                kind,
                name: name.into(),
                file: routine.and_then(|routine| routine.file.clone()),
                line: routine.and_then(|routine| routine.line),
            }
        }))
    }
}
