//! Sampled and exact time, and the peaks.

use opscope::profile::{Accuracy, Activity, Allocated, Gauge, Mark, On, Timing};
use opscope::{Definition, Kind, Level, Watermark};
use opscope_report::{Options, View, summary};

use crate::support::*;

#[test]
fn recursion_counts_once_towards_a_total() {
    let profile = Sketch::of(&[("main/a/b/a/b", 6), ("main/a/a/a", 3), ("main", 1)]);
    assert_eq!(
        rows(&profile, View::Functions, "name samples self_percent total_percent self_cpu_ns calls min_ns"),
        ["b 6 60.0 60.0 3000000 - -", "a 3 30.0 90.0 1500000 - -", "main 1 10.0 100.0 500000 - -"]
    );
}

#[test]
fn functions_with_one_name_are_kept_apart_and_threads_add_up() {
    let sketch = Sketch::sampled().spend("one", "f@a.toy@1", 1).spend("two", "f@a.toy@1", 2).spend(
        "two",
        "f@a.toy@9",
        4,
    );
    let profile = sketch.finish();
    assert_eq!(rows(&profile, View::Functions, "name line samples"), ["f 9 4", "f 1 3"]);
    assert_eq!(rows(&profile, View::Lines, "file line samples count"), ["a.toy 10 4 -", "a.toy 2 3 -"]);
    assert_eq!(rows(&profile, View::Opcodes, "opcode self_ns count"), ["WORK 7000000 -"]);
}

#[test]
fn cpu_time_that_was_not_measured_is_absent() {
    let mut sketch = Sketch::sampled().spend("main", "f", 2);
    sketch.run.cpu_time = false;
    let profile = sketch.finish();
    assert_eq!(rows(&profile, View::Functions, "self_ns self_cpu_ns"), ["2000000 -"]);
    assert_eq!(rows(&profile, View::Threads, "wall_ns cpu_ns cpu_percent"), ["2000000 - -"]);
}

#[test]
fn level_time_gives_exact_durations_under_recursion() {
    let (options, dial) = timed(0);
    let profile = record(options, |profiler, probe| {
        let [outer, inner] = ["outer", "inner"].map(|name| profiler.register(Definition::new(name)));
        for (function, ns) in [(outer, 100), (inner, 20), (inner, 8)] {
            probe.enter(function);
            dial.advance(ns);
        }
        (0..3).for_each(|_| probe.exit());
    });
    let keys = "name calls self_ns total_ns min_ns mean_ns max_ns p50_ns p99_ns total_percent exact";
    assert_eq!(
        guests(rows(&profile, View::Functions, keys)),
        ["inner 2 28 28 8 18 28 8 28 21.88 true", "outer 1 100 128 128 128 128 128 128 100.0 true"]
    );
}

#[test]
fn durations_that_cover_part_of_the_run_do_not_replace_samples() {
    let (options, dial) = timed(0);
    let profile = record(options, |profiler, probe| {
        probe.enter(profiler.register(Definition::new("f")));
        dial.advance(50);
        probe.exit();
        profiler.set_level(Level::Sample);
        dial.advance(50);
    });
    assert_eq!(guests(rows(&profile, View::Functions, "name max_ns exact")), ["f 50 false"]);
    assert!(summary(&profile).contains("Exact durations cover only"));
}

#[test]
fn phases_have_entries_and_timers() {
    let (options, dial) = timed(0);
    let profile = record(options, |profiler, probe| {
        let outside = probe.enter_phase(profiler.phase("compile"));
        for ns in [4, 12] {
            dial.advance(10);
            let previous = probe.enter_phase(profiler.phase("lookup"));
            dial.advance(ns);
            probe.leave_phase(previous);
        }
        probe.leave_phase(outside);
    });
    assert_eq!(
        guests(rows(&profile, View::Phases, "phase entries self_ns total_ns min_ns mean_ns max_ns")),
        ["compile 1 20 36 36 36 36", "lookup 2 16 16 4 8 12"]
    );
}

#[test]
fn timed_phases_and_the_guest_add_up_to_the_whole_whatever_was_sampled() {
    let mut sketch = Sketch::sampled().spend("main", "f", 10);
    sketch.run.level_ns = [0, 0, 0, 10 * MS, 0];
    let (thread, gc) = (sketch.thread("main"), sketch.symbols.add_name("gc"));
    let timing = Timing { count: 1, self_ns: 9 * MS, ..Timing::default() };
    sketch.totals.timings.insert(On { thread, item: Activity::Phase(gc) }, timing);
    assert_eq!(rows(&sketch.finish(), View::Phases, "phase self_percent"), ["gc 90.0", "[none] 10.0"]);
}

#[test]
fn samples_go_to_their_phase_and_task() {
    let profile = (Sketch::sampled().spend("one", "f", 1))
        .spend_in([Some("gc"), Some("request")], "one", "f", 3)
        .spend_in([None, Some("request")], "two", "g", 6)
        .finish();
    assert_eq!(rows(&profile, View::Phases, "phase self_percent total_ns"), ["[none] 70.0 -", "gc 30.0 -"]);
    assert_eq!(rows(&profile, View::Tasks, "task samples threads"), ["request 9 2", "[none] 1 1"]);
}

