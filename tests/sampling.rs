//! Sampled time is true.

use std::hint::black_box;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use opscope::{
    Definition, Function, Level, Name, Options, Probe, Profile, Profiler, Stacks, Task, Threads, Worker,
};

use support::*;

#[allow(dead_code)]
mod support;

/// These tests keep all cores busy themselves, so they take turns.
fn alone() -> MutexGuard<'static, ()> {
    static TURN: Mutex<()> = Mutex::new(());
    TURN.lock().unwrap_or_else(PoisonError::into_inner)
}

/// How many samples of equal weight would be as good as those so far, at least. A busy machine makes few
/// and heavy ones. Equal samples in a row count as one here, so of a 75% share there are four times as many.
fn effective_samples(profile: &Profile) -> u64 {
    let recent = profile.timeline().samples.iter().map(|sample| sample.weight.cpu_ns as f64);
    let (sum, squares) =
        recent.fold((0.0, 1.0), |(sum, squares), weight| (sum + weight, squares + weight * weight));
    let all = profile.totals().signatures.values().map(|weight| weight.cpu_ns).sum::<u64>();
    if profile.has_cpu_time() { (all as f64 * sum / squares) as u64 } else { samples(profile) / 4 }
}

/// Runs `round` over and over on each thread, until there are so many effective samples.
fn sample<T: Send + Default>(
    profiler: &Profiler,
    threads: Threads,
    wanted: u64,
    round: impl Fn(&mut Probe, &mut T) + Sync,
) -> (Profile, Vec<T>) {
    let enough = AtomicBool::new(false);
    let work = |mut worker: Worker| {
        let mut state = T::default();
        while !enough.load(Relaxed) {
            round(&mut worker.probe, &mut state);
        }
        state
    };
    std::thread::scope(|scope| {
        let workers = scope.spawn(|| profiler.run_workers(threads, work).unwrap());
        while effective_samples(&profiler.snapshot()) < wanted && !workers.is_finished() {
            std::thread::sleep(Duration::from_millis(50));
        }
        enough.store(true, Relaxed);
        let states = workers.join().unwrap();
        (profiler.finish().unwrap(), states)
    })
}

fn start(rate_hz: u32) -> Profiler {
    Profiler::start(Options { rate_hz, ..Options::default() }).unwrap()
}

/// The same code wherever it is called from, so that its cost goes by `units` alone.
#[inline(never)]
fn burn(units: u64) {
    (0..units).for_each(|unit| _ = black_box(unit));
}

fn share(part: u64, rest: u64) -> f64 {
    100.0 * part as f64 / (part + rest) as f64
}

fn call(probe: &mut Probe, function: Function, body: impl FnOnce(&mut Probe)) {
    probe.enter(function);
    body(probe);
    probe.exit();
}

#[test]
fn every_sampled_stack_existed_and_every_position_is_its_own_functions() {
    let _alone = alone();
    let profiler = start(10_000);
    let [a1, a2, a3, b1, b2, b3] = functions(&profiler, ["a1", "a2", "a3", "b1", "b2", "b3"]);
    let (profile, _) = sample(&profiler, Threads::All, 2500, |probe, (): &mut ()| {
        for (chain, pc) in [([a1, a2, a3], 1), ([b1, b2, b3], 2)] {
            chain.iter().for_each(|function| _ = (probe.enter(*function), probe.step(pc)));
            chain.iter().for_each(|_| probe.exit());
        }
    });
    let possible = ["[host]", "a1", "a1;a2", "a1;a2;a3", "b1", "b1;b2", "b1;b2;b3"];
    assert_eq!(Vec::from_iter(wall_by_stack(&profile).into_keys()), possible);
    let signatures = profile
        .totals()
        .signatures
        .keys()
        .filter_map(|key| Some((profile.symbols()[key.stack].frame, key.pc?)));
    let positions = profile.totals().positions.keys().map(|site| (site.frame, site.pc));
    let seen = sum(signatures
        .chain(positions)
        .map(|(frame, pc)| (format!("{}@{pc}", &name(&profile, frame)[..1]), 1)));
    assert_eq!(Vec::from_iter(seen.into_keys()), ["a@1", "b@2"]);
}

/// At 10,000 samples one standard deviation of a 75% share is 0.43 points, so 2 points is over four of them.
#[test]
fn many_tiny_calls_and_one_long_loop_get_their_shares_with_all_cores_busy() {
    let _alone = alone();
    for (tiny_calls, loop_units) in [(300, 100), (100, 300)] {
        let profiler = start(5000);
        let [main, tiny, long] = functions(&profiler, ["main", "tiny", "long"]);
        let (profile, _) = sample(&profiler, Threads::All, 2500, |probe, (): &mut ()| {
            call(probe, main, |probe| {
                (0..tiny_calls).for_each(|_| call(probe, tiny, |_| burn(2000)));
                call(probe, long, |_| (0..loop_units).for_each(|_| burn(2000)));
            });
        });
        let cpu = cpu_by_stack(&profile);
        let measured = share(cpu["main;tiny"], cpu["main;long"]);
        assert!(
            (measured - share(tiny_calls, loop_units)).abs() < 2.0,
            "{tiny_calls}:{loop_units} read as {measured}"
        );
    }
}

