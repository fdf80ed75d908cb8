//! pprof's gzipped protocol buffer, with every metric that was measured.

mod proto;

use std::io::{BufWriter, Write};

use flate2::Compression;
use flate2::write::GzEncoder;
use indexmap::IndexSet;
use opscope::symbols::{NameId, StackId, Thread, ThreadId};
use prost::Message;

use super::tree::Tree;
use super::{Export, ExportError, Notes, Out};
use crate::captions::{self, Captions};
use crate::figures::{Figures, add_up_sorted, sum};
use crate::text::printable;
use crate::{Metric, Report};

type Set<T> = IndexSet<T, foldhash::fast::RandomState>;

/// The figures of a sample. A file has those that were measured.
const TYPES: [&str; 6] = ["samples", "wall", "cpu", "alloc_objects", "alloc_space", "cost"];

/// The keys of the labels that every export sets itself.
const OWN_KEYS: [&str; 3] = ["thread", "phase", "task"];

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Key {
    /// It sorts first, so that neighbours walk the same part of the tree.
    node: u32,
    thread: ThreadId,
    /// The line in the leaf, if its position is known.
    line: Option<u32>,
    phase: Option<NameId>,
    task: Option<NameId>,
}

pub fn write(export: &Export, out: &mut Out) -> Result<Notes, ExportError> {
    let report = export.weighed()?;
    let tree = Tree::new(&report);
    let (allocates, charges) = (!report.totals.allocations.is_empty(), !report.totals.costs.is_empty());
    let measured = [true, true, report.has_cpu, allocates, allocates, charges];
    let columns: Vec<_> = (0..TYPES.len()).filter(|&column| measured[column]).collect();

    let mut tables = Tables::new(&tree.captions);
    let by_thread: Vec<_> =
        report.symbols.threads().map(|(_, thread)| tables.thread_labels(thread)).collect();
    let mut out = BufWriter::with_capacity(1 << 16, GzEncoder::new(out, Compression::fast()));
    let mut part = proto::Profile { sample: vec![proto::Sample::default()], ..Default::default() };
    let mut bytes = Vec::new();
    for (key, Figures(values)) in samples(&report, &tree) {
        let sample = &mut part.sample[0];
        sample.clear();
        let mut line = key.line;
        sample
            .location_id
            .extend(tree.path(key.node).map(|node| tables.location(tree[node].routine, line.take())));
        sample.value.extend(columns.iter().map(|&column| signed(values[column])));
        sample.label.extend(&by_thread[key.thread.index()]);
        let named = [("phase", key.phase), ("task", key.task)].into_iter();
        sample.label.extend(named.filter_map(|(key, name)| Some(tables.label(key, &report.symbols[name?]))));
        bytes.clear();
        part.encode(&mut bytes).expect("a vector has room");
        out.write_all(&bytes)?;
    }
    out.write_all(&tables.finish(export, &report, &columns).encode_to_vec())?;
    out.into_inner().map_err(|error| error.into_error())?.finish()?;
    Ok(Notes::new())
}

/// Every sample with a figure for each of [`TYPES`], sorted.
fn samples(report: &Report, tree: &Tree) -> Vec<(Key, Figures<{ TYPES.len() }>)> {
    let totals = report.totals;
    let key =
        |thread, stack: StackId| Key { thread, node: tree.of(stack), line: None, phase: None, task: None };
    let times = totals.signatures.iter().map(|(at, weight)| {
        let line = at.pc.and_then(|pc| report.line_at(report.symbols[at.stack].frame.function, pc));
        let key = Key { line, phase: at.phase, task: at.task, ..key(at.thread, at.stack) };
        (key, [weight.samples, weight.wall_ns, weight.cpu_ns, 0, 0, 0])
    });
    let bytes = totals
        .allocations
        .iter()
        .map(|(on, all)| (key(on.thread, on.item), [0, 0, 0, all.count, all.bytes, 0]));
    let costs = totals.costs.iter().map(|(on, &units)| (key(on.thread, on.item), [0, 0, 0, 0, 0, units]));
    add_up_sorted(times.chain(bytes).chain(costs).map(|(key, values)| (key, Figures(values))))
}

