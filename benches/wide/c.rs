//! The [`cases`] through the C interface, each run in a process of its own: `cargo bench -p opscope-c`.

#[path = "../../tools/capi/tests/built/mod.rs"]
mod built;
mod cases;

use std::process::Command;
use std::time::Duration;

fn main() {
    let program = concat!(env!("CARGO_TARGET_TMPDIR"), "/wide");
    let mut compiler = Command::new("cc");
    compiler
        .args(["-O2", "-Iinclude", "../../benches/wide/guests.c", "-o", program])
        .arg(built::library("a"));
    assert!(compiler.args(["-pthread", "-lm", "-ldl"]).status().unwrap().success());
    cases::print(|(guest, size, operations), level, file| {
        let mut run = Command::new(program);
        run.args([guest, &size.to_string(), &operations.to_string()]);
        let output = run.env("OPSCOPE_LEVEL", level.name()).env("OPSCOPE_OUTPUT", file).output().unwrap();
        assert!(output.status.success(), "{output:?}");
        Duration::from_micros(String::from_utf8_lossy(&output.stdout).parse().unwrap())
    });
}
