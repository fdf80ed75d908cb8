//! The records of Stak Scheme's profiler: a line for each call and return, with its stack and its time.
//!
//! The format has no threads, so they follow one another, and its reader pairs calls with returns, so every
//! frame gets a return, however it left the stack.

use std::collections::BTreeMap;
use std::io::Write;
use std::ops::ControlFlow;

use opscope::limits::{LEAF_FRAMES, ROOT_FRAMES};
use opscope::profile::{Event, Record};
use opscope::symbols::{Marker, Symbols};
use opscope::{Level, file};

use super::{Export, ExportError, Notes, Out, frame_name};
use crate::text::{bytes, counted, duration};
use crate::{Report, captions};

/// The most bytes to write. Every line repeats its stack, so a second of trace can come to gigabytes.
const LIMIT: usize = 128 << 20;

pub fn write(export: &Export, out: &mut Out) -> Result<Notes, ExportError> {
    Report::new(export.profile).require(Level::Trace, "trace")?;
    let path = export.file.ok_or(ExportError::NoFile)?;
    // Ids mean nothing outside one reading of one file.
    let profile = file::read_totals(path)?;
    let report = Report::new(&profile);
    report.require_one_run("trace")?;
    let names: Vec<_> = report
        .symbols
        .functions()
        .map(|(id, _)| frame_name(&captions::function(&report, id)) + ";")
        .collect();

    let (mut threads, mut size, mut gaps, mut cut_ns) = (BTreeMap::new(), 0, 0, None);
    file::read_trace(path, |symbols, thread, record| {
        if let Event::Bytecode { .. } = record.event {
            return ControlFlow::Continue(());
        }
        let lines = threads.entry(thread).or_insert_with(|| Lines::new(&names));
        let before = lines.size();
        lines.add(symbols, record);
        size = size + lines.size() - before;
        gaps += u64::from(matches!(record.event, Event::Gap { .. }));
        cut_ns = (size > LIMIT).then_some(lines.now_ns);
        if cut_ns.is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    })?;

    for lines in threads.values_mut() {
        lines.unwind(0);
        out.write_all(lines.text.as_bytes())?;
    }
    let cut = cut_ns.map(|ns| {
        format!(
            "The export stops at {}, about {} into the run; the rest is left out.",
            bytes(LIMIT as u64),
            duration(ns)
        )
    });
    let gaps = (gaps > 0)
        .then(|| format!("The trace has {}; the calls that were open end there.", counted(gaps, "gap")));
    Ok(cut.into_iter().chain(gaps).collect())
}

/// The lines of one thread.
struct Lines<'a> {
    /// By function, each with its separator.
    names: &'a [String],
    text: String,
    /// Each frame's name, and the length of the line of its call.
    stack: Vec<(&'a str, usize)>,
    /// About the length of the returns that are still to be written.
    owed: usize,
    now_ns: u64,
    /// Whether records are missing, and the stack has not been given anew since.
    is_lost: bool,
}

impl<'a> Lines<'a> {
    fn new(names: &'a [String]) -> Self {
        Lines { names, text: String::new(), stack: Vec::new(), owed: 0, now_ns: 0, is_lost: false }
    }

    fn size(&self) -> usize {
        self.text.len() + self.owed
    }

    fn add(&mut self, symbols: &Symbols, record: Record) {
        self.now_ns = self.now_ns.max(record.time_ns.unwrap_or(0));
        match record.event {
            Event::Unwind { depth: 0 } | Event::Gap { .. } => {
                self.unwind(0);
                self.is_lost = matches!(record.event, Event::Gap { .. });
            }
            Event::PhaseEnter { phase } => self.event(&symbols[phase], "_start"),
            Event::PhaseLeave { phase } => self.event(&symbols[phase], "_end"),
            Event::Collection { .. } => self.event("collection", ""),
            Event::Note { name, .. } => self.event(&symbols[name], ""),
            _ if self.is_lost => {}
            Event::TailCall { frame } if !self.stack.is_empty() => {
                self.pop();
                self.push("return_call", frame.function.index());
            }
            Event::Call { frame }
            | Event::TailCall { frame }
            | Event::Resumed { frame }
            | Event::Restore { frame } => {
                self.push("call", frame.function.index());
            }
            Event::Return => self.unwind(self.stack.len().saturating_sub(1)),
            Event::Unwind { depth } | Event::Suspend { depth, .. } => self.unwind(depth as usize),
            Event::Bytecode { .. } | Event::Resume { .. } | Event::Moved { .. } | Event::Log { .. } => {}
        }
    }

    fn push(&mut self, operation: &str, function: usize) {
        // A file that is still growing can name a function that came after the names were read.
        self.stack.push((self.names.get(function).map_or("[unknown];", String::as_str), 0));
        let (top, len) = (self.stack.len() - 1, self.line(operation));
        self.stack[top].1 = len;
        self.owed += len;
    }

    fn pop(&mut self) {
        self.owed -= self.stack.pop().map_or(0, |(_, len)| len);
    }

    fn unwind(&mut self, depth: usize) {
        while self.stack.len() > depth {
            self.line("return");
            self.pop();
        }
    }

    /// Writes the stack, leaf first, and returns the length of the line.
    fn line(&mut self, operation: &str) -> usize {
        let start = self.text.len();
        let leaf = self.stack.len().saturating_sub(LEAF_FRAMES);
        self.text.extend([operation, "\t"]);
        self.text.extend(self.stack[leaf..].iter().rev().map(|(name, _)| *name));
        if leaf > ROOT_FRAMES {
            self.text.extend([Marker::Cut.name(), ";"]);
        }
        self.text.extend(self.stack[..leaf.min(ROOT_FRAMES)].iter().rev().map(|(name, _)| *name));
        self.end_line();
        self.text.len() - start
    }

    fn event(&mut self, name: &str, suffix: &str) {
        self.text.extend([&frame_name(name), suffix]);
        self.end_line();
    }

    fn end_line(&mut self) {
        self.text.extend(["\t", &self.now_ns.to_string(), "\n"]);
    }
}
