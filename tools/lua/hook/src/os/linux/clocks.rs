//! Linux's clocks. All of this is safe in a signal handler.

use std::ffi::c_int;

use libc::clockid_t;

/// The calling thread's time as the kernel's tick counts it: in all, and in user mode.
pub(super) const TICKED: [clockid_t; 2] = [of_thread(0, 0), of_thread(0, 1)];

/// The kernel's `MAKE_THREAD_CPUCLOCK`, where thread 0 is the caller.
const fn of_thread(thread: c_int, kind: clockid_t) -> clockid_t {
    !thread << 3 | 4 | kind
}

/// A thread's exact CPU time.
pub(super) fn cpu_of(thread: c_int) -> clockid_t {
    of_thread(thread, 2)
}

pub(super) fn read_ns(clock: clockid_t) -> u64 {
    ask_ns(libc::clock_gettime, clock)
}

pub(super) fn now_ns() -> u64 {
    read_ns(libc::CLOCK_MONOTONIC)
}

/// The time between the kernel's ticks.
pub(super) fn tick_ns() -> u64 {
    ask_ns(libc::clock_getres, libc::CLOCK_MONOTONIC_COARSE)
}

fn ask_ns(ask: unsafe extern "C" fn(clockid_t, *mut libc::timespec) -> c_int, clock: clockid_t) -> u64 {
    let mut time = libc::timespec::default();
    // SAFETY: there is room for the result.
    unsafe { ask(clock, &mut time) };
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}
