//! `opscope record` on Forth programs.

#![cfg(feature = "hosts")]

mod folder;

use folder::{Folder, Outcome};
use serde_json::json;

#[test]
fn each_thread_runs_the_file_and_then_the_words() {
    let program = "\u{feff}: unit ;\r\n: main thread-index . thread-count . cr 100 0 do unit loop ;\r\n";
    let folder = Folder::holding("mon été.fs", program);
    let stdout = folder.ok("record --level count --threads 3 -o p -e main mon~été.fs");
    let mut lines: Vec<_> = stdout.lines().collect();
    lines.sort_unstable();
    assert_eq!(lines, ["0 3 ", "1 3 ", "2 3 "]);

    let rows = folder.json("report --view functions p");
    let unit = rows.iter().find(|row| row["name"] == "unit").unwrap();
    assert_eq!(json!([unit["file"], unit["line"], unit["calls"]]), json!(["mon été.fs", 1, 300]));
}

#[test]
fn an_error_has_a_position_and_a_status_and_keeps_the_output_and_the_history() {
    let folder = Folder::holding("bad.fs", "7 .\n: peek 0 @ ;\npeek");
    let Outcome { status, stdout, stderr } = folder.run("record --history 4 -o p bad.fs");
    assert_eq!((status, &*stdout), (1, "7 "));
    assert!(stderr.starts_with("bad.fs:2:10: bad address"), "{stderr}");
    let history = folder.ok("report --view history --format json p");
    assert!(history.contains("\"peek\"") && history.contains("\"@\""), "{history}");
}

#[test]
fn definitions_with_one_name_and_line_have_separate_rows() {
    let directory = Folder::holding("twice.fs", ": f 1 drop ; : g f f ; : f 2 drop ; g g f");
    directory.ok("record --level count -o p twice.fs");
    let mut calls =
        Vec::from_iter(directory.json("report --name ^f$ p").iter().map(|row| row["calls"].as_u64()));
    calls.sort_unstable();
    assert_eq!(calls, [Some(1), Some(4)]);
}
