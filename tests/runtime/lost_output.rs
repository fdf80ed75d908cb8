//! A file that is deleted, truncated or replaced during the run is written again, or that is an error.

use std::fs;
use std::ops::ControlFlow;
use std::path::Path;
use std::time::{Duration, Instant};

use opscope::profile::Event;
use opscope::{Level, Options, Priority, Probe, Profile, Profiler, file};

use crate::support::*;

/// Starts a profiler in a new directory, with 15 calls and a log event in its file.
fn start_with_calls(level: Level) -> (tempfile::TempDir, Profiler, Probe) {
    let directory = tempfile::tempdir().unwrap();
    let output = Some(directory.path().join("run.opscope"));
    let (profiler, mut probe) = opscope::start(Options { output, ..level.into() }).unwrap();
    fib(&mut probe, register_fib(&profiler), 5);
    probe.log(Priority::Info, "early", "", 0);
    probe.flush();
    profiler.save_history("flush");
    (directory, profiler, probe)
}

fn truncate(path: &Path, length: u64) {
    fs::File::options().write(true).open(path).unwrap().set_len(length).unwrap();
}

const DAMAGES: [fn(&Path); 6] = [
    |path| fs::remove_file(path).unwrap(),
    |path| fs::rename(path, path.with_extension("old")).unwrap(),
    |path| truncate(path, 0),
    |path| truncate(path, 40),
    |path| {
        file::write(path.with_extension("new"), &Profile::default()).unwrap();
        fs::rename(path.with_extension("new"), path).unwrap();
    },
    |path| {
        fs::remove_dir_all(path.parent().unwrap()).unwrap();
        fs::create_dir(path.parent().unwrap()).unwrap();
    },
];

#[test]
fn the_file_is_rewritten_at_the_end() {
    for damage in DAMAGES {
        let (directory, profiler, mut probe) = start_with_calls(Level::Time);
        let path = directory.path().join("run.opscope");
        damage(&path);
        fib(&mut probe, register_fib(&profiler), 5);
        drop(probe);
        let (expected, stored) = (profiler.finish().unwrap(), file::read(&path).unwrap());
        assert_eq!((total_calls(&stored), stored.totals()), (30, expected.totals()));
        assert!(matches!(stored.runs(), [run] if run.finished && run.damage.is_none()));
        assert_eq!(stored.timeline().logs[0].message, "early");
    }
}

#[test]
fn the_file_is_rewritten_during_the_run_and_its_trace_resumes_after_a_gap() {
    for damage in DAMAGES {
        let (directory, profiler, mut probe) = start_with_calls(Level::Trace);
        let (path, start) = (directory.path().join("run.opscope"), Instant::now());
        damage(&path);
        while !file::read(&path).is_ok_and(|profile| total_calls(&profile) == 15) {
            assert!(start.elapsed() < Duration::from_secs(20), "the file was not rewritten");
            std::thread::sleep(Duration::from_millis(20));
        }
        fib(&mut probe, register_fib(&profiler), 3);
        drop(probe);
        profiler.finish().unwrap();

        let mut events = Vec::new();
        let stored = file::read_trace(&path, |_, _, record| {
            events.push(record.event);
            ControlFlow::Continue(())
        });
        let traced_calls = events.iter().filter(|event| matches!(event, Event::Call { .. })).count();
        assert_eq!((total_calls(&stored.unwrap()), traced_calls), (20, 5));
        assert!(matches!(events[0], Event::Gap { records: 30.. }), "{events:?}");
        assert!(events.iter().any(|event| matches!(event, Event::Bytecode { .. })));
    }
}

#[test]
fn a_file_that_cannot_be_rewritten_is_an_error() {
    let (directory, profiler, _probe) = start_with_calls(Level::Count);
    fs::remove_dir_all(directory.path()).unwrap();
    let error = profiler.finish().unwrap_err().to_string();
    assert!(error.contains("run.opscope") && error.contains("could not be written again"), "{error}");
    assert_eq!(total_calls(&profiler.snapshot()), 15);
}

#[test]
fn other_data_in_the_file_is_kept() {
    let (directory, profiler, _probe) = start_with_calls(Level::Count);
    let path = directory.path().join("run.opscope");
    fs::write(&path, "notes").unwrap();
    assert!(profiler.finish().unwrap_err().to_string().contains("not a profile"));
    assert_eq!(fs::read(path).unwrap(), b"notes");
}

#[test]
fn a_live_file_is_not_replaced() {
    let (directory, profiler, _probe) = start_with_calls(Level::Count);
    let path = directory.path().join("run.opscope");
    let error = file::write(&path, &profiler.snapshot()).unwrap_err().to_string();
    assert!(error.contains("another profiler is writing it"), "{error}");
    profiler.finish().unwrap();
    assert!(file::read(&path).unwrap().runs()[0].finished);
}
