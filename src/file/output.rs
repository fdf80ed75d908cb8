//! The locked file that a running profiler appends to, and the rules for replacing any profile.

use std::fs::{File, Metadata, TryLockError};
use std::io::{self, ErrorKind, Seek, Write};
use std::mem::ManuallyDrop;
use std::path::{Path, PathBuf};

use super::ReadFault;
use super::chunk::read_header;
use crate::os::{self, FileId};

/// Fails unless `file` is empty or a profile.
fn check_replaceable(mut file: &File) -> io::Result<()> {
    file.rewind()?;
    match read_header(&mut file) {
        Err(ReadFault::Io(error)) => Err(error),
        Err(ReadFault::Foreign) => Err(io::Error::new(
            ErrorKind::AlreadyExists,
            "it exists and is not a profile, so it is left as it is",
        )),
        _ => Ok(()),
    }
}

/// A file system without locks cannot report a conflict, so only `WouldBlock` is an error.
fn check_lock(result: Result<(), TryLockError>) -> io::Result<()> {
    match result {
        Err(TryLockError::WouldBlock) => {
            Err(io::Error::new(ErrorKind::ResourceBusy, "another profiler is writing it"))
        }
        _ => Ok(()),
    }
}

/// Checks that `path` may be replaced. No profiler can start on that file while the result is open.
pub(super) fn lock_for_replacement(path: &Path) -> io::Result<Option<File>> {
    if !path.is_file() {
        return Ok(None);
    }
    let file = File::open(path)?;
    check_lock(file.try_lock_shared())?;
    check_replaceable(&file)?;
    Ok(Some(file))
}

fn get_file_id(path: impl AsRef<Path>) -> io::Result<FileId> {
    Ok(FileId::from(&path.as_ref().metadata()?))
}

/// An output that no other profiler can take. It must stay on the thread that created it, whose descriptor
/// table it is in.
pub(super) struct OutputFile {
    /// Absolute, because the program may change its working directory.
    path: PathBuf,
    /// In a shared table the program may close this descriptor and reuse the number, so use [`Self::get_file`].
    file: ManuallyDrop<File>,
    id: FileId,
    /// False for a pipe or a device, which cannot be verified or rewritten.
    is_regular: bool,
    /// After a `chroot` this differs from the id of `/`, and `path` no longer names the file.
    root_id: Option<FileId>,
    /// The number of bytes written since the file was last emptied.
    length: u64,
}

impl OutputFile {
    /// Creates, locks and empties the file at the absolute `path`.
    pub(super) fn create(path: &Path) -> io::Result<Self> {
        let is_regular = path.metadata().map_or(true, |metadata| metadata.is_file());
        let file = Self::open(path, is_regular, true)?;
        if is_regular {
            check_lock(file.try_lock())?;
            check_replaceable(&file)?;
            file.set_len(0)?;
        }
        let (id, root_id) = (FileId::from(&file.metadata()?), get_file_id("/").ok());
        Ok(OutputFile {
            path: path.into(),
            file: ManuallyDrop::new(file),
            id,
            is_regular,
            root_id,
            length: 0,
        })
    }

    fn open(path: &Path, is_regular: bool, may_create: bool) -> io::Result<File> {
        let file = File::options().read(is_regular).append(true).create(may_create).open(path)?;
        Ok(if os::has_private_descriptors() { file } else { os::move_to_high_descriptor(file) })
    }

    pub(super) fn get_length(&self) -> u64 {
        self.length
    }

    fn is_same_file(&self, metadata: io::Result<Metadata>) -> bool {
        metadata.is_ok_and(|metadata| FileId::from(&metadata) == self.id)
    }

    fn owns_descriptor(&self) -> bool {
        os::has_private_descriptors() || self.is_same_file(self.file.metadata())
    }

    /// Reopens the file if the program has closed its descriptor.
    fn get_file(&mut self) -> io::Result<&File> {
        if !self.owns_descriptor() {
            let file = Self::open(&self.path, self.is_regular, false)?;
            if !self.is_same_file(file.metadata()) {
                return Err(io::Error::other(
                    "the program closed its descriptor, and the path names another file",
                ));
            }
            // A forked child may still hold the old lock.
            _ = file.try_lock();
            self.file = ManuallyDrop::new(file);
        }
        Ok(&self.file)
    }

    fn has_root_changed(&self) -> bool {
        get_file_id("/").ok() != self.root_id
    }

    /// Whether the file still has its name.
    fn is_at_path(&mut self) -> bool {
        match get_file_id(&self.path) {
            Ok(id) if id == self.id => true,
            // After `chroot` or `setuid` the path cannot be resolved, so only a deletion can be detected.
            Err(error) if error.kind() == ErrorKind::PermissionDenied => self.is_linked(),
            _ => self.has_root_changed() && self.is_linked(),
        }
    }

    fn is_linked(&mut self) -> bool {
        let metadata = self.get_file().and_then(File::metadata);
        cfg_select! {
            unix => { metadata.is_ok_and(|metadata| std::os::unix::fs::MetadataExt::nlink(&metadata) > 0) }
            _ => { metadata.is_ok() }
        }
    }

    fn has_expected_length(&mut self) -> bool {
        let length = self.length;
        self.get_file().and_then(File::metadata).is_ok_and(|metadata| metadata.len() == length)
    }

    /// False if the file was deleted, moved, truncated or replaced.
    pub(super) fn is_intact(&mut self) -> bool {
        !self.is_regular || (self.is_at_path() && self.has_expected_length())
    }

    /// Call this after appending. If the file was truncated in the meantime, it now starts with a chunk, which
    /// [`clear`](Self::clear) would take for another program's data.
    pub(super) fn discard_if_truncated(&mut self) {
        if self.is_regular && !self.has_expected_length() {
            _ = self.get_file().and_then(|file| file.set_len(0));
        }
    }

    /// Puts an empty file at the path, unless another profiler or anything but a profile is there now.
    pub(super) fn clear(&mut self) -> io::Result<()> {
        if self.is_at_path() {
            let file = self.get_file()?;
            check_replaceable(file)?;
            file.set_len(0)?;
            self.length = 0;
        } else if self.has_root_changed() {
            return Err(io::Error::other("the process has changed its root directory"));
        } else {
            *self = OutputFile::create(&self.path)?;
        }
        Ok(())
    }
}

impl Write for OutputFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let count = self.get_file()?.write(bytes)?;
        self.length += count as u64;
        Ok(count)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Drop for OutputFile {
    fn drop(&mut self) {
        if self.owns_descriptor() {
            // In a shared table a forked child has inherited the lock, so closing the file would not release it.
            _ = self.file.unlock();
            #[allow(unsafe_code, reason = "a descriptor that the program has reused must not be closed")]
            // SAFETY: `file` is not used again.
            unsafe {
                ManuallyDrop::drop(&mut self.file);
            }
        }
    }
}
