//! `opscope record x.py`, against a stand-in for Python. The package's own tests are in `tools/python`.

#![cfg(all(feature = "hosts", unix))]

mod folder;

use std::os::unix::fs::PermissionsExt;

use folder::{Folder, Outcome};

/// Records `work.py` where PATH has only this interpreter.
fn record(interpreter: Option<(&str, &str)>, options: &str) -> Outcome {
    let folder = Folder::holding("work.py", "");
    if let Some((name, script)) = interpreter {
        // A shell writes it: a file that this process had open could still be busy in another test's child.
        let write = ["printf '#!/bin/sh\\n%s\\n' \"$1\" > \"$0\"", name, script];
        assert!(folder.command("sh", "-c").args(write).status().unwrap().success());
        std::fs::set_permissions(folder.path(name), PermissionsExt::from_mode(0o755)).unwrap();
    }
    Outcome::of(folder.opscope(&format!("record {options} work.py --level a~b")).env("PATH", folder.root()))
}

/// It has the package; as the program, it prints its arguments and fails.
const ECHO: &str = "[ \"$1\" = -m ] || exit 0; printf '%s|' \"$@\"; exit 7";

#[test]
fn the_options_the_arguments_and_the_exit_status_pass_through() {
    for name in ["python", "python3"] {
        let Outcome { status, stdout, .. } = record(Some((name, ECHO)), "--level=time --rate=50 -q -o é~1");
        assert_eq!(status, 7);
        assert!(stdout.starts_with("-m|opscope|--level=time|--rate=50|"), "{stdout}");
        assert!(stdout.ends_with("|--quiet|--output=é 1|--|work.py|--level|a b|"), "{stdout}");
    }
}

#[test]
fn what_is_missing_is_named() {
    let cases = [
        (Some(("python", "exit 1")), "--rate=1", "python -m pip install"),
        (None, "--rate=1", "no python on PATH"),
        (Some(("python", ECHO)), "--threads=2", "starts its own threads"),
    ];
    for (interpreter, option, advice) in cases {
        let Outcome { status, stdout, stderr } = record(interpreter, option);
        assert_eq!((status, stdout.as_str()), (2, ""));
        assert!(stderr.contains(advice), "{stderr}");
    }
}
