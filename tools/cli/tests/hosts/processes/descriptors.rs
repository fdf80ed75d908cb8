//! The program's descriptors are its own: it may close, reuse and redirect any of them.

use super::natives::each_lua;
use super::*;

#[test]
fn daemonizing_in_place_keeps_the_programs_files_and_the_profile() {
    // Besides the usual way, a private descriptor table comes from `unshare`, or there is none.
    for denied_group in [None, Some("close_range"), Some("private_descriptors")] {
        each_lua(|stage| {
            let mut command = stage.command(Level::Count, "daemonize", 10);
            denied_group.inspect(|group| stage.deny_system_calls(&mut command, "DENY_AT_START", group));
            let output = command.output().unwrap();
            assert!(output.status.success(), "{denied_group:?}: {output:?}");
            for index in 1..=8 {
                let contents = std::fs::read(stage.folder.path().join(format!("data{index}"))).unwrap();
                assert_eq!(contents, b"mine\n", "{denied_group:?}");
            }
            let profile = stage.profile();
            assert_eq!((calls_of(&profile, "unit"), profile.runs().len()), (20, 1), "{denied_group:?}");
        });
    }
}

#[test]
fn the_lowest_free_descriptor_is_always_the_programs() {
    for denied_group in [None, Some("private_descriptors")] {
        each_lua(|stage| {
            let mut command = stage.command(Level::Sample, "redirect", 4000);
            denied_group.inspect(|group| stage.deny_system_calls(&mut command, "DENY_AT_START", group));
            let output = command.output().unwrap();
            assert_eq!(text(&output.stdout), "0 failures\n", "{denied_group:?}: {output:?}");
        });
    }
}

#[test]
fn the_program_sees_only_the_descriptors_that_it_inherited() {
    each_lua(|stage| {
        let mut command = stage.command(Level::Sample, "descriptors", 0);
        let close_all_but_output = || {
            #[allow(unsafe_code, reason = "the standard library cannot start a process without stdin")]
            // SAFETY: both are bare system calls. The descriptor that reports a failed `exec` stays open until then.
            unsafe {
                libc::close(0);
                (3..1024).for_each(|descriptor| _ = libc::fcntl(descriptor, libc::F_SETFD, libc::FD_CLOEXEC));
            }
            Ok(())
        };
        #[allow(unsafe_code, reason = "as above")]
        // SAFETY: the closure is async-signal-safe.
        let output = unsafe { command.pre_exec(close_all_but_output) }.output().unwrap();
        assert_eq!(text(&output.stdout), "1 2\n", "{output:?}");
    });
}
