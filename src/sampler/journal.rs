//! What the file has yet to be told. A slow disk makes this wait or shed the timeline, never the sampler.

use crate::file::{Appender, Batch, Reel, WriteError};
use crate::profile::{Entry, Moment, Profile, Row, Run, Totals};
use crate::symbols::{Lens, Symbols};

/// How many items of the timeline wait for a slow disk before the rest are left out.
const WAITING_MOMENTS: usize = 1 << 16;

pub(crate) struct Journal {
    appender: Appender,
    written: Lens,
    reset: bool,
    totals: Totals,
    moments: Vec<Entry>,
    omitted: u64,
}

impl Journal {
    pub(crate) fn new(appender: Appender) -> Self {
        let (written, totals) = Default::default();
        Journal { appender, written, reset: false, totals, moments: Vec::new(), omitted: 0 }
    }

    pub(super) fn appender(&self) -> &Appender {
        &self.appender
    }

    pub(super) fn add(&mut self, row: Row) {
        self.totals.update(row);
    }

    pub(super) fn note(&mut self, moment: Moment) {
        if self.moments.len() < WAITING_MOMENTS || matches!(moment, Moment::History(_)) {
            self.moments.push(Entry::Moment(moment));
        } else {
            self.omitted += 1;
        }
    }

    /// Whether to write before the next periodic flush.
    pub(super) fn needs_write(&self) -> bool {
        self.moments.len() >= WAITING_MOMENTS / 16 || self.appender.needs_rewrite()
    }

    pub(super) fn reset(&mut self) {
        (self.reset, self.totals, self.omitted) = (true, Totals::default(), 0);
        self.moments.clear();
    }

    fn new_symbols(&mut self, symbols: &Symbols) -> Vec<Entry> {
        symbols.after(std::mem::replace(&mut self.written, symbols.lens())).map(Entry::Symbol).collect()
    }

    pub(super) fn write_reel(&mut self, symbols: &Symbols, reel: Reel) {
        let before_rows = self.new_symbols(symbols);
        self.appender.append(Batch { before_rows, reel: Some(reel), ..Batch::default() });
    }

    /// Appends everything since the last flush.
    pub(super) fn flush(&mut self, symbols: &Symbols, run: Run) {
        let mut before_rows = self.new_symbols(symbols);
        before_rows.extend(std::mem::take(&mut self.reset).then_some(Entry::Reset));
        self.appender.append(Batch {
            before_rows,
            rows: std::mem::take(&mut self.totals),
            after_rows: [Entry::Omitted(self.omitted)]
                .into_iter()
                .chain(run.into_entries(Entry::Progress))
                .collect(),
            timeline: std::mem::take(&mut self.moments),
            ..Batch::default()
        });
    }

    /// Replaces the file's contents with `profile`, which includes everything that was buffered here.
    pub(super) fn rewrite(&mut self, profile: Profile) {
        let (runs, symbols, rows, timeline) = profile.into_parts();
        self.reset();
        (self.reset, self.written, self.omitted) = (false, Lens::default(), timeline.omitted);
        let runs = runs.into_iter().flat_map(|run| run.into_entries(Entry::Run));
        let before_rows = runs.chain(self.new_symbols(&symbols)).collect();
        self.appender.append(Batch {
            is_complete: true,
            before_rows,
            rows,
            after_rows: vec![Entry::Omitted(self.omitted)],
            timeline: timeline.moments().map(Entry::Moment).collect(),
            reel: None,
        });
    }

    pub(super) fn close(self) -> Result<(), WriteError> {
        self.appender.close()
    }
}
