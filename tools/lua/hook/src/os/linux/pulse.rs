//! The pulse: a performance event on a thread's CPU time, which does not wait for the kernel's tick.
//!
//! It skips each beat that falls in the kernel, so its signal interrupts no system call.

use std::ffi::c_int;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};

use perf_event_open_sys::bindings as perf;

use super::post::Post;
use super::signals;
use crate::pace::PULSE_NS;

/// How often the pulse gets a new period, since work of the same period would be found at one point.
const CHANGE_NS: u64 = 100_000_000;
/// So much CPU time after a beat, a new pulse can still take over.
const SOON_NS: u64 = PULSE_NS / 4;

/// From `fcntl.h`.
const F_SETSIG: c_int = 10;
const F_SETOWN_EX: c_int = 15;
const F_OWNER_TID: c_int = 0;

/// Beats until it is dropped. A mapping of its first page holds it, so it takes none of the application's
/// descriptors.
pub(super) struct Pulse {
    address: usize,
    signal: c_int,
    period_ns: u64,
    /// The guest's CPU time at its start.
    start_ns: u64,
}

/// A system call filter may kill a process that asks for an event, as that of a systemd service does. An
/// application can add one at any time.
fn may_ask() -> bool {
    !opscope::os::has_seccomp_filter()
}

impl Pulse {
    /// Readies the calling thread for a pulse and returns its signal, unless there can be none.
    pub(super) fn prepare() -> Option<c_int> {
        may_ask().then_some(())?;
        signals::PULSE.inspect(|signal| signals::unblock(*signal))
    }

    /// Replaces the pulse again and again, until the work is called off. That happens only just after a beat: a
    /// longer gap would pass for a beat that was skipped in the kernel.
    pub(super) fn keep_changing(mut self, post: &Post) -> Option<()> {
        loop {
            post.wait(CHANGE_NS)?;
            let age_ns = || post.guest_cpu_ns().saturating_sub(self.start_ns);
            if age_ns() > CHANGE_NS / 2 {
                post.wait(self.period_ns - age_ns() % self.period_ns + SOON_NS / 4)?;
                if age_ns() % self.period_ns < SOON_NS {
                    self = Pulse::open(post, self.signal).unwrap_or(self);
                }
            }
        }
    }

    /// `None` if the system does not allow it.
    pub(super) fn open(post: &Post, signal: c_int) -> Option<Pulse> {
        may_ask().then_some(())?;
        let (thread, period_ns) = (post.guest, fastrand::u64(PULSE_NS / 10 * 9..PULSE_NS / 10 * 11));
        let mut request = perf::perf_event_attr::default();
        request.size = size_of_val(&request) as u32;
        (request.type_, request.config) = (perf::PERF_TYPE_SOFTWARE, perf::PERF_COUNT_SW_TASK_CLOCK.into());
        request.sample_period = period_ns;
        request.set_exclude_kernel(1);
        // SAFETY: the request is whole, the descriptor is new, and the mapping replaces nothing.
        unsafe {
            let flags = perf::PERF_FLAG_FD_CLOEXEC.into();
            let opened = perf_event_open_sys::perf_event_open(&mut request, thread, -1, -1, flags);
            let event = (opened >= 0).then(|| OwnedFd::from_raw_fd(opened))?;
            let (fd, start_ns) = (event.as_raw_fd(), post.guest_cpu_ns());
            (libc::fcntl(fd, F_SETOWN_EX, &[F_OWNER_TID, thread]) == 0
                && libc::fcntl(fd, F_SETSIG, signal) == 0
                && libc::fcntl(fd, libc::F_SETFL, libc::O_ASYNC) == 0)
                .then_some(())?;
            let page = libc::mmap(std::ptr::null_mut(), 1, libc::PROT_READ, libc::MAP_SHARED, fd, 0);
            (page != libc::MAP_FAILED).then(|| Pulse { address: page.addr(), signal, period_ns, start_ns })
        }
    }
}

impl Drop for Pulse {
    fn drop(&mut self) {
        // SAFETY: the mapping is ours, and nothing reads it.
        unsafe { libc::munmap(std::ptr::without_provenance_mut(self.address), 1) };
    }
}
