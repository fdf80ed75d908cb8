//! The general paths behind the inline ones in `opscope.h`. Hosts do not call these.

use opscope::profile::Transfer;
use opscope::raw::{self, Hot};
use opscope::{Callee, Function, Name, Watermark};

use crate::boundary::with_probe;

/// Undoes `opscope__callee` of the header.
fn unpack(callee: u64) -> Callee {
    Function(callee as u32).on(Name((callee >> 32) as u32))
}

/// Internal: a call that the inline path did not take.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn opscope_general_call(probe: *mut Hot, callee: u64) {
    with_probe(probe, |probe| raw::call(probe, unpack(callee)));
}

/// Internal: a tail call or resumption that the inline path did not take.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn opscope_general_transfer(probe: *mut Hot, callee: u64, transfer: u32) {
    let transfer = [Transfer::Call, Transfer::TailCall, Transfer::Resume][transfer.min(2) as usize];
    with_probe(probe, |probe| raw::transfer(probe, unpack(callee), transfer));
}

/// Internal: a return that the inline path did not take.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn opscope_general_exit(probe: *mut Hot) {
    with_probe(probe, raw::leave);
}

/// Internal: a step filled a page of the tape.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn opscope_general_page(probe: *mut Hot) {
    with_probe(probe, raw::turn_page);
}

/// Internal: a cursor needs more counters than the top frame has.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn opscope_general_widen(probe: *mut Hot, count: u32) {
    with_probe(probe, |probe| raw::widen(probe, count));
}

/// Internal: a watermark has really grown.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn opscope_general_peak(probe: *mut Hot, watermark: u32) {
    with_probe(probe, |probe| raw::capture_peak(probe, Watermark(watermark)));
}

/// Internal: an allocation is to be sampled.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn opscope_general_allocation(probe: *mut Hot, size: u64) {
    with_probe(probe, |probe| raw::sample_allocation(probe, size));
}

/// Internal: the sampler's flag is up.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn opscope_general_poll(probe: *mut Hot) {
    with_probe(probe, opscope::Probe::poll);
}
