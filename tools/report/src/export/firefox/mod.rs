//! The processed format of the Firefox Profiler. Phases are its categories.

mod markers;

use std::time::Duration;

use foldhash::HashMap;
use fxprof_processed_profile::{self as fx, CategoryColor, CategoryHandle, Timestamp};
use opscope::Kind;
use opscope::symbols::NameId;
use serde_json::{Value, json};

use super::moments::Moments;
use super::tracks::{BOXES, Track, Tracks};
use super::tree::Tree;
use super::{Export, ExportError, Notes, Out};
use crate::text::printable;
use crate::{Metric, Report, captions};

/// The viewer draws and selects by sample, so long stretches are cut up, into about so many pieces at most.
const PIECES: u128 = 200_000;

const PHASE_COLORS: [CategoryColor; 6] = [
    CategoryColor::Orange,
    CategoryColor::Purple,
    CategoryColor::Green,
    CategoryColor::Magenta,
    CategoryColor::Brown,
    CategoryColor::Red,
];

pub fn write(export: &Export, out: &mut Out) -> Result<Notes, ExportError> {
    let report = export.sampled()?;
    let mut tracks = Tracks::new(&report, Metric::Wall, BOXES);
    let moments = Moments::new(&report, &mut tracks.notes);
    let mut builder = Builder::new(&report, &tracks);
    let threads: HashMap<_, _> =
        tracks.all.iter().map(|track| (track.thread, builder.add_track(track))).collect();
    // The viewer refuses a profile without threads.
    let first = tracks.all.first().map(|track| threads[&track.thread]).unwrap_or_else(|| {
        let thread = builder.add_thread("no threads");
        builder.leave_blank(thread);
        thread
    });
    let Builder { mut profile, weights_ns, .. } = builder;
    markers::add(&mut profile, &report, &moments, &threads, first);

    let mut json = serde_json::to_value(profile)?;
    complete(&mut json, &tracks.tree, &weights_ns, report.has_cpu);
    serde_json::to_writer(out, &json)?;
    Ok(tracks.notes)
}

/// Puts in what the format has and the crate cannot say: fractions of a millisecond, and source positions.
fn complete(json: &mut Value, tree: &Tree, weights_ns: &[u64], has_cpu: bool) {
    let captions: HashMap<_, _> =
        tree.captions.all.iter().map(|caption| (caption.name.as_str(), caption)).collect();
    let index = |value: &Value| value.as_u64().unwrap_or(0) as usize;
    for thread in json["threads"].as_array_mut().into_iter().flatten() {
        for weight in thread["samples"]["weight"].as_array_mut().into_iter().flatten() {
            *weight = json!(weights_ns[index(weight)] as f64 / 1e6);
        }
        if !has_cpu {
            thread["samples"].as_object_mut().map(|samples| samples.remove("threadCPUDelta"));
        }
        let Value::Array(mut strings) = thread["stringArray"].take() else { continue };
        let functions = &mut thread["funcTable"];
        let mut files = HashMap::default();
        for at in 0..index(&functions["length"]) {
            let caption = strings[index(&functions["name"][at])].as_str().and_then(|name| captions.get(name));
            if let Some((file, line)) =
                caption.and_then(|caption| Some((caption.file.as_deref()?, caption.line)))
            {
                let file = *files.entry(file).or_insert_with(|| {
                    strings.push(file.into());
                    strings.len() - 1
                });
                (functions["fileName"][at], functions["lineNumber"][at]) = (file.into(), line.into());
            }
        }
        thread["stringArray"] = strings.into();
    }
}

struct Builder<'a> {
    report: &'a Report<'a>,
    tree: &'a Tree,
    profile: fx::Profile,
    process: fx::ProcessHandle,
    threads: u32,
    /// The longest piece of a stretch.
    piece_ns: u64,
    guest: CategoryHandle,
    native: CategoryHandle,
    phases: HashMap<NameId, CategoryHandle>,
    /// The crate takes whole milliseconds only, so a sample's weight is an index into this until the end.
    weights_ns: Vec<u64>,
}

impl<'a> Builder<'a> {
    fn new(report: &'a Report, tracks: &'a Tracks) -> Self {
        let run = report.profile.runs().iter().min();
        let interval_ns = 1_000_000_000 / u64::from(run.map_or(1000, |run| run.rate_hz.max(1)));
        // A sum that saturated would make the pieces too short, and so too many.
        let lengths = tracks.all.iter().flat_map(|track| &track.stretches).map(|it| u128::from(it.length));
        let even_ns = u64::try_from(lengths.sum::<u128>() / PIECES).unwrap_or(u64::MAX);
        let piece_ns = interval_ns.max(even_ns).max(1);
        let started = Duration::from_nanos(run.map_or(0, |run| run.started_unix_ns));
        let started = fx::ReferenceTimestamp::from_duration_since_unix_epoch(started);
        let title = captions::title(report);
        let mut profile = fx::Profile::new(&title, started, fx::SamplingInterval::from_nanos(piece_ns));
        // Otherwise the viewer asks a symbol server about every name.
        profile.set_symbolicated(true);
        Builder {
            process: profile.add_process(&title, run.map_or(0, |run| run.pid), at(0)),
            guest: profile.add_category("Guest", CategoryColor::Yellow),
            native: profile.add_category("Native", CategoryColor::Blue),
            report,
            tree: &tracks.tree,
            profile,
            threads: 0,
            piece_ns,
            phases: HashMap::default(),
            weights_ns: Vec::new(),
        }
    }

