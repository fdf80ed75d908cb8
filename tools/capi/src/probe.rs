//! The calls on a probe that are not inline. Only the probe's own thread may make them.

use std::ffi::c_char;

use opscope::raw::{self, Hot};
use opscope::{Function, Name, Phase, Probe, SharedWatermark};

use crate::boundary::{text, with_probe};

/// The `opscope_mode` that a dispatch loop should now be compiled for. See `opscope_is_settled`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn opscope_settle(probe: *mut Hot) -> u32 {
    with_probe(probe, |probe| raw::settle(probe) as u32)
}

/// How many frames are on the stack. Note it where the guest sets a handler, for `opscope_unwind`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn opscope_depth(probe: *mut Hot) -> usize {
    with_probe(probe, |probe| probe.depth())
}

/// An error or a continuation abandons every frame above `depth`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn opscope_unwind(probe: *mut Hot, depth: usize) {
    with_probe(probe, |probe| probe.unwind(depth));
}

/// Whether a function or zone is on the stack.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn opscope_is_on_stack(probe: *mut Hot, function: u32) -> bool {
    with_probe(probe, |probe| probe.is_on_stack(Function(function)))
}

/// Enters a function of kind `OPSCOPE_KIND_ZONE`, and says whether it was already on the stack.
/// Leave it with `opscope_exit`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn opscope_enter_zone(probe: *mut Hot, zone: u32) -> bool {
    with_probe(probe, |probe| probe.enter_zone(Function(zone)))
}

/// Whether some frames are unknown, because they were entered while the profiler was off.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn opscope_is_stack_lost(probe: *mut Hot) -> bool {
    with_probe(probe, |probe| probe.is_stack_lost())
}

/// Empties the stack and forgets the running tasks, so that the host can submit them anew.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn opscope_clear_stack(probe: *mut Hot) {
    with_probe(probe, Probe::clear_stack);
}

/// Puts back a frame that was entered earlier, without counting a call. Go from the root to the leaf.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn opscope_restore(probe: *mut Hot, function: u32, receiver: u32) {
    with_probe(probe, |probe| probe.restore(Function(function).on(Name(receiver))));
}

/// Like `opscope_taken`, for an instruction with several targets.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn opscope_taken_to(probe: *mut Hot, pc: u32, target: u32) {
    with_probe(probe, |probe| probe.taken_to(pc, target));
}

/// Enters a phase, and returns the one that it interrupts.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn opscope_enter_phase(probe: *mut Hot, phase: u32) -> u32 {
    with_probe(probe, |probe| probe.enter_phase(Phase(phase)).0)
}

/// Leaves the innermost phase, and any more until `previous` is back. Returns the one that was innermost.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn opscope_leave_phase(probe: *mut Hot, previous: u32) -> u32 {
    with_probe(probe, |probe| probe.leave_phase(Phase(previous)).0)
}

/// Moves a watermark that all threads share.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn opscope_adjust_shared(probe: *mut Hot, watermark: u32, delta: i64) {
    with_probe(probe, |probe| probe.adjust_shared(SharedWatermark(watermark), delta));
}

/// Charges the current stack with units of the host's cost, such as gas.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn opscope_charge(probe: *mut Hot, units: u64) {
    with_probe(probe, |probe| probe.charge(units));
}

/// Records a free-form event in the trace and the flight recorder. `name` is from `opscope_name`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn opscope_note(probe: *mut Hot, name: u32, first: u64, second: u64) {
    with_probe(probe, |probe| probe.note(Name(name), [first, second]));
}

/// Attaches two words of the host's to the next bytecode, in the trace and the flight recorder.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn opscope_annotate(probe: *mut Hot, first: u64, second: u64) {
    with_probe(probe, |probe| probe.annotate([first, second]));
}

/// Records a garbage collection, with the heap's bytes before and after, in the trace and flight recorder.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn opscope_collected(probe: *mut Hot, before: u64, after: u64) {
    with_probe(probe, |probe| probe.collected(before, after));
}

/// Logs a message with an `opscope_priority`. `file` may be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn opscope_log(
    probe: *mut Hot,
    priority: u32,
    message: *const c_char,
    file: *const c_char,
    line: u32,
) {
    with_probe(probe, |probe| {
        probe.log(priority.into(), &text(message).unwrap_or_default(), &text(file).unwrap_or_default(), line);
    });
}

/// Passes on what this thread holds back, so that a snapshot includes it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn opscope_flush(probe: *mut Hot) {
    with_probe(probe, Probe::flush);
}
