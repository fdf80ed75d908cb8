//! Runs a file as a program: on this process's streams, to an exit status.

use std::io::{self, ErrorKind, LineWriter, Write};
use std::path::Path;

use opscope::{Profiler, Worker};

use crate::{Fault, Forth};

/// Runs a file and then each of `words` on a worker, and returns the exit status.
///
/// The guest prints to stdout by whole lines, so that workers do not mix theirs. An error goes to stderr.
pub fn run(profiler: &Profiler, mut worker: Worker, path: &Path, words: &[String]) -> u8 {
    let mut stdout = LineWriter::new(io::stdout());
    let forth = Forth::new(&mut stdout).profiled(profiler, &mut worker.probe);
    run_on(forth.on_thread(worker.index, worker.count), path, words)
}

/// Like [`run`], through the dispatch loop that has no probes, as the interpreter `index` of `count`.
pub fn run_bare(index: usize, count: usize, path: &Path, words: &[String]) -> u8 {
    run_on(Forth::new(&mut LineWriter::new(io::stdout())).on_thread(index, count), path, words)
}

fn run_on(mut forth: Forth, path: &Path, words: &[String]) -> u8 {
    let evaluate = |words: &String, forth: &mut Forth| forth.evaluate("-e", words.as_bytes());
    let ran =
        forth.include(path).and_then(|()| words.iter().try_for_each(|words| evaluate(words, &mut forth)));
    let Err(error) = ran else { return 0 };
    if !matches!(&error.fault, Fault::Output(cause) if cause.kind() == ErrorKind::BrokenPipe) {
        // If stderr is gone too, the status is all that is left to tell.
        let _ = writeln!(io::stderr(), "{error}");
    }
    1
}
