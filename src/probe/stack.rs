//! The shadow stack: one thread changes it without waiting, and any other can take a validated copy.
//!
//! A frame is overwritten only after a pop has changed `state`, and the count of pushes in `state` keeps
//! it from changing back. Frames are stored with `Release`, so a reader that saw a newer frame also sees
//! that `state` has moved on, and discards its copy. A tail call replaces the top frame in one store.

#![allow(unsafe_code)]

use std::sync::Mutex;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use crate::Callee;
use crate::layout::{PUSH, ShadowStack, Slot};
use crate::limits::{LEAF_FRAMES, ROOT_FRAMES};
use crate::ring::message::FrameBytes;
use crate::symbols::Marker;
use crate::sync::{AtomicPtr, AtomicU64, Own, defaults, lock};

/// Owns every array that a stack has used. A reader may still be in an old one, so none is freed.
pub(crate) struct Arrays(Mutex<Vec<Vec<Slot>>>);

impl ShadowStack {
    /// # Safety
    /// The arrays must outlive the stack.
    pub(crate) unsafe fn new(capacity: usize) -> (ShadowStack, Arrays) {
        let frames = Vec::from(defaults::<Slot>(capacity));
        let stack = ShadowStack {
            state: AtomicU64::new(0),
            frames: AtomicPtr::new(frames.as_ptr().cast_mut()),
            floor: Own::new(0),
            ceiling: Own::new(0),
        };
        (stack, Arrays(Mutex::new(vec![frames])))
    }

    /// For the writer.
    #[inline(always)]
    pub(crate) fn state(&self) -> u64 {
        self.state.load(Relaxed)
    }

    #[inline(always)]
    pub(crate) fn depth(&self) -> usize {
        self.state() as u32 as usize
    }

    /// # Safety
    /// For the writer; `index` must be at most the depth, or a depth that room was made for.
    #[inline(always)]
    pub(crate) unsafe fn slot(&self, index: usize) -> &Slot {
        // SAFETY: the index is within the array, which outlives the stack.
        unsafe { &*self.frames.load(Relaxed).add(index) }
    }

    /// The frame at `index` and the one above it.
    ///
    /// # Safety
    /// As for [`slot`](Self::slot), of both.
    #[inline(always)]
    pub(crate) unsafe fn pair(&self, index: usize) -> &[Slot; 2] {
        // SAFETY: both are within the array, which outlives the stack.
        unsafe { &*self.frames.load(Relaxed).add(index).cast() }
    }

    /// The root and every frame above it. For the writer.
    #[inline(always)]
    pub(crate) fn slots(&self) -> &[Slot] {
        // SAFETY: the depth never exceeds the array, which outlives the stack.
        unsafe { std::slice::from_raw_parts(self.frames.load(Relaxed), self.depth() + 1) }
    }

    #[inline(always)]
    pub(crate) fn top(&self) -> &Slot {
        // SAFETY: the index is the depth.
        unsafe { self.slot(self.depth()) }
    }

    /// Pushes on a stack whose state is `state`, and returns the new frame.
    ///
    /// # Safety
    /// For the writer; there must be room for one more frame.
    #[inline(always)]
    pub(crate) unsafe fn push(&self, state: u64, callee: Callee) -> &Slot {
        // SAFETY: the caller has checked that there is room.
        unsafe {
            let slot = self.slot(state as u32 as usize + 1);
            self.push_into(slot, state, callee);
            slot
        }
    }

    /// # Safety
    /// For the writer; `slot` must be the one above the top of a stack whose state is `state`.
    #[inline(always)]
    pub(crate) unsafe fn push_into(&self, slot: &Slot, state: u64, callee: Callee) {
        slot.set_callee(callee);
        self.state.store(state.wrapping_add(PUSH), Release);
    }

    /// Pops `frames` frames from a stack whose state is `state`.
    ///
    /// # Safety
    /// For the writer; the stack must be at least that deep.
    #[inline(always)]
    pub(crate) unsafe fn pop(&self, state: u64, frames: usize) {
        self.state.store(state - frames as u64, Release);
    }

    /// Doubles the array until a frame fits at `depth`, and returns the greatest depth that fits.
    pub(crate) fn make_room(&self, arrays: &Arrays, depth: usize) -> usize {
        let mut arrays = lock(&arrays.0);
        if arrays.last().is_some_and(|last| last.len() <= depth) {
            let larger = Vec::from(defaults::<Slot>((depth + 1).next_power_of_two()));
            for (old, new) in self.slots().iter().zip(&larger) {
                new.set_callee(old.callee());
                new.position.set(old.position.get());
                new.block.set(old.block.get());
                new.origin.set(old.origin.get());
            }
            self.frames.store(larger.as_ptr().cast_mut(), Release);
            arrays.push(larger);
        }
        arrays.last().map_or(0, |last| last.len() - 1)
    }

    /// Copies the stack, root first and with the middle of a deep one cut, and says whether the copy is
    /// a stack that existed. For any thread; for the writer it always succeeds.
    pub(crate) fn copy(&self, into: &mut Vec<FrameBytes>) -> bool {
        let state = self.state.load(Acquire);
        let depth = state as u32 as usize;
        // SAFETY: the array is at least as new as the state, so the depth fits, and it is never freed.
        let slots = unsafe { std::slice::from_raw_parts(self.frames.load(Acquire), depth + 1) };
        let bytes = |slot: &Slot| slot.callee.load(Acquire).to_ne_bytes();
        into.clear();
        let root = bytes(&slots[0]);
        into.extend((depth == 0 || root != Callee::marker(Marker::Host).0.to_ne_bytes()).then_some(root));
        if depth <= ROOT_FRAMES + LEAF_FRAMES {
            into.extend(slots[1..].iter().map(bytes));
        } else {
            into.extend(slots[1..=ROOT_FRAMES].iter().map(bytes));
            into.push(Callee::marker(Marker::Cut).0.to_ne_bytes());
            into.extend(slots[slots.len() - LEAF_FRAMES..].iter().map(bytes));
        }
        self.state.load(Relaxed) == state
    }
}

impl Slot {
    #[inline(always)]
    pub(crate) fn callee(&self) -> Callee {
        Callee(self.callee.load(Relaxed))
    }

    #[inline(always)]
    pub(crate) fn set_callee(&self, callee: Callee) {
        self.callee.store(callee.0, Release);
    }
}
