//! Annotated source.

use std::fs;

use opscope::{Level, Profile, Source};
use opscope_report::{Options, Regex, View};

use crate::support::*;

fn run(program: &str) -> (tempfile::TempDir, std::path::PathBuf, Profile) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("mon été.toy");
    let source = saved(&path, program);
    let profile = record(Level::Count, |profiler, probe| count_down(probe, load(profiler, &source), 4));
    (folder, path, profile)
}

#[test]
fn every_line_is_listed_and_an_operand_is_not_a_miss() {
    let windows = format!("\u{feff}{}", PROGRAM.replace('\n', "\r\n"));
    for program in [PROGRAM, &windows] {
        let (_folder, _, profile) = run(program);
        assert_eq!(
            rows(&profile, View::Source, "line hits count source"),
            [
                "1 - - def count(n)",
                "2 5 10     while n > 0",
                "3 4 6     if n is odd: odd(n)",
                "4 4 8     n -= 1",
                "5 - -   done",
                "6 1 1 end",
                "7 - - ",
                "8 - - def unused()",
                "9 0 0   never"
            ]
        );
        assert!(
            text(&profile, Options::default(), View::Source).contains("4 of 5 lines ran (80.0% coverage)")
        );
    }
}

#[test]
fn bytecodes_follow_their_line_on_request() {
    let (_folder, _, profile) = run(PROGRAM);
    let options = Options { bytecodes: true, ..Options::default() };
    let listed = rows_with(&profile, options.clone(), View::Source, "line pc opcode hits");
    assert_eq!(listed[1..4], ["2 - - 5", "2 0 TEST 5", "2 1 UNLESS 5"]);
    assert!(text(&profile, options, View::Source).contains("3  CALL         count\n"));
}

#[test]
fn a_name_lists_only_its_functions() {
    let (_folder, _, profile) = run(PROGRAM);
    let options = Options { name: Regex::new("unused").ok(), ..Options::default() };
    assert_eq!(rows_with(&profile, options, View::Source, "line hits"), ["8 -", "9 0"]);
}

#[test]
fn a_file_that_changed_or_went_is_not_shown() {
    let (_folder, path, profile) = run(PROGRAM);
    let check = || {
        assert_eq!(
            rows(&profile, View::Source, "line hits source"),
            ["2 5 -", "3 4 -", "4 4 -", "5 - -", "6 1 -", "9 0 -"]
        );
        assert_eq!(rows(&profile, View::Lines, "source"), ["-"; 4]);
        assert!(text(&profile, Options::default(), View::Source).contains("Its text is not shown"));
    };
    fs::write(&path, PROGRAM.replace("never", "later")).unwrap();
    check();
    fs::remove_file(&path).unwrap();
    check();
}

#[test]
fn a_profile_shows_no_other_file_that_it_names() {
    let (_folder, path, _) = run(PROGRAM);
    let (path, other) = (path.to_str().unwrap(), PROGRAM.to_uppercase());
    for source in [Source::new(path), Source::with_text(path, other.as_bytes()), Source::with_text(path, b"")]
    {
        let profile = record(Level::Count, |profiler, probe| count_down(probe, load(profiler, &source), 4));
        assert_eq!(rows(&profile, View::Lines, "source"), ["-"; 4]);
    }
}

#[test]
fn colour_comes_only_when_it_is_asked_for() {
    let (_folder, _, profile) = run(PROGRAM);
    for color in [false, true] {
        assert_eq!(
            text(&profile, Options { color, ..Options::default() }, View::Source).contains('\x1b'),
            color
        );
    }
}
