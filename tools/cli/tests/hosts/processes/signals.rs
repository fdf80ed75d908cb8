//! Inherited signal dispositions stay, and the profiler's handlers do no harm.

use std::io::Read;

use super::natives::each_lua;
use super::*;

#[test]
fn an_inherited_ignored_signal_stays_ignored() {
    // `lua5.4` installs its own handler for `SIGINT`.
    for signal in [libc::SIGINT, libc::SIGHUP, libc::SIGPIPE] {
        each_host(|stage| {
            if stage.host.is_module && signal == libc::SIGINT {
                return;
            }
            let mut command = stage.command(Level::Count, "forever", 1);
            set_disposition(&mut command, signal, libc::SIG_IGN);
            let mut child = command.spawn().unwrap();
            stage.wait_until(&mut child, |profile| calls_of(profile, "tiny") > 0);
            send_signal(&child, signal);
            let calls_at_signal = calls_of(&opscope::file::read(&stage.output).unwrap(), "tiny");
            stage.wait_until(&mut child, |profile| calls_of(profile, "tiny") > calls_at_signal);
            send_signal(&child, libc::SIGTERM);
            assert_eq!(child.wait().unwrap().signal(), Some(libc::SIGTERM));
        });
    }
}

#[test]
fn with_sigpipe_ignored_a_lua_program_outlives_its_reader() {
    each_lua(|stage| {
        let mut command = stage.command(Level::Count, "flood", 100_000);
        set_disposition(&mut command, libc::SIGPIPE, libc::SIG_IGN);
        let mut child = command.spawn().unwrap();
        child.stdout.take().unwrap().read_exact(&mut [0; 16]).unwrap();
        assert_eq!((child.wait().unwrap().code(), calls_of(&stage.profile(), "shout")), (Some(0), 100_000));
    });
}

#[test]
fn every_handler_runs_alone_on_the_alternate_stack() {
    each_lua(|stage| {
        let output = stage.command(Level::Sample, "handlers", 0).output().unwrap();
        assert_eq!(text(&output.stdout), "0 unsafe handlers\n", "{output:?}");
    });
}

#[test]
fn sampling_needs_little_of_the_alternate_stack() {
    each_lua(|stage| {
        let output = stage.command(Level::Sample, "alternate_stack", 0).output().unwrap();
        let (used_bytes, kernel_frame_bytes) = text(&output.stdout).trim().split_once('\t').unwrap();
        let limit = kernel_frame_bytes.parse::<usize>().unwrap() + 1024;
        // With one thread, only the module uses signals.
        assert!(
            (usize::from(stage.host.is_module)..limit).contains(&used_bytes.parse().unwrap()),
            "{output:?}"
        );
    });
}

#[test]
fn a_handler_that_chains_to_the_previous_one_keeps_the_program_alive() {
    each_lua(|stage| {
        let output = stage.command(Level::Count, "chain", 10).output().unwrap();
        assert_eq!((output.status.code(), calls_of(&stage.profile(), "unit")), (Some(0), 10), "{output:?}");
    });
}

#[test]
fn a_stack_overflow_is_caught_as_without_the_profiler() {
    each_lua(|stage| {
        let mut child = stage.command(Level::Sample, "overflow", 0).spawn().unwrap();
        stage.wait_until(&mut child, |profile| profile.runs()[0].finished);
        let output = child.wait_with_output().unwrap();
        assert!(output.status.success() && text(&output.stdout).contains("stack overflow"), "{output:?}");
    });
}
