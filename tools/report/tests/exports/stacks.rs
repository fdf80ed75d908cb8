//! The formats that hold stacks, or a call graph made from them.

use opscope::Profile;
use opscope::profile::{Allocated, Call, On, Transfer};
use opscope_report::Metric;
use opscope_report::export::{Export, Format};

use crate::readback::*;
use crate::sketch::Sketch;

/// The same 100 ms on each of two threads, in samples of any length.
fn run(interval_ns: u64) -> Sketch {
    let mut sketch = Sketch::sampled();
    sketch.run.rate_hz = (1_000_000_000 / interval_ns) as u32;
    for thread in ["b", "a"].map(|name| sketch.thread(name)) {
        for (stack, ms) in [("main;f", 30), ("main;f.x", 10), ("main;f;f;g", 40), ("main", 20)] {
            let stack = sketch.stack(stack.split(';'));
            (0..ms * 1_000_000 / interval_ns).for_each(|_| sketch.sample(thread, stack, interval_ns));
        }
    }
    sketch
}

fn expected(runs: u64) -> Stacks {
    let rows = [("main", 40), ("main;f", 60), ("main;f;f;g", 80), ("main;f.x", 20)];
    table(rows.map(|(stack, ms)| (stack, ms * runs * 1_000_000)))
}

#[test]
fn every_format_has_the_same_times_at_any_rate() {
    for interval_ns in [10_000_000, 1_000_000, 100_000] {
        let profile = run(interval_ns).finish();
        for format in STACK_FORMATS {
            assert_eq!(stacks(&profile, format), (expected(1), vec![]), "{format} at {interval_ns} ns");
        }
        assert!(text(&profile, Format::Callgrind).contains("summary: 200000000 100000000\n"));
        assert!(text(&profile, Format::Svg).contains("<title>g (80,000,000 nanoseconds, 40.00%)</title>"));
    }
}

#[test]
fn a_profile_without_a_whole_timeline_keeps_its_totals() {
    let merged = run(1_000_000).finish().merge(&run(100_000).finish());
    let mut cut = run(1_000_000);
    cut.timeline.samples.truncate(50);
    for (profile, runs) in [(merged, 2), (cut.finish(), 1)] {
        for format in STACK_FORMATS {
            let (stacks, notes) = stacks(&profile, format);
            assert_eq!(stacks, expected(runs), "{format}");
            assert_eq!(notes.iter().any(|note| note.contains("side by side")), format.takes_timeline());
        }
    }
}

#[test]
fn a_timeline_keeps_its_order_and_its_pauses() {
    let mut sketch = Sketch::sampled();
    let (thread, z, a) = (sketch.thread("main"), sketch.stack(["z"]), sketch.stack(["a"]));
    [z, a, a].into_iter().for_each(|stack| sketch.sample(thread, stack, 1000));
    sketch.timeline.samples[2].time_ns += 5000;
    let json: serde_json::Value = serde_json::from_str(&text(&sketch.finish(), Format::Speedscope)).unwrap();
    let events = list(&json["profiles"][0]["events"])
        .map(|it| (it["frame"].as_u64().unwrap(), it["at"].as_u64().unwrap()));
    assert_eq!(events.collect::<Vec<_>>(), [(1, 0), (1, 1000), (0, 1000), (0, 2000), (0, 7000), (0, 8000)]);
}

#[test]
fn the_output_does_not_depend_on_the_order_of_tables() {
    let folded = "main 40000000\nmain;f 60000000\nmain;f;f;g 80000000\nmain;f.x 20000000\n";
    assert_eq!(text(&run(1_000_000).finish(), Format::Folded), folded);
    for format in STACK_FORMATS.into_iter().chain([Format::Svg, Format::Callgrind, Format::Pstats]) {
        let [one, other] = [(); 2].map(|()| export(Export::new(&run(1_000_000).finish()), format).unwrap());
        assert!(one == other, "{format}");
    }
}

#[test]
fn a_flame_graph_draws_a_frame_in_one_piece_and_folds_slivers() {
    let mut sketch = run(1_000_000);
    let (thread, sliver) = (sketch.thread("a"), sketch.stack(["main", "sliver"]));
    sketch.sample(thread, sliver, 7);
    let (svg, notes) = export(Export::new(&sketch.finish()), Format::Svg).unwrap();
    let svg = String::from_utf8(svg).unwrap();
    assert!(svg.contains("<title>f (140,000,000 ") && svg.contains("<title>all (200,000,007 "));
    assert!(!svg.contains("sliver") && notes[0].contains("[other]"));
}

#[test]
fn other_metrics_weigh_the_stacks_if_they_were_measured() {
    let folded = |profile: &Profile, metric| {
        let written = export(Export { metric, ..Export::new(profile) }, Format::Folded);
        written.map_or_else(|error| error.to_string(), |(bytes, _)| String::from_utf8(bytes).unwrap())
    };
    let mut sketch = run(1_000_000);
    let on = On { thread: sketch.thread("a"), item: sketch.stack(["main", "f"]) };
    sketch.totals.allocations.insert(on, Allocated { samples: 1, count: 2, bytes: 4096 });
    let profile = sketch.finish();
    assert_eq!(folded(&profile, Metric::Allocations), "main;f 4096\n");
    assert!(folded(&profile, Metric::Cpu).starts_with("main 20000000\n"));
    assert!(folded(&profile, Metric::Cost).contains("no costs"));

    let mut sketch = run(1_000_000);
    sketch.run.cpu_time = false;
    let profile = sketch.finish();
    assert!(folded(&profile, Metric::Cpu).contains("no CPU time"));
    assert!(text(&profile, Format::Callgrind).contains("events: WallNs\n"));
    assert!(!text(&profile, Format::Firefox).contains("\"threadCPUDelta\":["));
}

