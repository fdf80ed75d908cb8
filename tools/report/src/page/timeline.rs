//! What happened when: each thread's samples, long calls and phases, and the watermark curves.

use std::cmp::Reverse;

use indexmap::IndexSet;
use opscope::Profile;
use opscope::profile::{Activity, Gauge, Reading};
use serde::Serialize;

use super::Limits;
use super::frames::Frames;
use super::lanes::{Lane, lanes};
use super::omissions::Omissions;
use super::tree::Tree;
use crate::{Report, watermark};

#[derive(Serialize)]
pub(super) struct Timeline<'a> {
    /// The names of phases. The first, `None`, is running the guest.
    phases: Vec<Option<&'a str>>,
    lanes: Vec<Lane>,
    spans: Vec<Span>,
    curves: Vec<Curve<'a>>,
}

/// A long call of `frame`, or a long stay in `phase`.
#[derive(Serialize)]
struct Span {
    thread: usize,
    depth: u32,
    start: u64,
    duration: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    frame: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    phase: Option<usize>,
}

#[derive(Serialize)]
struct Curve<'a> {
    name: &'a str,
    thread: Option<usize>,
    time: Vec<u64>,
    value: Vec<i64>,
}

impl<'a> Timeline<'a> {
    pub(super) fn new(
        report: &Report<'a>,
        tree: &Tree,
        frames: &mut Frames,
        limits: &Limits,
        omissions: &mut Omissions,
    ) -> Self {
        let (profile, routines) = (report.profile, &report.routines);
        let mut phases = IndexSet::<_, foldhash::fast::RandomState>::from_iter([None]);
        let (lanes, slice_ns) =
            lanes(&profile.timeline().samples, tree, limits.samples, |phase| phases.insert_full(phase).0);
        omissions.thinned_samples(slice_ns);

        let mut longest: Vec<_> = profile.timeline().spans.iter().collect();
        omissions.keep_first(
            &mut longest,
            limits.spans,
            "shortest calls and phases on the timeline",
            |span| Reverse(span.duration_ns),
        );
        longest.sort_by_key(|span| (span.thread, span.start_ns, span.depth));
        let span = |span: &opscope::profile::Span| {
            let (frame, phase) = match span.activity {
                Activity::Function(function) => (Some(frames.index(routines.of(function) as u32)), None),
                Activity::Phase(phase) => (None, Some(phases.insert_full(Some(phase)).0)),
            };
            let (thread, depth) = (span.thread.index(), span.depth);
            Span { thread, depth, start: span.start_ns, duration: span.duration_ns, frame, phase }
        };
        Timeline {
            lanes,
            spans: longest.into_iter().map(span).collect(),
            curves: curves(profile, limits.readings, omissions),
            phases: phases.into_iter().map(|phase| phase.map(|name| &profile.symbols()[name])).collect(),
        }
    }
}

fn curves<'a>(profile: &'a Profile, limit: usize, omissions: &mut Omissions) -> Vec<Curve<'a>> {
    let (curves, stride) = watermark::curves(profile, limit);
    omissions.thinned_curves(stride);
    let curve = |readings: Vec<&Reading>| {
        let Gauge { thread, name } = readings[0].gauge;
        let (time, value) = readings.iter().map(|reading| (reading.time_ns, reading.value)).unzip();
        Curve { name: &profile.symbols()[name], thread: thread.map(|thread| thread.index()), time, value }
    };
    let mut curves: Vec<_> = curves.into_iter().map(curve).collect();
    curves.sort_by_key(|curve| (curve.name, curve.thread));
    curves
}