    fn add_thread(&mut self, name: &str) -> fx::ThreadHandle {
        self.threads += 1;
        let thread = self.profile.add_thread(self.process, self.threads, at(0), false);
        self.profile.set_thread_name(thread, name);
        self.profile.set_thread_samples_weight_type(thread, fx::WeightType::TracingMs);
        thread
    }

    /// A sample stands at the start of its piece, and has the CPU time of the piece before.
    fn add_track(&mut self, track: &Track) -> fx::ThreadHandle {
        let thread = self.add_thread(&track.title);
        let (mut stacks, mut cpu_ns) = (HashMap::default(), 0);
        for (index, stretch) in track.stretches.iter().enumerate() {
            // The limit on boxes does not count the frames of a stretch that has no length.
            let stack = (stretch.length > 0)
                .then(|| self.stack(thread, stretch.node, stretch.phase, &mut stacks))
                .flatten();
            let pieces = (stretch.length / self.piece_ns).max(1);
            let part =
                |whole: u64, piece: u64| (u128::from(whole) * u128::from(piece) / u128::from(pieces)) as u64;
            for piece in 0..pieces {
                let (from, to) = (part(stretch.length, piece), part(stretch.length, piece + 1));
                self.add_sample(thread, stretch.start.saturating_add(from), stack, to - from, &mut cpu_ns);
                cpu_ns = cpu_ns.saturating_add(part(stretch.cpu_ns, piece + 1) - part(stretch.cpu_ns, piece));
            }
            if track.stretches.get(index + 1).is_none_or(|next| next.start > stretch.end()) {
                self.add_sample(thread, stretch.end(), None, 0, &mut cpu_ns);
            }
        }
        if track.stretches.iter().all(|stretch| stretch.length == 0) {
            self.leave_blank(thread);
        }
        thread
    }

    /// The viewer fails on a profile of no length, so a thread without time gets two samples that weigh nothing.
    fn leave_blank(&mut self, thread: fx::ThreadHandle) {
        [0, self.piece_ns].into_iter().for_each(|at_ns| self.add_sample(thread, at_ns, None, 0, &mut 0));
    }

    /// Takes the whole microseconds of `cpu_ns`, and leaves the rest for the next sample.
    fn add_sample(
        &mut self,
        thread: fx::ThreadHandle,
        at_ns: u64,
        stack: Option<fx::StackHandle>,
        wall_ns: u64,
        cpu_ns: &mut u64,
    ) {
        let cpu = fx::CpuDelta::from_micros(*cpu_ns / 1000);
        *cpu_ns %= 1000;
        self.profile.add_sample(thread, at(at_ns), stack, cpu, self.weights_ns.len() as i32);
        self.weights_ns.push(wall_ns);
    }

    /// The stack of a node, whose leaf has the category of the phase.
    fn stack(
        &mut self,
        thread: fx::ThreadHandle,
        node: u32,
        phase: Option<NameId>,
        known: &mut HashMap<(u32, Option<NameId>), fx::StackHandle>,
    ) -> Option<fx::StackHandle> {
        let tree = self.tree;
        let keys = tree.path(node).map(|at| (at, phase.filter(|_| at == node)));
        let mut stack = None;
        let new: Vec<_> = keys
            .take_while(|key| {
                stack = known.get(key).copied();
                stack.is_none()
            })
            .collect();
        for (node, phase) in new.into_iter().rev() {
            let caption = &tree.captions[tree[node].routine];
            let category = match (phase, caption.kind) {
                (Some(phase), _) => self.category(phase),
                (None, Kind::Marker) => CategoryHandle::OTHER,
                (None, Kind::Native) => self.native,
                (None, _) => self.guest,
            };
            let frame = fx::Frame::Label(self.profile.intern_string(&caption.name));
            let frame =
                fx::FrameInfo { frame, category_pair: category.into(), flags: fx::FrameFlags::empty() };
            let frame = self.profile.intern_frame(thread, frame);
            stack =
                Some(*known.entry((node, phase)).or_insert(self.profile.intern_stack(thread, stack, frame)));
        }
        stack
    }

    fn category(&mut self, phase: NameId) -> CategoryHandle {
        let color = PHASE_COLORS[self.phases.len() % PHASE_COLORS.len()];
        let add = || self.profile.add_category(&printable(&self.report.symbols[phase]), color);
        *self.phases.entry(phase).or_insert_with(add)
    }
}

fn at(ns: u64) -> Timestamp {
    Timestamp::from_nanos_since_reference(ns)
}
