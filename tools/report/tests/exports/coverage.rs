//! `lcov`.

use std::path::{Path, PathBuf};

use opscope::{Definition, Instruction, Next, Source};
use opscope_report::export::Format;

use crate::readback::{of_file, text};
use crate::recordings::scripted;
use crate::sketch::Sketch;

/// `check` runs three times and branches once, `unused` never runs, and `chunk` has no file.
fn record(folder: &Path) -> PathBuf {
    scripted(folder, |profiler, probe, source, _| {
        let code = |line: u32| {
            [
                Instruction::new(0, "TEST", line + 1).branch([2]),
                Instruction::new(1, "ADD", line + 2),
                Instruction::new(2, "RETURN", line + 3).next(Next::Leave),
            ]
        };
        let check = profiler.register(Definition::new("check").at(source, 1).instructions(code(1)));
        profiler.register(Definition::new("unused").at(source, 10).instructions(code(10)));
        profiler.register(Definition::new("chunk").at(&Source::new("<string>"), 1).instructions(code(1)));
        for skips in [false, true, false] {
            probe.enter(check);
            probe.step(0);
            if skips {
                probe.taken(0)
            } else {
                probe.step(1)
            }
            probe.step(2);
            probe.exit();
        }
    })
}

#[test]
fn lines_functions_and_branches_have_their_counts() {
    let folder = tempfile::tempdir().unwrap();
    let (bytes, notes) = of_file(&record(folder.path()), Format::Lcov).unwrap();
    let text = String::from_utf8(bytes).unwrap();
    let (head, body) = text.split_once("é è.toy\n").unwrap();
    let expected = "FN:2,check FN:11,unused FNDA:3,check FNDA:0,unused FNF:2 FNH:1 \
        BRDA:2,0,0,2 BRDA:2,0,1,1 BRDA:11,0,0,- BRDA:11,0,1,- BRF:4 BRH:2 \
        DA:2,3 DA:3,2 DA:4,3 DA:11,0 DA:12,0 DA:13,0 LF:6 LH:3 end_of_record ";
    assert_eq!(body.replace('\n', " "), expected);
    assert!(head.starts_with("TN:\nSF:") && notes[0].contains("<string>"));
}

#[test]
fn a_changed_source_is_not_offered_and_sources_on_another_machine_are() {
    let folder = tempfile::tempdir().unwrap();
    let (path, program) = (record(folder.path()), folder.path().join("é è.toy"));
    std::fs::write(&program, "something else").unwrap();
    assert!(of_file(&path, Format::Lcov).unwrap_err().to_string().contains("still the one that ran"));
    std::fs::remove_file(&program).unwrap();
    assert!(String::from_utf8(of_file(&path, Format::Lcov).unwrap().0).unwrap().contains("FNDA:3,check"));
}

#[test]
fn a_source_that_is_not_here_has_the_absolute_path_of_its_run() {
    let mut sketch = Sketch::new(opscope::Level::Count);
    sketch.run.directory = "/no/such/folder".into();
    sketch.function("f", "src/a.toy", 1);
    assert!(text(&sketch.finish(), Format::Lcov).starts_with("TN:\nSF:/no/such/folder/src/a.toy\n"));
}