#[test]
fn two_versions_of_a_function_are_one_branch_of_the_tree_down_to_its_leaves() {
    let profile = Sketch::of(&[("main/f@a@1@OLD/g/h", 1), ("main/g", 4), ("main/f@a@1@NEW/g/h", 2)]);
    let tree = rows(&profile, View::Tree, "depth name samples");
    assert_eq!(tree, ["0 main 0", "1 g 4", "1 f 0", "2 g 0", "3 h 3"]);
}

#[test]
fn the_tree_goes_down_or_up_and_folds_recursion() {
    let profile = Sketch::of(&[("main/a/a/leaf", 5), ("main/b/leaf", 3), ("main/a/b/a", 1), ("main", 1)]);
    let tree = |options| rows_with(&profile, options, View::Tree, "depth name samples total_percent");
    assert_eq!(
        tree(Options::default()),
        [
            "0 main 1 100.0",
            "1 a 0 60.0",
            "2 a 0 50.0",
            "3 leaf 5 50.0",
            "2 b 0 10.0",
            "3 a 1 10.0",
            "1 b 0 30.0",
            "2 leaf 3 30.0"
        ]
    );
    assert_eq!(
        tree(Options { fold_recursion: true, ..Options::default() }),
        ["0 main 1 100.0", "1 a 1 60.0", "2 leaf 5 50.0", "1 b 0 30.0", "2 leaf 3 30.0"]
    );
    assert_eq!(
        tree(Options { bottom_up: true, min_percent: 20.0, ..Options::default() }),
        ["0 leaf 8 80.0", "1 a 0 50.0", "2 a 0 50.0", "3 main 0 50.0", "1 b 0 30.0", "2 main 0 30.0"]
    );
}

#[test]
fn zones_have_hits_where_the_counts_tell_them() {
    let profile = record(Level::Count, |profiler, probe| {
        let zone = |name| profiler.register(Definition::new(name).kind(Kind::Zone));
        let [load, save, parse, lex] = ["load", "save", "parse", "lex"].map(zone);
        (0..3).for_each(|_| call(probe, &[load, parse, lex]));
        (0..2).for_each(|_| call(probe, &[save, parse]));
    });
    let mut known = guests(rows(&profile, View::Tree, "name depth hits"));
    // `parse` has two chains, so the counts cannot tell through which of them `lex` was entered.
    known.retain(|row| row != "lex 2 -");
    assert_eq!(known, ["load 0 3", "parse 1 2", "parse 1 3", "save 0 2"]);
}

#[test]
fn very_deep_recursion_keeps_its_ends_and_its_exact_peak() {
    let profile = record(Level::Count, |profiler, probe| {
        let [root, deep] = ["root", "deep"].map(|name| profiler.register(Definition::new(name)));
        let chain: Vec<_> = [root].into_iter().chain(std::iter::repeat_n(deep, 99_999)).collect();
        call(probe, &chain);
    });
    assert_eq!(
        rows(&profile, View::Watermarks, "name peak unit stack"),
        ["stack 100000 frames root > deep ×255 > [cut] > deep ×768"]
    );
}

#[test]
fn the_peaks_of_threads_are_never_added() {
    let profiler = opscope::Profiler::start(Level::Sample).unwrap();
    let grow = profiler.register(Definition::new("grow"));
    for (name, peak) in [("worker 10", 3 << 20), ("worker 2", 2 << 20)] {
        let mut probe = profiler.probe_named(name);
        probe.enter(grow);
        probe.set(Watermark::HEAP, peak);
        probe.set(Watermark::HEAP, 7);
    }
    let profile = profiler.finish().unwrap();
    assert_eq!(
        rows(&profile, View::Watermarks, "name thread current peak accuracy stack")[..2],
        ["heap worker 2 7 2097152 exact grow", "heap worker 10 7 3145728 exact grow"]
    );
    assert!(
        summary(&profile).contains("Peak heap   3.00 MiB on worker 10, in grow"),
        "{}",
        summary(&profile)
    );
}

#[test]
fn an_inexact_peak_says_how_inexact() {
    let mut sketch = Sketch::sampled();
    for (name, accuracy) in [("cache", Accuracy::Within(64)), ("rss", Accuracy::Sampled)] {
        let gauge = Gauge { thread: None, name: sketch.symbols.add_name(name) };
        sketch.totals.watermarks.insert(gauge, Mark { current: 1, peak: 900, stack: None, accuracy });
    }
    let profile = sketch.finish();
    assert_eq!(
        rows(&profile, View::Watermarks, "name thread accuracy error"),
        ["cache - bounded 64", "rss - sampled -"]
    );
    assert!(summary(&profile).contains("900 ± 64") && summary(&profile).contains("900 or more (sampled)"));
}

#[test]
fn allocations_and_costs_go_by_stack() {
    let mut sketch = Sketch::sampled();
    sketch.run.cost_unit = "gas".into();
    for (thread, stack, bytes) in
        [("one", "main/new", 100), ("two", "main/new", 200), ("one", "main/f/f/new", 700)]
    {
        let on = On { thread: sketch.thread(thread), item: sketch.path(stack) };
        sketch.totals.allocations.insert(on, Allocated { samples: 1, count: bytes / 10, bytes });
        sketch.totals.costs.insert(on, 1000 - bytes);
    }
    let profile = sketch.finish();
    assert_eq!(
        rows(&profile, View::Allocations, "bytes bytes_percent count stack"),
        ["700 70.0 70 main > f ×2 > new", "300 30.0 30 main > new"]
    );
    assert_eq!(rows(&profile, View::Costs, "cost unit name"), ["1700 gas new", "300 gas new"]);
}
