//! What the viewers of timelines make of watermarks and of deep stacks.

use opscope_report::export::{Export, Format};
use serde_json::{Value, json};

use crate::readback::*;
use crate::sketch::{MS, Sketch};

#[test]
fn firefox_graphs_each_watermark_by_its_name_and_its_values() {
    let mut sketch = Sketch::sampled();
    let (thread, stack) = (sketch.thread("main"), sketch.stack(["f"]));
    sketch.sample(thread, stack, 9 * MS);
    sketch.curve(Some(thread), "stack", [(1, 30)]);
    sketch.curve(None, "heap", [(2, 4096)]);
    sketch.curve(Some(thread), "stack", [(5, 20)]);
    let json: Value = serde_json::from_str(&text(&sketch.finish(), Format::Firefox)).unwrap();
    let (thread, markers) = (&json["threads"][0], &json["threads"][0]["markers"]);
    let bars = list(&markers["data"]).enumerate().map(|(at, data)| {
        let schema =
            list(&json["meta"]["markerSchema"]).find(|schema| schema["name"] == data["type"]).unwrap();
        let name = &thread["stringArray"][markers["name"][at].as_u64().unwrap() as usize];
        let value = &data[schema["graphs"][0]["key"].as_str().unwrap()];
        json!([name, markers["startTime"][at], markers["endTime"][at], value, schema["fields"][0]["format"]])
    });
    let expected = json!([
        ["heap", 2.0, 9.0, 4096.0, "bytes"],
        ["stack of main", 1.0, 5.0, 30.0, "integer"],
        ["stack of main", 5.0, 9.0, 20.0, "integer"],
    ]);
    assert_eq!(Value::from_iter(bars), expected);
}

/// Perfetto ignores a beginning when 512 slices are open. It gives an end to the innermost open slice of that
/// name and, if the end has one, of that category.
fn durations_in_perfetto(json: &Value) -> Vec<f64> {
    let (mut open, mut durations) = (Vec::<&Value>::new(), Vec::new());
    for event in list(&json["traceEvents"]) {
        let is_ended = |slice: &&Value| {
            slice["name"] == event["name"] && (event["cat"].is_null() || slice["cat"] == event["cat"])
        };
        if event["ph"] == "B" && open.len() < 512 {
            open.push(event);
        } else if event["ph"] == "E"
            && let Some(at) = open.iter().rposition(is_ended)
        {
            durations.push(event["ts"].as_f64().unwrap() - open.remove(at)["ts"].as_f64().unwrap());
        }
    }
    durations
}

#[test]
fn recursion_too_deep_for_perfetto_leaves_the_outer_slices_their_lengths() {
    for (depth, is_noted) in [(512, false), (513, true), (700, true)] {
        let mut sketch = Sketch::sampled();
        let thread = sketch.thread("main");
        for stack in [depth, 512].map(|depth| sketch.stack(std::iter::repeat_n("r", depth))) {
            sketch.sample(thread, stack, MS);
        }
        let (bytes, notes) = export(Export::new(&sketch.finish()), Format::Chrome).unwrap();
        assert_eq!(durations_in_perfetto(&serde_json::from_slice(&bytes).unwrap()), [2000.0; 512]);
        assert_eq!(notes.iter().any(|note| note.contains("512")), is_noted);
        assert_eq!(bytes.last(), Some(&b'}'));
    }
}
