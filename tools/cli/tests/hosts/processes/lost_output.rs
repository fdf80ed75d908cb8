//! The output is deleted, truncated or replaced while the program runs.

use std::fs;

use super::*;

/// Runs a program that has called `unit` 10 times, applies `damage` to its output, and terminates it.
fn run_with_damage(stage: &Stage, damage: impl Fn(&Path)) -> std::process::Output {
    let mut child = stage.command(Level::Count, "forever", 10).spawn().unwrap();
    stage.wait_until(&mut child, |profile| calls_of(profile, "tiny") > 0);
    damage(&stage.output);
    send_signal(&child, libc::SIGTERM);
    child.wait_with_output().unwrap()
}

#[test]
fn a_lost_output_is_written_again_with_complete_totals() {
    let damages: [fn(&Path); 2] =
        [|path| fs::remove_file(path).unwrap(), |path| fs::File::create(path).map(drop).unwrap()];
    for damage in damages {
        each_host(|stage| {
            let output = run_with_damage(&stage, damage);
            assert!(!text(&output.stderr).contains("cannot"), "{output:?}");
            assert_eq!(calls_of(&stage.profile(), "unit"), 10);
        });
    }
}

#[test]
fn another_programs_file_at_the_output_path_is_kept_and_reported() {
    each_host(|stage| {
        let output = run_with_damage(&stage, |path| {
            fs::write(path.with_extension("new"), "notes").unwrap();
            fs::rename(path.with_extension("new"), path).unwrap();
        });
        let stderr = text(&output.stderr);
        assert!(stderr.contains("could not be written again") && !stderr.contains("Wrote"), "{output:?}");
        assert_eq!(fs::read(&stage.output).unwrap(), b"notes");
    });
}
