//! The thread that opens files for the program's threads, so that they take none of the program's descriptors.
//!
//! It starts with the first profiler, because a seccomp filter that the program installs later may kill it for
//! creating a thread. Descriptor tables and filters belong to the process, so all of its profilers share one.

use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::mpsc::{Sender, channel, sync_channel};
use std::sync::{Arc, Mutex, Weak};
use std::thread::{Builder, JoinHandle};

use arc_swap::ArcSwapOption;

use super::thread::{become_background_thread, is_background_thread};
use super::{AllowedCalls, SignalMask, has_seccomp_filter, read_filter_count, this_thread};
use crate::sync::lock;

/// The usual stack size of a main thread, whose work this thread takes over.
const STACK_BYTES: usize = 8 << 20;

/// It takes no lock, so a child of `fork` can replace its parent's.
static RUNNING: ArcSwapOption<Weak<IoThread>> = ArcSwapOption::const_empty();

type Job<'a> = Box<dyn FnOnce() + Send + 'a>;

/// The calls that a thread with `filter_count` seccomp filters may make. The count is `None` if it is unreadable.
#[derive(Clone, Copy, Debug)]
struct FilterTest {
    filter_count: Option<u32>,
    allowed_calls: AllowedCalls,
}

/// The thread behind [`run_file_io`], which exits when its last `Arc` is dropped. A running profiler holds one.
#[derive(Debug)]
pub struct IoThread {
    pid: u32,
    /// Dropping the sender stops the thread. `None` only during `drop`.
    worker: Option<(Sender<Job<'static>>, JoinHandle<()>)>,
    filter_test: Mutex<Option<FilterTest>>,
}

impl IoThread {
    /// Starts the thread unless it is running, and tests the caller's seccomp filters unless that has been done.
    /// A test takes a child process, so call this only when profiling starts.
    ///
    /// # Errors
    /// If the system cannot create a thread.
    pub fn acquire() -> io::Result<Arc<IoThread>> {
        let published = RUNNING.load_full();
        if let Some(thread) = Self::upgrade(published.as_deref()) {
            if get_allowed_calls().is_none() {
                thread.record_test(AllowedCalls::test());
            }
            return Ok(thread);
        }
        let allowed_calls = AllowedCalls::test();
        let thread = Arc::new(Self::spawn(allowed_calls)?);
        thread.record_test(allowed_calls);
        let replaced = RUNNING.compare_and_swap(&published, Some(Arc::downgrade(&thread).into()));
        let is_published = replaced.as_ref().map(Arc::as_ptr) == published.as_ref().map(Arc::as_ptr);
        if is_published { Ok(thread) } else { Self::acquire() }
    }

    /// `None` unless this process has one.
    pub fn get_running() -> Option<Arc<IoThread>> {
        Self::upgrade(RUNNING.load().as_deref())
    }

    fn upgrade(thread: Option<&Weak<IoThread>>) -> Option<Arc<IoThread>> {
        thread?.upgrade().filter(|thread| !thread.is_inherited())
    }

    fn is_inherited(&self) -> bool {
        self.pid != std::process::id()
    }

    fn spawn(allowed_calls: AllowedCalls) -> io::Result<Self> {
        let (jobs, queue) = channel::<Job>();
        let run = move || {
            become_background_thread(allowed_calls);
            queue.into_iter().for_each(|job| job());
        };
        let builder = Builder::new().name("opscope-io".into()).stack_size(STACK_BYTES);
        let handle = SignalMask::with_all_blocked(|| builder.spawn(run))?;
        Ok(IoThread { pid: std::process::id(), worker: Some((jobs, handle)), filter_test: Mutex::default() })
    }

    fn count_filters(&self) -> Option<u32> {
        let caller = this_thread();
        self.run(|| read_filter_count(caller))
    }

    fn record_test(&self, allowed_calls: AllowedCalls) {
        if has_seccomp_filter() {
            let filter_count = self.count_filters();
            *lock(&self.filter_test) = Some(FilterTest { filter_count, allowed_calls });
        }
    }

    fn run<T: Send>(&self, work: impl FnOnce() -> T + Send) -> T {
        let Some((jobs, _)) = self.worker.as_ref().filter(|_| !is_background_thread()) else { return work() };
        let (reply, result) = sync_channel(1);
        let job: Job = Box::new(move || _ = reply.send(catch_unwind(AssertUnwindSafe(work))));
        // SAFETY: `recv` returns only after the job has consumed `work` or has been dropped, and the job then no
        // longer holds a `T`. So nothing that they borrow is used after this function returns.
        _ = jobs.send(unsafe { std::mem::transmute::<Job<'_>, Job<'static>>(job) });
        let result = result.recv().expect("the thread runs every job while its sender exists");
        result.unwrap_or_else(|payload| resume_unwind(payload))
    }
}

impl Drop for IoThread {
    fn drop(&mut self) {
        match self.worker.take() {
            Some((jobs, handle)) if !self.is_inherited() => {
                drop(jobs);
                _ = handle.join();
            }
            // A child of `fork` has no such thread, and the channel may be locked.
            inherited => std::mem::forget(inherited),
        }
    }
}

/// Runs `work` with a private descriptor table, and waits for it. A panic resumes in the caller. If no
/// [`IoThread`] is running, nothing is being profiled, and `work` runs on the calling thread.
///
/// `work` must not use the program's descriptors or return one. Calls run one at a time, so it must not wait for
/// another caller either.
pub fn run_file_io<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    match IoThread::get_running() {
        Some(thread) => thread.run(work),
        None => work(),
    }
}

/// `None` if the calling thread has a filter that is newer than the latest [`IoThread::acquire`]. Such a filter
/// cannot be tested, because it may kill the process for creating a child.
pub(super) fn get_allowed_calls() -> Option<AllowedCalls> {
    if !has_seccomp_filter() {
        return Some(AllowedCalls::ALL);
    }
    let thread = IoThread::get_running()?;
    let test = (*lock(&thread.filter_test))?;
    (test.filter_count == thread.count_filters()).then_some(test.allowed_calls)
}
