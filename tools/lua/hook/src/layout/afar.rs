//! The two things that the auditor does to a Lua thread while another thread of the process runs it.

use std::ffi::c_int;
use std::mem::offset_of;
use std::ptr::null_mut;
use std::sync::atomic::{AtomicI32, AtomicPtr, Ordering::SeqCst};

use super::{CallInfo, Closure, Fields, IS_C, LUA_CLOSURE, Thread, Value, coroutines_of};
use crate::ffi::Hook;
use crate::os::peek;

/// The most frames that one glance reads, at a system call each.
const FRAMES: usize = 24;
/// The most coroutines that it follows inwards.
const THREADS: usize = 8;

impl Thread {
    /// Adds addresses that tell where a doubtful thread is, and the coroutines that it has resumed: the code on
    /// top of each, and the calls beneath. The stack may be moving, so they are only good for statistics.
    pub(crate) fn add_places(self, places: &mut Vec<usize>) {
        let running = |thread: Thread| thread.peek().filter(|fields| !fields.has_yielded());
        let mut fields = running(self);
        for _ in 0..THREADS {
            let Some(slots) = fields.and_then(|fields| add_frames(&fields, places)) else { return };
            let resumed = if slots[0].tag == LUA_CLOSURE { [None; 2] } else { coroutines_of(slots) };
            fields = resumed.into_iter().flatten().filter_map(running).find(|inner| inner.error_jump != 0);
        }
    }

    /// Gives a thread that has no hook this one, for calls and returns only: those need no flag in its frames.
    ///
    /// Lua reads both fields anew for each event, and takes a mask without a hook as no hook. If the application
    /// sets a hook meanwhile, its writes come last or make ours fail.
    pub(crate) fn offer_hook(self, hook: Hook, mask: c_int) {
        let fields = self.0.cast::<Fields>();
        // SAFETY: the thread is alive, and Lua writes each of these volatile fields whole.
        let (its_hook, its_mask) = unsafe {
            (AtomicPtr::from_ptr(&raw mut (*fields).hook), AtomicI32::from_ptr(&raw mut (*fields).hook_mask))
        };
        if its_hook.compare_exchange(null_mut(), hook, SeqCst, SeqCst).is_ok() {
            let _ = its_mask.compare_exchange(0, mask, SeqCst, SeqCst);
        }
    }
}

/// Returns the function of the top frame and the slot after it, unless the thread is idle.
fn add_frames(fields: &Fields, places: &mut Vec<usize>) -> Option<[Value; 2]> {
    // SAFETY: any bits are valid for all that is read.
    unsafe {
        let read =
            |frame: *const CallInfo| peek::<CallInfo>(frame.addr()).filter(|it| !it.previous.is_null());
        let top = read(fields.frame)?;
        let slots = peek::<[Value; 2]>(top.function.addr());
        let callers = std::iter::successors(read(top.previous), |frame| read(frame.previous)).take(FRAMES);
        places.extend(callers.filter(|frame| frame.status & IS_C == 0).map(|frame| frame.pc.addr()));
        // The top frame's own pc would show where our hook last ran.
        let function = slots?[0];
        let address = function.pointer().addr();
        let proto = || peek::<usize>(address.wrapping_add(offset_of!(Closure, code)));
        places.extend(if function.tag == LUA_CLOSURE { proto() } else { Some(address) });
        slots
    }
}
