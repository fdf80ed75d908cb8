//! What a page leaves out of a large profile.

use opscope_report::page::{self, Limits};
use serde_json::{Value, json};

use crate::sketch::{MS, Sketch};
use crate::{data, numbers, profiles, rows, stacks, weights};

fn says(data: &Value, words: &str) -> bool {
    data["omissions"].as_array().unwrap().iter().any(|sentence| sentence.as_str().unwrap().contains(words))
}

#[test]
fn a_usual_profile_loses_nothing() {
    let omissions = page::write(&profiles::crowd(), &Limits::default(), &mut std::io::sink());
    assert_eq!(omissions.unwrap(), [""; 0]);
}

#[test]
fn small_stacks_fold_under_their_caller_and_keep_their_weight() {
    let profile = Sketch::of(&[("a/big", 90), ("a/x/y", 2), ("a/z", 3), ("a", 1), ("b/c", 4)]);
    let data = data(&profile, &Limits { frames: 2, ..Limits::default() });
    let expected =
        ["0 [small stacks] 4000000", "0 a 1000000", "0 a/[small stacks] 5000000", "0 a/big 90000000"];
    assert_eq!(weights(&data, 0), expected);
    assert!(says(&data, "the 5 smallest frames"));
}

#[test]
fn totals_stay_right_at_every_limit_even_when_stacks_tie() {
    let names: Vec<_> = (0..27).map(|n| format!("f{}/g{}/h{}", n / 9, n / 3 % 3, n % 3)).collect();
    let profile = Sketch::of(&names.iter().map(|name| (name.as_str(), 1)).collect::<Vec<_>>());
    for frames in 0..=40 {
        let data = data(&profile, &Limits { frames, ..Limits::default() });
        assert_eq!(numbers(&data["tree"]["weights"][0]["value"]).iter().sum::<u64>(), 27 * MS);
        for stack in stacks(&data) {
            let kept = stack.trim_end_matches("[small stacks]");
            assert!(names.iter().any(|name| name.starts_with(kept)), "{stack} never existed");
        }
        assert_eq!(says(&data, "smallest frames"), frames < 39);
    }
}

#[test]
fn a_stack_that_matters_by_any_metric_is_kept() {
    let data = data(&profiles::workers(), &Limits { frames: 2, ..Limits::default() });
    assert_eq!(weights(&data, 2), ["0 main/render 4096"]);
}

#[test]
fn a_thinned_timeline_keeps_the_shares_of_work_that_has_its_period() {
    let mut sketch = Sketch::sampled();
    let (thread, [most, rest]) = (sketch.thread("main"), ["most", "rest"].map(|name| sketch.path(name)));
    for n in 0..40_000 {
        sketch.sample(thread, if n % 4 == 0 { rest } else { most }, MS);
    }
    let data = data(&sketch.finish(), &Limits { samples: 2000, ..Limits::default() });
    let (lane, stacks) = (&data["timeline"]["lanes"][0], stacks(&data));
    let slices: Vec<_> = numbers(&lane["node"]).into_iter().zip(numbers(&lane["wall"])).collect();
    assert!(slices.len() <= 2000);
    assert_eq!(slices.iter().map(|(_, wall)| wall).sum::<u64>(), 40_000 * MS);
    let in_most = slices.iter().filter(|(node, _)| stacks[*node as usize] == "most").map(|(_, wall)| wall);
    let share = in_most.sum::<u64>() as f64 / (40_000 * MS) as f64;
    assert!((share - 0.75).abs() < 0.01, "{share}");
    assert!(says(&data, "every 40.0 ms"));
    assert_eq!(weights(&data, 0), ["0 most 30000000000", "0 rest 10000000000"]);
}

#[test]
fn a_thinned_curve_keeps_its_spike() {
    let mut sketch = Sketch::sampled();
    sketch.curve(None, "heap", (0..1000).map(|ms| (ms, if ms == 333 { 999 } else { 1 })));
    let data = data(&sketch.finish(), &Limits { readings: 10, ..Limits::default() });
    assert_eq!(numbers(&data["timeline"]["curves"][0]["value"]), [1, 1, 1, 999, 1, 1, 1, 1, 1, 1]);
    assert!(says(&data, "highest of every 100 points"));
}

#[test]
fn the_longest_spans_the_first_rows_and_the_latest_records_are_kept() {
    let workers = data(&profiles::workers(), &Limits { spans: 1, rows: 1, ..Limits::default() });
    assert_eq!(workers["timeline"]["spans"].as_array().unwrap().len(), 1);
    assert_eq!(workers["timeline"]["spans"][0]["duration"], json!(600 * MS));
    assert_eq!(rows(&workers, "functions")[0]["name"], "solve");
    assert!(says(&workers, "1 shortest calls") && says(&workers, "4 last rows of the table of functions"));

    let program = profiles::program(tempfile::tempdir().unwrap().path());
    let program = data(&program, &Limits { rows: 3, ..Limits::default() });
    assert!(rows(&program, "history").iter().map(|row| &row["number"]).eq(&[-3, -2, -1]));
    assert!(says(&program, "oldest records"));
}

#[test]
fn source_keeps_its_hottest_lines() {
    let folder = tempfile::tempdir().unwrap();
    let data = data(&profiles::long_file(folder.path()), &Limits { source_bytes: 1000, ..Limits::default() });
    let lines = data["listings"][0]["lines"].as_array().unwrap();
    assert!(lines.len() < 50);
    assert_eq!(lines.last().unwrap()["text"], "statement 29990");
    assert!(says(&data, "coldest lines of source"));
}
