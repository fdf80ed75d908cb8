//! The flight recorder, the trace and log events.

use std::ops::ControlFlow;
use std::path::Path;

use opscope::profile::{Event, Record};
use opscope::symbols::Symbols;
use opscope::{Definition, Level, Options, Priority, Probe, Profiler, Task, file};

use crate::support::*;

fn describe(symbols: &Symbols, event: Event) -> String {
    let name = |name: Option<opscope::symbols::NameId>| name.map_or("-", |name| &symbols[name]);
    match event {
        Event::Bytecode { frame, pc, words: None } => format!("{}@{pc}", symbols.signature(frame)),
        Event::Bytecode { frame, pc, words: Some(words) } => {
            format!("{}@{pc} {words:?}", symbols.signature(frame))
        }
        Event::Call { frame } => format!("call {}", symbols.signature(frame)),
        Event::TailCall { frame } => format!("tail {}", symbols.signature(frame)),
        Event::Restore { frame } => format!("restore {}", symbols.signature(frame)),
        Event::Resume { task } => format!("resume {}", name(task)),
        Event::Suspend { task, depth } => format!("suspend {} to {depth}", name(task)),
        Event::Moved { task, from } => format!("{} moved from {}", name(task), symbols[from].name),
        Event::PhaseEnter { phase } => format!("enter {}", &symbols[phase]),
        Event::PhaseLeave { phase } => format!("leave {}", &symbols[phase]),
        Event::Note { name, words } => format!("{} {words:?}", &symbols[name]),
        other => format!("{other:?}"),
    }
}

fn traced(path: &Path) -> Vec<(String, Record)> {
    let mut records = Vec::new();
    file::read_trace(path, |symbols, _, record| {
        records.push((describe(symbols, record.event), record));
        ControlFlow::Continue(())
    })
    .unwrap();
    records
}

fn do_everything(profiler: &Profiler, probe: &mut Probe, mut pause: impl FnMut()) {
    let ([main, area], native) =
        (functions(profiler, ["main", "area"]), profiler.register(Definition::new("native")));
    let (mut task, mut other) = (Task::named(profiler.name("job")), profiler.probe_named("other"));
    other.resume(&mut task);
    other.enter(area.on(profiler.name("Circle")));
    other.suspend(&mut task);
    probe.enter(main);
    probe.step(0);
    pause();
    probe.resume(&mut task);
    probe.annotate([u64::MAX, 7]);
    probe.step(3);
    probe.tail_call(native);
    probe.suspend(&mut task);
    let previous = probe.enter_phase(profiler.phase("gc"));
    probe.collected(900, 100);
    probe.leave_phase(previous);
    probe.note(profiler.name("deopt"), [u64::MAX; 2]);
    probe.log(Priority::Warning, "stack is getting deep", "main.toy", 12);
    probe.step(1);
    pause();
    probe.exit();
}

const SHARED: [&str; 8] = [
    "suspend job to 1",
    "enter gc",
    "Collection { before: 900, after: 100 }",
    "leave gc",
    "deopt [18446744073709551615, 18446744073709551615]",
    "Log { ordinal: 0 }",
    "main@1",
    "Return",
];

#[test]
fn a_trace_has_every_kind_of_event_with_its_time() {
    let (options, output) = with_file(Level::Trace);
    let (profiler, mut probe, dial) = start_with_dial(options);
    const MONTH: i64 = 30 * 86_400_000_000_000;
    do_everything(&profiler, &mut probe, || dial.advance(MONTH + 1));
    let profile = profiler.finish().unwrap();

    let records: Vec<_> =
        traced(output.path()).into_iter().skip_while(|(text, _)| text != "call main").collect();
    let first = [
        "call main",
        "main@0",
        "job moved from other",
        "resume job",
        "restore Circle>>area",
        "Circle>>area@3 [18446744073709551615, 7]",
        "tail native",
    ];
    assert_eq!(Vec::from_iter(records.iter().map(|(text, _)| text.as_str())), [&first[..], &SHARED].concat());
    let times = [0, 1, 2, 14].map(|index| records[index].1.time_ns);
    assert_eq!(times, [Some(0), None, Some(MONTH as u64 + 1), Some(2 * MONTH as u64 + 2)]);
    let log = &profile.timeline().logs[0];
    let file = &profile.symbols()[log.source.unwrap()].path;
    assert_eq!(
        (log.priority, log.message.as_str(), file.as_str(), log.line),
        (Priority::Warning, "stack is getting deep", "main.toy", 12)
    );
}

