//! Reading watermarks: their curves as they move, and their peaks at each fold.

use std::sync::atomic::Ordering::Relaxed;

use super::ledger::Ledger;
use crate::probe::{Stacks, Station};
use crate::profile::{Accuracy, Gauge, Mark, Moment, Reading, Row};
use crate::symbols::{StackId, ThreadId};
use crate::{Watermark, limits};

/// The watermarks of one thread, or the shared ones.
pub(super) struct Marks {
    thread: Option<ThreadId>,
    /// By slot: the last point on the curve, and what was last booked.
    seen: Vec<(Option<i64>, Option<Mark>)>,
    pub(super) peak_stacks: [Option<StackId>; limits::WATERMARKS],
}

/// What to do with the values that are read.
#[derive(Clone, Copy)]
pub(super) enum Purpose {
    Curve { time_ns: u64 },
    Peak,
}

impl Marks {
    pub(super) fn new(thread: Option<ThreadId>) -> Self {
        Marks { thread, seen: Vec::new(), peak_stacks: [None; _] }
    }

    pub(super) fn reset(&mut self) {
        *self = Marks::new(self.thread);
    }

    pub(super) fn read_thread(&mut self, station: &Station, ledger: &mut Ledger, purpose: Purpose) {
        // A thread that has not yet taken a reset still shows the peaks from before it.
        let stale = station.resets.get() != u64::from(ledger.shared.control().resets);
        for slot in 0..ledger.watermarks.len() {
            let Some((mut current, peak)) = station.hot.gauges[slot].read() else { continue };
            let (name, mut accuracy) = ledger.watermarks[slot];
            if slot == Watermark::STACK.0 as usize {
                if station.stacks() == Stacks::Shadow {
                    current = station.hot.stack.depth() as i64;
                }
                if station.depth_is_sampled.get() != 0 {
                    accuracy = Accuracy::Sampled;
                }
            }
            let peak = if stale { current } else { peak.max(current) };
            let mark = Mark { current, peak, stack: self.peak_stacks[slot], accuracy };
            self.book(ledger, slot, Gauge { thread: self.thread, name }, mark, purpose);
        }
    }

    /// `threads` is the most that have had a probe at one time.
    pub(super) fn read_shared(&mut self, ledger: &mut Ledger, threads: usize, purpose: Purpose) {
        for slot in 0..ledger.shared_watermarks.len() {
            let ((name, batch), gauge) = (ledger.shared_watermarks[slot], &ledger.shared.gauges[slot]);
            let current = gauge.current.load(Relaxed);
            let accuracy = match batch.saturating_sub(1).saturating_mul(threads as u64) {
                0 => Accuracy::Exact,
                error => Accuracy::Within(error),
            };
            let mark = Mark {
                current,
                peak: gauge.peak.load(Relaxed).max(current),
                stack: ledger.shared_peaks[slot].map(|(_, stack)| stack),
                accuracy,
            };
            self.book(ledger, slot, Gauge { thread: None, name }, mark, purpose);
        }
    }

    fn book(&mut self, ledger: &mut Ledger, slot: usize, gauge: Gauge, mark: Mark, purpose: Purpose) {
        self.seen.resize(self.seen.len().max(slot + 1), (None, None));
        let (point, booked) = &mut self.seen[slot];
        match purpose {
            Purpose::Curve { time_ns } if point.replace(mark.current) != Some(mark.current) => {
                ledger.note(Moment::Reading(Reading { gauge, time_ns, value: mark.current }));
            }
            Purpose::Peak if booked.replace(mark) != Some(mark) => ledger.add(Row::Watermark(gauge, mark)),
            _ => {}
        }
    }
}
