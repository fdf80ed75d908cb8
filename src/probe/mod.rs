//! The [`Probe`] that one interpreter thread records through.
//!
//! Recording is wait-free: no lock, system call, shared read-modify-write or allocation, and no clock read
//! below level `time`. A thread's first sight of a function or call edge, and growth of its stack, may
//! allocate. The one wait is for a full ring at level `trace`.

mod blocks;
mod calls;
mod costs;
mod cursor;
mod durations;
mod edges;
mod events;
mod frames;
mod handshake;
mod hooks;
mod inline;
mod look;
mod outlet;
mod phases;
mod settings;
mod stack;
mod station;
mod steps;
mod stopwatch;
mod tasks;
mod timed;
mod walk;
mod watermarks;

use std::sync::Arc;
use std::sync::atomic::Ordering::Release;

pub(crate) use blocks::Block;
pub(crate) use costs::CostNode;
#[cfg(all(test, loom))]
pub(crate) use durations::Durations;
pub(crate) use durations::Taken;
pub(crate) use edges::CallEdge;
pub use hooks::{DispatchLoop, Hooks, Meter, NullProbe};
pub use inline::Mode;
pub use look::Look;
pub(crate) use look::{Observed, Sight};
pub(crate) use station::{Announcement, Arrival, Station};
pub(crate) use stopwatch::Timer;
pub use tasks::Task;
pub use walk::{Stacks, Walk};

use crate::layout::Hot;
use crate::ring::{stream::stream, tape};
use crate::shared::Shared;
use crate::symbols::ThreadId;
use crate::sync::Own;
use crate::{Level, limits, os};

/// Bytes of a thread's ring. A trace needs room for the milliseconds that the sampler may be away.
const RING_BYTES: usize = if cfg!(loom) { 128 } else { 256 << 10 };
const TRACE_RING_BYTES: usize = 4 << 20;
const FIRST_FRAMES: usize = if cfg!(loom) { 2 } else { 128 };

/// One thread's recorder. Get one for each interpreter thread from [`Profiler::probe`](crate::Profiler::probe).
///
/// No call on a probe fails or panics, also after its profiler has finished. A call that makes no sense,
/// such as an exit without an enter, is ignored and counted. Dropping a probe ends its thread's record.
pub struct Probe {
    station: Arc<Station>,
    shared: Arc<Shared>,
    /// Behind an `Arc` so that a [`Task`] can tell, by address, whether it last ran on this very probe.
    thread: Arc<ThreadId>,
    settings: settings::Settings,
    timed_gate: u64,
    outlet: outlet::Outlet,
    blocks: blocks::Blocks,
    edges: edges::Edges,
    frames: frames::Frames,
    /// The latest reading of the clock, bar those of `call_watch`.
    stamped_ns: Own,
    call_watch: stopwatch::Stopwatch,
    phases: phases::Phases,
    tasks: tasks::Tasks,
    costs: costs::Costs,
    recorder: events::Recorder,
    /// The thread that called it last, unless it stands for another.
    caller: Option<usize>,
    /// This thread's changes to each shared watermark since its last batch.
    unshared: [i64; limits::WATERMARKS],
    jitter: fastrand::Rng,
}

/// Where a probe's thread runs, if not just wherever the probe is called from.
#[derive(Clone, Copy, Default)]
pub(crate) struct Seat {
    pub(crate) core: Option<u32>,
    pub(crate) os_thread: Option<u64>,
}

impl Probe {
    pub(crate) fn new(shared: Arc<Shared>, name: &str, seat: Seat) -> Probe {
        let thread = shared.registry().map_or(ThreadId(0), |mut registry| registry.thread(name));
        let control = shared.control();
        let (producer, consumer) =
            stream(if control.level == Level::Trace { TRACE_RING_BYTES } else { RING_BYTES });
        let (announcer, announcements) = std::sync::mpsc::channel();
        let station = Arc::new(Station::new(FIRST_FRAMES, tape::capacity(shared.options.history)));
        seat.os_thread.inspect(|os_thread| station.os_thread.set(*os_thread));
        let arrival = Arrival {
            station: station.clone(),
            stream: consumer,
            time_ns: shared.clock.now(),
            cpu_ns: os::thread_cpu_ns(station.os_thread.get()),
            thread,
            core: seat.core,
            announcements,
        };
        let mut probe = Probe {
            thread: Arc::new(thread),
            settings: settings::Settings::default(),
            timed_gate: 0,
            outlet: outlet::Outlet::new(producer, announcer),
            blocks: blocks::Blocks::default(),
            edges: edges::Edges::default(),
            frames: frames::Frames::default(),
            stamped_ns: Own::new(0),
            call_watch: stopwatch::Stopwatch::default(),
            phases: phases::Phases::default(),
            tasks: tasks::Tasks::default(),
            costs: costs::Costs::default(),
            recorder: events::Recorder::new(),
            caller: seat.os_thread.is_none().then(os::current_thread_token),
            unshared: [0; _],
            jitter: fastrand::Rng::with_seed(u64::from(thread.0)),
            station,
            shared,
        };
        probe.begin(control);
        // In a child of `fork`, a thread that stayed behind may be in the middle of sending for good.
        if !probe.shared.is_forked() {
            // If the profiler has finished, nobody listens, and the probe is off.
            let _ = probe.shared.arrivals.send(arrival);
        }
        probe
    }

    #[inline(always)]
    pub(crate) fn hot(&self) -> &Hot {
        &self.station.hot
    }

    #[cold]
    pub(crate) fn misuse(&self) {
        self.station.misuses.add(1);
    }
}

impl Drop for Probe {
    fn drop(&mut self) {
        if self.attend() {
            // Calls that are still open end here, so that their time counts.
            self.stop_calls(0, frames::Leaving::Ended, self.stamp());
            self.leave_all_phases();
        }
        self.flush();
        let station = &self.station;
        station.end[0].set(self.shared.clock.now());
        station.end[1].set(os::thread_cpu_ns(station.os_thread.get()).unwrap_or(0));
        station.panicked.set(u64::from(std::thread::panicking()));
        station.closed.store(true, Release);
    }
}

impl std::fmt::Debug for Probe {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Probe")
            .field("thread", &self.thread)
            .field("depth", &self.depth())
            .finish_non_exhaustive()
    }
}