#[test]
fn a_call_graph_has_exact_counts_and_counts_recursion_and_tail_calls_once() {
    let mut sketch = run(1_000_000);
    (sketch.run.level_ns, sketch.run.counts_bytecodes) = ([0, 0, 1, 0, 0], false);
    let thread = sketch.thread("a");
    for (from, to, transfer, count) in [
        ("main", "f", Transfer::Call, 3),
        ("f", "f", Transfer::Call, 5),
        ("f", "g", Transfer::Call, 7),
        ("f", "f.x", Transfer::TailCall, 2),
    ] {
        let [caller, callee] =
            [from, to].map(|name| sketch.stack([name])).map(|stack| sketch.symbols[stack].frame);
        sketch.totals.calls.insert(Call { thread, caller, pc: None, callee, transfer }, count);
    }
    let text = text(&sketch.finish(), Format::Callgrind);
    let calls: Vec<_> =
        text.split("calls=").skip(1).map(|rest| rest.split_whitespace().collect::<Vec<_>>()).collect();
    let calls: Vec<_> = calls.iter().map(|words| (words[0], words[3])).collect();
    // By caller and callee: f>f, f>f.x, f>g, main>f and [host]>main.
    assert_eq!(
        calls,
        [("5", "0"), ("2", "20000000"), ("7", "80000000"), ("3", "140000000"), ("1", "200000000")]
    );
}

#[test]
fn pstats_is_a_marshalled_dictionary_and_says_when_its_calls_are_samples() {
    let (bytes, notes) = export(Export::new(&run(1_000_000).finish()), Format::Pstats).unwrap();
    let key = b"(\x03\0\0\0u\x01\0\0\0~l\0\0\0\0u\x01\0\0\0g";
    let figures = [&b"(\x05\0\0\0l\x01\0\0\0\x50\0l\x01\0\0\0\x50\0g"[..], &0.08_f64.to_le_bytes()].concat();
    let entry = [&key[..], &figures].concat();
    assert!(
        bytes.starts_with(b"{") && bytes.ends_with(b"0") && bytes.windows(entry.len()).any(|it| it == entry)
    );
    assert!(notes[0].contains("--level count"));
}

#[test]
fn pstats_gives_a_recursive_caller_the_time_below_its_outermost_call() {
    let mut sketch = Sketch::sampled();
    let thread = sketch.thread("main");
    for (stack, seconds) in [("f", 1), ("f;f", 2), ("f;f;f", 4), ("f;f;f;g", 8), ("f;g;f;f", 16)] {
        let stack = sketch.stack(stack.split(';'));
        sketch.sample(thread, stack, seconds * 1_000_000_000);
    }
    let (bytes, _) = export(Export::new(&sketch.finish()), Format::Pstats).unwrap();
    // The own and the cumulative seconds of `f` as called by `f`, and by `g`.
    for times in [[22.0_f64, 30.0], [0.0, 16.0]] {
        let figures = times.map(|seconds| [&b"g"[..], &seconds.to_le_bytes()].concat()).concat();
        assert!(bytes.windows(figures.len()).any(|it| it == figures), "{times:?}");
    }
}

#[test]
fn a_folded_name_is_quoted_where_readers_would_see_a_weight_or_a_separator() {
    let folded = |name| {
        let mut sketch = Sketch::sampled();
        let (thread, stack) = (sketch.thread("main"), sketch.stack([name]));
        sketch.sample(thread, stack, 5);
        text(&sketch.finish(), Format::Folded)
    };
    for name in ["step 12", "step\u{a0}12", "step 1.5", "step ١٢", "-", "--"] {
        assert_eq!(folded(name), format!("'{name}' 5\n"));
    }
    for name in ["12", "step12", "step 12a", "1-", "---"] {
        assert_eq!(folded(name), format!("{name} 5\n"));
    }
}

#[test]
fn a_flame_graph_keeps_the_unit_of_cost_but_for_its_brackets() {
    let mut sketch = run(1_000_000);
    sketch.run.cost_unit = "gas/op (v2)\u{1b}".into();
    let on = On { thread: sketch.thread("a"), item: sketch.stack(["main"]) };
    sketch.totals.costs.insert(on, 7);
    let (svg, _) =
        export(Export { metric: Metric::Cost, ..Export::new(&sketch.finish()) }, Format::Svg).unwrap();
    assert!(String::from_utf8(svg).unwrap().contains(r"<title>main (7 gas/op [v2]\u{1b}, 100.00%)</title>"));
}

#[test]
fn formats_parse_from_their_names() {
    assert!(Format::ALL.iter().all(|format| format.name().parse::<Format>().unwrap() == *format));
    assert!("flame".parse::<Format>().unwrap_err().to_string().contains("folded, svg"));
}
