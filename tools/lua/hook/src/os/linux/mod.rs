//! Signals on a thread's CPU time, and what keeps them from falling into step with its work.

mod aide;
mod audit;
mod clocks;
mod post;
mod pulse;
mod signals;
mod timer;

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use opscope::os::{SystemCall, has_seccomp_filter};
pub(crate) use timer::Timer;

/// Whether a seccomp filter was found to allow `process_vm_readv` when a timer was last started.
static IS_READ_ALLOWED_BY_FILTER: AtomicBool = AtomicBool::new(false);

/// Tests `process_vm_readv` against the calling thread's seccomp filter, for [`can_read_memory`].
fn test_seccomp_filter() {
    IS_READ_ALLOWED_BY_FILTER.store(has_seccomp_filter() && SystemCall::ProcessVmReadv.is_allowed(), Relaxed);
}

/// False under a filter that denies the call, or that the application has installed since it was tested.
fn can_read_memory() -> bool {
    IS_READ_ALLOWED_BY_FILTER.load(Relaxed) || !has_seccomp_filter()
}

/// Reads an address that may not be mapped. It is safe in a signal handler.
///
/// # Safety
/// Any bits must be a valid `T`.
pub(crate) unsafe fn peek<T>(address: usize) -> Option<T> {
    can_read_memory().then_some(())?;
    let mut value = std::mem::MaybeUninit::<T>::uninit();
    let [to, from] = [value.as_mut_ptr().cast(), std::ptr::without_provenance_mut(address)]
        .map(|iov_base| libc::iovec { iov_base, iov_len: size_of::<T>() });
    // SAFETY: the kernel checks the source, and the value is used only if all of it was written.
    unsafe {
        let read = libc::process_vm_readv(libc::getpid(), &to, 1, &from, 1, 0);
        (read == size_of::<T>() as isize).then(|| value.assume_init())
    }
}
