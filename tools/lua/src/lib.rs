//! PUC Lua 5.4 with opscope's probes in its dispatch loop.
//!
//! The build patches Lua's source with `c/probes.patch`, which is also the worked example for authors of C
//! interpreters. An executable that links this crate must export the `lua*` symbols, for C modules.

#![allow(unsafe_code)]

mod host;

use std::ffi::{CString, OsStr, c_char, c_int};
use std::os::unix::ffi::OsStrExt;
use std::sync::{Mutex, PoisonError};

use opscope::{Profiler, Worker};

unsafe extern "C" {
    fn runner_run(argc: c_int, argv: *const *const c_char, host: *mut host::CHost) -> c_int;
    fn runner_interrupt(signal: c_int);
}

/// Carries Ctrl-C to each interpreter's own thread, since only there may its hook be set.
const INTERRUPT: c_int = libc::SIGURG;

/// A script and its arguments, to be run on any number of threads.
#[derive(Debug)]
pub struct Script {
    arguments: Vec<CString>,
    running: Mutex<Vec<Thread>>,
}

#[derive(Debug, PartialEq)]
struct Thread(libc::pthread_t);

// SAFETY: a thread's id can be used from any thread, though on some systems it is a pointer.
unsafe impl Send for Thread {}

impl Script {
    /// The script at `path`, as under `lua5.4 path arguments...`.
    ///
    /// # Errors
    /// If the path or an argument holds a NUL.
    pub fn new(path: impl AsRef<OsStr>, arguments: &[impl AsRef<OsStr>]) -> Result<Self, std::ffi::NulError> {
        let all = [path.as_ref()].into_iter().chain(arguments.iter().map(AsRef::as_ref));
        let arguments = all.map(|argument| CString::new(argument.as_bytes())).collect::<Result<_, _>>()?;
        Ok(Script { arguments, running: Mutex::default() })
    }

    /// Runs it in a new interpreter, and returns its exit status. `os.exit` ends only that interpreter.
    pub fn run(&self, profiler: &Profiler, worker: &mut Worker) -> i32 {
        host::with(profiler, worker, |host| self.run_on(host))
    }

    /// Like [`run`](Self::run), through the dispatch loop that has no probes, as the interpreter `index` of
    /// `count`. The functions of the `opscope` table do nothing.
    pub fn run_bare(&self, index: usize, count: usize) -> i32 {
        self.run_on(&mut host::CHost::bare(index, count))
    }

    fn run_on(&self, host: *mut host::CHost) -> i32 {
        let argv: Vec<_> = self.arguments.iter().map(|argument| argument.as_ptr()).collect();
        // SAFETY: this cannot fail.
        let this = || Thread(unsafe { libc::pthread_self() });
        self.running().push(this());
        // SAFETY: the arguments and the host outlive the call, and no Lua error leaves it.
        let status = unsafe { runner_run(argv.len() as c_int, argv.as_ptr(), host) };
        self.running().retain(|thread| *thread != this());
        status
    }

    /// Raises the error `interrupted!` in every running interpreter, as Ctrl-C does under `lua5.4`. Says whether
    /// it could: not if none is running, nor while one starts or ends. This takes over the signal `SIGURG`, and
    /// fails if that is ignored or handled.
    ///
    /// Call it from the handler of `SIGINT`, installed without `SA_RESTART`. From another thread it could find
    /// an interpreter still in that handler, and about to go back into a blocked read.
    pub fn interrupt(&self) -> bool {
        let Ok(running) = self.running.try_lock() else { return false };
        // SAFETY: the handler is async-signal-safe, and a thread stays alive while it is in the list.
        // Without SA_RESTART, the signal also ends a blocked read.
        unsafe {
            let (handler, mut action) = (runner_interrupt as *const () as usize, std::mem::zeroed());
            libc::sigaction(INTERRUPT, std::ptr::null(), &mut action);
            if ![libc::SIG_DFL, handler].contains(&action.sa_sigaction) {
                return false;
            }
            (action.sa_sigaction, action.sa_flags) = (handler, libc::SA_ONSTACK);
            libc::sigfillset(&mut action.sa_mask);
            libc::sigaction(INTERRUPT, &action, std::ptr::null_mut());
            running.iter().for_each(|thread| _ = libc::pthread_kill(thread.0, INTERRUPT));
        }
        !running.is_empty()
    }

    fn running(&self) -> std::sync::MutexGuard<'_, Vec<Thread>> {
        self.running.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
