//! The file that an export goes to, and what it must not overwrite.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use opscope::Profile;
use opscope::file::{self, ReadError, ReadFault, Reader};

use super::ExportError;
use crate::sources::Sources;

/// Checks that something derived from `profile` may be written to `path`.
///
/// # Errors
/// If the file there is a profile, or a source file of the profiled program.
pub fn check_destination(path: &Path, profile: &Profile) -> Result<(), ExportError> {
    // Opening a pipe or a terminal to look at its contents would block.
    if !path.is_file() {
        return Ok(());
    }
    let precious = |what| Err(ExportError::Precious { path: path.into(), what });
    if let Ok(_) | Err(ReadError { cause: ReadFault::Newer(_), .. }) = Reader::open(path) {
        return precious("a profile");
    }
    // Such a file is empty for a moment after it has been truncated.
    if file::check_replaceable(path).is_err_and(|error| error.cause.kind() == io::ErrorKind::ResourceBusy) {
        return precious("a profile that is being written");
    }
    let sources = Sources::of(profile);
    let is_target = |place: PathBuf| place.is_file() && same_file::is_same_file(place, path).unwrap_or(false);
    if profile.symbols().sources().any(|(_, source)| sources.places(&source.path).any(is_target)) {
        return precious("a source file of the profiled program");
    }
    Ok(())
}

/// A file that is created when it is first written to or flushed, so that a refused export changes nothing.
pub struct Deferred<'a> {
    path: &'a Path,
    file: Option<File>,
}

impl<'a> Deferred<'a> {
    pub fn new(path: &'a Path) -> Self {
        Deferred { path, file: None }
    }

    fn file(&mut self) -> io::Result<&mut File> {
        let file = self.file.take().map_or_else(|| File::create(self.path), Ok)?;
        Ok(self.file.insert(file))
    }
}

impl Write for Deferred<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file()?.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file()?.flush()
    }
}
