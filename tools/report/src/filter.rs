//! Cutting a profile down to some threads, runs, stacks or stretch of time.

use std::collections::BTreeMap;
use std::ops::Range;

use opscope::profile::{Accuracy, Mark, Run, Sample, Span, Tally, Timeline, Totals, Weight};
use opscope::symbols::{Symbols, Thread, ThreadId};
use opscope::{Level, Profile};
use regex_lite::Regex;

use crate::figures::add_up;
use crate::text::duration;
use crate::unavailable::{RANGE_LABEL, Unavailable, lacks_timeline};

/// Which part of a profile to keep. The default keeps everything.
#[derive(Clone, Debug, Default)]
pub struct Filter {
    /// Only the threads that have one of these names, or whose name ends in one of these numbers.
    pub threads: Vec<String>,
    /// Only the runs that have these labels. A key that is given twice may have either value.
    pub labels: Vec<(String, String)>,
    /// Only the stacks that have a function whose name matches. Figures without a stack stay as they are.
    pub name: Option<Regex>,
    /// Only this stretch, in nanoseconds since the start of the run. Sampled figures are rebuilt from the
    /// timeline, peaks are read off their curves, and figures that carry no time become absent.
    pub range: Option<Range<u64>>,
}

impl Filter {
    /// The part of a profile that passes.
    ///
    /// # Errors
    /// If there is a time range, and the profile is the sum of several runs.
    pub fn apply(&self, profile: Profile) -> Result<Profile, Unavailable> {
        if self.keeps_all() {
            return Ok(profile);
        }
        if self.range.is_some() && (profile.runs().len() != 1 || lacks_timeline(&profile)) {
            return Err(Unavailable::Merged("timeline"));
        }
        let named = self.name.as_ref().map(|name| crate::match_functions(&profile, name));
        let (mut runs, symbols, mut totals, mut timeline) = profile.into_parts();
        if let Some(range) = &self.range {
            cut_run(&mut runs[0], range);
            cut_timeline(&mut timeline, range);
            totals = rebuild(&timeline, totals);
        }
        runs.retain(|run| self.has_labels(&run.labels));
        let kept: Vec<_> = symbols.threads().map(|(_, thread)| self.keeps(thread)).collect();
        keep_threads(&mut totals, &mut timeline, |thread| kept[thread.index()]);
        totals.watermarks.retain(|_, _| !runs.is_empty());
        if let Some(named) = named {
            keep_stacks(&symbols, &mut totals, &mut timeline, &named);
        }
        Ok(Profile::new(runs, symbols, totals, timeline).expect("a filter adds no ids"))
    }

    /// Whether it is the default, which asks for nothing.
    pub fn keeps_all(&self) -> bool {
        self.threads.is_empty() && self.labels.is_empty() && self.name.is_none() && self.range.is_none()
    }

    /// Whether a thread passes, by its name and labels.
    pub fn keeps(&self, Thread { name, labels }: &Thread) -> bool {
        let number = &name[name.trim_end_matches(|c: char| c.is_ascii_digit()).len()..];
        let is_named = |wanted: &String| wanted == name || (wanted == number && !number.is_empty());
        (self.threads.is_empty() || self.threads.iter().any(is_named)) && self.has_labels(labels)
    }

    fn has_labels(&self, labels: &BTreeMap<String, String>) -> bool {
        let has =
            |key: &String| self.labels.iter().any(|(k, value)| k == key && labels.get(key) == Some(value));
        self.labels.iter().all(|(key, _)| has(key))
    }
}

fn keep_threads(totals: &mut Totals, timeline: &mut Timeline, keeps: impl Fn(ThreadId) -> bool) {
    macro_rules! retain {
        ($($table:ident),+; $($list:ident),+) => {
            $(totals.$table.retain(|key, _| keeps(key.thread));)+
            $(timeline.$list.retain(|item| keeps(item.thread));)+
        };
    }
    retain!(signatures, positions, sites, branches, calls, changes, timings, phases, counters, allocations, costs;
        spans, logs, histories);
    totals.threads.retain(|thread, _| keeps(*thread));
    totals.watermarks.retain(|gauge, _| gauge.thread.is_none_or(&keeps));
    timeline.readings.retain(|reading| reading.gauge.thread.is_none_or(&keeps));
    timeline.samples.retain(|sample| keeps(sample.signature.thread));
}

