//! Past each limit, totals stay right, under a cap on memory and on time. Run with `--nocapture` for figures.

#[path = "support/heap.rs"]
#[allow(dead_code)]
mod heap;
#[allow(dead_code)]
mod support;

use std::sync::mpsc::channel;

use heap::capped;
use opscope::profile::Account;
use opscope::{Definition, Level, Options, Profile, Profiler, Task, Watermark, limits};
use support::*;

fn folded(profile: &Profile) -> bool {
    profile.runs()[0].folded > 0
}

/// The sampler is held inside a host's callback while a thread traces.
fn stalled_sampler(records: u64) {
    let (profiler, mut probe) = opscope::start(Level::Trace).unwrap();
    let ((stalled, is_stalled), (release, is_released)) = (channel(), channel::<()>());
    let mut bait = profiler.probe();
    bait.observe(move |_| stalled.send(()).ok().and(is_released.recv().ok()));
    is_stalled.recv().unwrap();
    probe.enter(functions(&profiler, ["f"])[0]);
    (0..records).for_each(|record| probe.step(record as u32 % 4));
    drop((release, probe, bait));
    let profile = profiler.finish().unwrap();
    assert_accounts_balance(&profile);
    let Account { recorded, dropped, .. } = total_account(&profile);
    let counted = profile.totals().sites.values().sum::<u64>();
    assert!(recorded >= records && dropped > records / 2, "{dropped} of {recorded} dropped");
    assert!(
        (records..records + 100).contains(&(counted + dropped)),
        "{counted} counted and {dropped} dropped"
    );
}

fn short_lived_threads(count: usize) -> Profile {
    let profiler = Profiler::start(Level::Count).unwrap();
    let function = register_fib(&profiler);
    for index in 0..count {
        let guest = || {
            let mut probe = profiler.probe();
            fib(&mut probe, function, 2);
            probe.set(Watermark::HEAP, if index == count - 5 { 1000 } else { 10 });
        };
        std::thread::scope(|scope| scope.spawn(guest).join()).unwrap();
    }
    let profile = profiler.finish().unwrap();
    assert_accounts_balance(&profile);
    assert_eq!((total_calls(&profile) as usize, peak(&profile, "heap").peak), (3 * count, 1000));
    assert_eq!(profile.totals().threads.len(), count.min(limits::THREADS + 1));
    profile
}

/// Each function is called from a stack of its own, which a charge makes sure is recorded.
fn generated_functions(level: Level, count: usize) -> Profile {
    let (profiler, mut probe) = opscope::start(level).unwrap();
    for index in 0..count {
        probe.enter(profiler.register(Definition::new(&format!("f{index}")).opcodes(["A"])));
        probe.step(0);
        probe.charge(1);
        probe.exit();
    }
    drop(probe);
    let profile = profiler.finish().unwrap();
    let totals = profile.totals();
    let timed = totals.timings.values().map(|timing| timing.count).sum();
    let sums: [u64; 4] =
        [totals.calls.values().sum(), totals.sites.values().sum(), totals.costs.values().sum(), timed];
    assert_eq!(
        sums,
        [count, count, count, if level == Level::Time { count } else { 0 }].map(|sum| sum as u64)
    );
    profile
}

fn finished_coroutines(count: usize) {
    let (profiler, mut probe) = opscope::start(Level::Time).unwrap();
    let [body] = functions(&profiler, ["body"]);
    for _ in 0..count {
        let mut task = Task::new();
        probe.resume(&mut task);
        probe.enter(body);
        probe.suspend(&mut task);
        probe.resume(&mut task);
        probe.end(&mut task);
    }
    assert_eq!(total_calls(&profiler.finish().unwrap()) as usize, count);
}

fn recursion(depth: usize) {
    let (profiler, mut probe) = opscope::start(Level::Count).unwrap();
    let [f] = functions(&profiler, ["f"]);
    (0..depth).for_each(|_| probe.enter(f));
    (0..depth).for_each(|_| probe.exit());
    let profile = profiler.finish().unwrap();
    assert_eq!(
        (total_calls(&profile) as usize, peak(&profile, "stack").peak, misuses(&profile)),
        (depth, depth as i64, 0)
    );
}

fn long_names() {
    let (profiler, mut probe) = opscope::start(Level::Count).unwrap();
    let mut name = "é".repeat(1 << 20);
    for _ in 0..100 {
        name.push('!');
        probe.enter(profiler.register(Definition::new(&name)));
        probe.log(opscope::Priority::Info, &name, &name, 1);
        probe.exit();
    }
    let called = calls(&profiler.finish().unwrap());
    assert!(called.len() == 100 && called.keys().all(|name| name.len() < limits::NAME_BYTES + 10));
}

/// Every sample copies a thousand frames, and takes longer than the interval.
fn highest_rate() {
    let (profiler, mut probe) =
        opscope::start(Options { rate_hz: limits::RATE_HZ, ..Level::Count.into() }).unwrap();
    let ([f], function) = (functions(&profiler, ["f"]), register_fib(&profiler));
    (0..5000).for_each(|_| probe.enter(f));
    assert_eq!(fib(&mut probe, function, 30), 832_040);
    drop(probe);
    let profile = profiler.finish().unwrap();
    assert_accounts_balance(&profile);
    assert_eq!(calls(&profile)["fib>fib"], 2_692_536);
}

fn grows_with_the_job(name: &str, usual: usize, mib: usize, job: impl Fn(usize)) {
    let [small, large] =
        [usual, 10 * usual].map(|size| capped(&format!("{size} {name}"), mib, 120, || job(size)));
    // Tables double as they grow, so ten times the rows can take up to twenty times the room.
    assert!(large < 20 * small, "{name}: {small} bytes became {large}");
}

#[test]
fn totals_stay_right_and_memory_grows_no_faster_than_the_job() {
    capped("a sampler that is stalled for 100 million records", 16, 120, || stalled_sampler(100_000_000));
    capped("a million finished coroutines", 2, 120, || finished_coroutines(1_000_000));
    capped("names of 2 MB", 16, 120, long_names);
    capped("the highest rate", 16, 120, highest_rate);
    grows_with_the_job("short-lived threads", 1000, 256, |count| drop(short_lived_threads(count)));
    grows_with_the_job("functions", 10_000, 512, |count| drop(generated_functions(Level::Time, count)));
    grows_with_the_job("frames", 100_000, 80, recursion);
}

#[test]
#[ignore = "takes minutes and gigabytes; .ci/soak runs it"]
fn soak_past_the_largest_limits() {
    capped("twice the threads", 256, 300, || assert!(folded(&short_lived_threads(2 * limits::THREADS))));
    capped("twice the depth", 600, 120, || recursion(2 * limits::DEPTH));
    let [at, past] = [5, 8].map(|quarters| {
        let count = limits::FUNCTIONS / 4 * quarters;
        capped(&format!("{count} functions"), 3072, 300, || {
            assert!(folded(&generated_functions(Level::Time, count)))
        })
    });
    assert!(past < at + at / 10, "{at} bytes became {past}");
}
