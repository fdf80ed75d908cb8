//! Profiles and destinations that exports commonly get wrong.

use std::collections::BTreeSet;

use opscope::profile::{Activity, Gauge, Log, Priority, Reading, Span};
use opscope::symbols::FunctionInfo;
use opscope::{Kind, Level, Profile, file};
use opscope_report::export::{Export, Format};

use crate::readback::*;
use crate::recordings::{self, HOSTILE};
use crate::sketch::Sketch;

/// A trace event may begin a nanosecond late.
fn assert_total(stacks: &Stacks, profile: &Profile, format: Format) {
    let slack = if format == Format::Chrome { profile.timeline().samples.len() as u64 } else { 0 };
    assert!(stacks.values().sum::<u64>().abs_diff(wall_ns(profile)) <= slack, "{format}");
}

#[test]
fn a_hostile_name_is_one_frame_of_plain_text() {
    let folder = tempfile::tempdir().unwrap();
    let path = recordings::hostile(folder.path());
    let profile = file::read(&path).unwrap();
    for format in STACK_FORMATS {
        let (stacks, _) = stacks(&profile, format);
        assert_total(&stacks, &profile, format);
        assert!(stacks.keys().all(|stack| stack.len() <= 2), "{format}: {stacks:?}");
        let leaves: BTreeSet<_> =
            stacks.keys().filter_map(|stack| stack.get(1)).map(String::as_str).collect();
        assert_eq!(leaves.len(), HOSTILE.len(), "{format}: {leaves:?}");
        assert!(
            ["<lambda>", "two\\nlines", "🔥 hot", "\\u{1b}[31mred"].iter().all(|name| leaves.contains(name))
        );
    }
    for format in [Format::Folded, Format::Svg, Format::Callgrind, Format::Lcov, Format::Stak, Format::Chrome]
    {
        let text = String::from_utf8(of_file(&path, format).unwrap().0).unwrap();
        assert!(
            !text.contains('\u{1b}') && !text.contains("tab\there") && !text.contains("two\nlines"),
            "{format}"
        );
    }
    let svg = text(&profile, Format::Svg);
    assert!(
        !svg.contains("<b>") && svg.contains("<title>&apos;ends in 12&apos; (") && svg.contains("kernel_[k]")
    );
}

#[test]
fn functions_that_differ_only_in_kind_are_kept_apart() {
    let mut sketch = Sketch::sampled();
    let thread = sketch.thread("main");
    for (kind, wall_ns) in [(Kind::Native, 1), (Kind::Zone, 2)] {
        let function =
            sketch.symbols.add_function(FunctionInfo { name: "draw".into(), kind, ..Default::default() });
        let stack = sketch.symbols.add_stack(None, function.into());
        sketch.sample(thread, stack, wall_ns);
    }
    let profile = sketch.finish();
    assert_eq!(text(&profile, Format::Folded), "draw (native) 1\ndraw (zone) 2\n");
    let (pstats, _) = export(Export::new(&profile), Format::Pstats).unwrap();
    assert!(
        ["draw (native)", "draw (zone)"].iter().all(|key| String::from_utf8_lossy(&pstats).contains(key))
    );
}

#[test]
fn recursion_100_000_deep_keeps_its_root_and_leaf_and_marks_the_cut() {
    let folder = tempfile::tempdir().unwrap();
    let path = recordings::deep(folder.path(), Level::Count);
    let profile = file::read(&path).unwrap();
    for format in STACK_FORMATS {
        let (stacks, _) = stacks(&profile, format);
        assert_total(&stacks, &profile, format);
        let deepest = stacks.keys().find(|stack| stack.last().unwrap() == "leaf").unwrap();
        assert!(deepest[0] == "root" && deepest.contains(&"[cut]".into()), "{format}");
    }
    for &format in Format::ALL.iter().filter(|&&format| format != Format::Stak) {
        assert!(!of_file(&path, format).unwrap().0.is_empty());
    }
}

#[test]
fn a_stack_that_nothing_cut_overflows_no_export() {
    let mut sketch = Sketch::sampled();
    let (thread, stack) = (sketch.thread("main"), sketch.stack(std::iter::repeat_n("r", 100_000)));
    sketch.sample(thread, stack, 1000);
    let profile = sketch.finish();
    for format in STACK_FORMATS {
        assert!(stacks(&profile, format).0 == [(vec!["r".into(); 100_000], 1000)].into(), "{format}");
    }
    assert!(text(&profile, Format::Callgrind).contains("summary: 1000 "));
}

#[test]
fn a_run_without_samples_is_exported() {
    let folder = tempfile::tempdir().unwrap();
    let path = recordings::idle(folder.path());
    Format::ALL.iter().for_each(|&format| drop(of_file(&path, format).unwrap()));
    for format in STACK_FORMATS {
        assert_eq!(stacks(&Profile::default(), format).0, Stacks::new());
    }
    assert!(text(&Profile::default(), Format::Svg).contains("no samples"));
}

