//! The stack through tail calls, errors, coroutines and changes of level.

use opscope::profile::Coverage;
use opscope::{Definition, Kind, Level, Profiler, Task, limits};

use crate::support::*;

const LEVELS: [Level; 4] = [Level::Sample, Level::Count, Level::Time, Level::Trace];

#[test]
fn ten_million_tail_calls_are_counted_and_keep_the_stack_flat() {
    let (profiler, mut probe) = opscope::start(Level::Count).unwrap();
    let [main, even, odd] = functions(&profiler, ["main", "even", "odd"]);
    probe.enter(main);
    probe.enter(even);
    for _ in 0..5_000_000 {
        probe.tail_call(odd);
        probe.tail_call(even);
    }
    probe.exit();
    assert_eq!(probe.depth(), 1);
    let profile = profiler.finish().unwrap();
    let expected = [("[host]>main", 1), ("main>even", 1), ("even>odd", 5_000_000), ("odd>even", 5_000_000)];
    assert_eq!((calls(&profile), peak(&profile, "stack").peak), (table(expected), 2));
}

#[test]
fn unwinding_abandons_frames_phases_and_tasks() {
    for level in LEVELS {
        let (profiler, mut probe) = opscope::start(level).unwrap();
        let ([main, deep, after], mut task) = (functions(&profiler, ["main", "deep", "after"]), Task::new());
        probe.enter(main);
        let handler = probe.depth();
        (0..50).for_each(|_| probe.enter(deep));
        probe.enter_phase(profiler.phase("parse"));
        probe.resume(&mut task);
        probe.enter(deep);
        probe.unwind(handler);
        probe.enter(after);
        assert_eq!(
            (stack_now(&profiler, &mut probe).as_str(), probe.phase()),
            ("main;after", opscope::Phase::NONE)
        );
        probe.exit();
        probe.exit();
        assert_eq!((probe.depth(), misuses(&profiler.finish().unwrap())), (0, 0));
    }
}

#[test]
fn a_task_takes_its_frames_along_from_resumer_to_resumer_and_thread_to_thread() {
    for level in LEVELS {
        let (profiler, mut probe) = opscope::start(level).unwrap();
        let [first, second, body, inner] = functions(&profiler, ["first", "second", "body", "inner"]);
        let mut task = Task::new();
        probe.enter(first);
        probe.resume(&mut task);
        probe.enter(body);
        probe.enter(inner);
        for _ in 0..3 {
            probe.suspend(&mut task);
            assert_eq!(stack_now(&profiler, &mut probe), "first");
            probe.resume(&mut task);
            assert_eq!(stack_now(&profiler, &mut probe), "first;body;inner");
        }
        probe.suspend(&mut task);
        drop(probe);

        let elsewhere = || {
            let mut probe = profiler.probe();
            probe.enter(second);
            probe.resume(&mut task);
            probe.step(1);
            probe.exit();
            assert_eq!(stack_now(&profiler, &mut probe), "second;body");
            probe.end(&mut task);
            assert_eq!(probe.depth(), 1);
        };
        std::thread::scope(|scope| scope.spawn(elsewhere).join()).unwrap();
        let profile = profiler.finish().unwrap();
        assert_eq!(misuses(&profile), 0);
        if level >= Level::Count {
            assert_eq!((calls(&profile)["body>inner"], opcodes(&profile)), (1, table([("B", 1)])));
        }
    }
}

#[test]
fn switching_on_fifty_frames_deep_shows_an_unknown_root_and_survives_their_returns() {
    for level in LEVELS {
        let (profiler, mut probe) = opscope::start(Level::Off).unwrap();
        let [deep, late] = functions(&profiler, ["deep", "late"]);
        (0..50).for_each(|_| probe.enter(deep));
        assert_eq!(profiler.set_level(level), Level::Off);
        probe.enter(late);
        assert_eq!(stack_now(&profiler, &mut probe), "[unknown];late");
        (0..31).for_each(|_| probe.exit());
        assert!(probe.is_stack_lost());

        probe.clear_stack();
        (0..2).for_each(|_| probe.restore(deep));
        probe.enter(late);
        assert_eq!(stack_now(&profiler, &mut probe), "deep;deep;late");
        let profile = profiler.finish().unwrap();
        assert_eq!((profile.coverage(level), misuses(&profile)), (Coverage::Partial, 0));
        if level >= Level::Count {
            assert_eq!(calls(&profile), table([("[unknown]>late", 1), ("deep>late", 1)]));
        }
    }
}

#[test]
fn a_task_that_ran_while_the_profiler_was_off_does_not_pop_its_resumer() {
    let (profiler, mut probe) = opscope::start(Level::Off).unwrap();
    let ([main, body, late], mut task) = (functions(&profiler, ["main", "body", "late"]), Task::new());
    probe.resume(&mut task);
    (0..3).for_each(|_| probe.enter(body));
    probe.suspend(&mut task);
    profiler.set_level(Level::Count);
    probe.clear_stack();
    probe.enter(main);
    probe.resume(&mut task);
    (0..2).for_each(|_| probe.exit());
    probe.enter(late);
    assert_eq!(stack_now(&profiler, &mut probe), "main;[unknown];late");
    probe.end(&mut task);
    assert_eq!(stack_now(&profiler, &mut probe), "main");
}

#[test]
fn recursion_a_hundred_thousand_deep_keeps_root_and_leaf_and_an_exact_peak() {
    let (profiler, mut probe) = opscope::start(Level::Count).unwrap();
    let [root, deep, leaf] = functions(&profiler, ["root", "deep", "leaf"]);
    probe.enter(root);
    (0..99_998).for_each(|_| probe.enter(deep));
    probe.enter(leaf);
    assert_eq!(peak(&profiler.snapshot(), "stack").peak, 100_000);
    let stack = stack_now(&profiler, &mut probe);
    let frames: Vec<_> = stack.split(';').collect();
    assert_eq!(frames.len(), limits::ROOT_FRAMES + 1 + limits::LEAF_FRAMES);
    assert_eq!([frames[0], frames[limits::ROOT_FRAMES], frames[frames.len() - 1]], ["root", "[cut]", "leaf"]);
}

#[test]
fn calls_past_the_limit_on_depth_still_pair_with_their_returns() {
    let (profiler, mut probe) = opscope::start(Level::Count).unwrap();
    let [main, deep] = functions(&profiler, ["main", "deep"]);
    probe.enter(main);
    (0..limits::DEPTH + 10).for_each(|_| probe.enter(deep));
    (0..limits::DEPTH + 10).for_each(|_| probe.exit());
    let profile = profiler.snapshot();
    assert_eq!(peak(&profile, "stack").peak as usize, limits::DEPTH + 11);
    assert_eq!((total_calls(&profile) as usize, misuses(&profile)), (limits::DEPTH + 11, 0));
    assert_eq!(stack_now(&profiler, &mut probe), "main");
}

#[test]
fn entering_a_zone_tells_whether_it_was_on_the_stack() {
    let profiler = Profiler::start(Level::Sample).unwrap();
    let mut probe = profiler.probe();
    let [parse, emit] =
        ["parse", "emit"].map(|name| profiler.register(Definition::new(name).kind(Kind::Zone)));
    assert_eq!([parse, emit, parse].map(|zone| probe.enter_zone(zone)), [false, false, true]);
}
