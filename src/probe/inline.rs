//! The inline paths: the few loads and stores of a call or a bytecode. `opscope.h` mirrors this file.
//!
//! Each `try_` function does its work and returns true, or changes nothing so that the general path can.

#![allow(unsafe_code)]

use std::sync::atomic::Ordering::{Relaxed, Release};

use crate::Callee;
use crate::layout::{BlockHead, Hot, LINK_SPREAD, Link, SiteCell, Slot, VACANT};
use crate::profile::Transfer;
use crate::registry::INDEXED;

/// What a probe does for a bytecode. It follows from the level and the flight recorder.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[repr(u32)]
pub enum Mode {
    /// Nothing.
    Off,
    /// Publishes its position.
    Sample,
    /// Also counts it.
    Count,
    /// Publishes its position and writes it on the tape: at level `trace`, or with a history.
    Record,
}

/// What a caller does once its callee has returned.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Caller {
    /// It steps at once, so its position need not be kept.
    Steps,
    /// It may go on at the position of the call.
    Waits,
}

impl Callee {
    /// The position of its instruction 0.
    #[inline(always)]
    pub(super) fn first_position(self) -> u64 {
        INDEXED | self.0 << 32
    }
}

impl Slot {
    /// # Safety
    /// The mode must be `Count` or `Record`, and the frame on the stack.
    #[inline(always)]
    pub(super) unsafe fn block(&self) -> &BlockHead {
        // SAFETY: in those modes every frame points at a block, which lives as long as the probe.
        unsafe { &*self.block.get() }
    }

    /// A link's key for a transfer from `position` in this frame.
    #[inline(always)]
    pub(super) fn site(&self, position: u64, transfer: Transfer) -> u64 {
        (transfer as u64) << 32 | u64::from(position.wrapping_sub(self.origin.get()) as u32)
    }
}

impl BlockHead {
    #[inline(always)]
    pub(crate) fn sites(&self) -> &[SiteCell] {
        // SAFETY: the block that this is the head of owns that many cells.
        unsafe { std::slice::from_raw_parts(self.sites.get(), self.len as usize) }
    }

    /// The link with this key, or else the vacant one where it belongs. It is valid until the table grows.
    #[inline(always)]
    pub(super) fn link(&self, site: u64, callee: Callee) -> Result<&Link, &Link> {
        let mut index = (site << 16).wrapping_add(callee.0).wrapping_mul(LINK_SPREAD) >> 32;
        loop {
            // SAFETY: the mask leaves an index within the table.
            let link = unsafe { &*self.links.get().add((index & self.link_mask.get()) as usize) };
            if link.site.get() == site && link.callee.get() == callee.0 {
                return Ok(link);
            }
            std::hint::cold_path();
            if link.site.get() == VACANT {
                return Err(link);
            }
            index += 1;
        }
    }
}

impl Hot {
    #[inline(always)]
    pub(super) fn is(&self, mode: Mode) -> bool {
        self.mode.get() == mode as u64
    }

    /// Whether the flag is down, and calls need no more than the inline path of `mode`.
    #[inline(always)]
    pub(super) fn is_open(&self, mode: Mode) -> bool {
        self.request.load(Relaxed) == self.gates[mode as usize].get()
    }

    /// The mode whose gate is open, of those that the methods of a [`Probe`](super::Probe) inline.
    #[inline(always)]
    pub(super) fn open_mode(&self) -> Option<Mode> {
        let request = self.request.load(Relaxed);
        let opens = |mode: Mode| (request == self.gates[mode as usize].get()).then_some(mode);
        opens(Mode::Off).or_else(|| opens(Mode::Sample)).or_else(|| opens(Mode::Count))
    }

    /// Counts a transfer whose edge is linked, and gives the callee's block. In a history, the call of
    /// a function without bytecodes needs a record, and so the general path.
    ///
    /// # Safety
    /// The mode must be `mode`, and that `Count` or `Record`.
    #[inline(always)]
    pub(super) unsafe fn follow(
        &self,
        mode: Mode,
        caller: &Slot,
        site: u64,
        callee: Callee,
    ) -> Option<*const BlockHead> {
        // SAFETY: as the caller promises; and an entry with a key has a counter and a block, which live as
        // long as the probe. `owed` is such a counter, or at first the station's spare one.
        unsafe {
            let link = caller.block().link(site, callee).ok()?;
            let block = link.block.get();
            if mode == Mode::Record && (*block).len == 0 {
                return None;
            }
            if self.counts_calls(mode) {
                let due = self.owed.load(Relaxed);
                self.owed.store(link.calls.get().cast_mut(), Relaxed);
                (*due).store((*due).load(Relaxed).wrapping_add(1), Release);
            }
            Some(block)
        }
    }

