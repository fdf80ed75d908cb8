//! Continuations and errors, for which the VM has no hook.

use std::collections::BTreeMap;
use std::ops::ControlFlow;

use opscope::profile::Event;
use opscope::{Level, Options, Profiler, Worker};

use crate::support::*;

/// The whole stack at each call of `mark`, from a trace.
fn stacks_at_marks(heap: usize, scene: &str) -> BTreeMap<String, u64> {
    let file = tempfile::NamedTempFile::new().unwrap();
    record(Options { output: Some(file.path().into()), ..Level::Trace.into() }, heap, scene);
    let (mut stack, mut marks) = (Vec::new(), Vec::new());
    opscope::file::read_trace(file.path(), |symbols, _, record| {
        match record.event {
            Event::Call { frame } if symbols.signature(frame) == "mark" => {
                marks.push((stack.join(";"), 1));
                stack.push("mark".into());
            }
            Event::Call { frame } | Event::Restore { frame } => stack.push(symbols.signature(frame)),
            Event::TailCall { frame } => *stack.last_mut().unwrap() = symbols.signature(frame),
            Event::Return => drop(stack.pop()),
            Event::Unwind { depth } => stack.truncate(depth as usize),
            _ => {}
        }
        ControlFlow::Continue(())
    })
    .unwrap();
    sum(marks)
}

/// Heaps of many sizes make collections fall on every step of a jump.
fn assert_marks<const N: usize>(scene: &str, expected: [(&str, u64); N]) {
    for heap in (0..4).map(|step| SMALL_HEAP + 444 * step).chain([LARGE_HEAP]) {
        // A frame that comes back has its plain name, unless a collection in mid-jump finds its twin in place.
        let stacks = stacks_at_marks(heap, scene).into_iter();
        let stacks = sum(stacks.map(|(stack, marks)| (stack.replace("next (indirect)", "next"), marks)));
        assert_eq!(stacks, table(expected), "in a heap of {heap}");
    }
}

#[test]
fn an_escape_abandons_the_frames_above_it() {
    assert_marks("escape 400", [("main;times;escape (indirect)", 400)]);
}

#[test]
fn the_stack_is_right_after_every_kind_of_error() {
    let stacks = stacks_at_marks(SMALL_HEAP, "fail 200");
    assert_eq!(stacks["main;times;fail-in-every-way (indirect);catch"], 800);
}

#[test]
fn a_generator_gets_its_own_frames_back() {
    assert_marks("generate 2001", [("main;times;next;<lambda in next>;producer", 2000)]);
}

/// The depth grows 10,000 times, so a factor of 4 in the thread's CPU time tells noise from a cost for each frame.
#[test]
fn switching_to_a_generator_costs_nothing_for_the_frames_beneath_it() {
    let seconds = [1, 10_000].map(|depth| {
        let (profiler, program) = (Profiler::start(Level::Count).unwrap(), scenes(LARGE_HEAP));
        let (worker, start) = (Worker { index: 0, count: 1, probe: profiler.probe() }, cpu_seconds());
        assert_eq!(program.run(&profiler, worker, &arguments(&format!("generate-deep {depth}"))).unwrap(), 0);
        assert_eq!(calls(&profiler.finish().unwrap())["producer>mark"], 19_999);
        cpu_seconds() - start
    });
    assert!(seconds[1] < 4.0 * seconds[0], "{seconds:?}");
}

#[test]
fn a_frame_is_re_entered_as_it_was_before_a_tail_call_replaced_it() {
    assert_marks("retry 3000", [("main;retry", 3000)]);
}

#[test]
fn exit_gives_the_status_and_ends_the_open_calls() {
    for status in [0, 7] {
        let profiler = Profiler::start(Level::Time).unwrap();
        assert_eq!(play(&profiler, 1, LARGE_HEAP, &format!("exit {status}")), [status]);
        let profile = profiler.finish().unwrap();
        let timed: u64 = profile.totals().timings.values().map(|timing| timing.count).sum();
        // Besides the calls, the two start-up phases are timed.
        assert_eq!(timed, profile.totals().calls.values().sum::<u64>() + 2);
        assert_eq!((calls_by_name(&profile)["descend"], misuses(&profile)), (6, 0));
    }
}
