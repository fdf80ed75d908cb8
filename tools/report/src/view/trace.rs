//! The records of a trace, straight from its file.

use std::fmt::Write as _;
use std::io::{self, Write};
use std::ops::ControlFlow;
use std::path::Path;

use foldhash::HashMap;
use opscope::Level;
use opscope::file::{self, ReadError};

use super::records::frame_of;
use super::{RecordRow, ViewError};
use crate::routine::Routines;
use crate::table::{Format, Row, Writer, row};
use crate::text::{Paint, printable};
use crate::{Filter, Report, Unavailable};

row! {
    /// Where a record stands in a trace.
    TracePlace {
        /// The thread. Its records are in their order; the order between threads means nothing.
        thread: String,
        /// When, since the start of the run. Bytecodes have no time.
        time_ns: Option<u64>,
    }
}

/// Calls `visit` with each record in a file that passes the filter, until it breaks.
///
/// A record without a time has that of the last one on its thread that had one. A name lets through the
/// bytecodes and the entries of its functions.
fn read_trace(
    routines: &Routines,
    path: &Path,
    filter: &Filter,
    mut visit: impl FnMut(TracePlace, RecordRow) -> ControlFlow<()>,
) -> Result<(), ReadError> {
    let (mut threads, mut functions) = (HashMap::default(), HashMap::default());
    let read = file::read_trace(path, |symbols, thread, record| {
        let (kept, time_ns) = threads.entry(thread).or_insert_with(|| (filter.keeps(&symbols[thread]), 0));
        *time_ns = record.time_ns.unwrap_or(*time_ns);
        let named = filter.name.as_ref().is_none_or(|name| {
            frame_of(record.event).is_some_and(|frame| {
                *functions.entry(frame.function).or_insert_with(|| match routines.find(frame.function) {
                    Some(routine) => routine.matches(name),
                    None => name.is_match(&symbols.signature(frame.function.into())),
                })
            })
        });
        if !(*kept && named && filter.range.as_ref().is_none_or(|range| range.contains(time_ns))) {
            return ControlFlow::Continue(());
        }
        let place = TracePlace { thread: symbols[thread].name.clone(), time_ns: record.time_ns };
        visit(place, RecordRow::new(routines, symbols, record))
    });
    read.map(drop)
}

impl Report<'_> {
    pub(super) fn require_trace(&self) -> Result<(), Unavailable> {
        self.require_one_run("trace")?;
        self.require(Level::Trace, "trace")
    }

    /// Writes the trace in the file that this report's profile was read from, a record at a time: in a format
    /// for programs, or with `None` as text. The profile itself must not have been cut to a time range.
    ///
    /// # Errors
    /// Below level `trace`, or if the file or `out` fails.
    pub fn write_trace(
        &self,
        path: &Path,
        filter: &Filter,
        format: Option<Format>,
        out: &mut dyn Write,
    ) -> Result<(), ViewError> {
        self.require_trace()?;
        let each = |write: &mut dyn FnMut(TracePlace, RecordRow) -> io::Result<()>| {
            let (mut room, mut written) = (self.row_limit(), Ok(()));
            read_trace(&self.routines, path, filter, |place, record| {
                if room > 0 {
                    (room, written) = (room - 1, write(place, record));
                }
                if room > 0 && written.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
            })?;
            Ok::<_, ViewError>(written?)
        };
        if let Some(format) = format {
            let mut writer = Writer::new(<(TracePlace, RecordRow)>::keys(), format, out)?;
            each(&mut |place, record| writer.row(&(place, record).cells()))?;
            return Ok(writer.finish()?);
        }
        let width = self.symbols.threads().map(|(_, thread)| thread.name.chars().count()).fold(6, usize::max);
        let header = format!("{:width$} {:>14} {:>12}  event", "thread", "time (ns)", "bytecodes");
        writeln!(out, "{}", self.paint().with(Paint::HEADING, header))?;
        let mut line = String::new();
        each(&mut |place, record| {
            line.clear();
            write_line(&mut line, width, place, record).map_err(io::Error::other)?;
            writeln!(out, "{}", printable(line.trim_end()))
        })
    }
}

/// Columns cannot be fitted to rows that are still to come, so what varies in width just follows in words.
fn write_line(line: &mut String, width: usize, place: TracePlace, record: RecordRow) -> std::fmt::Result {
    let time = place.time_ns.map(|ns| ns.to_string()).unwrap_or_default();
    let what = record.opcode.as_deref().unwrap_or(record.event);
    let indent = if record.pc.is_some() { "  " } else { "" };
    write!(line, "{:width$} {time:>14} {:>12}  {indent}{what:12}", place.thread, record.bytecodes)?;
    record.function.iter().chain(&record.detail).try_for_each(|text| write!(line, " {text}"))?;
    record.receiver.iter().try_for_each(|receiver| write!(line, " on {receiver}"))?;
    record.pc.iter().try_for_each(|pc| write!(line, " at pc {pc}"))?;
    record.file.iter().try_for_each(|file| write!(line, "  {file}"))?;
    record.file.and(record.line).iter().try_for_each(|number| write!(line, ":{number}"))?;
    record
        .word0
        .zip(record.word1)
        .iter()
        .try_for_each(|(first, second)| write!(line, "  [{first}, {second}]"))
}
