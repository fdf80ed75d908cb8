//! Watermarks and allocations.

use std::sync::atomic::Ordering::Relaxed;

use super::{Mode, Probe};
use crate::layout::GaugeCell;
use crate::ring::message::Message;
use crate::{Counter, SharedWatermark, Watermark, limits};

/// The peak of a watermark that was never used.
pub(crate) const UNUSED: i64 = i64::MIN;

/// The mean distance between sampled allocations grows with the bytes allocated so far, within these bounds.
const ALLOCATION_GAP: (u64, u64) = (1 << 10, 512 << 10);

/// The value beyond which a peak's stack is captured again.
fn after_real_growth(value: i64) -> i64 {
    value.saturating_add(value.max(0) / 16)
}

impl GaugeCell {
    /// The current value and the peak, if the watermark was ever used.
    pub(crate) fn read(&self) -> Option<(i64, i64)> {
        let (current, peak) = (self.current.get() as i64, self.peak.get() as i64);
        (peak != UNUSED).then_some((current, peak))
    }
}

impl Probe {
    #[inline(always)]
    fn gauge(&self, watermark: Watermark) -> &GaugeCell {
        &self.hot().gauges[(watermark.0 as usize).min(limits::WATERMARKS - 1)]
    }

    /// Sets a watermark.
    #[inline(always)]
    pub fn set(&mut self, watermark: Watermark, value: i64) {
        let gauge = self.gauge(watermark);
        gauge.current.set(value as u64);
        if value > gauge.peak.get() as i64 && !self.hot().is(Mode::Off) {
            gauge.peak.set(value as u64);
            if value > gauge.restack.get() as i64 {
                self.capture_peak(watermark);
            }
        }
    }

    /// Moves a watermark. Its value is kept even while the profiler is off, so that it is right later.
    #[inline(always)]
    pub fn adjust(&mut self, watermark: Watermark, delta: i64) {
        self.set(watermark, (self.gauge(watermark).current.get() as i64).wrapping_add(delta));
    }

    #[cold]
    pub(crate) fn capture_peak(&mut self, watermark: Watermark) {
        let slot = watermark.0.min(limits::WATERMARKS as u32 - 1);
        if self.send_with_stack(Message::Peak { slot }) {
            let gauge = self.gauge(watermark);
            gauge.restack.set(after_real_growth(gauge.peak.get() as i64) as u64);
        }
    }

    /// Takes each watermark's current value as a peak. After a reset, it is the only one.
    pub(super) fn restart_peaks(&mut self, reset: bool) {
        let hot = self.hot();
        if reset {
            hot.stack.ceiling.set(hot.stack.depth().min(limits::DEPTH - 1) as u64);
        }
        if self.station.stacks() == super::Stacks::Shadow {
            self.gauge(Watermark::STACK).current.set(self.depth() as u64);
        }
        for watermark in (0..limits::WATERMARKS as u32).map(Watermark) {
            let gauge = self.gauge(watermark);
            let (current, used) = (gauge.current.get() as i64, gauge.read().is_some());
            if reset {
                gauge.peak.set(UNUSED as u64);
                gauge.restack.set(UNUSED as u64);
            }
            if used || current != 0 {
                self.set(watermark, current);
            }
        }
    }

    /// Moves a watermark that all threads share. The change is passed on once this thread's changes add up
    /// to the watermark's batch, and only that takes an atomic operation.
    #[inline]
    pub fn adjust_shared(&mut self, watermark: SharedWatermark, delta: i64) {
        let slot = (watermark.0 as usize).min(limits::WATERMARKS - 1);
        self.unshared[slot] = self.unshared[slot].wrapping_add(delta);
        if self.unshared[slot].unsigned_abs() >= self.shared.batches[slot].get() {
            self.share(slot);
        }
    }

    #[cold]
    pub(super) fn share(&mut self, slot: usize) {
        let (delta, gauge) = (std::mem::take(&mut self.unshared[slot]), &self.shared.gauges[slot]);
        if delta == 0 {
            return;
        }
        let value = gauge.current.fetch_add(delta, Relaxed).wrapping_add(delta);
        if self.settings.on
            && gauge.peak.fetch_max(value, Relaxed) < value
            && value > gauge.restack.load(Relaxed)
        {
            gauge.restack.store(after_real_growth(value), Relaxed);
            self.send_with_stack(Message::SharedPeak { slot: slot as u32, value });
        }
    }

    /// The guest allocates. This keeps exact totals and samples stacks by bytes; it moves no watermark.
    #[inline(always)]
    pub fn allocated(&mut self, bytes: u64) {
        let hot = self.hot();
        if hot.is(Mode::Off) {
            return;
        }
        hot.add_bytes(Counter::ALLOCATIONS, bytes);
        if hot.counters[Counter::BYTES_ALLOCATED.0 as usize].get() > hot.next_allocation.get() {
            self.sample_allocation(bytes);
        }
    }

    /// Sampling points lie on the line of all bytes allocated. An allocation that covers some of them stands
    /// for the gaps that lead up to those, so its expected weight is its size.
    #[cold]
    pub(crate) fn sample_allocation(&mut self, size: u64) {
        let total = self.hot().counters[Counter::BYTES_ALLOCATED.0 as usize].get();
        let mean = (total / 1024).clamp(ALLOCATION_GAP.0, ALLOCATION_GAP.1);
        let gap = self.jitter.u64(mean / 2..=mean * 3 / 2);
        let through = total - total.saturating_sub(self.hot().next_allocation.get()) % gap;
        self.hot().next_allocation.set(through.saturating_add(gap));
        self.send_with_stack(Message::Allocation { through, size });
    }
}
