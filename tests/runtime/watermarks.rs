//! Watermarks and allocations.

use opscope::profile::Accuracy;
use opscope::{Level, Profiler, Watermark};

use crate::support::*;

#[test]
fn a_spike_shorter_than_a_tick_is_the_exact_peak_with_its_stack() {
    let (profiler, mut probe) = opscope::start(Level::Sample).unwrap();
    let [main, spike] = functions(&profiler, ["main", "spike"]);
    probe.enter(main);
    probe.set(Watermark::HEAP, 1000);
    probe.enter(spike);
    probe.adjust(Watermark::HEAP, 5000);
    probe.adjust(Watermark::HEAP, 1);
    probe.adjust(Watermark::HEAP, -5500);
    probe.exit();
    let profile = profiler.finish().unwrap();
    let heap = peak(&profile, "heap");
    assert_eq!((heap.current, heap.peak, heap.accuracy), (501, 6001, Accuracy::Exact));
    assert_eq!(path(&profile, heap.stack.unwrap()), "main;spike");
}

#[test]
fn an_unused_watermark_is_absent_and_one_moved_while_off_is_right_later() {
    let (profiler, mut probe) = opscope::start(Level::Off).unwrap();
    let cache = profiler.watermark("memo cache");
    probe.adjust(cache, 900);
    probe.adjust(cache, -800);
    assert!(profiler.snapshot().totals().watermarks.is_empty());
    profiler.set_level(Level::Sample);
    probe.poll();
    probe.adjust(cache, 5);
    let profile = profiler.finish().unwrap();
    assert_eq!((peak(&profile, "memo cache").peak, profile.totals().watermarks.len()), (105, 1));
}

#[test]
fn a_shared_watermark_is_within_the_bound_that_it_states() {
    let profiler = Profiler::start(Level::Sample).unwrap();
    let (heap, all_up) = (profiler.shared_watermark("common heap", 100), std::sync::Barrier::new(4));
    let work = |mut worker: opscope::Worker| {
        (0..1003).for_each(|_| worker.probe.adjust_shared(heap, 7));
        all_up.wait();
        profiler.snapshot();
        all_up.wait();
        (0..1000).for_each(|_| worker.probe.adjust_shared(heap, -7));
    };
    profiler.run_workers(threads(4), work).unwrap();
    let mark = peak(&profiler.finish().unwrap(), "common heap");
    assert_eq!((mark.current, mark.accuracy), (4 * 21, Accuracy::Within(4 * 99)));
    assert!(mark.peak.abs_diff(4 * 7021) <= 4 * 99, "{mark:?}");
}

#[test]
fn a_shared_peak_has_the_stack_of_the_highest_value_whichever_ring_is_drained_last() {
    let (profiler, mut first) = opscope::start(Level::Sample).unwrap();
    let (mut second, heap) = (profiler.probe(), profiler.shared_watermark("common heap", 1));
    let [small, large] = functions(&profiler, ["small", "large"]);
    second.enter(small);
    first.enter(large);
    second.adjust_shared(heap, 10);
    first.adjust_shared(heap, 1000);
    let profile = profiler.finish().unwrap();
    assert_eq!(path(&profile, peak(&profile, "common heap").stack.unwrap()), "large");
}

/// About 4,000 samples: one standard deviation of the share is 0.7 points.
#[test]
fn allocations_have_exact_totals_and_unbiased_stacks() {
    let (profiler, mut probe) = opscope::start(Level::Sample).unwrap();
    let [small, large] = functions(&profiler, ["small", "large"]);
    for _ in 0..400 {
        probe.enter(small);
        (0..3000).for_each(|_| probe.allocated(32));
        probe.tail_call(large);
        probe.allocated(32_000);
        probe.exit();
    }
    let profile = profiler.finish().unwrap();
    assert_eq!(counters(&profile), table([("allocations", 400 * 3001), ("bytes allocated", 400 * 128_000)]));
    let bytes = sum(profile
        .totals()
        .allocations
        .iter()
        .map(|(on, allocated)| (path(&profile, on.item), allocated.bytes)));
    assert_eq!(bytes.values().sum::<u64>(), 400 * 128_000);
    assert!((bytes["large"] as f64 / (400.0 * 128_000.0) - 0.25).abs() < 0.04, "{bytes:?}");
}
