//! What a Lua program can do through a C module. The other languages cannot load one.

use super::*;

pub(super) fn each_lua(test: impl Fn(Stage)) {
    each_host(|stage| {
        if stage.host.language == Language::Lua {
            stage.compile_library("native", include_str!("../scenes/native.c"));
            test(stage);
        }
    });
}

#[test]
fn a_child_of_fork_ends_as_it_would_without_the_profiler_and_leaves_the_parents_file_whole() {
    each_lua(|stage| {
        for level in [Level::Sample, Level::Time] {
            let output = stage.command(level, "fork", 10).output().unwrap();
            // By `os.exit`, C's `exit`, SIGTERM, an error, and the end of the script.
            assert_eq!(
                (text(&output.stdout), output.status.code()),
                ("3\n3\n-15\n1\n0\n", Some(0)),
                "{output:?}"
            );
            assert!(
                !text(&output.stderr).contains("fork\n") && !text(&output.stderr).contains("cannot"),
                "{output:?}"
            );
            assert_eq!(calls_of(&stage.profile(), "unit"), if level == Level::Time { 20 } else { 0 });
        }
    });
}

#[test]
fn exit_from_c_keeps_the_status_and_the_profile() {
    each_lua(|stage| {
        let status = stage.command(Level::Count, "leave", 10).output().unwrap().status;
        assert_eq!((status.code(), calls_of(&stage.profile(), "unit")), (Some(3), 10));
    });
}

#[test]
fn only_the_guests_own_signal_interrupts_its_sleep() {
    each_lua(|stage| {
        let output = stage.command(Level::Sample, "alarm", 10).output().unwrap();
        assert_eq!(text(&output.stdout), "false\t1\n", "{output:?}");
    });
}

#[test]
fn a_coroutine_that_is_reset_and_used_again_has_none_of_its_old_frames() {
    each_lua(|stage| {
        assert!(stage.command(Level::Count, "reuse", 100).output().unwrap().status.success());
        let profile = stage.profile();
        assert_eq!((calls(&profile)["coroutine.resume>body"], peak(&profile, "stack").peak), (100, 5));
    });
}

/// The period divides the kernel's tick too. A sampler that kept step would be 25 points off or more. The module
/// takes only about 800 samples in this time, for a standard error of 1.6 points.
#[test]
fn work_with_the_period_of_the_sampler_is_not_aliased() {
    each_lua(|stage| {
        assert!(stage.command(Level::Sample, "beat", 1000).output().unwrap().status.success());
        let profile = stage.profile();
        let [early, late] = ["early", "late"].map(|function| {
            weights_within(&profile, function).map(|weight| weight.cpu_ns as f64).sum::<f64>()
        });
        let share = 100.0 * early / (early + late);
        assert!((share - 75.0).abs() < 10.0, "75% read as {share}");
    });
}
