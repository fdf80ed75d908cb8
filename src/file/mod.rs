//! The profile file: a header, then checksummed chunks that are only ever appended.
//!
//! It is readable at any moment, also while it is written and after its writer was killed.

mod appender;
mod budget;
mod chunk;
mod error;
pub mod limits;
mod output;
mod reader;
mod reel;

use std::fs::{self, File};
use std::io::{self, BufWriter};
use std::ops::ControlFlow;
use std::path::Path;

pub(crate) use appender::{Appender, Batch};
pub use chunk::VERSION;
pub use error::{ReadError, ReadFault, WriteError};
pub use reader::Reader;
pub(crate) use reel::Reel;

use crate::os;
use crate::profile::{Entry, Profile, Record};
use crate::symbols::{Symbols, ThreadId};

/// Reads a profile, with its timeline. Of a damaged or unfinished file it reads every whole chunk before the
/// damage, and [`Run::damage`](crate::profile::Run::damage) says what is missing.
///
/// # Errors
/// If the file cannot be read, is not a profile, is of a newer version, or is past one of the [`limits`].
pub fn read(path: impl AsRef<Path>) -> Result<Profile, ReadError> {
    Reader::open(path)?.into_profile()
}

/// Like [`read`], but without the timeline, in memory that does not grow with the length of the run.
///
/// # Errors
/// As for [`read`].
pub fn read_totals(path: impl AsRef<Path>) -> Result<Profile, ReadError> {
    Reader::open(path)?.without_timeline().into_profile()
}

/// Calls `visit` with each record of a trace, until it breaks. Each thread's records come in their order;
/// the order between threads means nothing. Returns the totals as far as they were read.
///
/// # Errors
/// As for [`read`].
pub fn read_trace(
    path: impl AsRef<Path>,
    mut visit: impl FnMut(&Symbols, ThreadId, Record) -> ControlFlow<()>,
) -> Result<Profile, ReadError> {
    Reader::open(path)?.without_timeline().into_profile_with(Some(&mut visit))
}

/// Writes a profile. The file appears complete or not at all.
///
/// # Errors
/// If the file cannot be written, if [`check_replaceable`] fails, or if the profile exceeds the [`limits`] of
/// reading.
pub fn write(path: impl AsRef<Path>, profile: &Profile) -> Result<(), WriteError> {
    let path = path.as_ref();
    budget::Budget::admit_all(profile)
        .map_err(|limit| WriteError { path: path.into(), cause: io::Error::other(limit) })?;
    replace_atomically(path, |file| {
        let mut out = chunk::Encoder::new(BufWriter::new(file))?;
        let is_moment = |entry: &Entry| matches!(entry, Entry::Moment(_));
        out.entries(chunk::Kind::Totals, profile.entries().filter(|entry| !is_moment(entry)))?;
        out.entries(chunk::Kind::Timeline, profile.timeline().moments().map(Entry::Moment))?;
        out.flush()
    })
}

/// Copies the profile at `source`, with its timeline and trace. The copy appears complete or not at all.
///
/// # Errors
/// If `source` cannot be read, `destination` cannot be written, or [`check_replaceable`] fails for it.
pub fn copy(source: impl AsRef<Path>, destination: impl AsRef<Path>) -> Result<(), WriteError> {
    let source = source.as_ref();
    replace_atomically(destination.as_ref(), |mut file| {
        io::copy(&mut File::open(source)?, &mut file).map(drop)
    })
}

/// Checks that a profile may be written to `path`.
///
/// # Errors
/// With [`io::ErrorKind::ResourceBusy`] if a profiler is writing that file, and with
/// [`io::ErrorKind::AlreadyExists`] if the file is neither empty nor a profile.
pub fn check_replaceable(path: impl AsRef<Path>) -> Result<(), WriteError> {
    let path = path.as_ref();
    run_for_path(path, || output::lock_for_replacement(path).map(drop))
}

fn run_for_path(path: &Path, work: impl FnOnce() -> io::Result<()> + Send) -> Result<(), WriteError> {
    os::run_file_io(work).map_err(|cause| WriteError { path: path.into(), cause })
}

fn replace_atomically(
    path: &Path,
    write: impl FnOnce(File) -> io::Result<()> + Send,
) -> Result<(), WriteError> {
    run_for_path(path, || {
        let _lock = output::lock_for_replacement(path)?;
        // A link is followed, and a device or a pipe is written to, rather than replaced.
        let target = path.canonicalize().unwrap_or_else(|_| path.into());
        if target.metadata().is_ok_and(|metadata| !metadata.is_file()) {
            return write(File::create(path)?);
        }
        let temporary =
            target.with_added_extension(format!("{}-{:x}.part", std::process::id(), fastrand::u32(..)));
        let written = write(File::create_new(&temporary)?).and_then(|()| fs::rename(&temporary, &target));
        written.inspect_err(|_| _ = fs::remove_file(&temporary))
    })
}
