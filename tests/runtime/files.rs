//! The file is always readable, and writing it loses nothing.

use std::fs;

use opscope::{Level, Options, Profiler, file};

use crate::support::*;

/// A file of several chunks, each of which adds 15 calls.
fn recorded() -> (tempfile::NamedTempFile, Vec<u8>) {
    let (options, output) = with_file(Options { rate_hz: 1, ..Level::Trace.into() });
    let (profiler, mut probe) = opscope::start(options).unwrap();
    for _ in 0..3 {
        fib(&mut probe, register_fib(&profiler), 5);
        probe.flush();
        profiler.save_history("flush");
    }
    profiler.finish().unwrap();
    let bytes = fs::read(output.path()).unwrap();
    (output, bytes)
}

#[test]
fn a_file_cut_at_any_byte_gives_every_whole_chunk_and_says_what_is_missing() {
    let (scratch, bytes) = recorded();
    let mut seen = Vec::new();
    for len in 0..bytes.len() {
        fs::write(scratch.path(), &bytes[..len]).unwrap();
        match file::read(scratch.path()) {
            Ok(profile) => {
                let run = &profile.runs()[0];
                assert!(
                    !run.finished
                        && run
                            .damage
                            .as_ref()
                            .is_none_or(|damage| damage.offset + damage.bytes == len as u64)
                );
                seen.push(total_calls(&profile));
            }
            Err(error) => assert!(seen.is_empty(), "{len}: {error}"),
        }
    }
    seen.dedup();
    assert!(seen.is_sorted() && [0, 15, 30, 45].iter().all(|calls| seen.contains(calls)), "{seen:?}");
}

#[test]
fn no_flipped_bit_goes_unnoticed() {
    let (scratch, bytes) = recorded();
    for at in 0..bytes.len() {
        let mut flipped = bytes.clone();
        flipped[at] ^= 1 << (at % 8);
        fs::write(scratch.path(), flipped).unwrap();
        if let Ok(profile) = file::read(scratch.path()) {
            assert!(profile.runs()[0].damage.as_ref().unwrap().offset <= at as u64);
        }
    }
}

#[test]
fn what_is_not_a_profile_gets_an_error_that_names_the_file_and_the_cause() {
    let (scratch, bytes) = recorded();
    let gigabytes = [&bytes[..12], &[0; 4], &[0xff; 12]].concat();
    let newer = [&bytes[..8], &[9, 0, 0, 0]].concat();
    for (content, cause) in [
        (&b""[..], "empty"),
        (b"print('hi')", "not an opscope profile"),
        (&newer, "version 9"),
        (&gigabytes, "impossible size"),
    ] {
        fs::write(scratch.path(), content).unwrap();
        let error = file::read(scratch.path()).unwrap_err().to_string();
        assert!(error.contains(cause) && error.contains(scratch.path().to_str().unwrap()), "{error}");
    }
}

#[test]
fn a_reader_follows_a_file_that_grows_byte_by_byte() {
    let (scratch, bytes) = recorded();
    fs::write(scratch.path(), &bytes[..12]).unwrap();
    let (mut reader, mut growing) = (
        file::Reader::open(scratch.path()).unwrap(),
        fs::File::options().append(true).open(scratch.path()).unwrap(),
    );
    for byte in &bytes[12..] {
        std::io::Write::write_all(&mut growing, &[*byte]).unwrap();
        reader.refresh().unwrap();
    }
    assert_eq!((total_calls(reader.profile()), reader.profile().runs()[0].finished), (45, true));
}

#[test]
fn the_file_grows_without_being_asked() {
    let (options, output) = with_file(Level::Count);
    let (profiler, mut probe) = opscope::start(options).unwrap();
    fib(&mut probe, register_fib(&profiler), 5);
    let read =
        || (std::thread::sleep(std::time::Duration::from_millis(50)), file::read(output.path()).unwrap()).1;
    let profile = std::iter::repeat_with(read).take(400).find(|profile| total_calls(profile) == 15).unwrap();
    assert!(!profile.runs()[0].finished);
}

#[test]
fn only_an_empty_file_or_a_profile_is_replaced() {
    let (scratch, _) = recorded();
    let profile = file::read(scratch.path()).unwrap();
    file::write(scratch.path(), &profile.clone().merge(&profile)).unwrap();
    assert_eq!(total_calls(&file::read(scratch.path()).unwrap()), 90);

    fs::write(scratch.path(), "print('precious')").unwrap();
    assert!(file::write(scratch.path(), &profile).unwrap_err().to_string().contains("not a profile"));
    assert!(Profiler::start(Options { output: Some(scratch.path().into()), ..Options::default() }).is_err());
    assert_eq!(fs::read_to_string(scratch.path()).unwrap(), "print('precious')");
}

#[test]
#[cfg(target_os = "linux")]
fn an_unwritable_output_is_refused_before_the_run() {
    for (path, cause) in [("/dev/full", "No space left"), ("/no/such/folder/run.opscope", "No such file")] {
        let error = Profiler::start(Options { output: Some(path.into()), ..Options::default() }).unwrap_err();
        assert!(error.to_string().contains(path) && error.to_string().contains(cause), "{error}");
    }
}

#[test]
fn a_file_that_another_profiler_is_writing_is_refused_and_stays_whole() {
    let (options, output) = with_file(Level::Count);
    let (first, mut probe) = opscope::start(options.clone()).unwrap();
    fib(&mut probe, register_fib(&first), 5);
    let error = Profiler::start(options.clone()).unwrap_err().to_string();
    assert!(error.contains("another profiler is writing it"), "{error}");
    assert_eq!(first.finish().unwrap().totals(), file::read(output.path()).unwrap().totals());
    Profiler::start(options).unwrap().finish().unwrap();
    assert!(file::read(output.path()).unwrap().totals().calls.is_empty());
}
