//! What recording allocates.

#[path = "support/heap.rs"]
#[allow(dead_code)]
mod heap;
#[allow(dead_code)]
mod support;

use std::time::{Duration, Instant};

use heap::{ALLOCATIONS, live_bytes, live_bytes_while};
use opscope::{Level, Options, Priority, Profiler, Task, Watermark};
use support::*;

fn steady_state_allocates_nothing(options: Options) {
    let (profiler, mut probe) = opscope::start(options.clone()).unwrap();
    let (function, [main], mut task) = (register_fib(&profiler), functions(&profiler, ["main"]), Task::new());
    let (gc, counter, event) = (profiler.phase("gc"), profiler.counter("counter"), profiler.name("event"));
    let mut round = || {
        probe.enter(main);
        probe.step(0);
        fib(&mut probe, function, 8);
        probe.resume(&mut task);
        probe.unwind(1);
        probe.enter(main);
        probe.suspend(&mut task);
        let previous = probe.enter_phase(gc);
        probe.allocated(5000);
        probe.adjust(Watermark::HEAP, 5000);
        probe.leave_phase(previous);
        probe.count(counter, 1);
        probe.note(event, [1, 2]);
        probe.log(Priority::Info, "text", "file", 1);
        probe.tail_call(main);
        probe.unwind(0);
    };
    (0..3).for_each(|_| round());
    let (before, start) = (ALLOCATIONS.get(), Instant::now());
    while start.elapsed() < Duration::from_millis(300) {
        round();
    }
    assert_eq!(ALLOCATIONS.get() - before, 0, "{options:?}");
    assert_eq!(samples(&profiler.finish().unwrap()) > 0, options.level > Level::Off);
}

fn memory_is_small_and_flat(level: Level) {
    let (options, _output) = with_file(level);
    let before = live_bytes();
    let profiler = Profiler::start(options).unwrap();
    let short = Duration::from_millis(600);
    let [early, late] = beside_fib(&profiler, 15, || {
        [live_bytes_while(short), live_bytes_while(8 * short)].map(|bytes| bytes - before)
    });
    println!("{level}: {early} bytes early and {late} late, for two threads");
    assert!(late < 2 * (2 << 20) && late < early + (256 << 10), "{early} bytes became {late}");
}

#[test]
fn recording_allocates_nothing_and_memory_stays_small_and_flat() {
    for level in Level::ALL {
        [0, 100]
            .into_iter()
            .for_each(|history| steady_state_allocates_nothing(Options { history, ..level.into() }));
    }
    memory_is_small_and_flat(Level::Sample);
    memory_is_small_and_flat(Level::Count);
}
