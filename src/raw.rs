//! What the C library needs beyond the Rust API: the layout that `opscope.h` inlines against, and the
//! general paths behind its inline ones. Nothing here is for a Rust host, and it changes with the ABI.

use std::ffi::c_void;
use std::mem::offset_of;

pub use crate::layout::*;
use crate::profile::Transfer;
use crate::symbols::FunctionId;
use crate::{Callee, Function, Mode, Probe, Profiler, Watermark};

/// The part of a probe that the inline code uses, which will from now on remember `owner`.
pub fn expose(probe: &Probe, owner: *mut c_void) -> *const Hot {
    probe.hot().owner.set(owner);
    probe.hot()
}

/// What [`expose`] was given.
#[inline]
pub fn owner(hot: &Hot) -> *mut c_void {
    hot.owner.get().cast_mut()
}

/// A call that the inline path did not take.
#[inline]
pub fn call(probe: &mut Probe, callee: Callee) {
    probe.call(callee);
}

/// The general path of a tail call or a resumption.
#[inline]
pub fn transfer(probe: &mut Probe, callee: Callee, transfer: Transfer) {
    probe.transfer(callee, transfer);
}

/// The general path of a return.
#[inline]
pub fn leave(probe: &mut Probe) {
    probe.leave();
}

/// Follows a step that filled a page of the tape.
pub fn turn_page(probe: &mut Probe) {
    probe.turn_page();
}

/// Gives the top frame at least `len` counters.
pub fn widen(probe: &mut Probe, len: u32) {
    probe.widen(len);
}

/// Returns the mode, and notes that the host knows it.
pub fn settle(probe: &mut Probe) -> Mode {
    probe.settle()
}

/// Follows real growth of a watermark.
pub fn capture_peak(probe: &mut Probe, watermark: Watermark) {
    probe.capture_peak(watermark);
}

/// Follows an allocation that covers a sampling point.
pub fn sample_allocation(probe: &mut Probe, size: u64) {
    probe.sample_allocation(size);
}

/// Says where a copy of a function's code lies, for a host that publishes addresses as its positions.
pub fn place(profiler: &Profiler, function: Function, start: usize, count: usize, stride: usize) {
    if let Some(mut registry) = profiler.shared.registry() {
        registry.place(
            FunctionId(function.0),
            start as u64,
            count.saturating_mul(stride) as u64,
            stride as u64,
        );
    }
}

/// Says that the code that was placed at `start` has been freed.
pub fn retire(profiler: &Profiler, start: usize) {
    if let Some(mut registry) = profiler.shared.registry() {
        registry.retire(start as u64);
    }
}

macro_rules! layout {
    ($($type:ident { $($field:ident)+ })+) => {
        /// Each shared type's name and size, with the name and offset of each of its fields.
        pub const LAYOUT: &[(&str, usize, &[(&str, usize)])] =
            &[$((stringify!($type), size_of::<$type>(), &[$((stringify!($field), offset_of!($type, $field))),+])),+];
    };
}

layout! {
    Hot { request gates position stack owed mode settled counts_sites counts_edges tape next_allocation answered owner gauges counters }
    ShadowStack { state frames floor ceiling }
    Slot { callee position block origin }
    BlockHead { sites len base links link_mask returns strays }
    SiteCell { count taken }
    Link { site callee calls block }
    Tape { words mask head others }
    GaugeCell { current peak restack }
}
