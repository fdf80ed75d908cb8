//! The program's file and the profile's.

use opscope::Source;

use super::*;

#[test]
fn a_program_as_people_save_it_runs_and_has_its_lines_and_the_hash_of_its_bytes() {
    each_host(|stage| {
        assert!(stage.command(Level::Count, "units", 7).output().unwrap().status.success());
        let (profile, bytes) = (stage.profile(), std::fs::read(&stage.program).unwrap());
        let (_, unit) = profile.symbols().functions().find(|(_, function)| function.name == "unit").unwrap();
        assert_eq!(
            profile.symbols()[unit.source.unwrap()],
            Source::with_text(stage.program.to_str().unwrap(), &bytes)
        );
        let line = text(&bytes).lines().nth(unit.line as usize - 1).unwrap();
        assert!(
            ["local function unit()", ": unit ", "(define (unit)"]
                .iter()
                .any(|start| line.starts_with(start))
        );
        assert_eq!(calls_of(&profile, "unit"), 7);
    });
}

#[test]
fn an_output_that_cannot_be_written_or_is_the_program_is_refused_before_the_run() {
    each_host(|mut stage| {
        let program = std::fs::read(&stage.program).unwrap();
        for path in [stage.program.clone(), stage.folder.path().join("nowhere/out"), "/dev/full".into()] {
            stage.output = path;
            let output = stage.command(Level::Sample, "flood", 1).output().unwrap();
            assert!(!output.status.success() && output.stdout.is_empty(), "{output:?}");
            assert!(text(&output.stderr).contains(stage.output.to_str().unwrap()), "{output:?}");
        }
        assert_eq!(std::fs::read(&stage.program).unwrap(), program);
    });
}

#[test]
fn a_disk_that_fills_up_is_reported_after_the_guest_has_finished() {
    each_host(|stage| {
        // A first run fills any cache, which the limit would cut short.
        assert!(stage.command(Level::Off, "units", 1).output().unwrap().status.success());
        let mut command = stage.command(Level::Trace, "flood", 2000);
        let limit = libc::rlimit { rlim_cur: 1000, rlim_max: 1000 };
        #[allow(unsafe_code, reason = "the standard library sets no limits")]
        // SAFETY: `setrlimit` is a bare system call.
        let limited =
            unsafe { command.pre_exec(move || Ok(_ = libc::setrlimit(libc::RLIMIT_FSIZE, &limit))) };
        let output = limited.output().unwrap();
        let status = if stage.host.is_module { 0 } else { 2 };
        assert_eq!((output.stdout.len(), output.status.code()), (2000 * 16, Some(status)));
        assert!(text(&output.stderr).contains(&format!("cannot write {}", stage.output.display())));
        assert!(opscope::file::read(&stage.output).unwrap().runs()[0].damage.is_some());
    });
}
