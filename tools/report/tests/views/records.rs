//! The flight recorder, the trace, and the rest of the timeline.

use opscope::{Definition, Kind, Level, Priority, Profiler, Source, Task};
use opscope_report::table::Format;
use opscope_report::{Filter, Options, Regex, Report, Unavailable, View};
use serde_json::{Value, json};

use crate::support::*;

#[test]
fn history_has_every_field_oldest_first_numbered_back() {
    let profile = record(opscope::Options { history: 3, ..Default::default() }, |profiler, probe| {
        let source = Source::new("a.st");
        let block =
            Definition::new("do:").class("List").kind(Kind::Block).at(&source, 7).opcodes(["PUSH", "SEND"]);
        probe.enter(profiler.register(block).on(profiler.name("Queue")));
        (0..5).for_each(|_| probe.step(0));
        probe.annotate([11, 12]);
        probe.step(1);
        probe.collected(4096, 1024);
        probe.note(profiler.name("flush"), [1, 2]);
    });
    let keys =
        "thread reason number event function receiver block pc opcode line bytecodes word0 word1 detail";
    assert_eq!(
        rows(&profile, View::History, keys),
        [
            "main end -3 bytecode List>>do:[] Queue true 1 SEND 7 6 11 12 -",
            "main end -2 collection - - - - - - 6 4096 1024 4.00 KiB to 1.00 KiB",
            "main end -1 note - - - - - - 6 1 2 flush"
        ]
    );
    let last = text(&profile, Options { limit: Some(1), ..Options::default() }, View::History);
    assert!(last.contains("flush") && !last.contains("SEND"), "{last}");
}

#[test]
fn history_goes_by_thread_and_claims_no_order_between_them() {
    let profiler = Profiler::start(opscope::Options { history: 8, ..Default::default() }).unwrap();
    let (mut task, mut probes) =
        (Task::named(profiler.name("job")), ["b", "a"].map(|name| profiler.probe_named(name)));
    for probe in &mut probes {
        probe.resume(&mut task);
        probe.suspend(&mut task);
    }
    drop(probes);
    let profile = profiler.finish().unwrap();
    assert_eq!(
        rows(&profile, View::History, "thread number event detail"),
        [
            "a -3 moved job, from b",
            "a -2 resume job",
            "a -1 suspend job, 0 frames left",
            "b -2 resume job",
            "b -1 suspend job, 0 frames left"
        ]
    );
    assert!(
        text(&profile, Options::default(), View::History).contains("No order between threads was measured")
    );
}

#[test]
fn a_trace_is_listed_from_its_file_through_a_filter() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("run.opscope");
    let (options, dial) = timed(0);
    let profile = record(
        opscope::Options { level: Level::Trace, output: Some(path.clone()), ..options },
        |profiler, probe| {
            for name in ["first", "second"] {
                dial.advance(100);
                probe.enter(profiler.register(Definition::new(name).opcodes(["NOP"])));
                probe.step(0);
                dial.advance(10);
                probe.exit();
            }
        },
    );
    let list = |filter: Filter| {
        let mut json = Vec::new();
        Report::new(&profile).write_trace(&path, &filter, Some(Format::Json), &mut json).unwrap();
        let records = serde_json::from_slice::<Vec<Value>>(&json).unwrap().into_iter();
        let records = records.filter(|it| it["event"] != "unwind");
        records.map(|it| json!([it["event"], it["time_ns"], it["bytecodes"]])).collect::<Vec<_>>()
    };
    let all = [
        ("call", Some(100), 0),
        ("bytecode", None, 1),
        ("return", Some(110), 1),
        ("call", Some(210), 1),
        ("bytecode", None, 2),
        ("return", Some(220), 2),
    ]
    .map(|record| json!(record));
    assert_eq!(list(Filter::default()), all);
    assert_eq!(list(Filter { range: Some(105..215), ..Filter::default() }), all[2..5]);
    assert_eq!(list(Filter { name: Regex::new("^first").ok(), ..Filter::default() }), all[..2]);
    assert_eq!(list(Filter { threads: vec!["other".into()], ..Filter::default() }), all[..0]);
}

#[test]
fn logs_and_spans_come_in_order_of_time_and_not_after_a_merge() {
    let (options, dial) = timed(0);
    let profile = record(options, |profiler, probe| {
        probe.log(Priority::Debug, "start", "", 0);
        probe.enter(profiler.register(Definition::new("slow")));
        dial.advance(MS as i64);
        let previous = probe.enter_phase(profiler.phase("io"));
        dial.advance(2 * MS as i64);
        probe.leave_phase(previous);
        call(probe, &[profiler.register(Definition::new("quick"))]);
        probe.log(Priority::Warning, "late", "a.toy", 3);
        probe.exit();
    });
    assert_eq!(
        rows(&profile, View::Logs, "time_ns priority message file line"),
        ["0 debug start - -", "3000000 warning late a.toy 3"]
    );
    assert_eq!(
        rows(&profile, View::Spans, "kind name start_ns duration_ns"),
        ["call slow 0 3000000", "phase io 1000000 2000000"]
    );
    assert_eq!(View::Logs.json(&profile.clone().merge(&profile)), Err(Unavailable::Merged("log events")));
}
