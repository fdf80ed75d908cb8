//! Every command, as a whole process, on small and large real inputs: `cargo bench -p opscope-cli --bench commands`.
//!
//! A figure is the median wall time of three runs, in ms. An argument keeps only the rows that contain it.
//! `top` needs `script` from util-linux for its terminal.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

use opscope_report::View;
use opscope_report::export::Format;

const OPSCOPE: &str = env!("CARGO_BIN_EXE_opscope");
const EVERYTHING: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../benches/commands/everything.lua");
/// The functions of each profile.
const SIZES: [usize; 3] = [100, 10_000, 100_000];
/// Stak's compiler takes a minute for the largest, and longer for each function as they grow.
const SCHEME_SIZES: [usize; 3] = [0, 300, 3000];
const FORTH_SIZES: [usize; 3] = [0, 10_000, 100_000];

fn opscope(arguments: &str) {
    let status = Command::new(OPSCOPE).args(arguments.split(' ')).stdout(Stdio::null()).output().unwrap();
    assert!(status.status.success(), "{arguments}: {}", String::from_utf8_lossy(&status.stderr));
}

/// From its start to the end of its first answer.
fn scrape(file: &str, page: &str) {
    let mut server = Command::new(OPSCOPE);
    let mut server =
        server.args(["serve", "--listen", "127.0.0.1:0", file]).stderr(Stdio::piped()).spawn().unwrap();
    let greeting = BufReader::new(server.stderr.take().unwrap()).lines().next().unwrap().unwrap();
    let mut connection = TcpStream::connect(greeting.split_once("http://").unwrap().1).unwrap();
    write!(connection, "GET {page} HTTP/1.0\r\n\r\n").unwrap();
    let mut answer = Vec::new();
    connection.read_to_end(&mut answer).unwrap();
    server.kill().and_then(|()| server.wait()).unwrap();
    assert!(answer.starts_with(b"HTTP/1.0 200"));
}

/// From its start, through its first screen, to its end.
fn top(file: &str) {
    let mut terminal = Command::new("script");
    terminal.args(["-qec", &format!("stty rows 40 cols 120; '{OPSCOPE}' top {file}"), "/dev/null"]);
    let mut terminal = terminal.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let (mut keys, mut screen) = (terminal.stdin.take().unwrap(), terminal.stdout.take().unwrap());
    screen.read_exact(&mut [0; 100]).and_then(|()| keys.write_all(b"q")).unwrap();
    std::io::copy(&mut screen, &mut std::io::sink()).unwrap();
    assert!(terminal.wait().unwrap().success());
}

/// Calls each of its functions twenty times.
fn scheme(functions: usize) -> String {
    let definitions = String::from_iter((0..functions).map(|n| format!("(define (f{n} x) (+ x {n}))\n")));
    let calls = String::from_iter((0..functions).map(|n| format!(" (f{n} i)")));
    format!("(import (scheme base))\n{definitions}(do ((i 0 (+ i 1))) ((= i 20)){calls})")
}

fn forth(functions: usize) -> String {
    let definitions = String::from_iter((0..functions).map(|n| format!(": f{n} {n} + ;\n")));
    let calls = String::from_iter((0..functions).map(|n| format!(" f{n}")));
    format!("{definitions}: main 0 20 0 do{calls} loop drop ; main")
}

fn main() {
    let only = std::env::args().skip(1).find(|argument| argument != "--bench").unwrap_or_default();
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("commands");
    std::fs::create_dir_all(&folder).and_then(|()| std::env::set_current_dir(&folder)).unwrap();
    let row = |name: &str, sizes: [usize; 3], work: &dyn Fn(usize)| {
        let median = |size| {
            let mut times = [(); 3].map(|()| {
                let start = Instant::now();
                work(size);
                start.elapsed()
            });
            times.sort();
            format!("{:10.1}", times[1].as_secs_f64() * 1000.0)
        };
        if name.contains(&only) {
            println!("{name:40}{}", String::from_iter(sizes.map(median)));
        }
    };
    let heading = |sizes: [usize; 3]| {
        println!("{:40}{}", "functions", String::from_iter(sizes.map(|n| format!("{n:10}"))))
    };

    heading(SIZES);
    for size in SIZES {
        let mut record = Command::new(OPSCOPE);
        record.args(format!("record -q --level trace --history 10000 -o {size}.opscope").split(' '));
        assert!(record.args([EVERYTHING, &size.to_string()]).status().unwrap().success());
    }
    let views = View::ALL.iter().map(|view| format!("report --view {view} --format json"));
    let exports = Format::ALL.iter().map(|format| format!("export --format {} -o -", format.name()));
    for command in ["report".into()].into_iter().chain(views).chain(exports) {
        row(&command, SIZES, &|size| opscope(&format!("{command} {size}.opscope")));
    }
    for command in ["diff", "merge -o sum.opscope"] {
        row(command, SIZES, &|size| opscope(&format!("{command} {size}.opscope {size}.opscope")));
    }
    for page in ["/metrics", "/debug/pprof/profile"] {
        row(&format!("serve {page}"), SIZES, &|size| scrape(&format!("{size}.opscope"), page));
    }
    row("top", SIZES, &|size| top(&format!("{size}.opscope")));

    for (extension, sizes, program) in
        [("scm", SCHEME_SIZES, scheme as fn(_) -> _), ("fs", FORTH_SIZES, forth)]
    {
        heading(sizes);
        for size in sizes {
            std::fs::write(format!("{size}.{extension}"), program(size)).unwrap();
        }
        for level in ["--bare", "--level sample", "--level count", "--level time"] {
            let record = |size| opscope(&format!("record {level} -o run.opscope {size}.{extension}"));
            row(&format!("record {level} .{extension}"), sizes, &record);
        }
    }
}
