//! The library uses none of the program's descriptors. The test closes them all, so it has a binary of its own.

#![cfg(target_os = "linux")]

#[allow(dead_code, reason = "other test binaries use the rest")]
mod support;

use std::fs::{self, File};
use std::io::{Read, Write};

use opscope::{Level, Options, file};
use support::*;

#[test]
fn closing_and_reusing_every_descriptor_harms_neither_side() {
    let directory = tempfile::tempdir().unwrap();
    let get_path = |name: &str| directory.path().join(name);
    let (mut pipe_reader, pipe_writer) = std::io::pipe().unwrap();
    let (profiler, mut probe) =
        opscope::start(Options { output: Some(get_path("run")), ..Level::Count.into() }).unwrap();

    // This would block if one of the profiler's threads had a copy of the other end.
    drop(pipe_writer);
    assert_eq!(pipe_reader.read(&mut [0]).unwrap(), 0);
    drop(pipe_reader);

    #[allow(unsafe_code, reason = "the standard library closes only what it owns")]
    // SAFETY: nothing else in this process owns a descriptor above 2.
    (3..1024).for_each(|descriptor| _ = unsafe { libc::close(descriptor) });
    let mut files = ["a", "b", "c", "d"].map(|name| (name, File::create(get_path(name)).unwrap()));
    fib(&mut probe, register_fib(&profiler), 5);
    profiler.finish().unwrap();

    for (name, file) in &mut files {
        file.write_all(b"mine").unwrap();
        assert_eq!(fs::read(get_path(name)).unwrap(), b"mine");
    }
    assert_eq!(total_calls(&file::read(get_path("run")).unwrap()), 15);
}
