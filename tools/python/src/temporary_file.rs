//! The file of a run without an output. Only a file keeps the complete timeline.

use std::io;
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{Sender, channel};

use opscope::os::{BackgroundThread, has_private_descriptors, spawn_background_thread};
use tempfile::NamedTempFile;

/// An unlinked file, so that not even `SIGKILL` leaves it behind. A thread holds its descriptor in a private
/// table, where the program cannot close it.
pub struct TemporaryFile {
    path: PathBuf,
    /// Dropping the sender stops the thread.
    holder: Option<(Sender<()>, BackgroundThread<io::Result<()>>)>,
}

impl TemporaryFile {
    pub fn create() -> io::Result<Self> {
        let ((stop, stopped), (send_path, receive_path)) = (channel(), channel());
        let thread = spawn_background_thread("opscope-file", move || {
            let hold = |path: PathBuf| _ = send_path.send(path).map(|()| stopped.recv());
            let named = NamedTempFile::new()?;
            if has_private_descriptors() {
                let (file, thread) = (named.into_file(), crate::threads::this_thread());
                hold(format!("/proc/self/task/{thread}/fd/{}", file.as_raw_fd()).into());
            } else {
                let path = named.into_temp_path();
                hold(path.to_path_buf());
            }
            Ok(())
        })?;
        match receive_path.recv() {
            Ok(path) => Ok(TemporaryFile { path, holder: Some((stop, thread)) }),
            Err(closed) => thread.join().map_err(io::Error::other)?.and(Err(io::Error::other(closed))),
        }
    }

    pub fn get_path(&self) -> &Path {
        &self.path
    }
}

impl Drop for TemporaryFile {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.holder.take() {
            drop(stop);
            _ = thread.join();
        }
    }
}
