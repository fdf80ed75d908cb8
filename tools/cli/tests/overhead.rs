//! `opscope overhead`

#![cfg(feature = "hosts")]

mod folder;

use folder::{Folder, Outcome};
use serde_json::Value;

fn overhead(folder: &Folder, arguments: &str) -> Outcome {
    folder.run(&format!("overhead --rounds 6 {arguments}"))
}

#[test]
fn each_level_runs_in_turn_with_the_arguments_and_input_and_leaves_no_file() {
    let folder = Folder::holding("in", "typed");
    // Only at `time` does it hold a large string and take long.
    let script = r#"
        local opscope = require "opscope"
        local log = io.open("log", "a")
        log:write(opscope.threads, ...):write(io.read("a"), "\n"):close()
        if opscope.level() == "time" then
          local large, start = ("x"):rep(50 << 20), os.clock()
          while os.clock() < start + 0.3 do end
        end
        print "discarded""#;
    folder.write("mon été.lua", script);
    let outcome = overhead(&folder, "--json --level sample,time --input in mon~été.lua --level -e");
    let rows: Vec<Value> = serde_json::from_str(&outcome.stdout).unwrap_or_else(|_| panic!("{outcome:?}"));
    assert_eq!(Vec::from_iter(rows.iter().map(|row| &row["name"])), ["bare", "control", "sample", "time"]);
    assert_eq!(std::fs::read_to_string(folder.path("log")).unwrap(), "1--level-etyped\n".repeat(25));
    assert_eq!(folder.root().read_dir().unwrap().count(), 3);

    let figure = |row: usize, key: &str| rows[row][key].as_f64().unwrap();
    assert!(rows[0]["file_bytes"].is_null() && figure(2, "file_bytes") > 0.0);
    assert!(figure(3, "memory_bytes") > figure(0, "memory_bytes") + 40e6 && figure(3, "cpu_ns") > 0.3e9);
    assert!(figure(3, "slowdown_low") <= figure(3, "slowdown") && figure(3, "slowdown") > 2.0, "{rows:#?}");
}

#[test]
fn the_text_has_a_row_for_each_level_and_forth_gets_its_words_on_each_thread() {
    let folder = Folder::holding("a.fs", ": main thread-count 2 - if 0 @ then ;");
    let Outcome { stdout, stderr, .. } = overhead(&folder, "--threads 2 -e main a.fs");
    let names = Vec::from_iter(stdout.lines().skip(1).map_while(|line| line.split_whitespace().next()));
    assert_eq!(names, ["bare", "control", "off", "sample", "count", "time", "trace"], "{stderr}");
}

#[test]
fn a_program_that_fails_is_not_timed() {
    let folder = Folder::holding("a.lua", "error '\\27[31mbroken'");
    let Outcome { status, stdout, stderr } = overhead(&folder, "a.lua");
    assert_eq!((status, &*stdout), (2, ""));
    assert!(stderr.contains("failed without the profiler") && stderr.contains("broken"), "{stderr}");
    assert!(!stderr.contains('\x1b'));
}
