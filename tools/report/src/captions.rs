//! What routines and threads are called in an export and in the live view.

use std::ops::Index;

use opscope::Kind;
use opscope::symbols::{FunctionId, Marker, ThreadId};

use crate::Report;
use crate::routine::Routine;
use crate::text::printable;

/// A routine, in text that is safe to show: many readers print to a terminal.
pub struct Caption {
    /// Its name, with its source position if another has the same name.
    pub name: String,
    pub file: Option<String>,
    pub line: Option<u32>,
    pub kind: Kind,
}

/// A caption for each of the report's routines, at the same index, and then for any marker that they lack.
pub struct Captions {
    pub all: Vec<Caption>,
    pub host: u32,
    pub other: u32,
}

impl Captions {
    pub fn new(report: &Report) -> Self {
        let caption = |(at, routine): (usize, &Routine)| Caption {
            name: name(report, at),
            file: routine.file.as_deref().map(|file| printable(file).into()),
            line: routine.line,
            kind: routine.kind,
        };
        let mut all: Vec<_> = report.routines.all().iter().enumerate().map(caption).collect();
        let [host, other] = [Marker::Host, Marker::Other].map(|marker| {
            let known =
                all.iter().position(|caption| caption.kind == Kind::Marker && caption.name == marker.name());
            known.unwrap_or_else(|| {
                all.push(Caption { name: marker.name().into(), file: None, line: None, kind: Kind::Marker });
                all.len() - 1
            }) as u32
        });
        Captions { all, host, other }
    }
}

impl Index<u32> for Captions {
    type Output = Caption;

    fn index(&self, routine: u32) -> &Caption {
        &self.all[routine as usize]
    }
}

/// The [`Caption::name`] of a function.
pub fn function(report: &Report, function: FunctionId) -> String {
    name(report, report.routines.of(function))
}

fn name(report: &Report, routine: usize) -> String {
    match report.routines.caption(routine) {
        name if name.trim().is_empty() => format!("{name:?}"),
        name => printable(&name).into(),
    }
}

/// The threads that have any figure, in order, each with a title that tells it from those of other runs.
pub fn threads(report: &Report) -> Vec<(ThreadId, String)> {
    let totals = report.totals;
    let mut present = vec![false; report.symbols.threads().len()];
    let weighed = totals.allocations.keys().chain(totals.costs.keys()).map(|on| on.thread);
    let sampled = totals.signatures.keys().map(|signature| signature.thread);
    totals.threads.keys().copied().chain(sampled).chain(weighed).for_each(|id| present[id.index()] = true);

    let mut ids: Vec<_> =
        report.symbols.threads().map(|(id, _)| id).filter(|id| present[id.index()]).collect();
    ids.sort_by_cached_key(|id| report.thread_order(*id));
    let labels = report.telling_labels();
    let title = |id| match labels(id) {
        Some(labels) => format!("{} ({labels})", report.thread(id)),
        None => report.thread(id),
    };
    ids.into_iter().map(|id| (id, printable(&title(id)).into())).collect()
}

/// The name of the profiled program, if all runs agree on one.
pub fn title(report: &Report) -> String {
    let mut names = report.profile.runs().iter().map(|run| run.labels.get("process"));
    let first = names.next().flatten().filter(|&first| names.all(|name| name == Some(first)));
    printable(first.map_or("opscope", String::as_str)).into()
}
