//! Exact counts, against a guest whose every step is known.

use opscope::{Definition, Kind, Level, Source};
use opscope_report::{Options, Report, Unavailable, View};

use crate::support::*;

#[test]
fn lines_opcodes_and_pairs_have_the_known_counts() {
    for level in [Level::Count, Level::Time, Level::Trace] {
        let profile = counted(level, 10);
        assert_eq!(
            guests(rows(&profile, View::Functions, "name calls bytecodes")),
            ["count 1 58", "odd 5 -"]
        );
        assert_eq!(guests(rows(&profile, View::Lines, "line count")), ["2 22", "3 15", "4 20", "6 1"]);
        assert_eq!(
            guests(rows(&profile, View::Opcodes, "opcode count")),
            ["CALL 5", "DEC 10", "IFEVEN 10", "JUMP 10", "RETURN 1", "TEST 11", "UNLESS 11"]
        );
        assert_eq!(
            rows(&profile, View::Pairs, "first second count fall_through"),
            [
                "TEST UNLESS 11 11",
                "DEC JUMP 10 10",
                "JUMP TEST 10 0",
                "UNLESS IFEVEN 10 10",
                "CALL DEC 5 5",
                "IFEVEN CALL 5 5",
                "IFEVEN DEC 5 0",
                "UNLESS RETURN 1 0"
            ]
        );
    }
}

#[test]
fn edges_show_branches_and_loops_and_the_counters_total_them() {
    let profile = record(Level::Count, |profiler, probe| {
        count_down(probe, load(profiler, &Source::new("count.toy")), 9);
        probe.count(profiler.counter("cache hits"), 1 << 33);
        probe.read(8);
    });
    assert_eq!(
        rows(&profile, View::Edges, "line opcode to_line taken not_taken taken_percent iterations"),
        ["2 UNLESS 6 1 9 10.0 -", "3 IFEVEN 4 4 5 44.44 -", "4 JUMP 2 9 - - 9"]
    );
    assert_eq!(
        rows(&profile, View::Counters, "name count"),
        [
            "branches 19",
            "branches taken 5",
            "bytecodes 53",
            "calls 6",
            "loop iterations 9",
            "bytes read 8",
            "cache hits 8589934592",
            "memory reads 1"
        ]
    );
}

#[test]
fn sites_include_zeros_and_a_file_loaded_twice_adds_up() {
    let profile = record(Level::Count, |profiler, probe| {
        for text in ["once", "and again, edited"] {
            count_down(probe, load(profiler, &Source::with_text("count.toy", text.as_bytes())), 1);
        }
    });
    let text = text(&profile, Options::default(), View::Sites);
    let points: Vec<_> = text.lines().map(|line| line.split("  ").next().unwrap()).collect();
    let expected = ["2:2: 4", "2:8: 4", "3:5: 2", "3:18: 2", "4:7: 2", "4:11: 2", "6:1: 2", "9: 0"];
    assert_eq!(points, expected.map(|point| format!("count.toy:{point}")));
    assert!(rows(&profile, View::Sites, "opcode count").contains(&"OPERAND -".into()));
    assert_eq!(rows(&profile, View::Edges, "pc taken not_taken"), ["1 2 2", "2 0 2", "6 2 -"]);
}

#[test]
fn a_resumption_is_no_call_and_a_tail_call_is() {
    let profile = record(Level::Count, |profiler, probe| {
        let [main, generator, next] =
            ["main", "generator", "next"].map(|name| profiler.register(Definition::new(name)));
        probe.enter(main);
        call(probe, &[generator]);
        for _ in 0..4 {
            probe.reenter(generator);
            probe.exit();
        }
        probe.tail_call(next);
        probe.exit();
    });
    assert_eq!(
        guests(rows(&profile, View::Functions, "name calls resumptions")),
        ["generator 1 4", "main 1 0", "next 1 0"]
    );
    let mut calls = rows(&profile, View::Calls, "caller callee count tail_calls resumptions");
    calls.sort();
    assert_eq!(calls, ["[host] main 1 0 0", "main generator 1 0 4", "main next 1 1 0"]);
}

#[test]
fn signatures_name_receivers_and_count_changes() {
    let profile = record(Level::Count, |profiler, probe| {
        let method = |name| Definition::new(name).class("Shape").opcodes(["SEND", "SEND"]);
        let [draw, area] = ["draw", "area"].map(|name| profiler.register(method(name)));
        let block = profiler.register(method("draw").kind(Kind::Block));
        let [shape, circle] = ["Shape", "Circle"].map(|class| profiler.name(class));
        probe.enter(draw.on(shape));
        for (pc, callee) in
            [(0, area.on(circle)), (0, area.on(circle)), (0, area.on(shape)), (1, block.on(shape))]
        {
            probe.step(pc);
            probe.enter(callee);
            probe.exit();
        }
        probe.exit();
    });
    let mut signatures = rows(&profile, View::Signatures, "signature count changes");
    signatures.retain(|row| !row.starts_with('['));
    assert_eq!(
        signatures,
        ["Circle(Shape)>>area 0 2", "Shape>>area 0 1", "Shape>>draw 4 5", "Shape>>draw[] 0 1"]
    );
    assert_eq!(
        rows(&profile, View::Receivers, "function pc receiver count classes")[..3],
        ["Shape>>draw 0 Circle 2 2", "Shape>>draw 0 Shape 1 2", "Shape>>draw 1 Shape 1 1"]
    );
}

#[test]
fn a_quickened_instruction_counts_under_each_of_its_opcodes() {
    let profile = record(Level::Count, |profiler, probe| {
        let function = profiler.register(Definition::new("f").opcodes(["LOAD", "ADD"]));
        for round in 0..10 {
            if round == 1 {
                profiler.revise(function, 1, "ADD_INT");
            }
            probe.enter(function);
            (0..2).for_each(|pc| probe.step(pc));
            probe.exit();
        }
    });
    assert_eq!(rows(&profile, View::Opcodes, "opcode count"), ["LOAD 10", "ADD_INT 9", "ADD 1"]);
    assert_eq!(rows(&profile, View::Pairs, "first second count"), ["LOAD ADD_INT 10"]);
}

#[test]
fn a_view_that_the_level_cannot_give_says_which_level_can() {
    let profile = counted(Level::Sample, 3);
    let advice = |view: View| view.json(&profile).unwrap_err().to_string();
    for view in [View::Pairs, View::Sites, View::Edges, View::Calls, View::Receivers] {
        assert!(advice(view).ends_with("record with --level count"), "{view}");
    }
    assert!(advice(View::Spans).ends_with("--level time"));
    assert!(advice(View::Trace).ends_with("--level trace"));
    assert!(advice(View::History).ends_with("--history N"));
}

#[test]
fn a_host_that_counts_no_bytecodes_has_none_rather_than_zero() {
    let profile =
        record(opscope::Options { counts_bytecodes: false, ..Level::Count.into() }, |profiler, probe| {
            call(probe, &load(profiler, &Source::new("count.toy")));
        });
    assert_eq!(guests(rows(&profile, View::Functions, "name calls bytecodes")), ["count 1 -", "odd 1 -"]);
    assert_eq!(Report::new(&profile).pairs(), Err(Unavailable::Bytecodes));
}
