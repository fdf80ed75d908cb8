//! Which ticks CPU time can go to: those that find a thread that was running until a moment of our choosing.
//!
//! A thread that lost its core to another stands where the kernel's tick or a system call found it, and one
//! that was just woken is still in its blocking call. Charging those places would skew work that keeps step
//! with the kernel's tick, or that alternates with sleep.

use std::time::Duration;

use crate::os;

/// How much later than planned a look can be, for no other reason than the work of waking up.
pub(super) const LATENCY_NS: u64 = 100_000;
/// How much time a thread loses to being displaced, besides the sampler's own CPU time.
const SWITCH_NS: u64 = 20_000;
/// How long the sampler steps aside. The scheduler would not let it back before it has paid for its own turn.
const ASIDE: Duration = Duration::from_micros(250);
/// After this many unfair sights of a thread that has run, the next one has to do.
pub(super) const PATIENCE: u32 = 8;

/// The sampler's own part in the tick in progress.
#[derive(Default)]
pub(super) struct Sweep {
    /// A sampler that had to wait for a core gets one at the kernel's tick, or at some thread's system call.
    pub(super) is_on_time: bool,
    has_stepped_aside: bool,
}

impl Sweep {
    /// The timer's slack adds about as much as waking up does.
    pub(super) fn new(lateness: Duration) -> Self {
        Sweep { is_on_time: lateness <= Duration::from_nanos(2 * LATENCY_NS), has_stepped_aside: false }
    }

    /// Whether a thread that stands still at `cpu_ns` has lost its core to the sampler: it goes on if that steps
    /// aside. This settles what [`Tick::ran_throughout`] cannot, which is the start of each burst of work.
    pub(super) fn has_displaced(&mut self, os_thread: u64, cpu_ns: u64) -> bool {
        let has_run = || os::thread_cpu_ns(os_thread) != Some(cpu_ns);
        if !self.is_on_time || self.has_stepped_aside || !os::shares_our_core(os_thread) || has_run() {
            return false;
        }
        self.has_stepped_aside = true;
        std::thread::sleep(ASIDE);
        has_run()
    }
}

/// What a tick found.
#[derive(Clone, Copy, Default)]
pub(super) struct Tick {
    pub(super) time_ns: u64,
    pub(super) cpu_ns: u64,
    pub(super) running: bool,
    /// The sampler's own CPU time, if the thread stood still.
    pub(super) sampler_ns: Option<u64>,
}

impl Tick {
    /// Whether the thread has lost its core to nobody but the sampler since the previous tick.
    pub(super) fn ran_throughout(&self, previous: &Tick) -> bool {
        let sampler_ns =
            self.sampler_ns.zip(previous.sampler_ns).map_or(0, |(now, then)| now.saturating_sub(then));
        self.cpu_ns + sampler_ns + SWITCH_NS + previous.time_ns >= self.time_ns + previous.cpu_ns
    }
}

pub(super) fn sampler_cpu_ns() -> Option<u64> {
    // To a CPU clock, this id means the caller.
    os::thread_cpu_ns(0)
}
