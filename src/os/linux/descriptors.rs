//! Giving a thread a descriptor table of its own.

use std::fs::File;
use std::os::fd::{IntoRawFd, RawFd};

use rustix::fs::{Mode, OFlags};
use rustix::thread::UnshareFlags;

use super::seccomp::{AllowedCalls, SystemCall};

/// Above the numbers that programs pick themselves, and below the usual limit of 1,024.
const HIGH_DESCRIPTOR: RawFd = 768;

/// Gives the calling thread an empty descriptor table, and returns whether it succeeded. A copy of the program's
/// table would keep its pipes and sockets open. The thread must not own any descriptor yet.
pub(crate) fn unshare_descriptor_table(allowed_calls: AllowedCalls) -> bool {
    let is_private = (allowed_calls.contains(SystemCall::CloseRange) && unshare_empty_table())
        || (allowed_calls.contains(SystemCall::Unshare) && unshare_copied_table().then(close_all).is_some());
    if is_private {
        // With 0 to 2 occupied, a panic message or a library's warning cannot be written into one of our files.
        for _ in 0..=libc::STDERR_FILENO {
            _ = rustix::fs::open("/", OFlags::PATH, Mode::empty()).map(IntoRawFd::into_raw_fd);
        }
    }
    is_private
}

/// Needs Linux 5.9.
pub(super) fn unshare_empty_table() -> bool {
    // SAFETY: this affects only the calling thread, which owns no descriptor.
    unsafe { libc::syscall(libc::SYS_close_range, 0, u32::MAX, libc::CLOSE_RANGE_UNSHARE) == 0 }
}

pub(super) fn unshare_copied_table() -> bool {
    // SAFETY: this affects only the calling thread, which owns no descriptor.
    unsafe { rustix::thread::unshare_unsafe(UnshareFlags::FILES) }.is_ok()
}

/// Closes every descriptor in the calling thread's private table.
fn close_all() {
    let status = std::fs::read("/proc/thread-self/status").unwrap_or_default();
    let table_size = super::parse_field(&String::from_utf8_lossy(&status), "FDSize:").unwrap_or(1024);
    // SAFETY: the table is private, and nothing on this thread uses its descriptors.
    (0..table_size).for_each(|descriptor| _ = unsafe { libc::close(descriptor) });
}

/// Frees the low number of a descriptor in a table that is shared with the program, if the limit allows.
pub(crate) fn move_to_high_descriptor(file: File) -> File {
    rustix::io::fcntl_dupfd_cloexec(&file, HIGH_DESCRIPTOR).map_or(file, File::from)
}