/// `named` says for each function whether its name matches.
fn keep_stacks(symbols: &Symbols, totals: &mut Totals, timeline: &mut Timeline, named: &[bool]) {
    let mut kept: Vec<bool> = Vec::with_capacity(symbols.stacks().len());
    for (_, stack) in symbols.stacks() {
        kept.push(
            named[stack.frame.function.index()] || stack.parent.is_some_and(|parent| kept[parent.index()]),
        );
    }
    totals.signatures.retain(|signature, _| kept[signature.stack.index()]);
    totals.allocations.retain(|on, _| kept[on.item.index()]);
    totals.costs.retain(|on, _| kept[on.item.index()]);
    timeline.samples.retain(|sample| kept[sample.signature.stack.index()]);
}

fn cut_run(run: &mut Run, range: &Range<u64>) {
    let end = range.end.min(run.duration_ns);
    run.labels.insert(RANGE_LABEL.into(), format!("{} to {}", duration(range.start), duration(end)));
    // The end stays where it is on the timeline, whose times still count from the start of the run.
    (run.duration_ns, run.level_ns, run.probe_cost) = (end, [0; 5], None);
    run.level_ns[Level::Sample as usize] = end.saturating_sub(range.start);
}

fn cut_timeline(timeline: &mut Timeline, range: &Range<u64>) {
    timeline.samples.retain_mut(|sample| cut_sample(sample, range));
    timeline.spans.retain_mut(|span| {
        let (start_ns, end_ns) = (span.start_ns.max(range.start), span.end_ns().min(range.end));
        *span = Span { start_ns, duration_ns: end_ns.saturating_sub(start_ns), ..*span };
        span.duration_ns > 0
    });
    timeline.logs.retain(|log| range.contains(&log.time_ns));
    timeline.histories.retain(|history| range.contains(&history.time_ns));

    // A curve has no point while its value stands, so the last one before the range still holds at its start.
    let mut begun = foldhash::HashSet::default();
    timeline.readings.reverse();
    timeline.readings.retain_mut(|reading| {
        let holds = range.contains(&reading.time_ns)
            || (reading.time_ns < range.start && begun.insert(reading.gauge));
        reading.time_ns = reading.time_ns.max(range.start);
        holds
    });
    timeline.readings.reverse();
}

/// Keeps the share of a sample's weight that lies in the range, and says whether there is any.
fn cut_sample(Sample { time_ns, weight, .. }: &mut Sample, range: &Range<u64>) -> bool {
    if weight.wall_ns == 0 {
        return range.start < *time_ns && *time_ns <= range.end;
    }
    let start = time_ns.saturating_sub(weight.wall_ns);
    *time_ns = range.end.min(*time_ns);
    let [wall_ns, whole] = [time_ns.saturating_sub(start.max(range.start)), weight.wall_ns];
    let share = |figure: u64| {
        ((u128::from(figure) * u128::from(wall_ns) + u128::from(whole / 2)) / u128::from(whole)) as u64
    };
    *weight = Weight { samples: share(weight.samples), wall_ns, cpu_ns: share(weight.cpu_ns) };
    wall_ns > 0
}

/// The totals that a timeline gives. Threads keep their losses, so that the notes still tell of them.
fn rebuild(timeline: &Timeline, Totals { mut threads, .. }: Totals) -> Totals {
    let samples = || timeline.samples.iter();
    let spent = add_up(samples().map(|sample| (sample.signature.thread, sample.weight)));
    for (thread, account) in &mut threads {
        Weight { wall_ns: account.wall_ns, cpu_ns: account.cpu_ns, .. } =
            spent.get(thread).copied().unwrap_or_default();
    }
    let mut totals = Totals {
        signatures: add_up(samples().map(|sample| (sample.signature, sample.weight))),
        positions: add_up(samples().filter_map(|sample| Some((sample.position?, sample.weight)))),
        threads,
        ..Totals::default()
    };
    for reading in &timeline.readings {
        let mark =
            Mark { current: reading.value, peak: reading.value, stack: None, accuracy: Accuracy::Sampled };
        totals.watermarks.entry(reading.gauge).or_insert(mark).update(&mark);
    }
    totals
}
