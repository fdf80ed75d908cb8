//! A profile that keeps up with its file, also when the process is restarted and writes the file anew.

use std::fs::File;
use std::io::{ErrorKind, Read};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use opscope::Profile;
use opscope::file::{ReadError, ReadFault, Reader};

/// So many bytes cover the checksum of the first chunk, which has the time when the run started.
const HEAD_BYTES: u64 = 64;

/// How long a process that was started together with its follower may take to create the file.
const GRACE: Duration = Duration::from_secs(1);

/// Follows the totals in a file, in memory that does not grow with the length of the run.
#[derive(Debug)]
pub struct Follower {
    path: PathBuf,
    reader: Reader,
    head: Vec<u8>,
}

impl Follower {
    /// Reads what the file has so far. It waits a second for one that does not exist yet.
    ///
    /// # Errors
    /// If the file cannot be read, is not a profile, or is of a newer version.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, ReadError> {
        let is_early = |error: &ReadError| match &error.cause {
            ReadFault::Io(cause) => cause.kind() == ErrorKind::NotFound,
            cause => matches!(cause, ReadFault::Empty),
        };
        let started = Instant::now();
        loop {
            match Self::read(path.as_ref()) {
                Err(error) if is_early(&error) && started.elapsed() < GRACE => std::thread::sleep(GRACE / 20),
                outcome => return outcome,
            }
        }
    }

    fn read(path: &Path) -> Result<Self, ReadError> {
        let head = head_of(path);
        let mut reader = Reader::open(path)?.without_timeline();
        reader.refresh()?;
        Ok(Follower { path: path.into(), reader, head })
    }

    /// Reads what is new, and says whether there was anything. While no profile is at the path, the last one
    /// that was there stands.
    ///
    /// # Errors
    /// If the system cannot read the file.
    pub fn refresh(&mut self) -> Result<bool, ReadError> {
        let head = head_of(&self.path);
        if head != self.head
            && let Ok(successor) = Self::read(&self.path)
        {
            *self = successor;
            return Ok(true);
        }
        self.reader.refresh()
    }

    /// Everything that was read so far.
    pub fn profile(&self) -> &Profile {
        self.reader.profile()
    }
}

/// The first bytes of a file. If they cannot be read, the reader will say why.
fn head_of(path: &Path) -> Vec<u8> {
    let mut head = Vec::new();
    _ = File::open(path).and_then(|file| file.take(HEAD_BYTES).read_to_end(&mut head));
    head
}