#[test]
fn loops_around_a_call_are_charged_to_the_caller_and_their_own_positions() {
    let _alone = alone();
    let profiler = start(5000);
    let [caller, callee] = functions(&profiler, ["caller", "callee"]);
    let (profile, _) = sample(&profiler, Threads::All, 2500, |probe, (): &mut ()| {
        call(probe, caller, |probe| {
            probe.step(0);
            burn(30_000);
            call(probe, callee, |_| {});
            probe.step(1);
            burn(10_000);
        });
    });
    let cpu = cpu_by_stack(&profile);
    assert!(share(cpu.get("caller;callee").copied().unwrap_or(0), cpu["caller"]) < 2.0, "{cpu:?}");
    let by_pc =
        sum(profile.totals().positions.iter().map(|(site, weight)| (site.pc.to_string(), weight.cpu_ns)));
    assert!((share(by_pc["0"], by_pc["1"]) - 75.0).abs() < 2.0, "{by_pc:?}");
}

/// Spends the first three quarters of each period in `early`. Also returns each thread's wall time in both.
fn keep_step(rate_hz: u32, period_us: u128, threads: Threads) -> (Profile, Vec<[u64; 2]>) {
    let (profiler, origin) = (start(rate_hz), Instant::now());
    let [early, late] = functions(&profiler, ["early", "late"]);
    sample(&profiler, threads, 1000, |probe, spent: &mut [u64; 2]| {
        for (index, function) in [early, late].into_iter().enumerate() {
            let (start, is_late) =
                (Instant::now(), || origin.elapsed().as_micros() % period_us >= period_us / 4 * 3);
            call(probe, function, |_| while is_late() == (index == 1) {});
            spent[index] += start.elapsed().as_nanos() as u64;
        }
    })
}

#[test]
fn work_with_the_period_of_the_sampler_is_not_aliased() {
    let _alone = alone();
    let (profile, spent) = keep_step(2000, 500, threads(1));
    // An aliased sampler is 25 points off. Late wake-ups on a busy machine make a few samples heavy.
    let wall = wall_by_stack(&profile);
    let (measured, real) = (share(wall["early"], wall["late"]), share(spent[0][0], spent[0][1]));
    assert!((measured - real).abs() < 8.0, "{real} read as {measured}");
}

#[test]
#[cfg(target_os = "linux")]
fn work_that_always_loses_its_core_at_one_point_keeps_its_share_of_cpu_time() {
    let _alone = alone();
    // The kernel takes cores away at its tick, which is a whole number of these periods.
    let cores = std::thread::available_parallelism().unwrap().get();
    let cpu = cpu_by_stack(&keep_step(1000, 1000, threads(2 * cores)).0);
    let measured = share(cpu["early"], cpu["late"]);
    println!("75 read as {measured}");
    // That is nearly four standard deviations at 1,000 samples.
    assert!((measured - 75.0).abs() < 5.0, "75 read as {measured}");
}

#[test]
fn samples_add_up_to_the_threads_time_at_any_rate_with_more_threads_than_cores() {
    let _alone = alone();
    for rate_hz in [100, 1000, 10_000, 100_000] {
        let profiler = start(rate_hz);
        let [work] = functions(&profiler, ["work"]);
        let lives = profiler.run_workers(threads(6), |mut worker| {
            let start = Instant::now();
            call(&mut worker.probe, work, |_| while start.elapsed() < Duration::from_millis(300) {});
            start.elapsed().as_nanos() as u64
        });
        let (profile, real) = (profiler.finish().unwrap(), lives.unwrap().iter().sum::<u64>());
        let account = total_account(&profile);
        let (wall, cpu) =
            (wall_by_stack(&profile).values().sum::<u64>(), cpu_by_stack(&profile).values().sum::<u64>());
        assert_eq!((wall, cpu), (account.wall_ns, account.cpu_ns));
        assert!(
            (0.99..1.2).contains(&(wall as f64 / real as f64)),
            "{real} ns read as {wall} at {rate_hz} Hz"
        );
    }
}

