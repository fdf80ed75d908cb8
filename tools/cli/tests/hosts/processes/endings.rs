//! However a program ends or waits, it behaves as without the profiler, and the profile is kept.

use std::io::Read;

use super::*;

#[test]
fn the_guests_own_exit_ends_it_with_a_whole_profile() {
    each_host(|stage| {
        let output = stage.command(Level::Time, "stop", 10).output().unwrap();
        assert!(output.status.success() && output.stdout.is_empty(), "{output:?}");
        assert_eq!(["unit", "quit"].map(|name| calls_of(&stage.profile(), name)), [10, 1]);
    });
}

#[test]
fn a_signal_ends_it_and_loses_nothing_that_was_written() {
    for signal in [libc::SIGINT, libc::SIGHUP, libc::SIGTERM, libc::SIGKILL] {
        each_host(|stage| {
            let mut child = stage.command(Level::Count, "forever", 10).spawn().unwrap();
            stage.wait_until(&mut child, |profile| calls_of(profile, "tiny") > 0);
            send_signal(&child, signal);
            let output = child.wait_with_output().unwrap();
            let is_caught = signal == libc::SIGINT && stage.host.language == Language::Lua;
            assert_eq!(text(&output.stderr).contains("interrupted!"), is_caught, "{output:?}");
            assert_eq!(output.status.signal(), (!is_caught).then_some(signal));

            let profile = opscope::file::read(&stage.output).unwrap();
            let is_finished = signal != libc::SIGKILL;
            assert_eq!((calls_of(&profile, "unit"), profile.runs()[0].finished), (10, is_finished));
        });
    }
}

#[test]
fn a_blocked_write_is_wall_time_of_that_call_and_goes_on_unharmed() {
    each_host(|stage| {
        // Between samples the module has no hook, so it cannot know where a blocked thread is.
        let place = if stage.host.is_module { "[waiting]" } else { "shout" };
        let idle_ns = |profile: &Profile| -> u64 {
            weights_within(profile, place)
                .map(|weight| weight.wall_ns.saturating_sub(4 * weight.cpu_ns))
                .sum()
        };
        let mut child = stage.command(Level::Sample, "flood", 5000).spawn().unwrap();
        stage.wait_until(&mut child, |profile| idle_ns(profile) > 200_000_000);
        let output = child.wait_with_output().unwrap();
        assert!(output.status.success() && text(&output.stdout) == "0123456789abcde\n".repeat(5000));
    });
}

#[test]
fn a_reader_that_goes_away_ends_it_quietly() {
    each_host(|stage| {
        let mut child = stage.command(Level::Count, "flood", 1 << 30).spawn().unwrap();
        child.stdout.take().unwrap().read_exact(&mut [0; 16]).unwrap();
        let output = child.wait_with_output().unwrap();
        // The module has no quiet option.
        let expected =
            if stage.host.is_module { format!("Wrote {}\n", stage.output.display()) } else { String::new() };
        assert_eq!((output.status.signal(), text(&output.stderr)), (Some(libc::SIGPIPE), &*expected));
        assert!(calls_of(&stage.profile(), "shout") > 0);
    });
}
