//! Signals a thread as it uses CPU time, and so never during a blocked call.

use std::cell::OnceCell;
use std::ffi::c_int;
use std::mem::zeroed;
use std::ops::Range;
use std::ptr::null_mut;
use std::sync::Arc;

use opscope::os::{IoThread, SystemCall, ThreadPanic, run_file_io};

use super::aide::Aide;
use super::audit::Audit;
use super::{can_read_memory, peek, signals, test_seccomp_filter};
use crate::hub::Door;

/// The CPU time between ticks. The kernel rounds it up to its own.
pub(super) const INTERVAL_NS: u64 = 1_000_000;

/// Knocks at the door of the thread that made it.
pub(crate) struct Timer {
    id: libc::timer_t,
    thread: c_int,
    process: u32,
    aide: OnceCell<Aide>,
    pub(crate) audit: Arc<Audit>,
    /// That thread's C stack.
    pub(crate) stack: Range<usize>,
    _route: signals::SignalRoute,
    /// Under a seccomp filter, `drop` needs this to tell whether `timer_delete` is still allowed.
    _io_thread: Option<Arc<IoThread>>,
}

/// The addresses of the calling thread's stack.
fn get_stack_range() -> Option<Range<usize>> {
    // SAFETY: this cannot fail.
    let thread = unsafe { libc::pthread_self() } as usize;
    // SAFETY: the caller waits, so `thread` is alive. All zeros are valid attributes.
    let get_range = || unsafe {
        let (mut attributes, mut low, mut size) = (zeroed(), null_mut(), 0);
        (libc::pthread_getattr_np(thread as libc::pthread_t, &mut attributes) == 0).then_some(())?;
        libc::pthread_attr_getstack(&attributes, &mut low, &mut size);
        libc::pthread_attr_destroy(&mut attributes);
        Some(low.addr()..low.addr() + size)
    };
    // For the main thread, glibc opens `/proc/self/maps`.
    run_file_io(get_range)
}

impl Timer {
    /// `None` if the system refuses anything that sampling needs.
    pub(crate) fn start(door: &Door) -> Option<Timer> {
        test_seccomp_filter();
        signals::STACK_POINTER.filter(|_| SystemCall::TimerCreate.is_allowed())?;
        let route = signals::SignalRoute::new(door)?;
        let stack = get_stack_range()?;
        let signal = (*signals::TICK)?;
        // SAFETY: all zeros are valid for each of these structures, and each call gets room for its result.
        unsafe {
            peek::<c_int>((&raw const signal).addr())?;
            let thread = libc::syscall(libc::SYS_gettid) as c_int;
            let (mut event, mut id): (libc::sigevent, _) = zeroed();
            (event.sigev_notify, event.sigev_signo) = (libc::SIGEV_THREAD_ID, signal);
            event.sigev_notify_thread_id = thread;
            (libc::timer_create(libc::CLOCK_THREAD_CPUTIME_ID, &mut event, &mut id) == 0).then_some(())?;
            let interval = libc::timespec { tv_sec: 0, tv_nsec: INTERVAL_NS as _ };
            let schedule = libc::itimerspec { it_interval: interval, it_value: interval };
            libc::timer_settime(id, 0, &schedule, null_mut());
            signals::unblock(signal);
            let (aide, audit) = (OnceCell::new(), Arc::default());
            Some(Timer {
                id,
                thread,
                process: std::process::id(),
                aide,
                audit,
                stack,
                _route: route,
                _io_thread: IoThread::get_running(),
            })
        }
    }

    /// Says that its signals are now taken as samples, which must not keep step with the guest.
    pub(crate) fn keep_fair(&self) {
        if self.aide.get().is_none() && !self.is_inherited() {
            self.aide.get_or_init(|| Aide::start(self.thread, self.audit.clone()));
        }
    }

    /// Whether its signals cannot give correct samples, so that every call must be instrumented.
    pub(crate) fn is_unusable(&self) -> bool {
        self.audit.is_unfair() || self.aide.get().is_some_and(|aide| !aide.is_running()) || !can_read_memory()
    }

    pub(crate) fn get_panic(&self) -> Option<ThreadPanic> {
        self.aide.get()?.get_panic()
    }

    /// A child of `fork` has neither the timer nor the aide, and may have something else under their names.
    fn is_inherited(&self) -> bool {
        self.process != std::process::id()
    }
}

impl Drop for Timer {
    fn drop(&mut self) {
        if self.is_inherited() {
            std::mem::forget(self.aide.take());
        } else if SystemCall::TimerCreate.is_allowed() {
            // Otherwise a filter has been added since, and the handler ignores the timer's further signals.
            // SAFETY: the timer is ours.
            unsafe { libc::timer_delete(self.id) };
        }
    }
}
