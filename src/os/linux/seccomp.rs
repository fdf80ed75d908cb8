//! Testing optional system calls against a seccomp filter, which may kill the process for making one.
//!
//! A filter cannot be queried. So a short-lived child process, which inherits it, makes each call first.

use std::ffi::{c_int, c_void};
use std::ptr::null_mut;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicUsize};

use rustix::process::{DumpableBehavior, set_dumpable_behavior};
use rustix::thread::{SecureComputingMode, secure_computing_mode};

use super::descriptors;
use crate::os::SignalMask;
use crate::os::io_thread::get_allowed_calls;

const CHILD_STACK_BYTES: usize = 256 << 10;

/// A system call that common filters deny, and that profiling can do without.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs, reason = "each variant is named after its system call")]
pub enum SystemCall {
    CloseRange,
    Unshare,
    SchedSetaffinity,
    SchedSetattr,
    ProcessVmReadv,
    TimerCreate,
}

/// Whether the calling thread has a seccomp filter. This is async-signal-safe.
pub fn has_seccomp_filter() -> bool {
    // `EINVAL` means that the kernel has no seccomp support.
    !matches!(secure_computing_mode(), Ok(SecureComputingMode::Disabled) | Err(rustix::io::Errno::INVAL))
}

impl SystemCall {
    const ALL: [Self; 6] = [
        Self::CloseRange,
        Self::Unshare,
        Self::SchedSetaffinity,
        Self::SchedSetattr,
        Self::ProcessVmReadv,
        Self::TimerCreate,
    ];

    /// Whether the calling thread's seccomp filters are known to permit this call. That is false for every call
    /// once the program has added a filter during the run, so ask immediately before the call.
    pub fn is_allowed(self) -> bool {
        get_allowed_calls().is_some_and(|allowed_calls| allowed_calls.contains(self))
    }

    /// Makes the call in the child process, and returns whether it succeeded. This is async-signal-safe.
    fn attempt(self) -> bool {
        match self {
            Self::CloseRange => descriptors::unshare_empty_table(),
            Self::Unshare => descriptors::unshare_copied_table(),
            Self::SchedSetaffinity => super::use_process_affinity(),
            Self::SchedSetattr => super::request_short_timeslice(),
            // SAFETY: both vectors are empty.
            Self::ProcessVmReadv => unsafe {
                libc::process_vm_readv(libc::getpid(), null_mut(), 0, null_mut(), 0, 0) == 0
            },
            // SAFETY: all zeros are a valid schedule, which leaves the timer disarmed.
            Self::TimerCreate => unsafe {
                let (mut timer, schedule): (c_int, libc::itimerspec) = std::mem::zeroed();
                let clock = libc::CLOCK_THREAD_CPUTIME_ID;
                libc::syscall(libc::SYS_timer_create, clock, 0_usize, &raw mut timer) == 0
                    && libc::syscall(libc::SYS_timer_settime, timer, 0, &raw const schedule, 0_usize) == 0
                    && libc::syscall(libc::SYS_timer_delete, timer) == 0
            },
        }
    }
}

/// A set of [`SystemCall`]s, with one bit for each.
#[derive(Clone, Copy, Debug)]
pub(crate) struct AllowedCalls(u32);

impl AllowedCalls {
    pub(crate) const ALL: Self = AllowedCalls(u32::MAX);

    /// The calls that the calling thread may make.
    pub(crate) fn test() -> Self {
        if has_seccomp_filter() { AllowedCalls(test_calls().unwrap_or(0)) } else { Self::ALL }
    }

    pub(super) fn contains(self, call: SystemCall) -> bool {
        self.0 & 1 << call as u32 != 0
    }
}

/// How many filters `thread` has. That needs Linux 5.9, `/proc` and a private descriptor table.
pub(crate) fn read_filter_count(thread: u64) -> Option<u32> {
    super::parse_field(&super::read_thread_status(thread)?, "Seccomp_filters:")
}

/// Shared with the child, which writes it. `waitpid` orders the child's writes before the parent's reads.
struct TestProgress {
    started_count: AtomicUsize,
    allowed_calls: AtomicU32,
}

/// Starts one child, and another after each call that kills one. `None` if memory cannot be mapped.
fn test_calls() -> Option<u32> {
    let (size, protection) = (size_of::<TestProgress>(), libc::PROT_READ | libc::PROT_WRITE);
    // SAFETY: a new anonymous mapping replaces nothing.
    let mapping =
        unsafe { libc::mmap(null_mut(), size, protection, libc::MAP_SHARED | libc::MAP_ANONYMOUS, -1, 0) };
    (mapping != libc::MAP_FAILED).then_some(())?;
    // SAFETY: no reference to the mapping outlives this function.
    scopeguard::defer! { unsafe { libc::munmap(mapping, size) }; }
    // SAFETY: the mapping is aligned and zeroed, which is a valid `TestProgress`.
    let progress = unsafe { &*mapping.cast::<TestProgress>() };
    for _ in SystemCall::ALL {
        if progress.started_count.load(Relaxed) < SystemCall::ALL.len() {
            SignalMask::with_all_blocked(|| run_child(progress));
        }
    }
    Some(progress.allowed_calls.load(Relaxed))
}

/// The child has no exit signal, so the program gets no `SIGCHLD` and its `wait` does not return the child.
/// Unlike `fork`, `clone` runs none of the program's fork handlers.
fn run_child(progress: &TestProgress) {
    extern "C" fn test_remaining_calls(progress: *mut c_void) -> c_int {
        // SAFETY: `run_child` passes a `TestProgress`.
        let progress = unsafe { &*progress.cast::<TestProgress>() };
        // Being killed is an expected result, which must leave no core dump.
        _ = set_dumpable_behavior(DumpableBehavior::NotDumpable);
        while let Some(call) = SystemCall::ALL.get(progress.started_count.fetch_add(1, Relaxed)) {
            progress.allowed_calls.fetch_or(u32::from(call.attempt()) << *call as u32, Relaxed);
        }
        0
    }
    let mut stack = Box::<[u128]>::new_uninit_slice(CHILD_STACK_BYTES / size_of::<u128>());
    let (stack_top, argument) = (stack.as_mut_ptr_range().end.cast(), std::ptr::from_ref(progress));
    // SAFETY: the child runs on its own copy of `stack`, and makes only async-signal-safe calls.
    unsafe {
        let child = libc::clone(test_remaining_calls, stack_top, 0, argument.cast_mut().cast());
        if child > 0 {
            libc::waitpid(child, null_mut(), libc::__WCLONE);
        }
    }
}
