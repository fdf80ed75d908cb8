//! The interface of a dispatch loop that is compiled once for each mode, so that each pays only for itself.

use super::Probe;
use crate::layout::Hot;
use crate::{Callee, Counter, Watermark};

/// The probes of a generic dispatch loop. Each method does what its namesake on [`Probe`] does.
///
/// A method that returns `false` has done its work, but the mode has changed: the loop should save its
/// state and return `None` from [`DispatchLoop::run`]. Carrying on is harmless, but slower, and misses counts.
pub trait Hooks {
    /// See [`Probe::step`].
    fn step(&mut self, pc: u32);

    /// See [`Probe::taken`].
    fn taken(&mut self, pc: u32);

    /// See [`Probe::enter`]. Use it for calls within the loop, where a step comes next.
    fn enter(&mut self, callee: impl Into<Callee>) -> bool;

    /// See [`Probe::exit`]. Use it for returns within the loop, where a step comes next.
    fn exit(&mut self) -> bool;

    /// See [`Probe::tail_call`].
    fn tail_call(&mut self, callee: impl Into<Callee>) -> bool;

    /// See [`Probe::poll`].
    fn poll(&mut self) -> bool;

    /// Lends the probe for anything else. [`NullProbe`] has none, and never calls `use_probe`.
    fn with_probe(&mut self, use_probe: impl FnOnce(&mut Probe)) -> bool;

    /// Lends the probe for calls that touch neither the stack nor the level: counters and watermarks.
    /// It costs less than [`with_probe`](Self::with_probe), and nothing while the profiler is off.
    fn measure(&mut self, measure: impl FnOnce(Meter));
}

/// The part of a [`Probe`] that a loop can use without losing its place. See [`Hooks::measure`].
pub struct Meter<'p> {
    pub(super) probe: &'p mut Probe,
    /// The probe's. The loop has it in a register, and knows that the profiler is on.
    pub(super) hot: &'p Hot,
}

impl Meter<'_> {
    /// See [`Probe::count`].
    #[inline(always)]
    pub fn count(&mut self, counter: Counter, more: u64) {
        self.hot.add(counter, more);
    }

    /// See [`Probe::read`].
    #[inline(always)]
    pub fn read(&mut self, bytes: u64) {
        self.hot.add_bytes(Counter::READS, bytes);
    }

    /// See [`Probe::wrote`].
    #[inline(always)]
    pub fn wrote(&mut self, bytes: u64) {
        self.hot.add_bytes(Counter::WRITES, bytes);
    }

    /// See [`Probe::set`].
    #[inline(always)]
    pub fn set(&mut self, watermark: Watermark, value: i64) {
        self.probe.set(watermark, value);
    }
}

/// An interpreter's dispatch loop, written once for any [`Hooks`].
pub trait DispatchLoop {
    /// What the guest ends with.
    type Output;

    /// Runs the guest until it ends, or returns `None` to be called again with other hooks.
    fn run(&mut self, hooks: impl Hooks) -> Option<Self::Output>;
}

/// Hooks that compile to nothing.
#[derive(Clone, Copy, Debug, Default)]
pub struct NullProbe;

impl Hooks for NullProbe {
    #[inline(always)]
    fn step(&mut self, _: u32) {}

    #[inline(always)]
    fn taken(&mut self, _: u32) {}

    #[inline(always)]
    fn enter(&mut self, _: impl Into<Callee>) -> bool {
        true
    }

    #[inline(always)]
    fn exit(&mut self) -> bool {
        true
    }

    #[inline(always)]
    fn tail_call(&mut self, _: impl Into<Callee>) -> bool {
        true
    }

    #[inline(always)]
    fn poll(&mut self) -> bool {
        true
    }

    #[inline(always)]
    fn with_probe(&mut self, _: impl FnOnce(&mut Probe)) -> bool {
        true
    }

    #[inline(always)]
    fn measure(&mut self, _: impl FnOnce(Meter)) {}
}
