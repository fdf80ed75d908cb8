//! Small readers of the formats that hold stacks.

use std::collections::BTreeMap;
use std::io::Read;
use std::path::Path;

use opscope::Profile;
use opscope_report::export::{Export, ExportError, Format, Notes};
use serde_json::Value;

/// Nanoseconds by stack, root first.
pub type Stacks = BTreeMap<Vec<String>, u64>;

pub const STACK_FORMATS: [Format; 5] =
    [Format::Folded, Format::Pprof, Format::Firefox, Format::Speedscope, Format::Chrome];

pub fn export(export: Export, format: Format) -> Result<(Vec<u8>, Notes), ExportError> {
    let mut bytes = Vec::new();
    export.write(format, &mut bytes).map(|notes| (bytes, notes))
}

pub fn text(profile: &Profile, format: Format) -> String {
    String::from_utf8(export(Export::new(profile), format).unwrap().0).unwrap()
}

pub fn of_file(path: &Path, format: Format) -> Result<(Vec<u8>, Notes), ExportError> {
    export(Export { file: Some(path), ..Export::new(&opscope::file::read(path).unwrap()) }, format)
}

pub fn table<const N: usize>(rows: [(&str, u64); N]) -> Stacks {
    rows.into_iter().map(|(stack, ns)| (stack.split(';').map(Into::into).collect(), ns)).collect()
}

pub fn wall_ns(profile: &Profile) -> u64 {
    profile.totals().signatures.values().map(|weight| weight.wall_ns).sum()
}

pub fn stacks(profile: &Profile, format: Format) -> (Stacks, Notes) {
    let (bytes, notes) = export(Export::new(profile), format).unwrap();
    let json = || serde_json::from_slice::<Value>(&bytes).unwrap();
    let mut stacks = Stacks::new();
    let mut add = |stack: &[String], ns: u64| {
        if ns > 0 && !stack.is_empty() {
            *stacks.entry(stack.into()).or_default() += ns;
        }
    };
    match format {
        Format::Folded => folded(str::from_utf8(&bytes).unwrap(), &mut add),
        Format::Pprof => pprof(&bytes, &mut add),
        Format::Firefox => list(&json()["threads"]).for_each(|thread| firefox(thread, &mut add)),
        Format::Speedscope => speedscope(&json(), &mut add),
        Format::Chrome => chrome(&json(), &mut add),
        other => panic!("{other} has no stacks"),
    }
    (stacks, notes)
}

type Add<'a> = &'a mut dyn FnMut(&[String], u64);

pub fn list(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().unwrap().iter()
}

fn at<'a>(column: &'a Value, index: &Value) -> &'a Value {
    &column[index.as_u64().unwrap() as usize]
}

fn folded(text: &str, add: Add) {
    for (stack, ns) in text.lines().map(|line| line.rsplit_once(' ').unwrap()) {
        add(&stack.split(';').map(Into::into).collect::<Vec<_>>(), ns.parse().unwrap());
    }
}

/// Follows events that open or close a named slice at a time. They must nest, and be in order.
fn slices<'a>(events: impl Iterator<Item = (bool, &'a Value, u64)>, add: Add) {
    let (mut open, mut now) = (Vec::<String>::new(), 0);
    for (opens, name, at) in events {
        add(&open, at.checked_sub(now).expect("time goes on"));
        now = at;
        if opens {
            open.push(name.as_str().unwrap().into())
        } else {
            assert_eq!(open.pop().as_deref(), name.as_str())
        }
    }
    assert!(open.is_empty());
}

fn speedscope(json: &Value, add: Add) {
    for profile in list(&json["profiles"]) {
        let name = |event: &Value| &at(&json["shared"]["frames"], &event["frame"])["name"];
        slices(
            list(&profile["events"]).map(|it| (it["type"] == "O", name(it), it["at"].as_u64().unwrap())),
            add,
        );
    }
}

/// The rows of sampled stacks. The others are only checked.
fn chrome(json: &Value, add: Add) {
    for row in list(&json["traceEvents"]).filter(|event| event["name"] == "thread_name") {
        let events = list(&json["traceEvents"])
            .filter(|it| it["tid"] == row["tid"] && (it["ph"] == "B" || it["ph"] == "E"));
        let events = events
            .map(|it| (it["ph"] == "B", &it["name"], (it["ts"].as_f64().unwrap() * 1e3).round() as u64));
        let title = row["args"]["name"].as_str().unwrap();
        if title.ends_with("phases") || title.ends_with("calls") {
            slices(events, &mut |_, _| {})
        } else {
            slices(events, add)
        }
    }
}

fn firefox(thread: &Value, add: Add) {
    assert_eq!(thread["samples"]["weightType"], "tracing-ms");
    for (leaf, ms) in list(&thread["samples"]["stack"]).zip(list(&thread["samples"]["weight"])) {
        let (mut stack, mut names) = (leaf, Vec::new());
        while !stack.is_null() {
            let function = at(&thread["frameTable"]["func"], at(&thread["stackTable"]["frame"], stack));
            names.push(
                at(&thread["stringArray"], at(&thread["funcTable"]["name"], function))
                    .as_str()
                    .unwrap()
                    .into(),
            );
            stack = at(&thread["stackTable"]["prefix"], stack);
        }
        names.reverse();
        add(&names, (ms.as_f64().unwrap() * 1e6).round() as u64);
    }
}

/// The fields of `profile.proto` that make up stacks. Ids count from 1, in order.
#[derive(prost::Message)]
struct Pprof {
    #[prost(message, repeated, tag = "2")]
    samples: Vec<Numbers>,
    #[prost(message, repeated, tag = "4")]
    locations: Vec<Location>,
    #[prost(message, repeated, tag = "5")]
    functions: Vec<Numbers>,
    #[prost(string, repeated, tag = "6")]
    strings: Vec<String>,
}

#[derive(prost::Message)]
struct Location {
    #[prost(message, required, tag = "4")]
    line: Numbers,
}

/// A sample's locations and values, a line's function and number, or a function's id and name.
#[derive(prost::Message)]
struct Numbers {
    #[prost(uint64, repeated, tag = "1")]
    first: Vec<u64>,
    #[prost(uint64, repeated, tag = "2")]
    second: Vec<u64>,
}

pub fn pprof(gzipped: &[u8], add: Add) {
    let mut bytes = Vec::new();
    flate2::read::GzDecoder::new(gzipped).read_to_end(&mut bytes).unwrap();
    let profile: Pprof = prost::Message::decode(&bytes[..]).unwrap();
    let name = |&location: &u64| {
        let function = profile.locations[location as usize - 1].line.first[0];
        profile.strings[profile.functions[function as usize - 1].second[0] as usize].clone()
    };
    for sample in &profile.samples {
        add(&sample.first.iter().rev().map(name).collect::<Vec<_>>(), sample.second[1]);
    }
}
