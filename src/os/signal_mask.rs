//! Blocking signals on the profiler's threads, so that the kernel delivers them to the program's.

/// A thread's set of blocked signals, saved by [`block_all`](Self::block_all).
pub struct SignalMask {
    #[cfg(unix)]
    blocked: libc::sigset_t,
}

impl SignalMask {
    /// Blocks every signal on the calling thread, and returns the previous mask. New threads inherit a mask.
    #[must_use]
    pub fn block_all() -> SignalMask {
        #[cfg(unix)]
        // SAFETY: all zeros are a valid set, and both sets are valid for writes.
        unsafe {
            let (mut all, mut blocked) = std::mem::zeroed();
            libc::sigfillset(&mut all);
            libc::pthread_sigmask(libc::SIG_SETMASK, &all, &mut blocked);
            SignalMask { blocked }
        }
        #[cfg(not(unix))]
        SignalMask {}
    }

    /// Makes this the calling thread's mask.
    pub fn restore(&self) {
        #[cfg(unix)]
        // SAFETY: `blocked` is a valid set.
        unsafe {
            libc::pthread_sigmask(libc::SIG_SETMASK, &self.blocked, std::ptr::null_mut());
        }
    }

    /// Runs `work` with every signal blocked on the calling thread.
    pub fn with_all_blocked<T>(work: impl FnOnce() -> T) -> T {
        let _previous = scopeguard::guard(SignalMask::block_all(), |previous| previous.restore());
        work()
    }
}
