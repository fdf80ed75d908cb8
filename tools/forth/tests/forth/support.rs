//! Running a program, and asking its profile simple questions.

#[allow(dead_code, reason = "the library's tests use the rest")]
#[path = "../../../../tests/support/mod.rs"]
mod library;

pub use library::*;
use opscope::{Level, Options, Profile};
use opscope_forth::{Error, Forth};

pub const FIB: &str = ": fib dup 2 < if exit then dup 1- recurse swap 2 - recurse + ;\n";

/// What a program prints without a profiler, followed by its error.
pub fn bare(text: impl AsRef<[u8]>) -> String {
    let mut output = Vec::new();
    let ran = Forth::new(&mut output).evaluate("t.fs", text.as_ref());
    transcript(&output, ran)
}

pub fn transcript(output: &[u8], ran: Result<(), Error>) -> String {
    String::from_utf8_lossy(output).into_owned() + &ran.err().map_or(String::new(), |error| error.to_string())
}

pub fn profiled(
    options: impl Into<Options>,
    run: impl FnOnce(&mut Forth) -> Result<(), Error>,
) -> (String, Profile) {
    let (mut output, (profiler, mut probe)) = (Vec::new(), opscope::start(options).unwrap());
    let ran = run(&mut Forth::new(&mut output).profiled(&profiler, &mut probe));
    drop(probe);
    let profile = profiler.finish().unwrap();
    assert_eq!(misuses(&profile), 0);
    (transcript(&output, ran), profile)
}

pub fn counted(text: &str) -> Profile {
    profiled(Level::Count, |forth| forth.evaluate("t.fs", text.as_bytes())).1
}

/// Each level, with the flight recorder and without.
pub fn every_setup() -> impl Iterator<Item = Options> {
    Level::ALL.into_iter().flat_map(|level| [0, 64].map(|history| Options { history, ..level.into() }))
}

/// The peak of a watermark, and the stack that reached it.
pub fn peak_and_stack(profile: &Profile, watermark: &str) -> (i64, String) {
    let mark = peak(profile, watermark);
    (mark.peak, path(profile, mark.stack.unwrap()))
}
