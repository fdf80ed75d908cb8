//! What a page holds.

use std::io;

use opscope::{Level, Profile};
use opscope_report::View;
use opscope_report::page::{self, Limits};
use serde_json::{Value, json};

use crate::guest::record;
use crate::sketch::Sketch;
use crate::{data, html, numbers, packed, profiles, rows, weights};

/// With `OPSCOPE_PAGES` set, the pages stay in that folder for the browser's tests.
#[test]
fn every_page_is_the_same_document_around_data_that_cannot_be_markup() {
    let scratch = tempfile::tempdir().unwrap();
    let folder = std::env::var_os("OPSCOPE_PAGES").map_or(scratch.path().into(), std::path::PathBuf::from);
    std::fs::create_dir_all(&folder).unwrap();
    let whole = |profile: Profile| html(&profile, &Limits::default());
    let gone = profiles::program(tempfile::tempdir().unwrap().path());
    let pages = [
        ("workers", whole(profiles::workers())),
        ("merged", whole(profiles::workers().merge(&profiles::workers()))),
        ("program", whole(profiles::program(scratch.path()))),
        ("source-gone", whole(gone)),
        ("long-file", whole(profiles::long_file(scratch.path()))),
        ("hostile", whole(profiles::hostile(scratch.path()))),
        ("deep", whole(profiles::deep())),
        ("crowd", whole(profiles::crowd())),
        ("cut", html(&profiles::crowd(), &Limits { frames: 11, rows: 10, ..Limits::default() })),
        ("off", whole(record(Level::Off, |_, _| {}))),
        ("nothing", whole(Profile::default())),
    ];
    let frame = pages[0].1.replace(packed(&pages[0].1), "");
    assert!(frame.contains("default-src 'none'") && !frame.contains("unsafe-"));
    assert_eq!(frame.matches("://").count(), frame.matches("xmlns='http://www.w3.org").count());
    for (name, page) in pages {
        assert!(packed(&page).bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+/=".contains(&byte)));
        assert!(page.replace(packed(&page), "") == frame, "{name}");
        std::fs::write(folder.join(name).with_extension("html"), page).unwrap();
    }
}

#[test]
fn stacks_have_their_weight_by_thread_for_each_metric_that_was_measured() {
    let data = data(&profiles::workers(), &Limits::default());
    let metrics = data["tree"]["weights"].as_array().unwrap().iter().map(|weights| &weights["metric"]);
    assert!(metrics.eq(["wall", "cpu", "allocations", "cost"]));
    let wall = [
        "0 main/parse 600000000",
        "0 main/render 100000000",
        "0 main/render/paint 300000000",
        "1 main/solve 800000000",
        "1 main/solve/paint 200000000",
    ];
    assert_eq!(weights(&data, 0), wall);
    assert_eq!(weights(&data, 1)[0], "0 main/parse 300000000");
    assert_eq!([weights(&data, 2), weights(&data, 3)], [["0 main/render 4096"], ["0 main/render 77"]]);
}

#[test]
fn cpu_time_that_was_not_measured_is_absent() {
    let mut sketch = Sketch::sampled().spend("main", "main", 10);
    sketch.run.cpu_time = false;
    let data = data(&sketch.finish(), &Limits::default());
    assert_eq!(data["tree"]["weights"].as_array().unwrap().len(), 1);
    assert_eq!(data["totals"]["cpu_ns"], Value::Null);
}

#[test]
fn the_tree_does_not_depend_on_the_order_of_registration() {
    let stacks = [("main/a/x", 1), ("main/b", 2), ("other/a", 3)];
    let mut reversed = stacks;
    reversed.reverse();
    let [one, other] = [stacks, reversed].map(|stacks| data(&Sketch::of(&stacks), &Limits::default()));
    assert_eq!((&one["tree"], &one["frames"]), (&other["tree"], &other["frames"]));
}

#[test]
fn a_pause_is_a_gap_on_the_timeline() {
    let mut sketch = Sketch::sampled().spend("main", "before", 2).spend("main", "after", 3);
    sketch.timeline.samples[1].time_ns += 40_000_000;
    let lane = &data(&sketch.finish(), &Limits::default())["timeline"]["lanes"][0];
    assert_eq!([numbers(&lane["gap"]), numbers(&lane["wall"])], [[0, 40_000_000], [2_000_000, 3_000_000]]);
}

#[test]
fn tables_are_the_rows_of_the_views() {
    let profile = profiles::program(tempfile::tempdir().unwrap().path());
    let data = data(&profile, &Limits::default());
    for view in [View::Functions, View::Lines, View::Opcodes, View::Pairs, View::Calls, View::Watermarks] {
        let rows = rows(&data, view.name());
        assert!(!rows.is_empty());
        assert_eq!(rows, view.json(&profile).unwrap(), "{view}");
    }
}

#[test]
fn a_file_that_has_changed_is_not_put_in_the_page() {
    let folder = tempfile::tempdir().unwrap();
    let profile = profiles::program(folder.path());
    assert_eq!(data(&profile, &Limits::default())["listings"][0]["lines"][0]["text"], "def count(n)");

    std::fs::write(folder.path().join("count.toy"), "a secret").unwrap();
    let data = data(&profile, &Limits::default());
    assert_eq!(data["listings"][0]["has_text"], json!(false));
    assert!(!data.to_string().contains("secret"));
}

#[test]
fn an_output_that_fills_up_anywhere_is_an_error() {
    let profile = profiles::workers();
    let page = html(&profile, &Limits::default());
    let data_ends = page.find(packed(&page)).unwrap() + packed(&page).len();
    for room in [0, data_ends - 100, data_ends - 1, page.len() - 1] {
        let error = page::write(&profile, &Limits::default(), &mut &mut vec![0; room][..]).unwrap_err();
        assert_eq!(error.kind(), io::ErrorKind::WriteZero, "with room for {room} bytes");
    }
}

#[test]
fn the_call_graph_of_a_sampled_run_counts_recursion_once() {
    let profile = Sketch::of(&[("main/a/b/a/b", 6), ("main/a/a/a", 3), ("main", 1)]);
    let calls = rows(&data(&profile, &Limits::default()), "calls");
    let keys = ["caller", "callee", "total_ns", "count"];
    let edges = calls.iter().map(|row| json!(keys.map(|key| row.get(key).unwrap())));
    let expected = [("main", "a", 9), ("a", "b", 6), ("b", "a", 6), ("a", "a", 3)]
        .map(|(caller, callee, ms)| json!([caller, callee, ms * 1_000_000, null]));
    assert_eq!(edges.collect::<Vec<_>>(), expected);
}
