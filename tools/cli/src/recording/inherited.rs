//! Undoing what Rust's runtime changes before `main`, so that the guest gets the process as it was started.
//!
//! The runtime ignores `SIGPIPE`, and opens `/dev/null` on each standard descriptor that is closed.

#![allow(unsafe_code)]

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

static WAS_SIGPIPE_IGNORED: AtomicBool = AtomicBool::new(false);
/// By descriptor number.
static WAS_CLOSED: [AtomicBool; 3] = [const { AtomicBool::new(false) }; _];

#[used]
#[cfg_attr(target_vendor = "apple", unsafe(link_section = "__DATA,__mod_init_func"))]
#[cfg_attr(not(target_vendor = "apple"), unsafe(link_section = ".init_array"))]
static CONSTRUCTOR: extern "C" fn() = save_inherited_state;

extern "C" fn save_inherited_state() {
    // SAFETY: both calls only read, and `action` is valid for writes.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(libc::SIGPIPE, std::ptr::null(), &mut action);
        WAS_SIGPIPE_IGNORED.store(action.sa_sigaction == libc::SIG_IGN, Relaxed);
        for (descriptor, was_closed) in (0..).zip(&WAS_CLOSED) {
            was_closed.store(libc::fcntl(descriptor, libc::F_GETFD) == -1, Relaxed);
        }
    }
}

/// Restores the disposition of `SIGPIPE` and the closed standard descriptors. Only the first call closes any.
pub fn restore_inherited_state() {
    // SAFETY: no handler is installed, and Rust's standard streams tolerate a closed descriptor.
    unsafe {
        libc::signal(
            libc::SIGPIPE,
            if WAS_SIGPIPE_IGNORED.load(Relaxed) { libc::SIG_IGN } else { libc::SIG_DFL },
        );
        for (descriptor, was_closed) in (0..).zip(&WAS_CLOSED) {
            if was_closed.swap(false, Relaxed) {
                libc::close(descriptor);
            }
        }
    }
}
