//! Steering a running profiler, and doing the host no harm.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use opscope::profile::Coverage;
use opscope::{
    Counter, Definition, DispatchLoop, Function, Hooks, Level, Name, Options, Phase, Profiler, Task,
    Watermark, limits,
};

use crate::support::*;

#[test]
fn each_setter_returns_the_old_value_and_a_pause_counts_nothing() {
    let (profiler, mut probe) = opscope::start(Options { history: 1, ..Level::Count.into() }).unwrap();
    let function = register_fib(&profiler);
    fib(&mut probe, function, 5);
    assert_eq!([profiler.pause(), profiler.pause()], [false, true]);
    fib(&mut probe, function, 10);
    assert_eq!([profiler.resume(), profiler.resume()], [true, false]);
    assert_eq!([profiler.set_history(false), profiler.set_history(true)], [true, false]);
    assert_eq!([profiler.set_level(Level::Time), profiler.level()], [Level::Count, Level::Time]);
    fib(&mut probe, function, 5);
    let profile = profiler.finish().unwrap();
    assert_eq!((total_calls(&profile), profile.coverage(Level::Count)), (30, Coverage::Partial));
    assert_eq!(profile.coverage(Level::Trace), Coverage::Absent);
}

#[test]
fn a_reset_forgets_counts_and_peaks_in_memory_and_in_the_file() {
    let (options, output) = with_file(Level::Sample);
    let (profiler, mut probe) = opscope::start(options).unwrap();
    let function = register_fib(&profiler);
    profiler.set_level(Level::Time);
    fib(&mut probe, function, 15);
    probe.set(Watermark::HEAP, 1000);
    probe.set(Watermark::HEAP, 10);
    profiler.save_history("so that the file has all that");
    profiler.reset();
    assert_eq!(peak(&profiler.snapshot(), "heap").peak, 10);
    fib(&mut probe, function, 5);
    for profile in [profiler.finish().unwrap(), opscope::file::read(output.path()).unwrap()] {
        assert_eq!(
            (total_calls(&profile), peak(&profile, "stack").peak, peak(&profile, "heap").peak),
            (15, 5, 10)
        );
        assert_eq!(profile.coverage(Level::Time), Coverage::Whole);
    }
}

#[test]
fn snapshots_against_busy_writers_only_grow() {
    let profiler = Profiler::start(Level::Count).unwrap();
    let totals = beside_fib(&profiler, 12, || {
        let total = |profile: opscope::Profile| (opcodes(&profile).values().sum::<u64>(), samples(&profile));
        std::iter::repeat_with(|| total(profiler.snapshot()))
            .filter(|(_, samples)| *samples > 0)
            .take(500)
            .collect::<Vec<_>>()
    });
    assert!(totals.is_sorted_by(|a, b| a.0 <= b.0 && a.1 <= b.1));
}

#[test]
fn a_thousand_changes_of_level_under_live_workers_are_harmless() {
    let (options, output) = with_file(Options { history: 10, ..Options::default() });
    let profiler = Profiler::start(options).unwrap();
    let mut random = fastrand::Rng::with_seed(1);
    beside_fib(&profiler, 12, || {
        for _ in 0..1000 {
            profiler.set_level(Level::ALL[random.usize(..5)]);
            profiler.set_history(random.bool());
            std::thread::sleep(std::time::Duration::from_micros(100));
        }
    });
    let profile = profiler.finish().unwrap();
    assert_accounts_balance(&profile);
    assert!(samples(&profile) > 0 && total_calls(&profile) > 0);
    for stack in wall_by_stack(&profile).keys() {
        assert!(
            ["", "[host]", "[unknown]", "[lost]"]
                .contains(&stack.trim_end_matches(";fib").trim_end_matches("fib")),
            "{stack}"
        );
    }
    assert_eq!(opscope::file::read(output.path()).unwrap().totals(), profile.totals());
}

#[test]
fn probes_outlive_their_profiler_and_two_profilers_share_a_thread() {
    thread_local!(static LAST: std::cell::RefCell<Option<opscope::Probe>> = const { std::cell::RefCell::new(None) });
    let guest = || {
        let ((first, mut a), (second, mut b)) =
            (opscope::start(Level::Trace).unwrap(), opscope::start(Level::Count).unwrap());
        let (f, g) = (register_fib(&first), register_fib(&second));
        fib(&mut a, f, 5);
        fib(&mut b, g, 6);
        assert_eq!([&first, &second].map(|profiler| calls(&profiler.finish().unwrap())["fib>fib"]), [14, 24]);
        let mut late = first.probe();
        drop(first);
        assert_eq!([fib(&mut a, f, 20), fib(&mut late, f, 20)], [6765; 2]);
        LAST.set(Some(a));
    };
    std::thread::spawn(guest).join().unwrap();
}

