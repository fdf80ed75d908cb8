//! Trace events. Each thread has a row for its sampled stacks and, where there are any, one each for its
//! sampled phases, its timed calls and its timed phases.

use std::fmt;
use std::hash::BuildHasher;
use std::io::{self, Write};

use foldhash::fast::FixedState;
use foldhash::{HashMap, HashSet};
use opscope::profile::Span;
use serde_json::{Value, json};

use super::moments::{self, Moments};
use super::tracks::{Side, Track, Tracks};
use super::{Export, ExportError, Notes, Out};
use crate::text::{printable, priority};
use crate::{Metric, Report, captions};

/// Fewer than in the other charts: speedscope imports a row in time that grows with the square of its length.
const BOXES: usize = 120_000;

/// Perfetto ignores the beginning of a slice that has so many around it, but not its end, which it gives to the
/// nearest one of that name. So such slices get a category, by which their ends match no other.
const PERFETTO_DEPTH: usize = 512;

pub fn write(export: &Export, out: &mut Out) -> Result<Notes, ExportError> {
    let report = export.sampled()?;
    let mut tracks = Tracks::new(&report, Metric::Wall, BOXES);
    let moments = Moments::new(&report, &mut tracks.notes);
    let names: Vec<_> = tracks.tree.captions.all.iter().map(|caption| quoted(&caption.name)).collect();
    let groups =
        moments.spans.chunk_by(|a, b| (a.thread, moments::is_phase(a)) == (b.thread, moments::is_phase(b)));
    let spans: HashMap<_, _> = groups.map(|all| ((all[0].thread, moments::is_phase(all[0])), all)).collect();

    let process =
        json!({"ph": "M", "pid": 1, "name": "process_name", "args": {"name": captions::title(&report)}});
    write!(out, "{{\"displayTimeUnit\":\"ns\",\"traceEvents\":[\n{process}")?;
    let mut rows =
        Rows { out: &mut *out, row: 0, now_ns: 0, depth: 0, is_deep: false, ended: HashSet::default() };
    let mut first_rows = HashMap::default();
    for track in &tracks.all {
        rows.begin(&track.title)?;
        first_rows.insert(track.thread, rows.row);
        tracks.chart(track, |side, routine, at| rows.side(side, &names[routine as usize], at))?;
        if track.stretches.iter().any(|stretch| stretch.phase.is_some()) {
            rows.begin(&format!("{}: phases", track.title))?;
            write_phases(&report, track, &mut rows)?;
        }
        for (is_phase, what) in [(false, "calls"), (true, "phases")] {
            if let Some(spans) = spans.get(&(track.thread, is_phase)) {
                rows.begin(&format!("{}: timed {what}", track.title))?;
                write_spans(&report, spans, &mut rows)?;
            }
        }
    }
    // speedscope refuses a trace without slices.
    if tracks.all.iter().flat_map(|track| &track.stretches).all(|stretch| stretch.length == 0) {
        rows.begin("no samples")?;
        [Side::Open, Side::Close].into_iter().try_for_each(|side| rows.side(side, "\"no samples\"", 0))?;
    }
    let note =
        format!("Perfetto shows only the outermost {PERFETTO_DEPTH} frames of a stack, and some have more.");
    tracks.notes.extend(rows.is_deep.then_some(note));

    for (title, readings) in &moments.curves {
        let title = quoted(title);
        for reading in readings {
            let (ts, value) = (Micros(reading.time_ns), reading.value);
            write!(
                out,
                ",\n{{\"ph\":\"C\",\"pid\":1,\"ts\":{ts},\"name\":{title},\"args\":{{\"value\":{value}}}}}"
            )?;
        }
    }
    for log in moments.logs {
        let event = json!({
            "ph": "i", "s": "t", "pid": 1, "tid": first_rows.get(&log.thread).unwrap_or(&0), "ts": log.time_ns as f64 / 1e3,
            "cat": priority(log.priority), "name": moments::message(&report, log),
        });
        write!(out, ",\n{event}")?;
    }
    // Perfetto refuses whatever follows the last brace, a newline too, if it comes in a read of its own.
    write!(out, "\n],\"otherData\":{}}}", json!({"notes": tracks.notes}))?;
    Ok(tracks.notes)
}

