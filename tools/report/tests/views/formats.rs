//! Text, JSON and CSV of every view.

use std::assert_matches;

use opscope::{Definition, Level, Priority, Profile, Source};
use opscope_report::table::Format;
use opscope_report::{Options, Report, View, ViewError, summary};
use serde_json::Value;

use crate::support::*;

const NASTY: &str = "=1+1;\t\"a,b\"\n\x1b[2J\u{9b}\u{202e}</script>🦀 7";

/// Has a row in every view, each with a name that tries to act on its reader.
fn nasty_profile() -> Profile {
    let (options, dial) = timed(8);
    let labels = [("process".into(), NASTY.into())].into();
    let profiler =
        opscope::Profiler::start(opscope::Options { labels, cost_unit: NASTY.into(), ..options }).unwrap();
    let (source, mut probe) = (Source::new(NASTY), profiler.probe_named(NASTY));
    let function = profiler.register(Definition::new(NASTY).at(&source, 1).opcodes([NASTY; 2]));
    count_down(&mut probe, load(&profiler, &source), 2000);
    probe.enter(function.on(profiler.name(NASTY)));
    (0..2000).for_each(|pc| probe.step(pc % 2));
    probe.enter_phase(profiler.phase(NASTY));
    dial.advance(5 * MS as i64);
    probe.count(profiler.counter(NASTY), 1);
    probe.set(profiler.watermark(NASTY), 1);
    probe.allocated(1 << 30);
    probe.charge(1);
    probe.log(Priority::Error, NASTY, NASTY, 1);
    drop(probe);
    profiler.finish().unwrap()
}

fn views() -> impl Iterator<Item = View> {
    View::ALL.iter().copied().filter(|view| *view != View::Trace)
}

#[test]
fn json_and_csv_have_the_same_keys_and_rows() {
    let profile = nasty_profile();
    for view in views() {
        let json: Vec<Value> =
            serde_json::from_str(&written(&Report::new(&profile), view, Some(Format::Json)).unwrap())
                .unwrap();
        assert_eq!(json, view.json(&profile).unwrap());
        let csv = written(&Report::new(&profile), view, Some(Format::Csv)).unwrap();
        let mut csv = csv::Reader::from_reader(csv.as_bytes());
        let (keys, records) =
            (csv.headers().unwrap().clone(), csv.records().collect::<Result<Vec<_>, _>>().unwrap());
        assert!(!json.is_empty() && json.len() == records.len(), "{view}");
        for (object, record) in json.iter().zip(&records) {
            assert_eq!(object.as_object().unwrap().len(), keys.len(), "{view}");
            for (key, field) in keys.iter().zip(record) {
                match &object[key] {
                    Value::String(_) => assert!(!field.starts_with('='), "{view}: {field}"),
                    Value::Null => assert_eq!(field, ""),
                    figure => assert_eq!(field, figure.to_string()),
                }
            }
        }
    }
}

#[test]
fn names_stay_text() {
    let profile = nasty_profile();
    let outputs = views().flat_map(|view| {
        [None, Some(Format::Csv)].map(|format| written(&Report::new(&profile), view, format).unwrap())
    });
    for output in outputs.chain([summary(&profile)]) {
        assert!(
            !output.contains(['\x1b', '\t', '\u{9b}', '\u{202e}']) && !output.contains("b\"\n"),
            "{output}"
        );
    }
    assert!(
        written(&Report::new(&profile), View::Counters, None).unwrap().contains(r#"=1+1;\t"a,b"\n\u{1b}[2J"#)
    );
    assert!(rows(&profile, View::Functions, "name").contains(&NASTY.into()));
}

#[test]
fn the_keys_that_the_command_line_promises_are_there() {
    let profile = counted(Level::Count, 1);
    for (name, keys) in [
        ("functions", "name file line samples self_ns total_ns self_cpu_ns calls min_ns max_ns"),
        ("lines", "file line samples self_ns count"),
        ("opcodes", "opcode samples self_ns count"),
        ("pairs", "first second count"),
        ("threads", "thread wall_ns cpu_ns recorded merged dropped"),
        ("watermarks", "name thread current peak"),
        ("signatures", "signature samples count changes"),
    ] {
        let csv = written(&Report::new(&profile), name.parse().unwrap(), Some(Format::Csv)).unwrap();
        assert!(csv.starts_with(&keys.replace(' ', ",")), "{csv}");
    }
    assert!("function".parse::<View>().unwrap_err().to_string().contains("functions, lines"));
}

#[test]
fn an_empty_profile_gives_empty_views_or_a_reason() {
    for profile in [
        Profile::default(),
        record(Level::Off, |_, _| {}),
        opscope::Profiler::start(Level::Time).unwrap().finish().unwrap(),
    ] {
        for view in views() {
            match written(&Report::new(&profile), view, None) {
                Ok(text) => assert!(!text.is_empty() && !text.contains("NaN"), "{view}: {text}"),
                Err(error) => assert_matches!(error, ViewError::Unavailable(_), "{view}"),
            }
        }
        assert!(summary(&profile).contains("0 samples"));
    }
}

#[test]
fn text_is_an_aligned_table_that_says_what_it_left_out() {
    let profile = Sketch::of(&[("main/日本@a.toy@12", 1500), ("main/g", 499), ("main", 1)]);
    let expected = "\
self %    self  total %   total  self cpu  function  defined at
 75.0%  1.50 s    75.0%  1.50 s    750 ms  日本      a.toy:12
 24.9%  499 ms    24.9%  499 ms    250 ms  g         app.toy:1
… and 1 more; --limit 0 shows all
";
    assert_eq!(text(&profile, Options { limit: Some(2), ..Options::default() }, View::Functions), expected);
}
