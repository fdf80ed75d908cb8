//! Finishing the profile before a signal terminates the process.
//!
//! Only a signal with the default disposition gets a handler, so one that is ignored or handled stays so. The
//! handler wakes a thread, which finishes the recording and raises the signal again. No descriptor is involved.

#![allow(unsafe_code)]

use std::ffi::c_int;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::SeqCst};
use std::sync::{Arc, OnceLock, Weak};
use std::thread::{self, Builder, JoinHandle};
use std::time::Duration;

use opscope::os::{SignalMask, ThreadPanic};

use crate::Recording;
use crate::process::get_host_hooks;

const TERMINATING_SIGNALS: [c_int; 4] = [libc::SIGHUP, libc::SIGINT, libc::SIGPIPE, libc::SIGTERM];
/// How long the handler suspends the interrupted thread. The process is normally gone by then; if not, that
/// thread may hold a lock that finishing needs.
const SUSPEND_DURATION: Duration = Duration::from_millis(500);
/// After this long the signal terminates the process, even if the output is a pipe that nobody reads.
const FINISH_TIMEOUT: Duration = Duration::from_secs(10);

/// [`WAITING`], [`STOPPED`], or the signal that will terminate the process. The watcher's threads wait on it.
static STATE: AtomicU32 = AtomicU32::new(STOPPED);
const WAITING: u32 = 0;
const STOPPED: u32 = u32::MAX;
/// The process that has the watcher's threads. A child of `fork` inherits the handler, but not those.
static WATCHED_PID: AtomicU32 = AtomicU32::new(0);
/// False while the recording is starting, when suspending the interrupted thread would only delay it.
static IS_RECORDING: AtomicBool = AtomicBool::new(false);
static WAS_INTERRUPTED: AtomicBool = AtomicBool::new(false);

/// The installed handlers and their threads. A process has one at a time. Dropping it restores the dispositions,
/// and terminates the process if a signal has arrived.
pub(crate) struct SignalWatcher {
    recording: Arc<OnceLock<Weak<Recording>>>,
    threads: Vec<JoinHandle<()>>,
}

impl SignalWatcher {
    /// Until [`attach`](Self::attach) or drop, a signal is deferred.
    pub(crate) fn start() -> Result<Self, opscope::Error> {
        let recording = Arc::new(OnceLock::new());
        let thread_recording: Arc<OnceLock<Weak<Recording>>> = Arc::clone(&recording);
        IS_RECORDING.store(false, SeqCst);
        STATE.store(WAITING, SeqCst);
        WATCHED_PID.store(std::process::id(), SeqCst);
        let mut watcher = SignalWatcher { recording, threads: Vec::new() };
        // These threads share the program's descriptor table, because the summary goes to its stderr. Both start
        // now, because a seccomp filter that the program installs later may forbid creating one.
        watcher.spawn("opscope-signals", move || {
            _ = ThreadPanic::catch(|| thread_recording.wait().upgrade().map(|it| it.finish_and_report()));
        })?;
        watcher.spawn("opscope-timeout", || thread::sleep(FINISH_TIMEOUT))?;
        // The kernel discards these signals for the first process of a container, unless it handles them.
        if std::process::id() != 1 {
            TERMINATING_SIGNALS
                .into_iter()
                .filter(|signal| get_handler(*signal) == libc::SIG_DFL)
                .for_each(install_handler);
        }
        Ok(watcher)
    }

    /// Starts a thread that waits for a signal, runs `work`, and then terminates the process by that signal.
    fn spawn(&mut self, name: &str, work: impl FnOnce() + Send + 'static) -> Result<(), opscope::Error> {
        let run = || {
            if let Some(signal) = wait_for_signal() {
                work();
                terminate(signal);
            }
        };
        let thread = SignalMask::with_all_blocked(|| Builder::new().name(name.into()).spawn(run));
        self.threads.push(thread.map_err(opscope::Error::Spawn)?);
        Ok(())
    }

    pub(crate) fn attach(&self, recording: &Arc<Recording>) {
        _ = self.recording.set(Arc::downgrade(recording));
        IS_RECORDING.store(true, SeqCst);
    }

    /// Whether a signal has arrived that will terminate the process.
    pub(crate) fn has_received_signal(&self) -> bool {
        STATE.load(SeqCst) != WAITING
    }
}

