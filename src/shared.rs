//! What a profiler, its probes and its sampler have in common.

use std::sync::atomic::Ordering::{Acquire, Release};
use std::sync::atomic::{AtomicBool, AtomicI64};
use std::sync::{Mutex, MutexGuard, TryLockError};

use crossbeam_utils::CachePadded;

use crate::probe::Arrival;
use crate::registry::Registry;
use crate::sync::{AtomicU64, Receiver, Sender, Solo, channel, lock};
use crate::{Clock, Level, Options, limits, os};

/// What every thread is asked to record. It fits one word, so a probe reads it without a lock.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Control {
    pub(crate) level: Level,
    pub(crate) history: bool,
    /// How many resets there have been.
    pub(crate) resets: u32,
}

impl Control {
    fn pack(self) -> u64 {
        u64::from(self.resets) << 32 | u64::from(self.history) << 8 | self.level as u64
    }

    fn unpack(word: u64) -> Self {
        Control {
            level: Level::ALL[word as u8 as usize],
            history: word & 1 << 8 != 0,
            resets: (word >> 32) as u32,
        }
    }
}

/// A watermark that every thread adds its batches to.
pub(crate) struct SharedGauge {
    pub(crate) current: AtomicI64,
    pub(crate) peak: AtomicI64,
    /// The value beyond which the peak's stack is captured again.
    pub(crate) restack: AtomicI64,
}

pub(crate) struct Shared {
    pub(crate) options: Options,
    pub(crate) clock: Clock,
    pub(crate) span_threshold_ns: u64,
    pub(crate) arrivals: Sender<Arrival>,
    pub(crate) gauges: CachePadded<[SharedGauge; limits::WATERMARKS]>,
    /// How far a thread's changes to each may run ahead. They are read often, so they lie apart.
    pub(crate) batches: [Solo; limits::WATERMARKS],
    /// Written under the sampler's lock, before a request is raised on every thread.
    control: AtomicU64,
    finished: AtomicBool,
    registry: Mutex<Registry>,
    pid: u32,
}

impl Shared {
    pub(crate) fn new(mut options: Options) -> (Self, Receiver<Arrival>) {
        let mut clock = options.clock.take().unwrap_or_else(Clock::system);
        clock.restart();
        let (arrivals, arrived) = channel();
        let control = Control { level: options.level, history: options.history > 0, resets: 0 };
        let gauge = |_| SharedGauge { current: 0.into(), peak: 0.into(), restack: 0.into() };
        let shared = Shared {
            registry: Mutex::new(Registry::new(options.labels.clone())),
            control: AtomicU64::new(control.pack()),
            span_threshold_ns: options.span_threshold.as_nanos().try_into().unwrap_or(u64::MAX),
            finished: false.into(),
            gauges: CachePadded::new(std::array::from_fn(gauge)),
            batches: [const { Solo::new(0) }; _],
            pid: std::process::id(),
            options,
            clock,
            arrivals,
        };
        (shared, arrived)
    }

    pub(crate) fn control(&self) -> Control {
        Control::unpack(self.control.load(Acquire))
    }

    pub(crate) fn set_control(&self, control: Control) {
        self.control.store(control.pack(), Release);
    }

    /// Whether nobody reads the rings any more.
    pub(crate) fn is_finished(&self) -> bool {
        self.finished.load(Acquire)
    }

    pub(crate) fn set_finished(&self) {
        self.finished.store(true, Release);
    }

    /// Whether this is a child of `fork`, where our other threads do not exist.
    pub(crate) fn is_forked(&self) -> bool {
        self.pid != std::process::id()
    }

    /// False in a child of `fork`, where a lock's owner may not exist, and in a panic hook on one of our
    /// threads, which may own the lock itself.
    pub(crate) fn can_wait_for_locks(&self) -> bool {
        !self.is_forked() && !os::is_background_thread_panicking()
    }

    /// The registry; `None` if it is locked and waiting for it could deadlock.
    pub(crate) fn registry(&self) -> Option<MutexGuard<'_, Registry>> {
        match self.registry.try_lock() {
            Err(TryLockError::WouldBlock) => self.can_wait_for_locks().then(|| lock(&self.registry)),
            Err(TryLockError::Poisoned(poisoned)) => Some(poisoned.into_inner()),
            Ok(registry) => Some(registry),
        }
    }

    /// The registry, for the sampler, which never runs in a child of `fork`.
    pub(crate) fn own_registry(&self) -> MutexGuard<'_, Registry> {
        lock(&self.registry)
    }
}
