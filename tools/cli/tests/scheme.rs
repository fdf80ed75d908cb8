//! `opscope record` on Scheme programs.

#![cfg(feature = "hosts")]

mod folder;

use std::io::Write;

use folder::{Folder, Outcome};
use serde_json::json;

const PROGRAM: &str = "(import (scheme base) (scheme process-context))

(define (fib n) (if (< n 2) n (+ (fib (- n 1)) (fib (- n 2)))))
(define (hoard xs) (hoard (cons xs xs)))

(define (visit) (for-each (lambda (x) \"first\") '(1 2 3 4 5)) (for-each (lambda (x) \"second\") '(1 2)))

(fib 10)
(visit)
(case (string->symbol (cadr (command-line)))
  ((echo) (write-string (read-line)) (exit 7))
  ((fail) (error \"bad input\" 42))
  ((hoard) (hoard '())))
";

/// One test and one program, because compiling takes seconds.
#[test]
fn a_program_keeps_its_input_output_and_status_and_its_procedures_have_names() {
    let folder = Folder::holding("fib.scm", PROGRAM);
    let record = |arguments: &str| {
        let (stdin, mut typed) = std::io::pipe().unwrap();
        typed.write_all(b"hello\n").unwrap();
        let mut command = folder.opscope(&format!("record {arguments}"));
        Outcome::of(command.env("XDG_CACHE_HOME", env!("CARGO_TARGET_TMPDIR")).stdin(stdin))
    };

    for (arguments, status, stdout, stderr, calls) in [
        ("fib.scm echo", 7, "hello", "", 177),
        ("--threads 3 fib.scm end", 0, "", "", 3 * 177),
        ("fib.scm fail", 1, "", "bad input", 177),
        ("fib.scm hoard", 1, "", "stak: fib.scm: out of memory", 177),
    ] {
        let ran = record(&format!("--level count -o p {arguments}"));
        assert_eq!((ran.status, &*ran.stdout), (status, stdout), "{arguments}: {ran:?}");
        assert!(ran.stderr.starts_with(stderr), "{arguments}: {ran:?}");
        let rows = folder.json("report --view functions p");
        let fib = rows.iter().find(|row| row["name"] == "fib").unwrap();
        assert_eq!(json!([fib["file"], fib["line"], fib["calls"]]), json!(["fib.scm", 3, calls]));
    }

    let lambdas = folder.json("report --name lambda~in~visit p");
    let mut calls = Vec::from_iter(lambdas.iter().map(|row| row["calls"].as_u64()));
    calls.sort_unstable();
    assert_eq!(calls, [Some(2), Some(5)]);

    let Outcome { status, stderr, .. } = record("missing.scm");
    assert!(status != 0 && stderr.contains("missing.scm"), "{stderr}");
}