#[test]
fn misuse_is_counted_and_changes_nothing() {
    for level in [Level::Count, Level::Time, Level::Trace] {
        let (profiler, mut probe) = opscope::start(Options { history: 10, ..level.into() }).unwrap();
        let [f] = functions(&profiler, ["f"]);
        probe.exit();
        probe.step(0);
        probe.leave_phase(Phase(77));
        probe.suspend(&mut Task::new());
        probe.enter(Function(u32::MAX));
        probe.exit();
        probe.enter(f.on(Name(u32::MAX)));
        probe.tail_call(f);
        probe.step(4);
        probe.step(u32::MAX);
        probe.taken_to(1, 9);
        probe.note(Name::NONE, [0; 2]);
        probe.taken(u32::MAX);
        probe.unwind(usize::MAX);
        probe.note(Name(u32::MAX), [0; 2]);
        probe.count(Counter(u32::MAX), 1);
        probe.set(Watermark(u32::MAX), 1);
        probe.enter_phase(Phase(u32::MAX));
        probe.step(1);
        assert_eq!(stack_now(&profiler, &mut probe), "f");
        let profile = profiler.finish().unwrap();
        assert_eq!((misuses(&profile), opcodes(&profile)), (10, table([("B", 1)])));
    }
}

#[test]
fn every_one_of_many_threads_is_seen() {
    let profiler = Profiler::start(Level::Count).unwrap();
    let (function, together) = (register_fib(&profiler), std::sync::Barrier::new(256));
    profiler
        .run_workers(threads(256), |mut worker| (together.wait(), fib(&mut worker.probe, function, 3)))
        .unwrap();
    let profile = profiler.finish().unwrap();
    assert_eq!((profile.totals().threads.len(), calls(&profile)["[host]>fib"]), (256, 256));
    assert_accounts_balance(&profile);
}

#[test]
fn past_the_caps_detail_folds_into_other_and_totals_stay_right() {
    let (profiler, mut probe) = opscope::start(Options { max_stacks: 50, ..Level::Count.into() }).unwrap();
    let too_long = opscope::Instruction::new(limits::FUNCTION_SIZE as u32, "A", 1);
    probe.enter(profiler.register(Definition::new("huge").instructions([too_long])));
    probe.step(12_345);
    for n in 0..3000 {
        probe.enter(profiler.register(Definition::new(&format!("f{n}")).opcodes(["A"])));
        probe.step(0);
        probe.charge(2);
        probe.count(profiler.counter(&format!("c{n}")), 1);
        probe.exit();
    }
    let profile = profiler.finish().unwrap();
    let totals = profile.totals();
    let sums =
        [opcodes(&profile), calls(&profile), counters(&profile)].map(|rows| rows.values().sum::<u64>());
    assert_eq!((sums, totals.costs.values().sum::<u64>()), ([3001, 3001, 3000], 6000));
    assert!(profile.symbols().stacks().len() <= 110 && totals.sites.len() + totals.calls.len() < 500);
    assert!(
        profile.runs()[0].folded > 0 && counters(&profile)["[other]"] > 0 && opcodes(&profile)["[other]"] > 0
    );
}

#[test]
fn options_past_their_limits_are_refused() {
    for options in
        [Options { rate_hz: 0, ..Options::default() }, Options { history: usize::MAX, ..Options::default() }]
    {
        assert!(Profiler::start(options).unwrap_err().to_string().contains("must be from"));
    }
}

#[test]
fn a_thousand_profilers_start_and_finish_under_live_workers() {
    let current = std::sync::Mutex::new(Some(Arc::new(Profiler::start(Level::Count).unwrap())));
    let work = || {
        while let Some(profiler) = { current.lock().unwrap().clone() } {
            let (function, mut probe) = (register_fib(&profiler), profiler.probe());
            drop(profiler);
            assert_eq!(fib(&mut probe, function, 14), 377);
        }
    };
    let restart = |start: usize| {
        let next = (start < 1000).then(|| Arc::new(Profiler::start(Level::ALL[start % 5]).unwrap()));
        let last = std::mem::replace(&mut *current.lock().unwrap(), next).unwrap();
        last.finish().unwrap()
    };
    let profiles = std::thread::scope(|scope| {
        scope.spawn(work);
        scope.spawn(work);
        Vec::from_iter((1..=1000).map(restart))
    });
    profiles.iter().for_each(assert_accounts_balance);
    assert!(profiles.iter().any(|profile| !profile.totals().calls.is_empty()));
}

#[test]
fn hooks_follow_a_probe_that_was_swapped_before_a_panic() {
    struct Swapper<'p>(&'p Profiler);

    impl DispatchLoop for Swapper<'_> {
        type Output = ();

        fn run(&mut self, mut hooks: impl Hooks) -> Option<()> {
            let [old, new] =
                ["OLD", "NEW"].map(|opcode| self.0.register(Definition::new("f").opcodes([opcode])));
            hooks.enter(old);
            let swap = |probe: &mut opscope::Probe| {
                *probe = self.0.probe();
                probe.enter(new);
                panic!("after the swap");
            };
            catch_unwind(AssertUnwindSafe(|| hooks.with_probe(swap))).unwrap_err();
            hooks.step(0);
            Some(())
        }
    }

    let (profiler, mut probe) = opscope::start(Level::Count).unwrap();
    probe.dispatch(&mut Swapper(&profiler));
    assert_eq!(opcodes(&profiler.finish().unwrap()), table([("NEW", 1)]));
}