fn write_phases(report: &Report, track: &Track, rows: &mut Rows<impl Write>) -> io::Result<()> {
    for stay in track.stretches.chunk_by(|a, b| a.phase == b.phase && a.end() == b.start) {
        if let Some(phase) = stay[0].phase {
            let name = quoted(&printable(&report.symbols[phase]));
            rows.side(Side::Open, &name, stay[0].start)?;
            rows.side(Side::Close, &name, stay[stay.len() - 1].end())?;
        }
    }
    Ok(())
}

fn write_spans(report: &Report, spans: &[&Span], rows: &mut Rows<impl Write>) -> io::Result<()> {
    let mut open = Vec::<(String, u32, u64)>::new();
    for span in spans {
        while let Some((name, _, end)) =
            open.pop_if(|(_, depth, end)| *depth >= span.depth || *end <= span.start_ns)
        {
            rows.side(Side::Close, &name, end)?;
        }
        let name = quoted(&moments::name(report, span));
        rows.side(Side::Open, &name, span.start_ns)?;
        open.push((name, span.depth, span.end_ns()));
    }
    open.into_iter().rev().try_for_each(|(name, _, end)| rows.side(Side::Close, &name, end))
}

/// Writes rows of nested slices, one after another.
struct Rows<W> {
    out: W,
    row: u32,
    now_ns: u64,
    /// How many slices are open.
    depth: usize,
    /// Whether any slice was past [`PERFETTO_DEPTH`].
    is_deep: bool,
    /// The hashes of the names of the slices that ended at `now_ns`.
    ended: HashSet<u64>,
}

impl<W: Write> Rows<W> {
    fn begin(&mut self, title: &str) -> io::Result<()> {
        (self.row, self.now_ns) = (self.row + 1, 0);
        self.ended.clear();
        let about = |name, args| json!({"ph": "M", "pid": 1, "tid": self.row, "name": name, "args": args});
        let name = about("thread_name", json!({"name": title}));
        let place = about("thread_sort_index", json!({"sort_index": self.row}));
        write!(self.out, ",\n{name},\n{place}")
    }

    fn side(&mut self, side: Side, name: &str, at_ns: u64) -> io::Result<()> {
        // speedscope takes an end and a beginning of one name at one instant for an empty slice, and then
        // nests the rest wrongly. So such a slice begins a nanosecond late.
        let hash = FixedState::default().hash_one(name);
        let clashes = side == Side::Open && at_ns <= self.now_ns && self.ended.contains(&hash);
        if at_ns > self.now_ns || clashes {
            self.now_ns = at_ns.max(self.now_ns.saturating_add(1));
            self.ended.clear();
        }
        self.ended.extend((side == Side::Close).then_some(hash));
        let around = self.depth - usize::from(side == Side::Close);
        self.depth = around + usize::from(side == Side::Open);
        self.is_deep |= around >= PERFETTO_DEPTH;
        let category = if around >= PERFETTO_DEPTH { ",\"cat\":\"deep\"" } else { "" };
        let (ph, tid, ts) = (if side == Side::Open { 'B' } else { 'E' }, self.row, Micros(self.now_ns));
        write!(
            self.out,
            ",\n{{\"ph\":\"{ph}\",\"pid\":1,\"tid\":{tid},\"ts\":{ts},\"name\":{name}{category}}}"
        )
    }
}

/// Nanoseconds, written as microseconds.
struct Micros(u64);

impl fmt::Display for Micros {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{:03}", self.0 / 1000, self.0 % 1000)
    }
}

fn quoted(text: &str) -> String {
    Value::from(text).to_string()
}
