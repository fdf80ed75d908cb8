//! A seccomp filter that kills never kills because of the profiler.

use super::natives::each_lua;
use super::*;

const GROUPS: [&str; 6] = ["resources", "ipc", "timer", "network", "close_range", "private_descriptors"];

fn sum_samples(profile: &Profile, function: &str) -> u64 {
    weights_within(profile, function).map(|weight| weight.samples).sum()
}

#[test]
fn a_program_is_sampled_under_a_filter_that_kills() {
    for group in GROUPS {
        each_host(|stage| {
            let mut command = stage.command(Level::Sample, "forever", 1);
            stage.deny_system_calls(&mut command, "DENY_AT_START", group);
            let mut child = command.spawn().unwrap();
            stage.wait_until(&mut child, |profile| sum_samples(profile, "tiny") > 10);
            send_signal(&child, libc::SIGTERM);
            assert_eq!(child.wait().unwrap().signal(), Some(libc::SIGTERM), "{group}");
            assert!(sum_samples(&stage.profile(), "tiny") > 10, "{group}");
        });
    }
}

#[test]
fn a_program_is_sampled_after_it_installs_a_filter() {
    for group in GROUPS.into_iter().chain(["process"]) {
        each_lua(|stage| run_with_late_filter(&stage, stage.command(Level::Sample, "sandbox", 0), group));
    }
}

#[test]
fn a_program_is_sampled_after_it_adds_a_second_filter() {
    for group in ["resources", "timer", "private_descriptors", "process"] {
        each_lua(|stage| {
            let mut command = stage.command(Level::Sample, "sandbox", 0);
            command.env("DENY_AT_START", "network");
            run_with_late_filter(&stage, command, group);
        });
    }
}

#[test]
fn a_signal_finishes_the_profile_after_a_filter_denies_threads() {
    each_lua(|stage| {
        let mut command = stage.command(Level::Sample, "sandbox_forever", 0);
        stage.deny_system_calls(&mut command, "DENY_LATER", "process");
        let mut child = command.spawn().unwrap();
        stage.wait_until(&mut child, |profile| sum_samples(profile, "sandboxed") > 10);
        send_signal(&child, libc::SIGTERM);
        assert_eq!(child.wait().unwrap().signal(), Some(libc::SIGTERM));
        assert!(sum_samples(&stage.profile(), "sandboxed") > 10);
    });
}

/// The program loads a source file after it has installed the filter.
fn run_with_late_filter(stage: &Stage, mut command: Command, group: &str) {
    std::fs::write(stage.folder.path().join("late.lua"), "return ...").unwrap();
    stage.deny_system_calls(&mut command, "DENY_LATER", group);
    let output = command.output().unwrap();
    assert!(output.status.success(), "{group}: {output:?}");
    assert!(sum_samples(&stage.profile(), "sandboxed") > 10, "{group}");
}
