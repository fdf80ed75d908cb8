//! Shares a thread's one hook with the application.
//!
//! All that is needed to give it back stays in the thread itself: which of our hooks it has says which hook
//! the application had, and the upper half of its mask says which events we added. So a coroutine that
//! inherits our hook, or outlives the profiler, still serves the application's. All of this is safe in a
//! signal handler.

use std::ffi::{c_int, c_void};
use std::ptr::null_mut;
use std::sync::atomic::{AtomicPtr, Ordering::Relaxed};

use crate::ffi::{Hook, event, opscope_hook_slots};
use crate::layout::{Thread, field};

/// What it takes to follow calls.
pub(crate) const CALLS: c_int = 1 << event::CALL | 1 << event::RETURN;
/// What it takes to be called before the stack changes: a C function raises no count event.
pub(crate) const NEXT_EVENT: c_int = CALLS | 1 << event::COUNT;

const EVENT_BITS: c_int = 4;

/// The application's hook function for each of ours. The first stays null, and the others are set once.
static THEIRS: [AtomicPtr<c_void>; 8] = [const { AtomicPtr::new(null_mut()) }; _];

#[inline]
fn their_mask(thread: Thread) -> c_int {
    let mask = field!(thread, hook_mask);
    mask & !(mask >> EVENT_BITS) & ((1 << EVENT_BITS) - 1)
}

fn our_hook(slot: usize) -> Hook {
    std::ptr::with_exposed_provenance_mut(opscope_hook_slots[slot])
}

fn our_slot(hook: Hook) -> Option<usize> {
    opscope_hook_slots.iter().position(|ours| *ours == hook.addr())
}

fn slot_for(theirs: Hook) -> Option<usize> {
    let claims = |slot: &usize| {
        THEIRS[*slot]
            .compare_exchange(null_mut(), theirs, Relaxed, Relaxed)
            .err()
            .is_none_or(|held| held == theirs)
    };
    if theirs.is_null() { Some(0) } else { (1..THEIRS.len()).find(claims) }
}

/// Has our hook called for `events` too. Says whether that took a change.
pub(crate) fn arm(thread: Thread, events: c_int) -> bool {
    let (hook, theirs) = (field!(thread, hook), their_mask(thread));
    let added = events & !theirs;
    let mask = theirs | added | added << EVENT_BITS;
    // If the application counts instructions, we wait for its event: one of ours would spoil its count.
    let counts = added & 1 << event::COUNT != 0;
    if !counts && our_slot(hook).is_some() && field!(thread, hook_mask) == mask {
        return false;
    }
    let Some(slot) = our_slot(hook).or_else(|| slot_for(hook)) else { return false };
    thread.set_hook(our_hook(slot), mask, if counts { 1 } else { field!(thread, hook_countdown) });
    true
}

/// Has our hook called at the next call or return, unless there is a hook. Any thread of the process may ask.
pub(crate) fn summon(thread: Thread) {
    thread.offer_hook(our_hook(0), CALLS | CALLS << EVENT_BITS);
}

/// Gives the hook back to the application.
pub(crate) fn disarm(thread: Thread) {
    if let Some(slot) = our_slot(field!(thread, hook)) {
        thread.set_hook(THEIRS[slot].load(Relaxed), their_mask(thread), field!(thread, hook_countdown));
    }
}

/// The application's hook, if it wants the event that our hook number `slot` has got; else null.
#[inline]
pub(crate) fn forward(thread: Thread, event: c_int, slot: usize) -> Hook {
    let bit = if event == event::TAIL_CALL { event::CALL } else { event };
    let is_wanted = their_mask(thread) & 1 << bit != 0;
    THEIRS.get(slot).filter(|_| is_wanted).map_or(null_mut(), |theirs| theirs.load(Relaxed))
}
