//! Everything that depends on the operating system or the CPU.
//!
//! The public items let a host's own profiling code leave the process undisturbed, as the runtime does: threads
//! that use none of the program's descriptors or signals, and a test of system calls against a seccomp filter.

#![allow(unsafe_code)]

#[cfg(not(target_os = "linux"))]
mod fallback;
mod io_thread;
#[cfg(target_os = "linux")]
mod linux;
mod signal_mask;
mod thread;

use std::fs::Metadata;

#[cfg(not(target_os = "linux"))]
pub(crate) use fallback::*;
pub use io_thread::{IoThread, run_file_io};
#[cfg(target_os = "linux")]
use linux::seccomp::{AllowedCalls, read_filter_count};
#[cfg(target_os = "linux")]
pub use linux::seccomp::{SystemCall, has_seccomp_filter};
#[cfg(target_os = "linux")]
pub(crate) use linux::*;
pub use signal_mask::SignalMask;
pub(crate) use thread::is_background_thread_panicking;
pub use thread::{BackgroundThread, ThreadPanic, has_private_descriptors, spawn_background_thread};

/// The scheduler's state and context switch counts for one thread.
#[derive(Clone, Copy, Default)]
pub(crate) struct SchedulerStats {
    pub(crate) is_runnable: bool,
    pub(crate) voluntary_switches: u64,
    pub(crate) involuntary_switches: u64,
}

/// Identifies a file independently of its path and of any descriptor number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct FileId {
    device: u64,
    inode: u64,
}

impl From<&Metadata> for FileId {
    fn from(metadata: &Metadata) -> Self {
        cfg_select! {
            unix => {
                use std::os::unix::fs::MetadataExt;
                FileId { device: metadata.dev(), inode: metadata.ino() }
            }
            _ => {
                // The standard library exposes no file index here, so the creation time substitutes for it.
                let age = metadata.created().ok().and_then(|time| time.duration_since(std::time::UNIX_EPOCH).ok());
                FileId { device: 0, inode: age.map_or(0, |age| age.as_nanos() as u64) }
            }
        }
    }
}

/// A value that differs between any two live threads, obtained without a system call.
pub(crate) fn current_thread_token() -> usize {
    thread_local!(static TOKEN: u8 = const { 0 });
    TOKEN.with(|token| std::ptr::from_ref(token).addr())
}

/// The CPU's cycle counter, or 0 where we use none.
#[inline(always)]
pub(crate) fn ticks() -> u64 {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 CPU has this instruction.
    return unsafe { std::arch::x86_64::_rdtsc() };
    #[cfg(not(target_arch = "x86_64"))]
    0
}
