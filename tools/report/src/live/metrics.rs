//! A profile's counters and watermarks, in the text format of Prometheus.

use std::collections::BTreeMap;
use std::fmt::Write;

use opscope::Profile;
use opscope::profile::{Account, Gauge, Mark, Run};
use opscope::symbols::ThreadId;

use crate::figures::add_up;
use crate::text::printable;
use crate::{Report, watermark};

/// Label names that the series, or the scraper, already use.
const RESERVED: [&str; 7] = ["thread", "name", "phase", "instance", "job", "le", "quantile"];

/// A profile's counters and watermarks, as Prometheus scrapes them. What was not measured has no series.
pub fn metrics(profile: &Profile) -> String {
    let report = Report::new(profile);
    let (symbols, totals) = (report.symbols, report.totals);
    let on = |thread: ThreadId, more: &[(&str, &str)]| {
        labels(&symbols[thread].labels, &[&[("thread", symbols[thread].name.as_str())], more].concat())
    };
    let accounts =
        |figure: fn(&Account) -> f64| totals.threads.iter().map(move |(&id, it)| (on(id, &[]), figure(it)));
    let by_thread = |counts: foldhash::HashMap<ThreadId, u64>| {
        counts.into_iter().map(|(id, count)| (on(id, &[]), count as f64))
    };
    let runs = |figure: fn(&Run) -> f64| {
        profile.runs().iter().map(move |run| (labels(&run.labels, &[]), figure(run)))
    };
    let shared = &shared_labels(profile);
    // A family has one unit, so only the watermarks without a known one share theirs.
    let marks = |family: Option<&'static str>, figure: fn(&Mark) -> i64| {
        totals.watermarks.iter().filter_map(move |(&Gauge { thread, name }, mark)| {
            let name = &symbols[name];
            let own: &[_] = match family {
                Some(family) if family == name => &[],
                None if watermark::unit(name).is_none() => &[("name", name)],
                _ => return None,
            };
            Some((thread.map_or_else(|| labels(shared, own), |thread| on(thread, own)), figure(mark) as f64))
        })
    };
    let counters =
        totals.counters.iter().map(|(key, &n)| (on(key.thread, &[("name", &symbols[key.item])]), n as f64));
    let phases =
        totals.signatures.iter().filter_map(|(key, it)| Some(((key.thread, key.phase?), it.wall_ns)));
    let phases = add_up(phases)
        .into_iter()
        .map(|((id, phase), ns)| (on(id, &[("phase", &symbols[phase])]), seconds(ns)));
    let calls = add_up(report.call_counts().map(|(call, count)| (call.thread, count)));
    let bytecodes = add_up(totals.sites.iter().map(|(site, &count)| (site.thread, count)));
    let allocated = add_up(totals.allocations.iter().map(|(key, all)| (key.thread, all.bytes)));
    let costs = add_up(totals.costs.iter().map(|(key, &units)| (key.thread, units)));

    let mut page = Page::default();
    page.add("allocated_bytes_total", "Bytes that the guest allocated.", by_thread(allocated));
    page.add("bytecodes_total", "Bytecodes executed.", by_thread(bytecodes));
    page.add("calls_total", "Calls and tail calls.", by_thread(calls));
    page.add("cost_total", "The cost that the host charged, in its own unit.", by_thread(costs));
    let cpu = accounts(|it| seconds(it.cpu_ns)).filter(|_| report.has_cpu);
    page.add("cpu_seconds_total", "CPU time while profiled.", cpu);
    page.add(
        "dropped_records_total",
        "Records that did not fit in the ring.",
        accounts(|it| it.dropped as f64),
    );
    page.add("events_total", "The counters of the host and the guest.", counters);
    page.add("phase_seconds_total", "Sampled wall time in a phase of the host.", phases);
    page.add("run_finished", "1 once the profiler has finished.", runs(|run| f64::from(run.finished)));
    let written = runs(|run| seconds(run.started_unix_ns.saturating_add(run.duration_ns)));
    page.add("run_written_timestamp_seconds", "When the process last wrote to its file.", written);
    page.add("wall_seconds_total", "Wall time while profiled.", accounts(|it| seconds(it.wall_ns)));
    page.add("watermark", "The last value of a watermark of the host's own.", marks(None, |it| it.current));
    page.add(
        "watermark_peak",
        "The highest value of a watermark of the host's own.",
        marks(None, |it| it.peak),
    );
    for (name, unit) in watermark::UNITS {
        let [last, peak] = [marks(Some(name), |it| it.current), marks(Some(name), |it| it.peak)];
        page.add(&format!("{name}_{unit}"), &format!("The last size of the {name}."), last);
        page.add(&format!("{name}_peak_{unit}"), &format!("The largest size of the {name}."), peak);
    }
    page.0
}

#[derive(Default)]
struct Page(String);

impl Page {
    /// Adds a family. Series with the same labels become one, as they do when profiles are merged.
    fn add(&mut self, name: &str, help: &str, series: impl Iterator<Item = (String, f64)>) {
        let is_counter = name.ends_with("_total");
        let mut sorted = BTreeMap::<String, f64>::new();
        for (labels, value) in series {
            let combine =
                |known: &mut f64| *known = if is_counter { *known + value } else { known.max(value) };
            sorted.entry(labels).and_modify(combine).or_insert(value);
        }
        if !sorted.is_empty() {
            let kind = if is_counter { "counter" } else { "gauge" };
            _ = writeln!(self.0, "# HELP opscope_{name} {help}\n# TYPE opscope_{name} {kind}");
            sorted
                .iter()
                .for_each(|(labels, value)| _ = writeln!(self.0, "opscope_{name}{{{labels}}} {value}"));
        }
    }
}

/// The labels that all runs have.
fn shared_labels(profile: &Profile) -> BTreeMap<String, String> {
    let mut shared = profile.runs().first().map(|run| run.labels.clone()).unwrap_or_default();
    shared.retain(|key, value| profile.runs().iter().all(|run| run.labels.get(key) == Some(value)));
    shared
}

/// A run's labels, under names that Prometheus takes, and a series' own.
fn labels(of_run: &BTreeMap<String, String>, own: &[(&str, &str)]) -> String {
    let mut all: BTreeMap<String, _> = own.iter().map(|&(key, value)| (key.into(), value)).collect();
    // To Prometheus an empty label is none, so two series must not differ in that alone.
    let of_run = of_run.iter().filter(|(_, value)| !value.is_empty());
    let mut named: Vec<_> = of_run.map(|(key, value)| (label_name(key), key, value)).collect();
    // Where two keys come to one name, the one that needed no change keeps it.
    named.sort_by_key(|(name, key, _)| name != *key);
    for (mut name, _, value) in named {
        while all.contains_key(&name) {
            name.push('_');
        }
        all.insert(name, value);
    }
    let pair = |(key, value): (String, &str)| {
        format!("{key}=\"{}\"", printable(value).replace('\\', "\\\\").replace('"', "\\\""))
    };
    all.into_iter().filter(|(_, value)| !value.is_empty()).map(pair).collect::<Vec<_>>().join(",")
}

fn label_name(key: &str) -> String {
    let name = key.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
    let is_free = name.starts_with(|c: char| c.is_ascii_alphabetic()) && !RESERVED.contains(&name.as_str());
    if is_free { name } else { format!("label_{name}") }
}

fn seconds(ns: u64) -> f64 {
    ns as f64 / 1e9
}
