//! Sampling from outside: a guest that keeps its frames in plain memory and never calls its probe.

#![cfg(target_os = "linux")]

use std::hint::black_box;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::time::{Duration, Instant};

use opscope::profile::{Accuracy, Weight};
use opscope::{Function, Level, Name, Options, Phase, Probe, Profile, Profiler, Stacks};

use crate::support::{functions, path, peak, sum, total_account, wall_by_stack};

/// Root first; 0 is no frame.
#[derive(Default)]
struct Frames([AtomicU32; 2]);

impl Frames {
    fn run(&self, [outer, inner]: [Function; 2], work: impl FnOnce()) {
        self.0[0].store(outer.0, SeqCst);
        self.0[1].store(inner.0, SeqCst);
        work();
        self.0[1].store(0, SeqCst);
    }
}

/// A thread whose leaf is `blocking.0` is said to wait in the phase `blocking.1`.
fn observed(profiler: &Profiler, blocking: Option<(Function, Phase)>) -> (Probe, Arc<Frames>) {
    let (mut probe, frames) = (profiler.probe(), Arc::<Frames>::default());
    let seen = frames.clone();
    probe.set_stacks(Stacks::Observed);
    probe.observe(move |look| {
        let leaf = Function(seen.0[1].load(SeqCst));
        // A guest that ran on would be somewhere else by the time that the root is read.
        (0..100).for_each(|step| _ = black_box(step));
        let root = Function(seen.0[0].load(SeqCst));
        blocking.filter(|(function, _)| *function == leaf).inspect(|(_, phase)| look.waiting(*phase));
        let walk = look.confirm()?;
        walk.at(leaf, 2, Name::NONE);
        [leaf, root].into_iter().filter(|function| function.0 != 0).for_each(|function| walk.push(function));
        Some(())
    });
    (probe, frames)
}

fn looks(profile: &Profile) -> u64 {
    total_account(profile).merged
}

#[test]
fn every_stack_of_a_running_thread_existed() {
    let profiler = Profiler::start(Options { rate_hz: 10_000, ..Options::default() }).unwrap();
    let [a, a_leaf, b, b_leaf] = functions(&profiler, ["a", "a leaf", "b", "b leaf"]);
    let guest = || {
        let (_probe, frames) = observed(&profiler, None);
        let deadline = Instant::now() + Duration::from_secs(60);
        while looks(&profiler.peek()) < 2000 {
            assert!(Instant::now() < deadline, "no look succeeds");
            for _ in 0..100_000 {
                frames.run([a, a_leaf], || {});
                frames.run([b, b_leaf], || {});
            }
        }
    };
    std::thread::scope(|scope| _ = [scope.spawn(guest), scope.spawn(guest)]);
    let profile = profiler.finish().unwrap();
    let mut stacks = wall_by_stack(&profile);
    stacks.retain(|stack, _| stack.contains(';'));
    assert_eq!(Vec::from_iter(stacks.keys()), ["a;a leaf", "b;b leaf"]);
    let depth = peak(&profile, "stack");
    assert_eq!((depth.peak, depth.accuracy, depth.stack.is_some()), (2, Accuracy::Sampled, true));
}

#[test]
fn a_blocked_call_has_its_own_stack_and_phase_and_no_cpu_time() {
    let profiler = Profiler::start(Level::Sample).unwrap();
    let [main, sleep] = functions(&profiler, ["main", "sleep"]);
    let (probe, frames) = observed(&profiler, Some((sleep, profiler.phase("asleep"))));
    frames.run([main, sleep], || std::thread::sleep(Duration::from_millis(500)));
    drop(probe);
    let profile = profiler.finish().unwrap();
    let asleep = |figure: fn(&Weight) -> u64| {
        let rows = profile.totals().signatures.iter().filter_map(|(key, weight)| {
            let label =
                format!("{} {} {:?}", path(&profile, key.stack), &profile.symbols()[key.phase?], key.pc);
            Some((label, figure(weight)))
        });
        sum(rows)["main;sleep asleep Some(2)"]
    };
    let (wall_ns, cpu_ns) = (asleep(|weight| weight.wall_ns), asleep(|weight| weight.cpu_ns));
    // The margin is for the time that a busy machine takes to start the sampler.
    assert!(wall_ns > 300_000_000 && cpu_ns < wall_ns / 10, "{cpu_ns} ns of CPU time in {wall_ns}");
    assert!(looks(&profile) < 10, "a thread that has not run is not read again");
}

#[test]
fn a_shadow_stack_takes_only_the_position_from_a_look() {
    let (profiler, mut probe) = opscope::start(Level::Count).unwrap();
    let [outer, inner] = functions(&profiler, ["outer", "inner"]);
    probe.observe(move |look| {
        let shadowed = !look.wants_frames();
        look.confirm()?.at(inner, u32::from(shadowed), Name::NONE);
        Some(())
    });
    probe.enter(outer);
    probe.enter(inner);
    std::thread::sleep(Duration::from_millis(200));
    let profile = profiler.finish().unwrap();
    let (key, _) = profile.totals().signatures.iter().max_by_key(|(_, weight)| weight.wall_ns).unwrap();
    assert_eq!((path(&profile, key.stack).as_str(), key.pc), ("outer;inner", Some(1)));
}