/// What the samples refer to, numbered as it is first used.
struct Tables<'a> {
    captions: &'a Captions,
    strings: Set<String>,
    /// Each a routine and a line.
    locations: Set<(u32, u32)>,
    /// By routine: the location of its definition, or 0. It stands for every caller, so it is asked for most.
    definitions: Vec<u64>,
}

impl<'a> Tables<'a> {
    fn new(captions: &'a Captions) -> Self {
        let strings = Set::from_iter([String::new()]);
        Tables { captions, strings, locations: Set::default(), definitions: vec![0; captions.all.len()] }
    }

    fn string(&mut self, text: &str) -> i64 {
        let text = printable(text);
        self.strings.get_index_of(&*text).unwrap_or_else(|| self.strings.insert_full(text.into()).0) as i64
    }

    fn label(&mut self, key: &str, text: &str) -> proto::Label {
        proto::Label { key: self.string(key), text: self.string(text) }
    }

    fn thread_labels(&mut self, thread: &Thread) -> Vec<proto::Label> {
        let mut labels = vec![self.label("thread", &thread.name)];
        for (key, text) in &thread.labels {
            let prefix = if OWN_KEYS.contains(&key.as_str()) { "label_" } else { "" };
            labels.push(self.label(&format!("{prefix}{key}"), text));
        }
        labels
    }

    fn location(&mut self, routine: u32, line: Option<u32>) -> u64 {
        let mut id = |line| self.locations.insert_full((routine, line)).0 as u64 + 1;
        match (line, &mut self.definitions[routine as usize]) {
            (Some(line), _) => id(line),
            (None, known) => {
                if *known == 0 {
                    *known = id(self.captions[routine].line.unwrap_or(0));
                }
                *known
            }
        }
    }

    /// Everything but the samples.
    fn finish(mut self, export: &Export, report: &Report, columns: &[usize]) -> proto::Profile {
        let mut routines = Set::default();
        let locations = self.locations.iter().zip(1..).map(|(&(routine, line), id)| {
            let line =
                proto::Line { function_id: routines.insert_full(routine).0 as u64 + 1, line: line.into() };
            proto::Location { id, mapping_id: 1, line: Some(line) }
        });
        let location = locations.collect();
        let functions = routines.into_iter().zip(1..).map(|(routine, id)| {
            let caption = &self.captions[routine];
            let (name, filename) =
                (self.string(&caption.name), self.string(caption.file.as_deref().unwrap_or("")));
            proto::Function { id, name, filename, start_line: caption.line.unwrap_or(0).into() }
        });
        let function = functions.collect();

        let units = ["count", "nanoseconds", "nanoseconds", "count", "bytes", &report.unit(Metric::Cost)];
        let mut value_type =
            |at: usize| proto::ValueType { name: self.string(TYPES[at]), unit: self.string(units[at]) };
        let (default, period) = match export.metric {
            Metric::Wall => (1, 1),
            Metric::Cpu => (2, 2),
            Metric::Allocations => (4, 1),
            Metric::Cost => (5, 1),
        };
        let runs = report.profile.runs();
        proto::Profile {
            sample_type: columns.iter().map(|&column| value_type(column)).collect(),
            default_sample_type: value_type(default).name,
            period_type: Some(value_type(period)),
            period: runs.iter().map(|run| 1_000_000_000 / i64::from(run.rate_hz.max(1))).max().unwrap_or(0),
            time_nanos: signed(runs.iter().map(|run| run.started_unix_ns).min().unwrap_or(0)),
            duration_nanos: signed(sum(runs.iter().map(|run| run.duration_ns))),
            // These flags tell the reader not to look for a binary with symbols.
            mapping: vec![proto::Mapping {
                id: 1,
                filename: self.string(&captions::title(report)),
                has_functions: true,
                has_filenames: true,
                has_line_numbers: true,
            }],
            comment: crate::notes(report.profile).iter().map(|note| self.string(note)).collect(),
            location,
            function,
            sample: Vec::new(),
            string_table: self.strings.into_iter().collect(),
        }
    }
}

fn signed(figure: u64) -> i64 {
    figure.try_into().unwrap_or(i64::MAX)
}
