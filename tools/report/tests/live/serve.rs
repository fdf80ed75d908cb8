//! The server, on loopback.

use std::io::{Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::path::Path;
use std::sync::Arc;

use opscope_report::live::Server;

use crate::process::{Process, until};
use crate::readback;

struct Running(Arc<Server>);

impl Running {
    fn start(path: &Path) -> Self {
        let server = Arc::new(Server::bind(path, "127.0.0.1:0").unwrap());
        let running = Running(server.clone());
        std::thread::spawn(move || server.run());
        running
    }

    fn ask(&self, request: &str) -> (u16, Vec<u8>) {
        let (mut stream, mut answer) = (TcpStream::connect(self.0.address()).unwrap(), Vec::new());
        write!(stream, "{request} HTTP/1.0\r\n\r\n").unwrap();
        stream.read_to_end(&mut answer).unwrap();
        let body = answer.windows(4).position(|bytes| bytes == b"\r\n\r\n").unwrap() + 4;
        (str::from_utf8(&answer[9..12]).unwrap().parse().unwrap(), answer.split_off(body))
    }

    fn metrics(&self) -> String {
        String::from_utf8(self.ask("GET /metrics").1).unwrap()
    }

    /// The leaves of a profile's stacks.
    fn leaves(&self, query: &str) -> String {
        let mut leaves = String::new();
        let (_, body) = self.ask(&format!("GET /debug/pprof/profile{query}"));
        readback::pprof(&body, &mut |stack, _| leaves += stack.last().unwrap());
        leaves
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.0.stop();
    }
}

#[test]
fn a_window_has_only_what_happened_in_it() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("live.opscope");
    let (mut process, server) = (Process::start(&path), Running::start(&path));
    for name in ["early", "late"] {
        process.stay_in(name);
        until(|| server.leaves(""), |leaves| leaves.contains(name));
    }
    let window = until(|| server.leaves("?seconds=1"), |leaves| !leaves.is_empty());
    assert!(window.contains("late") && !window.contains("early") && server.leaves("").contains("early"));
    process.finish();
    assert_eq!(server.leaves("?seconds=1"), "");
}

#[test]
fn metrics_have_counters_and_watermarks_under_valid_labels() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("live.opscope");
    let (mut process, server) = (Process::start(&path), Running::start(&path));
    process.stay_in("f");
    process.probe.count(process.profiler.counter("cache\nhits"), 42);
    let queue = process.profiler.watermark("queue");
    [9, 3].into_iter().for_each(|length| process.probe.set(queue, length));
    process.finish();
    let metrics = server.metrics();
    let series = |name: &str, own: &str, value: u64| {
        let labels = format!(r#"host="box",label_job="x",my_zone="a\"b",{own}process="app",thread="worker""#);
        assert!(metrics.contains(&format!("\nopscope_{name}{{{labels}}} {value}\n")), "{name} in\n{metrics}");
    };
    series("events_total", r#"name="cache\\nhits","#, 42);
    series("heap_bytes", "", 2048);
    series("heap_peak_bytes", "", 8192);
    series("stack_peak_frames", "", 2);
    series("watermark", r#"name="queue","#, 3);
    series("watermark_peak", r#"name="queue","#, 9);
    assert_eq!(metrics.matches("\nopscope_watermark").count(), 2);
    series("calls_total", "", 2);
    assert!(!metrics.contains("cost_total"));
}

/// The series of `run_finished`, for runs with these labels.
fn finished(runs: &[&[(&str, &str)]]) -> Vec<String> {
    let run = |labels: &&[(&str, &str)]| {
        let labels = labels.iter().map(|&(key, value)| (key.into(), value.into())).collect();
        opscope::profile::Run { labels, finished: true, ..Default::default() }
    };
    let (symbols, totals, timeline) = Default::default();
    let profile = opscope::Profile::new(runs.iter().map(run).collect(), symbols, totals, timeline).unwrap();
    let metrics = opscope_report::live::metrics(&profile);
    metrics.lines().filter_map(|line| line.strip_prefix("opscope_run_finished")).map(Into::into).collect()
}

#[test]
fn series_that_differ_only_in_an_empty_label_are_one() {
    assert_eq!(finished(&[&[("host", "a")], &[("host", "a"), ("zone", "")]]), [r#"{host="a"} 1"#]);
}

#[test]
fn labels_that_come_to_one_name_are_all_kept() {
    let labels = [("a-b", "1"), ("a.b", "2"), ("a_b", "3"), ("job", "4"), ("label_job", "5")];
    assert_eq!(finished(&[&labels]), [r#"{a_b="3",a_b_="1",a_b__="2",label_job="5",label_job_="4"} 1"#]);
}

#[test]
fn bad_requests_are_refused_and_a_taken_address_is_named() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("live.opscope");
    Process::start(&path).finish();
    let server = Running::start(&path);
    for seconds in ["0", "-1", "soon", "", "3601"] {
        assert_eq!(server.ask(&format!("GET /debug/pprof/profile?seconds={seconds}")).0, 400);
    }
    assert_eq!(
        ["GET /live.opscope", "POST /metrics", "GET /"].map(|request| server.ask(request).0),
        [404, 405, 200]
    );

    let taken = server.0.address().to_string();
    assert!(Server::bind(&path, &taken).err().unwrap().to_string().contains(&taken));
    assert!(Server::DEFAULT_ADDRESS.parse::<SocketAddr>().unwrap().ip().is_loopback());
}
