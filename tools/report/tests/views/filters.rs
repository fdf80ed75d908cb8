//! Cutting a profile by thread, label, name and time.

use std::assert_matches;

use opscope::{Level, Profile};
use opscope_report::{Filter, Options, Regex, Unavailable, View, notes};

use crate::support::*;

fn times(profile: &Profile) -> Vec<String> {
    rows(profile, View::Functions, "name samples self_ns")
}

#[test]
fn a_thread_is_chosen_by_its_name_or_number() {
    let profile =
        Sketch::sampled().spend("worker 1", "a", 1).spend("worker 11", "b", 2).spend("main", "c", 3).finish();
    let only = |threads: &[&str]| {
        let filter =
            Filter { threads: threads.iter().map(|&name| name.into()).collect(), ..Filter::default() };
        rows(&filter.apply(profile.clone()).unwrap(), View::Functions, "name self_percent")
    };
    assert_eq!(only(&["1"]), ["a 100.0"]);
    assert_eq!(only(&["worker 11", "main"]), ["c 60.0", "b 40.0"]);
}

#[test]
fn labels_survive_a_merge_and_choose_runs() {
    let run = |region, ms| Sketch::labelled("region", region).spend("main", "f", ms).finish();
    let merged = run("east", 1).merge(&run("west", 2)).merge(&run("north", 4));
    assert_eq!(
        rows(&merged, View::Threads, "thread labels samples"),
        ["main region=east 1", "main region=north 4", "main region=west 2"]
    );
    let labels = ["east", "north"].map(|region| ("region".into(), region.into())).into();
    let kept = Filter { labels, ..Filter::default() }.apply(merged).unwrap();
    assert_eq!(times(&kept), ["f 5 5000000"]);
    let one = Filter { labels: vec![("region".into(), "east".into())], ..Filter::default() };
    assert_eq!(View::Logs.json(&one.apply(kept.clone()).unwrap()), Err(Unavailable::Merged("log events")));
    assert_eq!(rows(&kept, View::Runs, "labels"), ["region=east", "region=north"]);
}

#[test]
fn a_name_keeps_its_stacks_and_their_share_of_the_whole() {
    let name = Regex::new("^parse").ok();
    let profile = Sketch::of(&[("main/parse/lex", 2), ("main/parse", 1), ("main/run/lex", 7)]);
    let kept = Filter { name: name.clone(), ..Filter::default() }.apply(profile).unwrap();
    let options = Options { name, ..Options::default() };
    assert_eq!(rows(&kept, View::Tree, "name total_percent"), ["main 30.0", "parse 30.0", "lex 20.0"]);
    assert_eq!(rows_with(&kept, options.clone(), View::Functions, "name total_percent"), ["parse 30.0"]);
    assert_eq!(rows_with(&kept, options, View::Opcodes, "samples"), ["1"]);
}

#[test]
fn a_time_range_takes_its_share_of_each_sample() {
    let profile = Sketch::of(&[("a", 10), ("b", 10), ("c", 10)]);
    let cut = |range| Filter { range: Some(range), ..Filter::default() }.apply(profile.clone()).unwrap();
    assert_eq!(times(&cut(0..u64::MAX)), times(&profile));
    assert_eq!(times(&cut(7 * MS..20 * MS)), ["b 10 10000000", "a 3 3000000"]);
    assert_eq!(rows(&cut(12 * MS..16 * MS), View::Threads, "wall_ns cpu_ns recorded"), ["4000000 2000000 -"]);
    assert_eq!(rows(&cut(12 * MS..16 * MS), View::Lines, "self_ns"), ["4000000"]);
}

#[test]
fn a_peak_in_a_range_is_read_off_its_curve() {
    let mut sketch = Sketch::sampled().spend("main", "f", 50);
    sketch.curve(None, "heap", [(1, 900), (10, 70), (25, 30), (40, 800)]);
    let cut = Filter { range: Some(20 * MS..30 * MS), ..Filter::default() }.apply(sketch.finish()).unwrap();
    assert_eq!(rows(&cut, View::Watermarks, "current peak accuracy"), ["30 70 sampled"]);
}

#[test]
fn figures_that_carry_no_time_are_absent_from_a_range() {
    let filter = Filter { range: Some(0..u64::MAX), ..Filter::default() };
    let profile = counted(Level::Count, 1000);
    let cut = filter.apply(profile.clone()).unwrap();
    assert!(rows(&cut, View::Functions, "calls bytecodes").iter().all(|row| row == "- -"));
    for view in [View::Pairs, View::Calls, View::Counters, View::Allocations, View::Costs] {
        assert_matches!(view.json(&cut), Err(Unavailable::Range(_)), "{view}");
    }
    assert!(notes(&cut).concat().contains("figures that carry no time are left out"));
    assert_eq!(filter.apply(profile.clone().merge(&profile)).unwrap_err(), Unavailable::Merged("timeline"));
}
