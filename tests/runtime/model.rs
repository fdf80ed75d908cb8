//! Random programs on several threads give what a simple sequential model gives.

use std::collections::BTreeMap;

use opscope::{Function, Level, Options, Probe, Profile, Profiler, Task, Watermark, file};

use crate::support::*;

const NAMES: [&str; 5] = ["a", "b", "c", "d", "e"];

#[derive(Default)]
struct Model {
    stack: Vec<usize>,
    calls: Vec<(String, u64)>,
    changes: Vec<(String, u64)>,
    sites: Vec<(String, u64)>,
    costs: Vec<(String, u64)>,
    heap: i64,
    peaks: [i64; 2],
}

impl Model {
    fn top(&self) -> &'static str {
        self.stack.last().map_or("[host]", |function| NAMES[*function])
    }
}

fn run(seed: u64, functions: [Function; 5], probe: &mut Probe) -> Model {
    let (mut random, mut model) = (fastrand::Rng::with_seed(seed), Model::default());
    let mut suspended: Vec<(Task, Vec<usize>)> = (0..3).map(|_| Default::default()).collect();
    let mut running: Vec<(Task, usize)> = Vec::new();
    probe.set(Watermark::HEAP, 0);
    for _ in 0..20_000 {
        let (function, floor, before) =
            (random.usize(..5), running.last().map_or(0, |(_, base)| *base), model.top());
        let own = model.stack.len() - floor;
        match random.u32(..20) {
            0..=4 => {
                probe.enter(functions[function]);
                model.calls.push((format!("{before}>{}", NAMES[function]), 1));
                model.stack.push(function);
            }
            5..=7 if own > 0 => (probe.exit(), model.stack.pop()).0,
            8 if own > 0 => {
                probe.tail_call(functions[function]);
                model.calls.push((format!("{before}>{}", NAMES[function]), 1));
                *model.stack.last_mut().unwrap() = function;
            }
            9 => {
                model.stack.truncate(floor + random.usize(..=own));
                probe.unwind(model.stack.len());
            }
            10 if !suspended.is_empty() => {
                let (mut task, frames) = suspended.swap_remove(random.usize(..suspended.len()));
                probe.resume(&mut task);
                running.push((task, model.stack.len()));
                model.stack.extend(frames);
            }
            11 if !running.is_empty() => {
                let (mut task, base) = running.pop().unwrap();
                probe.suspend(&mut task);
                suspended.push((task, model.stack.split_off(base)));
            }
            12 => {
                let delta = random.i64(-100..=101);
                probe.adjust(Watermark::HEAP, delta);
                model.heap += delta;
            }
            13 if seed % 2 == 1 => {
                probe.charge(3);
                let path: Vec<_> = model.stack.iter().map(|function| NAMES[*function]).collect();
                model.costs.push((if path.is_empty() { "[host]".into() } else { path.join(";") }, 3));
            }
            _ if !model.stack.is_empty() => {
                probe.step(function as u32 % 4);
                model.sites.push((format!("{before}@{}", function % 4), 1));
            }
            _ => {}
        }
        model.changes.extend((model.top() != before).then(|| (model.top().into(), 1)));
        model.peaks = [model.peaks[0].max(model.stack.len() as i64), model.peaks[1].max(model.heap)];
        assert_eq!(probe.depth(), model.stack.len());
    }
    model
}

/// Calls, changes, sites and costs, by name.
fn tables(profile: &Profile) -> [BTreeMap<String, u64>; 4] {
    let totals = profile.totals();
    [
        calls(profile),
        sum(totals.changes.iter().map(|(on, count)| (name(profile, on.item), *count))),
        sum(totals
            .sites
            .iter()
            .map(|(site, count)| (format!("{}@{}", name(profile, site.frame), site.pc), *count))),
        sum(totals.costs.iter().map(|(on, units)| (path(profile, on.item), *units))),
    ]
}

fn record(seed: u64, options: Options) -> Profile {
    let profiler = Profiler::start(options).unwrap();
    let functions = functions(&profiler, NAMES);
    let models = profiler
        .run_workers(threads(3), |mut worker| {
            run(3 * seed + worker.index as u64, functions, &mut worker.probe)
        })
        .unwrap();
    let profile = profiler.finish().unwrap();
    let all = |table: fn(&Model) -> &Vec<(String, u64)>| sum(models.iter().flat_map(table).cloned());
    assert_eq!(
        tables(&profile),
        [all(|m| &m.calls), all(|m| &m.changes), all(|m| &m.sites), all(|m| &m.costs)],
        "seed {seed}"
    );
    let peaks = [0, 1].map(|which| models.iter().map(|model| model.peaks[which]).max().unwrap());
    assert_eq!(
        (["stack", "heap"].map(|name| peak(&profile, name).peak), misuses(&profile)),
        (peaks, 0),
        "seed {seed}"
    );
    profile
}

#[test]
fn random_programs_equal_the_model_at_each_exact_level() {
    for seed in 0..12 {
        let level = [Level::Count, Level::Time, Level::Trace][seed as usize % 3];
        record(seed, Options { history: seed as usize % 2 * 10, rate_hz: 20_000, ..level.into() });
    }
}

#[test]
fn merging_is_associative_and_commutative_and_a_file_round_trips() {
    let [a, b, c] = [20, 21, 22].map(|seed| record(seed, Level::Time.into()));
    let view = |profile: &Profile| (tables(profile), wall_by_stack(profile), peak(profile, "heap").peak);
    let left = a.clone().merge(&b).merge(&c);
    assert_eq!(view(&left), view(&a.clone().merge(&b.clone().merge(&c))));
    assert_eq!(view(&left), view(&c.merge(&b).merge(&a)));

    let scratch = tempfile::NamedTempFile::new().unwrap();
    for profile in [a, left] {
        file::write(scratch.path(), &profile).unwrap();
        let read = file::read(scratch.path()).unwrap();
        assert_eq!(
            (read.runs(), read.totals(), read.timeline()),
            (profile.runs(), profile.totals(), profile.timeline())
        );
    }
}
