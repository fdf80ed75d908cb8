//! `opscope merge`

use std::fs;

use opscope::Level;

use crate::support::*;

#[test]
fn a_file_with_itself_doubles_every_count_and_keeps_every_peak() {
    let folder = Folder::new();
    folder.record("a", Level::Count, 10);
    folder.ok("merge -o sum a a");
    assert_eq!(folder.calls("sum"), 60);
    assert_eq!(folder.json("report --view opcodes sum")[0]["count"], 60);
    assert_eq!(folder.json("report --view watermarks sum"), folder.json("report --view watermarks a"));
}

#[test]
fn a_folder_gives_its_profiles_with_their_labels() {
    let folder = Folder::new();
    for (name, calls) in [("runs/a.opscope", 1), ("runs/b", 10), ("runs/deeper/c", 100)] {
        folder.record(name, Level::Count, calls);
    }
    folder.write("runs/notes.txt", "not a profile");
    (0..1000)
        .for_each(|copy| fs::hard_link(folder.path("runs/b"), folder.path(&format!("runs/{copy}"))).unwrap());
    folder.ok("merge -o sum runs");
    assert_eq!(folder.calls("sum"), 3 * 10_111);
    assert_eq!(folder.calls("--label size=100 sum"), 300);
}

#[test]
fn the_output_may_be_an_input() {
    let folder = Folder::new();
    folder.record("sum", Level::Trace, 1);
    folder.record("more", Level::Count, 10);
    let before = fs::read(folder.path("sum")).unwrap();
    folder.ok("merge -o sum ./sum");
    assert_eq!(fs::read(folder.path("sum")).unwrap(), before);
    folder.ok("merge -o copy sum");
    assert_eq!(fs::read(folder.path("copy")).unwrap(), before);
    folder.ok("merge -o sum more ./sum");
    assert_eq!(folder.calls("sum"), 33);
}

#[test]
fn an_output_in_the_folder_is_neither_lost_nor_counted_twice() {
    let folder = Folder::new();
    let merge = || {
        folder.ok("merge -o runs/sum runs");
        folder.calls("runs/sum")
    };
    folder.record("runs/a", Level::Count, 1);
    assert_eq!(merge(), 3);
    folder.record("runs/b", Level::Count, 10);
    assert_eq!(merge(), 33);

    fs::remove_file(folder.path("runs/a")).unwrap();
    folder.refuses("merge -o runs/sum runs", "no sum would be right");
    fs::remove_file(folder.path("runs/b")).unwrap();
    folder.record("runs/c", Level::Count, 100);
    assert_eq!(merge(), 333);
}

#[test]
fn nothing_is_overwritten_that_would_be_lost() {
    let folder = Folder::new();
    ["a", "damaged"].iter().for_each(|name| folder.record(name, Level::Count, 1));
    folder.damage("damaged");
    folder.write("a.lua", "print('hello, world')");
    let growing = opscope::Options { output: Some(folder.path("growing")), ..Default::default() };
    let _profiler = opscope::Profiler::start(growing).unwrap();

    let contents = || ["a", "damaged", "a.lua"].map(|name| fs::read(folder.path(name)).unwrap());
    let before = contents();
    folder.refuses("merge -o a.lua a", "is not a profile");
    folder.refuses("merge -o a a missing", "cannot read missing");
    folder.refuses("merge -o damaged a damaged", "is damaged");
    folder.refuses("merge -o growing a growing", "may still be growing");
    assert_eq!(contents(), before);
}

#[test]
fn no_command_replaces_a_live_file() {
    let directory = Folder::new();
    directory.record("a", Level::Count, 1);
    let options = opscope::Options { output: Some(directory.path("live")), ..Default::default() };
    let profiler = opscope::Profiler::start(options).unwrap();
    for command in ["merge -o live a", "merge -o live a a"] {
        directory.refuses(command, "another profiler is writing it");
    }
    directory.refuses("export --format folded -o live a", "will not overwrite");
    profiler.finish().unwrap();
    assert_eq!(directory.json("report --view runs live").len(), 1);
}

#[test]
fn a_failed_merge_of_one_input_leaves_the_output_unchanged() {
    let directory = Folder::new();
    directory.record("sum", Level::Count, 1);
    directory.record("trace", Level::Trace, 200_000);
    let before = fs::read(directory.path("sum")).unwrap();
    // The limit admits the input's totals, but not its trace.
    let mut command = directory.command("sh", "-c");
    command
        .args(["trap '' XFSZ; ulimit -f 8; exec \"$0\" merge -o sum trace", env!("CARGO_BIN_EXE_opscope")]);
    let outcome = Outcome::of(&mut command);
    assert!(outcome.status == 2 && outcome.stderr.contains("cannot write sum"), "{outcome:?}");
    assert!(fs::read(directory.path("sum")).unwrap() == before);
    assert_eq!(directory.root().read_dir().unwrap().count(), 2);
}