#[test]
fn the_flight_recorder_keeps_the_last_records_at_every_level() {
    for level in [Level::Off, Level::Sample, Level::Count, Level::Time] {
        let profiler = Profiler::start(Options { history: 9, ..level.into() }).unwrap();
        let mut probe = profiler.probe_named("main");
        fib(&mut probe, register_fib(&profiler), 20);
        do_everything(&profiler, &mut probe, || ());
        drop(probe);
        let profile = profiler.finish().unwrap();
        let history = profile
            .timeline()
            .histories
            .iter()
            .find(|history| profile.symbols()[history.thread].name == "main")
            .unwrap();
        let texts: Vec<_> =
            history.records.iter().map(|record| describe(profile.symbols(), record.event)).collect();
        assert_eq!(
            texts,
            [&["Circle>>area@3 [18446744073709551615, 7]", "tail native"], &SHARED[..7]].concat()
        );
        assert_eq!(
            (history.reason.as_str(), history.records[8].bytecodes),
            ("end", 3 * 21_891 + 3 * 10_945 + 3)
        );
        assert_eq!(opcodes(&profile).is_empty(), level < Level::Count);
    }
}

#[test]
fn a_dump_gets_all_records_of_a_spinning_and_of_a_blocked_thread() {
    let profiler = Profiler::start(Options { history: 1000, ..Options::default() }).unwrap();
    let ([f], ready) = (functions(&profiler, ["f"]), std::sync::Barrier::new(3));
    let work = |mut worker: opscope::Worker, goes_on: &dyn Fn() -> bool| {
        worker.probe.enter(f);
        (0..4000).for_each(|step| worker.probe.step(step % 4));
        ready.wait();
        while goes_on() {
            match worker.index {
                0 => (0..4000).for_each(|step| worker.probe.step(step % 4)),
                _ => std::thread::sleep(std::time::Duration::from_millis(10)),
            }
        }
    };
    let profile = beside_workers(&profiler, work, || {
        ready.wait();
        (0..50).for_each(|_| profiler.save_history("asked"));
        profiler.snapshot()
    });
    assert_eq!(profile.timeline().histories.len(), 100);
    for history in &profile.timeline().histories {
        assert_eq!(history.records.len(), 1000);
        for (expected, record) in (history.records[0].bytecodes..).zip(&history.records) {
            assert_eq!(
                (record.bytecodes, describe(profile.symbols(), record.event)),
                (expected, format!("f@{}", (expected - 1) % 4))
            );
        }
    }
}

#[test]
fn a_panic_saves_the_flight_recorder_in_the_file() {
    let (options, output) = with_file(Options { history: 5, ..Options::default() });
    let guest = std::thread::spawn(|| {
        let (profiler, mut probe) = opscope::start(options).unwrap();
        probe.enter(functions(&profiler, ["f"])[0]);
        probe.step(2);
        panic!("the interpreter has a fault");
    });
    assert!(guest.join().is_err());
    let profile = file::read(output.path()).unwrap();
    let history = &profile.timeline().histories[0];
    assert_eq!(
        (history.reason.as_str(), describe(profile.symbols(), history.records[0].event).as_str()),
        ("panic", "f@2")
    );
}

#[test]
fn the_records_in_the_file_are_the_bytecodes_and_calls_that_were_counted() {
    let (options, output) = with_file(Level::Trace);
    let (profiler, mut probe) = opscope::start(options).unwrap();
    fib(&mut probe, register_fib(&profiler), 22);
    let profile = profiler.finish().unwrap();
    let records = traced(output.path());
    let count = |prefix: &str| records.iter().filter(|(text, _)| text.starts_with(prefix)).count() as u64;
    let bytecodes = opcodes(&profile).values().sum();
    assert_eq!(
        [count("fib@"), records.last().unwrap().1.bytecodes, count("call"), count("Return")],
        [bytecodes, bytecodes, 57_313, 57_313]
    );
    assert!(records.iter().filter_map(|(_, record)| record.time_ns).is_sorted());
}

#[test]
fn past_its_size_limit_the_file_says_so_and_keeps_exact_totals() {
    let (options, output) = with_file(Options { max_file_bytes: 100_000, ..Level::Trace.into() });
    let (profiler, mut probe) = opscope::start(options).unwrap();
    fib(&mut probe, register_fib(&profiler), 26);
    profiler.finish().unwrap();
    let profile = file::read(output.path()).unwrap();
    assert!(profile.runs()[0].file_limit_ns.is_some() && output.path().metadata().unwrap().len() < 500_000);
    assert_eq!(opcodes(&profile)["RETURN"], 392_835);
}

#[test]
fn a_trace_that_was_switched_on_again_is_the_same_whether_or_not_its_last_page_was_sent() {
    let [sent, unsent] = [true, false].map(|flushes| {
        let (options, output) = with_file(Options { history: 10, ..Level::Trace.into() });
        let (profiler, mut probe, dial) = start_with_dial(options);
        let [f] = functions(&profiler, ["f"]);
        for level in [Level::Trace, Level::Count, Level::Trace] {
            profiler.set_level(level);
            dial.advance(1000);
            probe.enter(f);
            probe.step(0);
            probe.exit();
        }
        if flushes {
            probe.flush();
        }
        profiler.finish().unwrap();
        traced(output.path())
    });
    assert_eq!(sent.last().unwrap().1.time_ns, Some(3000));
    assert_eq!(unsent, sent);
}
