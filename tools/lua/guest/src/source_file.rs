//! The hash of a source file. Reading a file takes two thread switches, so one that a program loads repeatedly is read once.

use std::cell::RefCell;
use std::path::Path;
use std::time::{Duration, SystemTime};

use foldhash::HashMap;
use opscope::Source;
use opscope::os::{FileId, run_file_io};

/// A file that was modified more recently could change again without its timestamp changing.
const TIMESTAMP_RESOLUTION: Duration = Duration::from_secs(2);
const MAX_CACHED_FILES: usize = 4096;

#[derive(PartialEq, Eq, Hash)]
struct FileVersion {
    id: FileId,
    length: u64,
    modified: SystemTime,
}

thread_local!(static HASHES: RefCell<HashMap<FileVersion, u64>> = RefCell::default());

/// [`Source::hash_of`] the file at `path`. `None` unless it is a regular file: reading a pipe again would take
/// input from the guest.
pub(crate) fn hash_file(path: &Path) -> Option<u64> {
    let metadata = path.metadata().ok().filter(|metadata| metadata.is_file())?;
    let version =
        FileVersion { id: (&metadata).into(), length: metadata.len(), modified: metadata.modified().ok()? };
    if let Ok(Some(hash)) = HASHES.try_with(|hashes| hashes.borrow().get(&version).copied()) {
        return Some(hash);
    }
    let hash = Source::hash_of(&run_file_io(|| std::fs::read(path)).ok()?);
    if version.modified.elapsed().is_ok_and(|age| age > TIMESTAMP_RESOLUTION) {
        _ = HASHES.try_with(|hashes| {
            let mut hashes = hashes.borrow_mut();
            if hashes.len() == MAX_CACHED_FILES {
                hashes.clear();
            }
            hashes.insert(version, hash);
        });
    }
    Some(hash)
}