#[test]
#[cfg(target_os = "linux")]
fn short_sleeps_are_wall_time_of_their_call_and_not_cpu_time() {
    let _alone = alone();
    let profiler = start(1000);
    let [work, sleep] = functions(&profiler, ["work", "sleep"]);
    let (profile, _) = sample(&profiler, threads(1), 300, |probe, (): &mut ()| {
        let start = Instant::now();
        call(probe, work, |_| while start.elapsed() < Duration::from_micros(700) {});
        call(probe, sleep, |_| std::thread::sleep(Duration::from_micros(700)));
    });
    let (wall, cpu) = (wall_by_stack(&profile), cpu_by_stack(&profile));
    assert!(share(wall["sleep"], wall["work"]) > 25.0, "{wall:?}");
    assert!(share(cpu["sleep"], cpu["work"]) < 15.0, "{cpu:?}");
}

#[test]
fn a_blocked_thread_is_seen_while_it_blocks_with_its_phase_and_task() {
    let _alone = alone();
    let (profiler, mut probe) = opscope::start(Level::Sample).unwrap();
    let ([main, read], mut task) =
        (functions(&profiler, ["main", "read"]), Task::named(profiler.name("reader")));
    probe.enter(main);
    probe.resume(&mut task);
    probe.enter(read);
    probe.step(2);
    probe.enter_phase(profiler.phase("I/O"));
    profiler.reset();
    // The histogram fills without any snapshot, and without the thread's help.
    let profile =
        std::iter::repeat_with(|| (std::thread::sleep(Duration::from_millis(20)), profiler.peek()).1)
            .take(1000)
            .find(|profile| samples(profile) > 10)
            .unwrap();
    let key = profile.totals().signatures.iter().max_by_key(|(_, weight)| weight.samples).unwrap().0;
    let [phase, task] = [key.phase, key.task].map(|name| &profile.symbols()[name.unwrap()]);
    assert_eq!(
        (path(&profile, key.stack).as_str(), key.pc, phase, task),
        ("main;read", Some(2), "I/O", "reader")
    );
}

#[test]
fn a_host_that_walks_its_own_frames_gets_its_shares_and_a_sampled_peak() {
    let _alone = alone();
    let profiler = start(5000);
    let [main, inlined] = functions(&profiler, ["main", "inlined"]);
    let native = profiler.register(Definition::new("native").kind(opscope::Kind::Native));
    let (profile, _) = sample(&profiler, Threads::All, 2500, |probe, (): &mut ()| {
        probe.set_stacks(Stacks::Polled);
        for (frames, units) in [(&[native, inlined, main][..], 30_000), (&[main], 10_000)] {
            burn(units);
            probe.offer(|walk| {
                frames.iter().for_each(|frame| walk.push(*frame));
                walk.at(main, 3, Name::NONE);
            });
        }
    });
    let cpu = cpu_by_stack(&profile);
    assert!((share(cpu["main;inlined;native"], cpu["main"]) - 75.0).abs() < 2.0, "{cpu:?}");
    assert!(
        profile.totals().positions.keys().all(|site| site.pc == 3) && !profile.totals().positions.is_empty()
    );
    let stack = peak(&profile, "stack");
    assert_eq!((stack.peak, stack.accuracy), (3, opscope::profile::Accuracy::Sampled));
}

#[test]
fn a_deep_walk_keeps_its_root_and_leaf() {
    let _alone = alone();
    let (profiler, mut probe) = opscope::start(Level::Sample).unwrap();
    let [root, second, deep, leaf] = functions(&profiler, ["root", "second", "deep", "leaf"]);
    probe.set_stacks(Stacks::Polled);
    probe.submit(|walk| {
        [leaf].into_iter().chain([deep; 5000]).chain([second, root]).for_each(|frame| walk.push(frame))
    });
    let profile = profiler.finish().unwrap();
    let stack = path(&profile, peak(&profile, "stack").stack.unwrap());
    assert!(
        stack.starts_with("root;second;deep")
            && stack.contains("deep;[cut];deep")
            && stack.ends_with("deep;leaf")
    );
    assert_eq!(peak(&profile, "stack").peak, 5003);
}

#[test]
fn a_thread_that_has_long_been_idle_keeps_its_samples_and_is_seen_when_it_stirs() {
    let _alone = alone();
    let (profiler, mut probe) = opscope::start(Level::Sample).unwrap();
    let naps = functions(&profiler, ["first", "second"]).map(|function| {
        let start = Instant::now();
        probe.enter(function);
        std::thread::sleep(Duration::from_millis(400));
        probe.exit();
        start.elapsed().as_nanos() as u64
    });
    drop(probe);
    let profile = profiler.finish().unwrap();
    let (wall, account) = (wall_by_stack(&profile), profile.totals().threads.values().next().unwrap());
    assert_eq!(wall.values().sum::<u64>(), account.wall_ns);
    // Either end of a nap can be off by one late tick.
    assert!(
        wall["first"].abs_diff(naps[0]).max(wall["second"].abs_diff(naps[1])) < 25_000_000,
        "{wall:?} {naps:?}"
    );
    assert!(samples(&profile) > 200, "{}", samples(&profile));
}
