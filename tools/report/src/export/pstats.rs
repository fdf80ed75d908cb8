//! What Python's `cProfile` saves: a marshalled dictionary, from each function's file, line and name to its
//! figures and those of each of its callers.

use std::io::{self, Write};

use foldhash::HashMap;

use super::graph::{self, Edge};
use super::tree::Tree;
use super::{Export, ExportError, Notes, Out};
use crate::Report;
use crate::captions::Captions;
use crate::figures::sum;
use crate::text::printable;

pub fn write(export: &Export, out: &mut Out) -> Result<Notes, ExportError> {
    let report = export.sampled()?;
    let tree = Tree::new(&report);
    let rows: HashMap<_, _> = report.functions_by_routine().into_iter().collect();
    let mut edges = graph::edges(&report, &tree);
    edges.sort_unstable_by_key(|edge| (edge.callee, edge.caller));
    let mut calls_any = vec![false; tree.captions.all.len()];
    edges.iter().for_each(|edge| calls_any[edge.caller as usize] = true);
    // The reader refuses an empty dictionary.
    calls_any[tree.captions.host as usize] = true;

    let keys = (0..tree.captions.all.len()).map(|routine| key(&report, &tree.captions, routine));
    let keys = keys.collect::<io::Result<Vec<_>>>()?;
    let mut out = Marshal { out };
    out.tag(b'{')?;
    let mut rest = &edges[..];
    for (routine, calls_any) in calls_any.into_iter().enumerate() {
        let callers;
        (callers, rest) =
            rest.split_at(rest.iter().take_while(|edge| edge.callee as usize == routine).count());
        let row = rows.get(&routine);
        if row.is_none() && !calls_any {
            continue;
        }
        let calls = sum(callers.iter().map(|edge| edge.calls));
        let (self_ns, total_ns) = row.map_or((0, 0), |row| (row.self_ns, row.total_ns));
        out.out.write_all(&keys[routine])?;
        out.figures(5, [sum(callers.iter().map(primitive)), calls], [self_ns, total_ns])?;
        out.tag(b'{')?;
        for edge in callers {
            out.out.write_all(&keys[edge.caller as usize])?;
            out.figures(4, [edge.calls, primitive(edge)], [edge.own.wall_ns, edge.cumulative_ns])?;
        }
        out.tag(b'0')?;
    }
    out.tag(b'0')?;
    Ok(graph::notes(&report))
}

/// A routine's file, line and name, marshalled.
fn key(report: &Report, captions: &Captions, routine: usize) -> io::Result<Vec<u8>> {
    let (caption, mut key) = (&captions.all[routine], Marshal { out: Vec::new() });
    // The key has the source position, so the name can do without it.
    let plain = (routine < report.routines.all().len()).then(|| report.routines.name_at_position(routine));
    key.sized(b'(', 3)?;
    key.text(caption.file.as_deref().unwrap_or("~"))?;
    key.integer(caption.line.unwrap_or(0).into())?;
    key.text(&printable(plain.as_ref().unwrap_or(&caption.name)))?;
    Ok(key.out)
}

/// The calls that are not recursive, as far as an edge can tell.
fn primitive(edge: &Edge) -> u64 {
    if edge.caller == edge.callee { 0 } else { edge.calls }
}

/// Writes values in the encoding of Python's `marshal`, which has kept these tags since its version 2.
struct Marshal<W> {
    out: W,
}

impl<W: Write> Marshal<W> {
    /// Begins a tuple of `len` items with two counts and two times, in seconds.
    fn figures(&mut self, len: usize, counts: [u64; 2], times_ns: [u64; 2]) -> io::Result<()> {
        self.sized(b'(', len)?;
        counts.into_iter().try_for_each(|count| self.integer(count))?;
        times_ns.into_iter().try_for_each(|ns| {
            self.tag(b'g')?;
            self.out.write_all(&(ns as f64 / 1e9).to_le_bytes())
        })
    }

    fn text(&mut self, text: &str) -> io::Result<()> {
        self.sized(b'u', text.len())?;
        self.out.write_all(text.as_bytes())
    }

    /// An integer of any size, in digits of 15 bits.
    fn integer(&mut self, value: u64) -> io::Result<()> {
        let digits = (u64::BITS - value.leading_zeros()).div_ceil(15);
        self.sized(b'l', digits as usize)?;
        (0..digits).try_for_each(|digit| {
            self.out.write_all(&((value >> (15 * digit)) as u16 & 0x7fff).to_le_bytes())
        })
    }

    fn sized(&mut self, tag: u8, size: usize) -> io::Result<()> {
        self.tag(tag)?;
        self.out.write_all(&(size as u32).to_le_bytes())
    }

    fn tag(&mut self, tag: u8) -> io::Result<()> {
        self.out.write_all(&[tag])
    }
}
