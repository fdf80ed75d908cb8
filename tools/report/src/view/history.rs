//! Each thread's flight recorder.

use std::io::Write;

use opscope::profile::History;

use super::records::frame_of;
use super::{RecordRow, ViewError};
use crate::table::{Table, row};
use crate::text::{Paint, counted, duration, printable};
use crate::{Report, Unavailable};

row! {
    /// Where a record stands in a flight recorder. No order between threads was measured.
    HistoryPlace {
        /// The thread.
        thread: String,
        /// The core that it was pinned to.
        core: Option<u32>,
        /// Why the recorder was saved: `end`, `panic`, or the host's own word.
        reason: String,
        /// When it was saved, since the start of the run.
        saved_ns: u64,
        /// How far back the record is: -1 is the last before the recorder was saved.
        number: i64,
    }
}

impl Report<'_> {
    /// The records of each saved flight recorder, by core and thread, oldest first.
    ///
    /// # Errors
    /// If the flight recorder was off, or the profile is the sum of several runs.
    pub fn history(&self) -> Result<impl Iterator<Item = (HistoryPlace, RecordRow)>, Unavailable> {
        Ok(self.recorders()?.into_iter().flat_map(|saved| self.records_of(saved)))
    }

    fn recorders(&self) -> Result<Vec<&History>, Unavailable> {
        self.require_timeline("flight recorder")?;
        let mut recorders: Vec<_> = self.profile.timeline().histories.iter().collect();
        recorders.sort_by_cached_key(|saved| {
            (self.core_of(saved), self.thread_order(saved.thread), saved.time_ns)
        });
        if recorders.is_empty() && !self.is_cut() { Err(Unavailable::History) } else { Ok(recorders) }
    }

    fn core_of(&self, saved: &History) -> Option<u32> {
        self.totals.threads.get(&saved.thread)?.core
    }

    fn records_of(&self, saved: &History) -> impl Iterator<Item = (HistoryPlace, RecordRow)> {
        let numbered = (-(saved.records.len() as i64)..).zip(&saved.records);
        let shown = numbered
            .filter(|(_, record)| frame_of(record.event).is_none_or(|frame| self.shows(frame.function)));
        shown.map(|(number, record)| {
            let (thread, core, reason) =
                (self.thread(saved.thread), self.core_of(saved), saved.reason.clone());
            let place = HistoryPlace { thread, core, reason, saved_ns: saved.time_ns, number };
            (place, RecordRow::new(&self.routines, self.symbols, *record))
        })
    }
}

/// A table for each recorder. A limit keeps the last records of each, which are the ones that matter.
pub(super) fn write(report: &Report, out: &mut dyn Write) -> Result<(), ViewError> {
    let recorders = report.recorders()?;
    let layout = report
        .layout("number=# bytecodes event function receiver pc opcode file:line=line word0 word1 detail");
    for (at, saved) in recorders.iter().enumerate() {
        let core = report.core_of(saved).map_or(String::new(), |core| format!(" on core {core}"));
        let (records, time) = (counted(saved.records.len() as u64, "record"), duration(saved.time_ns));
        let title = format!(
            "{}{core}: the last {records}, saved at {time} ({})",
            report.thread(saved.thread),
            saved.reason
        );
        out.write_all(if at > 0 { b"\n" } else { b"" })?;
        writeln!(out, "{}", report.paint().with(Paint::HEADING, printable(&title)))?;
        let older = report.records_of(saved).count().saturating_sub(report.row_limit());
        report.paint().left_out(older, out)?;
        layout.write(Table::new(report.records_of(saved).skip(older)), None, out)?;
    }
    if recorders.iter().any(|saved| saved.thread != recorders[0].thread) {
        writeln!(out, "\nEach thread's records are in their order. No order between threads was measured.")?;
    }
    Ok(())
}
