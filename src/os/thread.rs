//! Background threads: they receive none of the program's signals and share none of its descriptors.
//!
//! A program may close any descriptor and reuse its number, or rely on getting the lowest free one. So the
//! profiler opens files only on threads that have a descriptor table of their own.

use std::any::Any;
use std::cell::Cell;
use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::thread::{self, Builder, JoinHandle};

use super::io_thread::get_allowed_calls;
use super::{AllowedCalls, SignalMask};

#[derive(Clone, Copy, PartialEq)]
enum ThreadKind {
    Program,
    /// A background thread on a system that cannot unshare the descriptor table.
    SharedDescriptors,
    PrivateDescriptors,
}

thread_local!(static THREAD_KIND: Cell<ThreadKind> = const { Cell::new(ThreadKind::Program) });

pub(super) fn become_background_thread(allowed_calls: AllowedCalls) {
    let is_private = super::unshare_descriptor_table(allowed_calls);
    THREAD_KIND.set(if is_private { ThreadKind::PrivateDescriptors } else { ThreadKind::SharedDescriptors });
}

/// Whether the calling thread has its own descriptor table. On a background thread it is false only where the
/// system provides none: outside Linux, or if a sandbox denies both `close_range` and `unshare`.
pub fn has_private_descriptors() -> bool {
    THREAD_KIND.get() == ThreadKind::PrivateDescriptors
}

pub(super) fn is_background_thread() -> bool {
    THREAD_KIND.get() != ThreadKind::Program
}

/// Whether the caller may be a panic hook on a background thread, which can still hold the profiler's locks.
pub(crate) fn is_background_thread_panicking() -> bool {
    thread::panicking() && is_background_thread()
}

/// One of the profiler's threads panicked.
#[derive(Clone, Debug, thiserror::Error)]
#[error("internal error: thread {thread_name} panicked: {message}")]
pub struct ThreadPanic {
    thread_name: String,
    message: String,
}

impl ThreadPanic {
    pub(crate) fn on_current_thread(message: &str) -> Self {
        let thread_name = thread::current().name().unwrap_or("<unnamed>").into();
        ThreadPanic { thread_name, message: message.into() }
    }

    /// Runs `work`.
    ///
    /// # Errors
    /// If `work` panics.
    pub fn catch<T>(work: impl FnOnce() -> T) -> Result<T, ThreadPanic> {
        catch_unwind(AssertUnwindSafe(work)).map_err(|payload: Box<dyn Any + Send>| {
            let formatted = payload.downcast_ref::<String>().map(String::as_str);
            let message = formatted.or_else(|| payload.downcast_ref::<&str>().copied());
            ThreadPanic::on_current_thread(message.unwrap_or("the payload is not a string"))
        })
    }
}

/// The handle of a thread from [`spawn_background_thread`].
#[derive(Debug)]
pub struct BackgroundThread<T>(JoinHandle<Result<T, ThreadPanic>>);

impl<T> BackgroundThread<T> {
    /// Waits for the thread to exit.
    ///
    /// # Errors
    /// If it panicked.
    pub fn join(self) -> Result<T, ThreadPanic> {
        self.0.join().unwrap_or_else(|payload| resume_unwind(payload))
    }
}

/// Starts a thread with all signals blocked, a private descriptor table and the process's CPU affinity.
///
/// `work` cannot use the program's descriptors, the standard streams included, and must close its own itself.
///
/// # Errors
/// If the system cannot create a thread, or the caller has a seccomp filter that is newer than the latest
/// [`IoThread::acquire`](super::IoThread::acquire).
pub fn spawn_background_thread<T: Send + 'static>(
    name: &str,
    work: impl FnOnce() -> T + Send + 'static,
) -> io::Result<BackgroundThread<T>> {
    let allowed_calls = get_allowed_calls().ok_or_else(|| {
        io::Error::new(
            io::ErrorKind::PermissionDenied,
            "a seccomp filter was installed after profiling started",
        )
    })?;
    let run = move || {
        ThreadPanic::catch(|| {
            become_background_thread(allowed_calls);
            super::configure_scheduling(allowed_calls);
            work()
        })
    };
    SignalMask::with_all_blocked(|| Builder::new().name(name.into()).spawn(run)).map(BackgroundThread)
}
