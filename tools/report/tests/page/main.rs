//! The HTML page, as far as it can be checked without a browser. `.ci/page` runs the tests in `browser/`.

mod contents;
#[path = "../support/guest.rs"]
mod guest;
mod limits;
mod profiles;
#[path = "../support/sketch.rs"]
mod sketch;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use opscope::Profile;
use opscope_report::page::{self, Limits};
use serde_json::Value;

fn html(profile: &Profile, limits: &Limits) -> String {
    let mut html = Vec::new();
    page::write(profile, limits, &mut html).unwrap();
    String::from_utf8(html).unwrap()
}

/// A page's data as it stands there.
fn packed(html: &str) -> &str {
    let (_, rest) = html.split_once(r#"type="application/octet-stream">"#).unwrap();
    rest.split_once("</script>").unwrap().0
}

/// The data that the page of a profile gives its script.
fn data(profile: &Profile, limits: &Limits) -> Value {
    let gzipped = STANDARD.decode(packed(&html(profile, limits))).unwrap();
    serde_json::from_reader(std::io::BufReader::new(flate2::read::GzDecoder::new(&gzipped[..]))).unwrap()
}

fn numbers(list: &Value) -> Vec<u64> {
    list.as_array().unwrap().iter().map(|number| number.as_u64().unwrap()).collect()
}

/// The rows of one of the page's tables, each with its keys.
fn rows(data: &Value, table: &str) -> Vec<Value> {
    let table = &data["tables"][table];
    let keys = table["keys"].as_array().unwrap().iter().map(|key| key.as_str().unwrap());
    let row = |cells: &Value| Value::from_iter(keys.clone().zip(cells.as_array().unwrap().clone()));
    table["cells"].as_array().unwrap().iter().map(row).collect()
}

/// The stack of each node of the page's tree, as `root/…/leaf`.
fn stacks(data: &Value) -> Vec<String> {
    let mut path = Vec::new();
    let nodes = numbers(&data["tree"]["depth"]).into_iter().zip(numbers(&data["tree"]["frame"]));
    let stack = |(depth, frame): (u64, u64)| {
        path.truncate(depth as usize);
        path.push(data["frames"][frame as usize]["name"].as_str().unwrap());
        path[1..].join("/")
    };
    nodes.map(stack).collect()
}

/// Each stack's weight on each thread by the metric at `index`, as `thread stack weight`.
fn weights(data: &Value, index: usize) -> Vec<String> {
    let (stacks, weights) = (stacks(data), &data["tree"]["weights"][index]);
    let [threads, nodes, values] = ["thread", "node", "value"].map(|column| numbers(&weights[column]));
    let row = |at: usize| format!("{} {} {}", threads[at], stacks[nodes[at] as usize], values[at]);
    (0..nodes.len()).map(row).collect()
}
