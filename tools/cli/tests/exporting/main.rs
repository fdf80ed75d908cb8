//! `export`, `top` and `serve` on the command line.

#[allow(dead_code, reason = "the other commands' tests use the rest")]
#[path = "../reading/support.rs"]
mod support;

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::Stdio;

use opscope::Level;
use opscope_report::export::Format;
use support::Folder;

fn weight(folded: &str) -> u64 {
    folded.lines().map(|line| line.rsplit_once(' ').unwrap().1.parse::<u64>().unwrap()).sum()
}

#[test]
fn a_trace_is_exported_in_every_format() {
    let folder = Folder::new();
    folder.record("a run.opscope", Level::Trace, 10);
    for format in Format::ALL {
        folder.ok(&format!("export --format {format} -o é~{format} a~run.opscope"));
        assert!(folder.path(&format!("é {format}")).metadata().unwrap().len() > 0, "{format}");
    }
}

#[test]
fn several_files_are_merged_and_filters_apply() {
    let folder = Folder::new();
    folder.record("runs/a.opscope", Level::Sample, 10);
    folder.record("runs/b.opscope", Level::Sample, 100);
    for input in ["runs/a.opscope", "runs", "--thread 1 runs"] {
        let ours = folder.json(&format!("report --view threads {input}"));
        let ours: u64 = ours.iter().map(|row| row["wall_ns"].as_u64().unwrap()).sum();
        assert!(ours > 0 && weight(&folder.ok(&format!("export --format folded -o - {input}"))) == ours);
    }
}

#[test]
fn what_cannot_be_exported_is_refused_and_nothing_is_lost() {
    let folder = Folder::new();
    folder.record("s.opscope", Level::Sample, 1);
    folder.record("t.opscope", Level::Trace, 5);
    folder.refuses("export --format lcov -o out s.opscope", "--level count");
    folder.refuses("export --format stak -o out s.opscope", "--level trace");
    folder.refuses("export --format stak -o out t.opscope t.opscope", "one file");
    folder.refuses("export --format stak -o out --thread 1 t.opscope", "no filter");
    folder.refuses("export --format folded --metric cost -o out s.opscope", "no costs");
    folder.refuses("export --format chrome --metric cpu -o out s.opscope", "--metric");
    folder.refuses("export --format flame -o out s.opscope", "speedscope");
    folder.refuses("export --format svg -o out missing.opscope", "missing.opscope");
    assert!(!folder.path("out").exists());
    folder.refuses("export --format svg -o no/where s.opscope", "no/where");
    folder.refuses("export --format svg -o ./t.opscope t.opscope", "it is a profile");
    assert_eq!(folder.calls("t.opscope"), 15);
}

#[test]
fn a_closed_pipe_ends_an_export_quietly() {
    let folder = Folder::new();
    folder.record("t.opscope", Level::Trace, 5);
    for format in Format::ALL {
        let (_, closed) = std::io::pipe().unwrap();
        let output = folder
            .opscope(&format!("export --format {format} -o - t.opscope"))
            .stdout(closed)
            .output()
            .unwrap();
        assert!(output.status.success(), "{format}: {output:?}");
    }
}

#[test]
fn top_and_serve_say_what_is_wrong() {
    let folder = Folder::new();
    folder.record("a.opscope", Level::Count, 5);
    folder.refuses("top a.opscope", "needs a terminal");
    folder.refuses("top missing.opscope", "missing.opscope");
    folder.refuses("serve --listen 127.0.0.1:0 missing.opscope", "missing.opscope");
    folder.refuses("serve --listen 127.0.0.1 a.opscope", "cannot listen on 127.0.0.1");
}

#[test]
fn serve_says_where_it_listens_and_answers_there() {
    let folder = Folder::new();
    folder.record("a.opscope", Level::Count, 5);
    let mut server =
        folder.opscope("serve --listen 127.0.0.1:0 a.opscope").stderr(Stdio::piped()).spawn().unwrap();
    let mut ask = || -> Option<String> {
        let (line, mut answer) = (BufReader::new(server.stderr.take()?).lines().next()?.ok()?, String::new());
        let mut stream = TcpStream::connect(line.split_once("http://")?.1).ok()?;
        stream.write_all(b"GET /metrics HTTP/1.0\r\n\r\n").ok()?;
        stream.read_to_string(&mut answer).ok().and(Some(answer))
    };
    let answer = ask();
    server.kill().unwrap();
    server.wait().unwrap();
    assert!(answer.unwrap().contains("size=\"5\",thread=\"worker 1\"} 10\n"));
}
