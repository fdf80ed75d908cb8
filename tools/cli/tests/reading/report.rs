//! `opscope report` and `opscope completions`

use std::io::{Read, Write};
use std::process::Stdio;

use opscope::Level;

use crate::support::*;

#[test]
fn without_a_view_it_is_a_summary_or_the_functions() {
    let folder = Folder::new();
    folder.record("mon été.opscope", Level::Count, 10);
    let summary = folder.ok("report mon~été.opscope");
    for part in [
        "on 2 threads, at level count",
        "30 calls, 60 bytecodes",
        "a.toy:3",
        "ADD",
        "Peak stack",
        "Peak heap",
    ] {
        assert!(summary.contains(part), "{part}: {summary}");
    }
    assert!(folder.ok("report --format csv mon~été.opscope").starts_with("name,file,line,samples"));
}

#[test]
fn filters_choose_threads_and_runs() {
    let folder = Folder::new();
    folder.record("a", Level::Count, 10);
    folder.record("b", Level::Count, 100);
    assert_eq!(folder.calls("a b"), 330);
    assert_eq!(folder.calls("--thread 1 a b"), 220);
    assert_eq!(folder.calls("--thread worker~0 --label size=100 a b"), 100);
    assert_eq!(folder.json("report --view runs --label size=10 a b").len(), 1);
}

#[test]
fn a_time_range_counts_from_the_start_of_each_run() {
    let folder = Folder::new();
    folder.record("a", Level::Time, 100);
    let wall = |arguments| {
        folder.json(&format!("report --view threads --thread 1 {arguments}"))[0]["wall_ns"].clone()
    };
    assert_eq!(wall("a"), 200_000);
    assert_eq!(wall("--from 150us --to 0.2ms a"), 50_000);
    assert_eq!(wall("--from 0.00025 a a"), 100_000);
}

#[test]
fn slips_get_an_error_that_says_what_to_do() {
    let folder = Folder::new();
    folder.record("a", Level::Sample, 10);
    folder.write("text", "print('hello, world')");
    std::fs::create_dir(folder.path("empty")).unwrap();
    for (arguments, cause) in [
        ("missing", "cannot read missing"),
        ("a text", "cannot read text: it is not an opscope profile"),
        ("empty", "there is no profile in empty"),
        ("--view function a", "functions"),
        ("--view pairs --format json a", "record with --level count"),
        ("--view trace --format csv a", "record with --level trace"),
        ("--view trace a a", "from one file"),
        ("--view history a", "record with --history N"),
        ("--view logs a a", "give the file of one run"),
        ("--thread 7 a", "the threads are: worker 0, worker 1"),
        ("--label size=11 a", "no run has those labels"),
        ("--label size a", "KEY=VALUE"),
        ("--name play a", "no function's name matches"),
        ("--name ( a", "--name"),
        ("--from 2s a", "past the end of the run"),
        ("--from 2s --to 1s a", "--to must be later"),
        ("--to soon a", "such as 1.5s"),
        ("--bottom-up a", "goes with --view tree"),
    ] {
        folder.refuses(&format!("report {arguments}"), cause);
    }
}

#[test]
fn every_command_names_a_file_that_it_cannot_read_and_the_cause() {
    let folder = Folder::new();
    folder.record("a", Level::Count, 1);
    let bytes = std::fs::read(folder.path("a")).unwrap();
    for (name, content, len, cause) in [
        ("empty", &[][..], 0, "the file is empty"),
        ("foreign", b"print('hello')", 14, "it is not an opscope profile"),
        ("newer", &[&bytes[..8], &[9]].concat(), 12, "it has format version 9"),
        (
            "liar",
            &[&bytes[..16], &[0xff; 12]].concat(),
            28,
            "it holds no whole chunk: a chunk claims an impossible size",
        ),
        ("huge", &bytes, opscope::file::limits::STORED_BYTES + 1, "it is larger than 1024 GiB"),
    ] {
        let mut file = std::fs::File::create(folder.path(name)).unwrap();
        file.write_all(content).and_then(|()| file.set_len(len)).unwrap();
        for command in
            ["report", "report --view logs", "export --format html -o out", "merge -o out a", "diff a"]
        {
            folder.refuses(&format!("{command} {name}"), &format!("cannot read {name}: {cause}"));
        }
    }
    assert!(!folder.path("out").exists());
}

#[test]
fn damage_is_told_beside_the_data_and_not_in_it() {
    let folder = Folder::new();
    folder.record("a", Level::Count, 10);
    folder.damage("a");
    assert!(folder.ok("report --view threads a").contains("a is damaged at byte"));
    let Outcome { stdout, stderr, .. } = folder.run("report --format json a");
    assert!(stderr.contains("a is damaged at byte"));
    serde_json::from_str::<Vec<serde_json::Value>>(&stdout).unwrap();
}

#[test]
fn a_trace_lists_every_record() {
    let folder = Folder::new();
    folder.record("a", Level::Trace, 100);
    let records = folder.json("report --view trace --thread 0 a");
    let count = |event| records.iter().filter(|record| record["event"] == event).count();
    assert_eq!(["call", "bytecode", "return"].map(count), [100, 200, 100]);
    assert_eq!(folder.json("report --view trace -n 7 a").len(), 7);
    assert!(folder.ok("report --view trace a").contains("RET          work at pc 1  a.toy:3"));
}

#[test]
fn a_closed_pipe_is_a_quiet_exit() {
    let folder = Folder::new();
    folder.record("a", Level::Trace, 10_000);
    for format in ["text", "json", "csv"] {
        let mut command = folder.opscope(&format!("report --view trace --format {format} a"));
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        child.stdout.take().unwrap().read_exact(&mut [0; 10]).unwrap();
        let output = child.wait_with_output().unwrap();
        assert_eq!((output.status.code(), output.stderr), (Some(0), Vec::new()), "{format}");
    }
    for arguments in ["report a", "diff a a", "completions bash"] {
        let (_, closed) = std::io::pipe().unwrap();
        let output = folder.opscope(arguments).stdout(closed).output().unwrap();
        assert_eq!((output.status.code(), output.stderr), (Some(0), Vec::new()), "{arguments}");
    }
}

#[test]
fn a_pipe_gets_colour_only_by_force_and_never_against_no_color() {
    let folder = Folder::new();
    folder.record("a", Level::Count, 1);
    let is_coloured = |variables: &[&str]| {
        let output =
            folder.opscope("report a").envs(variables.iter().map(|name| (name, "1"))).output().unwrap();
        output.stdout.contains(&0x1b)
    };
    assert!(
        !is_coloured(&[])
            && is_coloured(&["CLICOLOR_FORCE"])
            && !is_coloured(&["CLICOLOR_FORCE", "NO_COLOR"])
    );
}

#[test]
fn completions_know_the_views() {
    for shell in ["bash", "zsh", "fish"] {
        assert!(Folder::new().ok(&format!("completions {shell}")).contains("watermarks"), "{shell}");
    }
}
