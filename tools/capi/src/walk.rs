//! Sampling for a host that keeps its own frames.

use std::ffi::c_void;

use opscope::raw::Hot;
use opscope::{Function, Name, Stacks, Walk};

use crate::boundary::{guarded, variant, with_probe};

/// The host's function that pushes its frames, leaf first. It must return, and make no call on the probe.
pub type Walker = Option<unsafe extern "C" fn(walk: *mut Walk, data: *mut c_void)>;

/// Sets where this thread's sampled stacks come from, and returns the old `opscope_stacks`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn opscope_set_stacks(probe: *mut Hot, stacks: u32) -> u32 {
    let stacks = variant(stacks, [Stacks::Shadow, Stacks::Polled, Stacks::Signalled]);
    with_probe(probe, |probe| probe.set_stacks(stacks) as u32)
}

/// Gives the sampler this thread's stack. At level `sample` without a history it is async-signal-safe, if
/// the signal did not interrupt another call on this probe. No other function is.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn opscope_submit(probe: *mut Hot, walker: Walker, data: *mut c_void) {
    with_probe(probe, |probe| walker.map(|walker| probe.submit(|walk| walker(walk, data))));
}

/// Adds the caller of the frames so far. `receiver` is from `opscope_name`, or 0.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn opscope_walk_push(walk: *mut Walk, function: u32, receiver: u32) {
    guarded((), || walk.as_mut().map(|walk| walk.push(Function(function).on(Name(receiver)))));
}

/// Says which instruction the thread is at. `opcode` is 0 unless it differs from the registered one.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn opscope_walk_at(walk: *mut Walk, function: u32, pc: u32, opcode: u32) {
    guarded((), || walk.as_mut().map(|walk| walk.at(Function(function), pc, Name(opcode))));
}
