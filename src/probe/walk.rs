//! Sampling for a host that keeps its own frames and walks them on request.

use super::{Probe, Station};
use crate::limits::{LEAF_FRAMES, ROOT_FRAMES};
use crate::registry::INDEXED;
use crate::ring::message::{Context, FrameBytes, Message, Walked};
use crate::symbols::Marker;
use crate::{Callee, Function, Name, Watermark};

/// Where a thread's sampled stacks come from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(u32)]
pub enum Stacks {
    /// From the frames that the host enters and exits.
    #[default]
    Shadow,
    /// The host calls [`Probe::offer`] before each change of its own stack. All the time since the
    /// sampler asked goes to the stack that it then gives, blocked time included.
    Polled,
    /// The host calls [`Probe::submit`] when its own timer fires. The running time since the last submission
    /// goes to that stack, and blocked time shows as `[waiting]`.
    Signalled,
    /// The profiler's own threads read them, through [`Probe::observe`].
    Observed,
}

/// Takes the frames of a stack, leaf first. Inlined and native frames are pushed like any other.
pub struct Walk<'p> {
    /// The leaf-most frames, then a ring of the latest ones, which ends up holding the root-most.
    frames: &'p mut Vec<FrameBytes>,
    depth: usize,
    at: Option<Walked>,
}

impl<'p> Walk<'p> {
    /// `frames` must be empty.
    pub(super) fn new(frames: &'p mut Vec<FrameBytes>) -> Self {
        Walk { frames, depth: 0, at: None }
    }

    /// Adds the caller of the frames so far.
    pub fn push(&mut self, callee: impl Into<Callee>) {
        let bytes = callee.into().0.to_ne_bytes();
        match self.depth.checked_sub(LEAF_FRAMES + ROOT_FRAMES) {
            None => self.frames.push(bytes),
            Some(beyond) => self.frames[LEAF_FRAMES + beyond % ROOT_FRAMES] = bytes,
        }
        self.depth += 1;
    }

    /// Says which instruction the thread is at. Pass the `opcode` that stands there now if it may differ
    /// from the registered one, else [`Name::NONE`]. A position from [`Probe::locate`] takes precedence.
    pub fn at(&mut self, function: Function, pc: u32, opcode: Name) {
        self.at = Some(Walked { function: function.0, pc, opcode: opcode.id() });
    }

    /// Puts the frames root first, and returns how many were pushed and the position.
    pub(super) fn finish(&mut self) -> (usize, Option<Walked>) {
        if let Some(beyond @ 1..) = self.depth.checked_sub(LEAF_FRAMES + ROOT_FRAMES) {
            self.frames[LEAF_FRAMES..].rotate_left(beyond % ROOT_FRAMES);
            self.frames.insert(LEAF_FRAMES, Callee::marker(Marker::Cut).0.to_ne_bytes());
        }
        self.frames.reverse();
        (self.depth, self.at)
    }
}

impl Station {
    /// Keeps the `stack` watermark from a walk, unless the host keeps it. Says whether this is a new peak.
    pub(crate) fn note_walked_depth(&self, depth: usize) -> bool {
        let gauge = &self.hot.gauges[Watermark::STACK.0 as usize];
        if gauge.read().is_some() && self.depth_is_sampled.get() == 0 {
            return false;
        }
        self.depth_is_sampled.set(1);
        gauge.current.set(depth as u64);
        let higher = depth as i64 > gauge.peak.get() as i64;
        if higher {
            gauge.peak.set(depth as u64);
        }
        higher
    }
}

impl Probe {
    /// Sets where this thread's sampled stacks come from, and returns the old setting.
    pub fn set_stacks(&mut self, stacks: Stacks) -> Stacks {
        let old = self.station.stacks();
        self.station.set_stacks(stacks);
        old
    }

    /// Whether the sampler is waiting for this thread's stack.
    #[inline(always)]
    fn is_stack_wanted(&self) -> bool {
        self.hot().unanswered().is_some()
    }

    /// Calls `walk` if the sampler wants this thread's stack, which costs one predictable branch if not.
    #[inline(always)]
    pub fn offer(&mut self, walk: impl FnOnce(&mut Walk)) {
        if self.is_stack_wanted() {
            std::hint::cold_path();
            self.submit(walk);
        }
    }

    /// Gives the sampler this thread's stack, unless the profiler is off.
    ///
    /// At level `sample` without a history this is safe in a signal handler, provided that the signal did
    /// not interrupt another call on this probe. The deepest walk is the `stack` watermark, marked as
    /// sampled, unless the host keeps that watermark itself.
    pub fn submit(&mut self, walk: impl FnOnce(&mut Walk)) {
        let request = self.latest_request();
        self.take_control();
        if self.settings.on {
            self.send_walk(request, self.station.context(), walk);
        }
        self.lower(request);
    }

    /// Like [`submit`](Self::submit), for a stack that ran in `task`; no frames mean that no guest code ran.
    ///
    /// It takes no change of level, so it is safe in any signal handler that did not interrupt another call on
    /// this probe. At level `trace`, where a full ring would make it wait, it does nothing.
    pub fn submit_from_signal(&mut self, task: Name, walk: impl FnOnce(&mut Walk)) {
        if self.settings.on && !self.settings.tracing {
            self.send_walk(self.latest_request(), Context { task: task.0, ..self.station.context() }, walk);
        }
    }

    fn latest_request(&self) -> u64 {
        self.hot().unanswered().unwrap_or_else(|| self.hot().answered())
    }

    fn send_walk(&mut self, request: u64, context: Context, walk: impl FnOnce(&mut Walk)) {
        self.outlet.frames.clear();
        let mut walked = Walk::new(&mut self.outlet.frames);
        walk(&mut walked);
        let (depth, at) = walked.finish();
        self.send_with_frames(Message::Stack { request, context, at });
        if self.station.note_walked_depth(depth) {
            self.send_with_frames(Message::Peak { slot: Watermark::STACK.0 });
        }
    }

    /// Publishes the position, for a host that does not enter frames and so cannot [`step`](Self::step).
    /// Without it, time by line and opcode goes to the places where the host offers its stack.
    #[inline(always)]
    pub fn locate(&mut self, function: Function, pc: u32) {
        self.hot().position.set(INDEXED | u64::from(function.0) << 32 | u64::from(pc));
    }
}
