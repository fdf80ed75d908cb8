//! The process-wide state: the active recording, and the handlers for `exit` and `fork`.

#![allow(unsafe_code)]

use std::cell::Cell;
use std::sync::{Arc, Mutex, MutexGuard, Once, OnceLock, PoisonError};

use arc_swap::ArcSwapOption;
use opscope::os::ThreadPanic;

use crate::Recording;

/// What only the host can do when the process exits, forks or is interrupted.
#[derive(Default)]
pub struct HostHooks {
    /// Runs on the thread that calls `exit`, before the recording is finished.
    pub before_exit: Option<fn()>,
    /// Runs in each child of `fork`. It must be async-signal-safe.
    pub after_fork_in_child: Option<fn()>,
    /// Passes the first `SIGINT` on to the guest, and returns whether it could. If not, the signal terminates
    /// the process. It must be async-signal-safe.
    pub interrupt: Option<Box<dyn Fn() -> bool + Send + Sync>>,
}

static HOST_HOOKS: OnceLock<HostHooks> = OnceLock::new();
/// It takes no lock, so a child of `fork` can replace it.
static ACTIVE_RECORDING: ArcSwapOption<Recording> = ArcSwapOption::const_empty();
static FORK_LOCK: Mutex<()> = Mutex::new(());

thread_local!(static FORK_GUARD: Cell<Option<MutexGuard<'static, ()>>> = const { Cell::new(None) });

/// Sets the hooks for the rest of the process's life. Only the first call has an effect.
pub fn set_host_hooks(hooks: HostHooks) {
    _ = HOST_HOOKS.set(hooks);
}

pub(crate) fn get_host_hooks() -> Option<&'static HostHooks> {
    HOST_HOOKS.get()
}

/// Makes `fork` wait until the result is dropped. A lock that is only taken meanwhile is free in every child.
pub fn delay_fork() -> MutexGuard<'static, ()> {
    register_handlers();
    FORK_LOCK.lock().unwrap_or_else(PoisonError::into_inner)
}

pub(crate) fn set_active_recording(recording: Option<Arc<Recording>>) {
    register_handlers();
    ACTIVE_RECORDING.store(recording);
}

fn register_handlers() {
    static REGISTERED: Once = Once::new();
    // SAFETY: no handler unwinds, and the libraries that link this crate are never unloaded.
    REGISTERED.call_once(|| unsafe {
        libc::atexit(finish_at_exit);
        libc::pthread_atfork(Some(before_fork), Some(after_fork_in_parent), Some(after_fork_in_child));
    });
}

extern "C" fn finish_at_exit() {
    _ = ThreadPanic::catch(|| {
        if let Some(recording) = ACTIVE_RECORDING.load_full().filter(|recording| !recording.is_inherited()) {
            get_host_hooks().and_then(|hooks| hooks.before_exit).inspect(|before_exit| before_exit());
            flush_c_streams();
            recording.finish_and_report();
        }
    });
}

/// Makes the program's buffered output come before the summary. It waits for a thread that is blocked in a
/// stream, so it must not be called on behalf of a signal.
pub(crate) fn flush_c_streams() {
    // SAFETY: null means every stream.
    unsafe { libc::fflush(std::ptr::null_mut()) };
}

extern "C" fn before_fork() {
    _ = FORK_GUARD
        .try_with(|guard| guard.set(Some(FORK_LOCK.lock().unwrap_or_else(PoisonError::into_inner))));
}

extern "C" fn after_fork_in_parent() {
    _ = FORK_GUARD.try_with(Cell::take);
}

extern "C" fn after_fork_in_child() {
    _ = FORK_GUARD.try_with(Cell::take);
    if let Some(hook) = get_host_hooks().and_then(|hooks| hooks.after_fork_in_child) {
        hook();
    }
}
