//! The profile is written however the program ends. `tests/hosts` has the endings that all hosts share.

use std::io::{BufRead, BufReader};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Stdio};

use libc::{SIGINT, SIGTERM};

use crate::support::*;

const WORK: &str = "local function work() end for _ = 1, 1000 do work() end ";

/// Starts a program, and waits until each of its threads has printed a line.
fn start(folder: &Folder, threads: usize) -> Child {
    let mut command =
        folder.opscope(&format!("record -o run.opscope --level count --threads {threads} main.lua"));
    #[allow(unsafe_code, reason = "in a background job, these tests inherit SIGINT as ignored")]
    // SAFETY: `signal` is async-signal-safe.
    unsafe {
        command.pre_exec(|| Ok(_ = libc::signal(SIGINT, libc::SIG_DFL)))
    };
    let mut child =
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    assert_eq!(BufReader::new(child.stdout.as_mut().unwrap()).lines().take(threads).count(), threads);
    child
}

#[allow(unsafe_code, reason = "the standard library can only kill")]
fn signal(child: &Child, signal: i32) {
    // SAFETY: the process is our child, and has not been waited for.
    assert_eq!(unsafe { libc::kill(child.id() as i32, signal) }, 0);
}

#[test]
fn on_an_error_with_the_flight_recorder_as_it_was_then() {
    let folder = Folder::with(format!("{WORK}\nlocal function fail(t) return t.field end\nfail()"));
    let output =
        folder.opscope("record -o run.opscope --level count --history 20 main.lua").output().unwrap();
    assert_eq!((output.status.code(), folder.calls()["work"]), (Some(1), 1000));
    let profile = folder.profile();
    let history = &profile.timeline().histories[0];
    let last = history.records.iter().rev().find_map(|record| match record.event {
        opscope::profile::Event::Bytecode { frame, pc, .. } => {
            profile.symbols()[frame.function].instruction(pc)
        }
        _ => None,
    });
    assert_eq!(
        (history.reason.as_str(), history.records.len(), &profile.symbols()[last.unwrap().opcode]),
        ("error", 20, "GETFIELD")
    );
}

#[test]
fn on_os_exit_which_lets_the_other_threads_finish() {
    let folder = Folder::with(format!(
        "if require 'opscope'.thread == 1 then os.exit(7) end os.execute 'sleep 0.2' {WORK}"
    ));
    let output = folder.opscope("record -o run.opscope --level time --threads 3 main.lua").output().unwrap();
    assert_eq!((output.status.code(), folder.calls()["work"]), (Some(7), 2000));
}

#[test]
fn on_ctrl_c_which_interrupts_every_thread_even_in_a_read() {
    for wait in ["while true do end", "while true do io.read() end"] {
        let folder = Folder::with(format!("{WORK} io.write 'ready\\n' io.flush() {wait}"));
        let threads = if wait.contains("read") { 1 } else { 2 };
        let mut child = start(&folder, threads);
        let _open = child.stdin.take();
        std::thread::sleep(std::time::Duration::from_millis(300));
        signal(&child, SIGINT);
        let output = child.wait_with_output().unwrap();
        assert_eq!(
            (output.status.code(), text(&output.stderr).matches("interrupted!").count()),
            (Some(1), threads)
        );
        assert_eq!(folder.calls()["work"], 1000 * threads as u64);
    }
}

#[test]
fn on_ctrl_c_in_a_finalizer_at_the_end_where_no_error_can_be_raised() {
    let folder = Folder::with(format!(
        "{WORK} last = setmetatable({{}}, {{__gc = function() io.write 'ready\\n' io.flush() while true do end end}})"
    ));
    let mut child = start(&folder, 1);
    signal(&child, SIGINT);
    assert_eq!((child.wait().unwrap().signal(), folder.calls()["work"]), (Some(SIGINT), 1000));
}

#[test]
fn on_a_signal_that_ends_the_process() {
    let folder = Folder::with(format!(
        "{WORK} coroutine.wrap(function() io.write 'ready\\n' io.flush() while true do end end)()"
    ));
    for signals in [&[SIGTERM][..], &[SIGINT, SIGINT]] {
        let mut child = start(&folder, 2);
        for number in signals {
            std::thread::sleep(std::time::Duration::from_millis(300));
            signal(&child, *number);
        }
        assert_eq!((child.wait().unwrap().signal(), folder.calls()["work"]), (Some(signals[0]), 2000));
        assert!(folder.profile().runs()[0].finished);
    }
}