#[test]
fn absurd_figures_do_not_overflow() {
    let mut sketch = Sketch::sampled();
    let thread = sketch.thread("main");
    for stack in [["a", "b"], ["a", "c"], ["d", "b"]].map(|names| sketch.stack(names)) {
        sketch.sample(thread, stack, u64::MAX / 2);
    }
    sketch.run.rate_hz = 0;
    let profile = sketch.finish();
    for format in STACK_FORMATS.into_iter().chain([Format::Svg, Format::Callgrind, Format::Pstats]) {
        assert!(!export(Export::new(&profile), format).unwrap().0.is_empty());
    }
}

#[test]
fn a_very_long_timeline_gives_up_its_fine_order_and_keeps_every_total() {
    let profile = recordings::long().finish();
    let (stacks_in_order, notes) = stacks(&profile, Format::Speedscope);
    assert_eq!(stacks_in_order, stacks(&profile, Format::Folded).0);
    assert!(notes.len() == 1 && notes[0].contains("order of the samples within each"), "{notes:?}");
}

#[test]
fn a_crowded_timeline_keeps_its_longest_calls_its_peak_and_its_last_messages() {
    let mut sketch = Sketch::new(Level::Time);
    let (thread, function) = (sketch.thread("main"), sketch.function("f", "a.toy", 1));
    let gauge = Gauge { thread: Some(thread), name: sketch.symbols.add_name("heap") };
    for at in 0..120_000 {
        let (time_ns, is_special) = (at * 10_000, at == 77_777);
        let (activity, duration_ns) =
            (Activity::Function(function), if is_special { 9999 } else { 1000 + at % 100 });
        sketch.timeline.spans.push(Span { thread, activity, depth: 0, start_ns: time_ns, duration_ns });
        sketch.timeline.readings.push(Reading {
            gauge,
            time_ns,
            value: if is_special { 424_242 } else { 1 },
        });
    }
    for ordinal in 0..2000 {
        let (priority, message) = (Priority::Info, format!("<{ordinal}>{}", "x".repeat(4000)));
        sketch.timeline.logs.push(Log {
            thread,
            ordinal,
            time_ns: ordinal,
            priority,
            message,
            source: None,
            line: 0,
        });
    }
    let (bytes, notes) = export(Export::new(&sketch.finish()), Format::Chrome).unwrap();
    let text = String::from_utf8(bytes).unwrap();
    assert_eq!((text.matches(r#""name":"f""#).count(), notes.len()), (200_000, 3));
    assert!(
        ["777779.999", "424242", "<1999>"].iter().all(|kept| text.contains(kept)) && !text.contains("<0>")
    );
}

#[test]
fn too_many_stacks_fold_into_other_and_keep_the_total() {
    let mut sketch = Sketch::sampled();
    let threads: Vec<_> = (0..60).map(|at| sketch.thread(&at.to_string())).collect();
    let (hot, rare) = (sketch.stack(["hot"]), sketch.grow(10_000));
    for &thread in &threads {
        sketch.sample(thread, hot, 1_000_000);
        rare.iter().for_each(|&stack| sketch.sample(thread, stack, 1));
    }
    sketch.timeline = Default::default();
    let profile = sketch.finish();
    let (stacks, notes) = stacks(&profile, Format::Speedscope);
    assert_total(&stacks, &profile, Format::Speedscope);
    assert_eq!(stacks[&vec!["hot".to_owned()]], 60_000_000);
    assert!(stacks.keys().any(|stack| stack.last().unwrap() == "[other]") && notes[1].contains("[other]"));
}

#[test]
fn a_format_that_the_level_cannot_give_names_the_level_and_leaves_the_file_alone() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("earlier");
    std::fs::write(&path, "kept").unwrap();
    let refusals = [(Level::Sample, Format::Lcov, "count"), (Level::Time, Format::Stak, "trace")];
    for (level, format, needed) in
        refusals.into_iter().chain(STACK_FORMATS.map(|format| (Level::Off, format, "sample")))
    {
        let error = Export::new(&Sketch::new(level).finish()).save(format, &path).unwrap_err();
        assert!(error.to_string().ends_with(&format!("--level {needed}")), "{error}");
    }
    assert_eq!(std::fs::read(&path).unwrap(), b"kept");
}

#[test]
fn no_format_overwrites_a_profile_or_the_program() {
    let folder = tempfile::tempdir().unwrap();
    let path = recordings::idle(folder.path());
    let profile = file::read(&path).unwrap();
    let (program, link) = (folder.path().join("./é è.toy"), folder.path().join("link"));
    std::fs::hard_link(&program, &link).unwrap();
    for (target, what) in [(path.clone(), "a profile"), (program, "a source file"), (link, "a source file")] {
        let before = std::fs::read(&target).unwrap();
        for &format in Format::ALL {
            let error =
                Export { file: Some(&path), ..Export::new(&profile) }.save(format, &target).unwrap_err();
            assert!(error.to_string().contains(what), "{error}");
        }
        assert_eq!(std::fs::read(&target).unwrap(), before);
    }
}