    #[inline(always)]
    pub(super) fn counts_calls(&self, mode: Mode) -> bool {
        mode == Mode::Count || (mode == Mode::Record && self.counts_edges.get() != 0)
    }

    /// Enters a frame, and returns its block, which is null unless the mode has one.
    #[inline(always)]
    pub(super) fn try_enter(&self, mode: Mode, callee: Callee, caller: Caller) -> Option<*const BlockHead> {
        // SAFETY: a gate is open only in its mode.
        if self.is_open(mode) { unsafe { self.enter(mode, callee, caller) } } else { None }
    }

    /// # Safety
    /// The mode must be `mode`.
    #[inline(always)]
    pub(super) unsafe fn enter(
        &self,
        mode: Mode,
        callee: Callee,
        caller: Caller,
    ) -> Option<*const BlockHead> {
        // SAFETY: as the caller promises.
        unsafe { self.enter_by(Transfer::Call, mode, callee, caller) }
    }

    /// # Safety
    /// The mode must be `mode`.
    #[inline(always)]
    pub(super) unsafe fn enter_by(
        &self,
        transfer: Transfer,
        mode: Mode,
        callee: Callee,
        caller: Caller,
    ) -> Option<*const BlockHead> {
        let state = self.stack.state();
        if u64::from(state as u32) >= self.stack.ceiling.get() {
            return None;
        }
        // SAFETY: there is room up to the ceiling, and the caller vouches for the mode.
        unsafe {
            let [top, next] = self.stack.pair(state as u32 as usize);
            let needs_position = mode >= Mode::Count || caller == Caller::Waits;
            let (position, mut block) =
                (if needs_position { self.position.get() } else { 0 }, std::ptr::null());
            if mode >= Mode::Count {
                block = self.follow(mode, top, top.site(position, transfer), callee)?;
                next.block.set(block);
            }
            if caller == Caller::Waits {
                next.position.set(position);
            }
            self.stack.push_into(next, state, callee);
            Some(block)
        }
    }

    /// Leaves a frame, and returns the caller's. A reference would make the compiler test it for null.
    #[inline(always)]
    pub(super) fn try_exit(&self, mode: Mode, caller: Caller) -> Option<*const Slot> {
        // SAFETY: a gate is open only in its mode.
        if self.is_open(mode) { unsafe { self.exit(mode, caller) } } else { None }
    }

    /// # Safety
    /// The mode must be `mode`.
    #[inline(always)]
    pub(super) unsafe fn exit(&self, mode: Mode, caller: Caller) -> Option<*const Slot> {
        let state = self.stack.state();
        let depth = state as u32 as usize;
        if depth as u64 <= self.stack.floor.get() {
            return None;
        }
        // SAFETY: the depth is above the floor, so at least 1, and the caller vouches for the mode.
        unsafe {
            let [below, top] = self.stack.pair(depth - 1);
            if self.counts_calls(mode)
                && let block = below.block()
                && !std::ptr::eq(block, top.block.get())
            {
                block.returns.add(1);
            }
            if caller == Caller::Waits {
                self.position.set(top.position.get());
            }
            self.stack.pop(state, 1);
            Some(below)
        }
    }

    #[inline(always)]
    pub(super) fn try_tail_call(&self, mode: Mode, callee: Callee) -> bool {
        if !self.is_open(mode) || self.stack.depth() as u64 <= self.stack.floor.get() {
            return false;
        }
        let slot = self.stack.top();
        if mode >= Mode::Count {
            // SAFETY: a gate is open only in its mode.
            let Some(block) = (unsafe {
                self.follow(mode, slot, slot.site(self.position.get(), Transfer::TailCall), callee)
            }) else {
                return false;
            };
            slot.block.set(block);
        }
        slot.set_callee(callee);
        true
    }

    /// The counters of the top frame, in the modes that have them.
    #[inline(always)]
    pub(super) fn top_block(&self) -> Option<&BlockHead> {
        // SAFETY: the mode is checked.
        (self.mode.get() >= Mode::Count as u64).then(|| unsafe { self.stack.top().block() })
    }

    /// Counts or records the bytecode that has this cell and id, and says whether that filled a page.
    #[inline(always)]
    pub(super) fn count(&self, mode: Mode, cell: &SiteCell, site: u32) -> bool {
        if mode == Mode::Count || self.counts_sites.get() != 0 {
            cell.count.add(1);
        }
        mode == Mode::Record && self.tape.write_site(site)
    }
}