impl Drop for SignalWatcher {
    fn drop(&mut self) {
        for signal in TERMINATING_SIGNALS.into_iter().filter(|signal| is_handled_by_us(*signal)) {
            restore_default(signal);
        }
        let state = STATE.swap(STOPPED, SeqCst);
        if state != WAITING {
            terminate(state as c_int);
        }
        atomic_wait::wake_all(&STATE);
        self.threads.drain(..).for_each(|thread| _ = thread.join());
    }
}

/// `None` if the watcher is dropped first.
fn wait_for_signal() -> Option<c_int> {
    loop {
        match STATE.load(SeqCst) {
            WAITING => atomic_wait::wait(&STATE, WAITING),
            STOPPED => return None,
            signal => return Some(signal as c_int),
        }
    }
}

extern "C" fn handle_signal(signal: c_int) {
    let saved_errno = errno::errno();
    // Otherwise the program has installed a handler since, which chains to the previous one.
    if is_handled_by_us(signal) {
        request_termination(signal);
    }
    errno::set_errno(saved_errno);
}

fn request_termination(signal: c_int) {
    if WATCHED_PID.load(SeqCst) != std::process::id() {
        return terminate(signal);
    }
    // As under the guest's usual interpreter, the guest gets the first Ctrl-C, and a second one is final.
    let interrupt =
        get_host_hooks().and_then(|hooks| hooks.interrupt.as_ref()).filter(|_| signal == libc::SIGINT);
    if interrupt.is_some_and(|interrupt| !WAS_INTERRUPTED.swap(true, SeqCst) && interrupt()) {
        return;
    }
    if STATE.compare_exchange(WAITING, signal as u32, SeqCst, SeqCst) == Err(STOPPED) {
        return terminate(signal);
    }
    atomic_wait::wake_all(&STATE);
    if IS_RECORDING.load(SeqCst) {
        thread::sleep(SUSPEND_DURATION);
    }
}

fn get_handler(signal: c_int) -> libc::sighandler_t {
    // SAFETY: this only reads the current action, into a valid structure.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut action);
        action.sa_sigaction
    }
}

fn is_handled_by_us(signal: c_int) -> bool {
    get_handler(signal) == handle_signal as *const () as usize
}

fn install_handler(signal: c_int) {
    // SAFETY: all zeros are a valid action, and the handler is async-signal-safe.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        action.sa_sigaction = handle_signal as *const () as usize;
        // The interrupted stack may be too small for a handler, as a goroutine's is. `SIGINT` must end a blocked
        // read, so that the guest can raise its error.
        action.sa_flags = libc::SA_ONSTACK | if signal == libc::SIGINT { 0 } else { libc::SA_RESTART };
        // An 8 KiB alternate stack, as Rust's threads have, may not hold a second handler.
        libc::sigfillset(&mut action.sa_mask);
        libc::sigaction(signal, &action, std::ptr::null_mut());
    }
}

fn restore_default(signal: c_int) {
    // SAFETY: the default disposition is always valid.
    unsafe { libc::signal(signal, libc::SIG_DFL) };
}

/// Terminates the process by `signal`. This is async-signal-safe.
fn terminate(signal: c_int) {
    restore_default(signal);
    // SAFETY: the set is valid.
    unsafe {
        libc::pthread_sigmask(libc::SIG_UNBLOCK, &create_signal_set(signal), std::ptr::null_mut());
        libc::raise(signal);
    }
}

fn create_signal_set(signal: c_int) -> libc::sigset_t {
    // SAFETY: all zeros are an empty set.
    unsafe {
        let mut signals = std::mem::zeroed();
        libc::sigaddset(&mut signals, signal);
        signals
    }
}

/// Runs `write`, and discards the `SIGPIPE` that it raises on a closed pipe, which would change the exit status.
pub(crate) fn without_sigpipe(write: impl FnOnce()) {
    let sigpipe = create_signal_set(libc::SIGPIPE);
    // SAFETY: all zeros are valid sets, and `sigwait` does not block for a pending signal.
    unsafe {
        let (mut previous, mut pending) = std::mem::zeroed();
        libc::pthread_sigmask(libc::SIG_BLOCK, &sigpipe, &mut previous);
        write();
        libc::sigpending(&mut pending);
        if libc::sigismember(&pending, libc::SIGPIPE) == 1 {
            libc::sigwait(&sigpipe, &mut 0);
        }
        libc::pthread_sigmask(libc::SIG_SETMASK, &previous, std::ptr::null_mut());
    }
}
