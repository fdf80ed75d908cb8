//! The rest of a timeline beside its samples, kept to a size that viewers open.

use std::cmp::Reverse;

use opscope::limits::{LEAF_FRAMES, ROOT_FRAMES};
use opscope::profile::{Activity, Log, Reading, Span};

use super::Notes;
use crate::text::{duration, number, printable};
use crate::{Report, captions, watermark};

/// How many spans, readings and log messages are kept, each.
const LIMIT: usize = 100_000;

/// Viewers take time that grows with the square of the depth. A sampled stack is cut to the same.
const DEPTH: usize = ROOT_FRAMES + LEAF_FRAMES;

/// How much text the log messages may have together.
const LOG_BYTES: usize = 4 << 20;

pub struct Moments<'a> {
    /// By thread; then calls before phases; then outermost first.
    pub spans: Vec<&'a Span>,
    /// Each watermark's title and readings, by title.
    pub curves: Vec<(String, Vec<&'a Reading>)>,
    pub logs: &'a [Log],
}

impl<'a> Moments<'a> {
    pub fn new(report: &Report<'a>, notes: &mut Notes) -> Self {
        let timeline = report.profile.timeline();
        let limit = number(LIMIT as u64);

        let mut spans: Vec<_> = timeline.spans.iter().filter(|span| (span.depth as usize) < DEPTH).collect();
        if spans.len() < timeline.spans.len() {
            notes.push(format!("Timed calls more than {} frames deep are left out.", number(DEPTH as u64)));
        }
        if spans.len() > LIMIT {
            let rank = |span: &&Span| (Reverse(span.duration_ns), span.depth, span.start_ns);
            let longest = duration(spans.select_nth_unstable_by_key(LIMIT, rank).1.duration_ns);
            notes.push(format!(
                "Only the {limit} longest timed calls are kept; the others took at most {longest}."
            ));
            spans.truncate(LIMIT);
        }
        spans.sort_by_key(|span| (span.thread, is_phase(span), span.start_ns, span.depth));

        let (curves, stride) = watermark::curves(report.profile, LIMIT);
        if stride > 1 {
            notes.push(format!("A watermark's curve has the highest of every {stride} readings."));
        }
        let titled = |readings: Vec<&'a Reading>| {
            let (name, thread) = (&report.symbols[readings[0].gauge.name], readings[0].gauge.thread);
            let title = thread.map_or(name.into(), |thread| format!("{name} of {}", report.thread(thread)));
            (printable(&title).into_owned(), readings)
        };
        let mut curves: Vec<_> = curves.into_iter().map(titled).collect();
        curves.sort_by(|a, b| a.0.cmp(&b.0));

        let mut size = 0;
        let fitting = timeline.logs.iter().rev().take(LIMIT).take_while(|log| {
            size += log.message.len();
            size <= LOG_BYTES
        });
        let (older, logs) = timeline.logs.split_at(timeline.logs.len() - fitting.count());
        let kept = number(logs.len() as u64);
        notes.extend((!older.is_empty()).then(|| format!("Only the last {kept} log messages are kept.")));
        Moments { spans, curves, logs }
    }
}

pub fn is_phase(span: &Span) -> bool {
    matches!(span.activity, Activity::Phase(_))
}

/// The function or phase of a span.
pub fn name(report: &Report, span: &Span) -> String {
    match span.activity {
        Activity::Function(function) => captions::function(report, function),
        Activity::Phase(phase) => printable(&report.symbols[phase]).into(),
    }
}

/// A log message, after the place that it came from.
pub fn message(report: &Report, log: &Log) -> String {
    let place = log.source.map(|source| format!("{}:{}: ", report.symbols[source].path, log.line));
    printable(&(place.unwrap_or_default() + &log.message)).into()
}
