//! Sampling from outside, for a host that can neither be rebuilt nor asked for its stack.
//!
//! A copy of a moving stack may never have existed. But a thread that is off its core stands still, and its
//! CPU clock proves it: if the clock reads the same before and after a copy, the thread did not run in
//! between. A blocked thread is read as it lies. A running one is displaced for a moment by a lookout, a
//! thread of ours on the same core. No signal is sent, so no system call of the guest is interrupted.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Release};

use super::{Probe, Stacks, Station, Walk};
use crate::ring::message::{Context, FrameBytes, Walked};
use crate::sync::lock;
use crate::{Phase, os};

type Read = Box<dyn FnMut(&mut Look) -> Option<()> + Send>;

/// One attempt to read a thread's frames from another thread. See [`Probe::observe`].
pub struct Look<'a> {
    station: &'a Station,
    cpu_ns: u64,
    walk: Walk<'a>,
    shadow: Option<&'a mut Vec<FrameBytes>>,
    /// Known once the look is confirmed.
    context: Option<Context>,
    waiting: Option<Phase>,
}

impl<'a> Look<'a> {
    /// Whether this system's CPU clocks are precise enough to prove that a thread did not run, and a thread may
    /// be pinned to the core of a running one to preempt it. Ask before profiling starts.
    pub fn is_possible() -> bool {
        let thread = os::this_thread();
        let read = || os::thread_cpu_ns(thread);
        (0..16).filter(|_| read() < read()).count() > 8
            && os::IoThread::acquire().is_ok_and(|_io_thread| os::can_set_affinity())
    }

    /// Whether the host is to push frames. If not, they come from the shadow stack.
    pub fn wants_frames(&self) -> bool {
        self.shadow.is_none()
    }

    /// Says that the thread is blocked, and on what. No CPU time is charged to such a stack.
    pub fn waiting(&mut self, phase: Phase) {
        self.waiting = Some(phase);
    }

    /// Gives the walk to fill in, if the thread has stood still since the look began. Until then, all that
    /// the host has read may be garbage.
    pub fn confirm(&mut self) -> Option<&mut Walk<'a>> {
        let context = self.station.context();
        let copied = self.shadow.as_mut().is_none_or(|frames| self.station.hot.stack.copy(frames));
        let still = copied && os::thread_cpu_ns(self.station.os_thread.get()) == Some(self.cpu_ns);
        self.context = still.then_some(context);
        still.then_some(&mut self.walk)
    }
}

/// What a look found.
#[derive(Clone, Copy)]
pub(crate) struct Sight {
    /// The thread's CPU clock. The sight holds for as long as that does.
    pub(crate) cpu_ns: u64,
    pub(crate) context: Context,
    pub(crate) at: Option<Walked>,
    pub(crate) waiting: bool,
    /// How many frames the host walked.
    pub(crate) depth: usize,
}

/// The host's reader of one thread, and the outcome of the last look.
pub(crate) struct Eye {
    read: Read,
    walked: Vec<FrameBytes>,
    /// The frames of `sight`, root first.
    pub(crate) frames: Vec<FrameBytes>,
    pub(crate) sight: Option<Sight>,
}

/// Only the sampler and the lookouts come here, never the thread that they observe.
pub(crate) struct Observed {
    pub(crate) eye: Mutex<Eye>,
    /// Set by the sampler as it asks a lookout. The lookout clears it once `eye` has the outcome.
    pub(crate) asked: AtomicBool,
}

impl Eye {
    /// Looks at a thread whose CPU clock has just read `cpu_ns`.
    pub(crate) fn look(&mut self, station: &Station, cpu_ns: u64) {
        self.walked.clear();
        let shadow = (station.stacks() == Stacks::Shadow).then_some(&mut self.frames);
        let walk = Walk::new(&mut self.walked);
        let mut look = Look { station, cpu_ns, walk, shadow, context: None, waiting: None };
        self.sight = (self.read)(&mut look).and(look.context).map(|mut context| {
            // The host's own phase says more, such as that this is the collector's wait.
            if context.phase == Phase::NONE.0 {
                context.phase = look.waiting.unwrap_or(Phase::NONE).0;
            }
            let (depth, at) = look.walk.finish();
            Sight { cpu_ns, context, at, waiting: look.waiting.is_some(), depth }
        });
        if look.wants_frames() {
            std::mem::swap(&mut self.walked, &mut self.frames);
        }
    }
}

impl Station {
    /// Looks at this station's thread on behalf of the sampler.
    pub(crate) fn answer_as_lookout(&self) {
        let Some(observed) = self.observed.get() else { return };
        if let Some(cpu_ns) = os::thread_cpu_ns(self.os_thread.get()) {
            lock(&observed.eye).look(self, cpu_ns);
        }
        observed.asked.store(false, Release);
    }
}

impl Probe {
    /// Has this thread sampled from outside from now on, where [`Look::is_possible`]. A second call is a misuse.
    ///
    /// `read` runs on the profiler's threads, which do not have the program's descriptors. It copies the host's frames, in a way that survives a dangling
    /// pointer; calls [`Look::confirm`]; and pushes them. It may register functions, and gives up by returning
    /// `None`. With [`Stacks::Shadow`] it only gives the position; set [`Stacks::Observed`] for whole stacks.
    pub fn observe(&mut self, read: impl FnMut(&mut Look) -> Option<()> + Send + 'static) {
        let eye = Eye { read: Box::new(read), walked: Vec::new(), frames: Vec::new(), sight: None };
        if self.station.observed.set(Observed { eye: Mutex::new(eye), asked: false.into() }).is_err() {
            self.misuse();
        }
    }
}
