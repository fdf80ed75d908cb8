//! Everything that the sampler does for one probe.

use std::sync::Arc;
use std::sync::atomic::Ordering::Acquire;
use std::sync::mpsc::Receiver;

use super::counts::Counts;
use super::ledger::Ledger;
use super::lookouts::Lookouts;
use super::marks::{Marks, Purpose};
use super::samples::Samples;
use super::scale::Scale;
use super::trace::Trace;
use crate::probe::{Announcement, Arrival, Stacks, Station};
use crate::profile::{Account, Allocated, History, Log, Moment, On, Row, Span};
use crate::ring::message::Message;
use crate::ring::stream::Consumer;
use crate::ring::words::{Bookmark, Decoder};
use crate::symbols::{Marker, Source, StackId, ThreadId};
use crate::{Counter, Watermark};

pub(super) struct Watch {
    pub(super) station: Arc<Station>,
    pub(super) counts: Counts,
    pub(super) marks: Marks,
    pub(super) samples: Samples,
    thread: ThreadId,
    core: Option<u32>,
    stream: Consumer,
    announcements: Receiver<Announcement>,
    message: Vec<u8>,
    pub(super) trace: Trace,
    /// How many of the bytes allocated have a stack, and the stack of the last of those.
    allocated: (u64, Option<StackId>),
    merged: u64,
    /// The thread's account as far as it is booked, and likewise its count of folded detail.
    booked: (Account, u64),
}

impl Watch {
    pub(super) fn new(arrival: Arrival) -> Self {
        let Arrival { thread, core, station, stream, announcements, time_ns, cpu_ns } = arrival;
        Watch {
            counts: Counts::new(thread),
            marks: Marks::new(Some(thread)),
            samples: Samples::new(thread, Scale::new(station.os_thread.get(), time_ns, cpu_ns)),
            trace: Trace::new(thread),
            message: Vec::new(),
            allocated: (0, None),
            merged: 0,
            booked: Default::default(),
            station,
            thread,
            core,
            stream,
            announcements,
        }
    }

    /// Whether the probe was dropped. If so, all that it wrote is visible.
    pub(super) fn is_closed(&self) -> bool {
        self.station.closed.load(Acquire)
    }

    /// Takes a sample, as part of a tick that began at `tick_ns`.
    pub(super) fn tick(&mut self, ledger: &mut Ledger, lookouts: &mut Lookouts, tick_ns: u64) {
        if self.samples.try_doze(&self.station, tick_ns) || self.samples.try_pass_by(tick_ns) {
            return;
        }
        let time_ns = ledger.shared.clock.now_after(tick_ns);
        if let Some(observed) = self.station.observed.get() {
            self.samples.tick_observed((&self.station, observed), ledger, lookouts, time_ns);
            return self.drain(ledger);
        }
        let still = self.samples.tick(&self.station, ledger, time_ns);
        self.drain(ledger);
        if let Some(request) = still {
            self.samples.resolve_still(&self.station, ledger, request);
        }
    }

    /// Merges what is in the ring.
    pub(super) fn drain(&mut self, ledger: &mut Ledger) {
        if ledger.holds_back && !self.is_closed() {
            return;
        }
        let answered = self.station.hot.answered();
        self.stream.catch_up();
        self.admit_counters(ledger);
        let mut bytes = std::mem::take(&mut self.message);
        let mut first = true;
        while self.stream.pop(&mut bytes) {
            if std::mem::take(&mut first) {
                ledger.catch_up();
            }
            if let Ok((message, tail)) = postcard::take_from_bytes(&bytes) {
                self.merged += self.merge(ledger, message, tail);
            }
        }
        self.message = bytes;
        // A thread with a shadow stack sends it with every answer, so one that is still missing was dropped.
        if self.station.stacks() == Stacks::Shadow {
            self.samples.resolve_as(ledger, answered, Marker::Lost);
        }
    }

    fn admit_counters(&mut self, ledger: &mut Ledger) {
        self.announcements.try_iter().for_each(|announced| self.counts.admit(ledger, announced));
    }

    /// Books a message, and returns how many records it stood for.
    fn merge(&mut self, ledger: &mut Ledger, message: Message, tail: &[u8]) -> u64 {
        let thread = self.thread;
        let mut stack = |ledger: &mut Ledger| ledger.stack(tail.as_chunks().0, &mut self.samples.cache);
        match message {
            Message::Stack { request, context, at } => {
                let stack = stack(ledger);
                self.samples.resolve(ledger, request, stack, context, at);
            }
            Message::Peak { slot } => self.marks.peak_stacks[slot as usize] = Some(stack(ledger)),
            Message::SharedPeak { slot, value } => {
                let peak = Some((value, stack(ledger)));
                ledger.shared_peaks[slot as usize] = peak.max(ledger.shared_peaks[slot as usize]);
            }
            Message::Allocation { through, size } => {
                self.allocated.1 = Some(stack(ledger));
                self.book_allocations(ledger, through, Some(size));
            }
            Message::Span { activity, depth, start_ns, duration_ns } => {
                ledger.note(Moment::Span(Span { thread, activity, depth, start_ns, duration_ns }));
            }
            Message::Log { ordinal, time_ns, priority, line, file_bytes } => {
                let (file, message) = tail.split_at(file_bytes as usize);
                let file = (!file.is_empty()).then(|| Source::new(String::from_utf8_lossy(file)));
                let source = file.and_then(|file| ledger.shared.own_registry().source(&file));
                ledger.catch_up();
                let (time_ns, message) = (
                    time_ns.unwrap_or_else(|| ledger.shared.clock.now()),
                    String::from_utf8_lossy(message).into(),
                );
                ledger.note(Moment::Log(Log { thread, ordinal, time_ns, priority, message, source, line }));
            }
            Message::Page(from) => {
                return self.trace.merge(ledger, &mut self.counts, from, tail.as_chunks().0);
            }
        }
        1
    }

    /// Gives the last sampled stack the bytes up to number `through`.
    fn book_allocations(&mut self, ledger: &mut Ledger, through: u64, sampled_size: Option<u64>) {
        let bytes = through.saturating_sub(self.allocated.0);
        self.allocated.0 += bytes;
        if bytes > 0 {
            let item = self.allocated.1.unwrap_or_else(|| ledger.marker(Marker::Unknown));
            let count = sampled_size.map_or(0, |size| (bytes / size.max(1)).max(1));
            let allocated = Allocated { samples: u64::from(sampled_size.is_some()), count, bytes };
            ledger.add(Row::Allocation(On { thread: self.thread, item }, allocated));
        }
    }

    /// Books the bytes allocated since the last sampled allocation, so that the total is exact.
    pub(super) fn settle_allocations(&mut self, ledger: &mut Ledger) {
        self.book_allocations(
            ledger,
            self.station.hot.counters[Counter::BYTES_ALLOCATED.0 as usize].get(),
            None,
        );
    }

    /// Books everything that the thread keeps in place.
    pub(super) fn fold(&mut self, ledger: &mut Ledger) {
        self.fold_as(ledger, self.is_closed());
    }

    /// `closed` says whether the probe was dropped while we still listened to it.
    fn fold_as(&mut self, ledger: &mut Ledger, closed: bool) {
        self.drain(ledger);
        ledger.catch_up();
        self.samples.flush(ledger);
        self.counts.fold(&self.station, ledger);
        let deepest = &mut self.marks.peak_stacks[Watermark::STACK.0 as usize];
        *deepest = self.samples.sightings.deepest.take().or(*deepest);
        self.marks.read_thread(&self.station, ledger, Purpose::Peak);
        self.trace.flush(ledger, &self.counts);

        let (station, (booked, folded)) = (&self.station, &mut self.booked);
        ledger.folded += station.folded.since(folded);
        let time = std::mem::take(&mut self.samples.measured);
        let merged = self.merged - std::mem::replace(&mut booked.merged, self.merged);
        let dropped = station.dropped.since(&mut booked.dropped);
        // While the thread runs, records that are on their way are left for the next fold.
        let all = if closed { station.recorded.get() } else { booked.merged + booked.dropped };
        let recorded = all.saturating_sub(std::mem::replace(&mut booked.recorded, all));
        let misuses = station.misuses.since(&mut booked.misuses) + std::mem::take(&mut self.counts.misuses);
        let looks = std::mem::take(&mut self.samples.sightings.looks);
        let account = Account {
            wall_ns: time.wall_ns,
            cpu_ns: time.cpu_ns,
            recorded: recorded + looks,
            merged: merged + looks,
            dropped,
            misuses,
            core: self.core,
        };
        ledger.add(Row::Thread(self.thread, account));
    }

    /// Saves the flight recorder, if there is one.
    pub(super) fn save_history(&mut self, ledger: &mut Ledger, reason: &str) {
        let wanted = ledger.shared.options.history;
        if wanted == 0 {
            return;
        }
        let excerpt = self.station.hot.tape.copy(wanted, 0);
        self.admit_counters(ledger);
        ledger.catch_up();
        let mut decoder = Decoder::default();
        decoder.bytecodes = excerpt.bytecodes;
        let symbols = ledger.histogram.symbols();
        let records = (excerpt.words.iter().filter_map(|word| decoder.feed(*word, &self.counts.ranges)))
            .filter_map(|mut record| {
                symbols.knows(&mut record).then_some(crate::profile::Record { time_ns: None, ..record })
            })
            .collect();
        drop(symbols);
        let time_ns = ledger.shared.clock.now();
        ledger.note(Moment::History(History {
            thread: self.thread,
            time_ns,
            reason: reason.into(),
            records,
        }));
    }

    /// Books the last of a probe that was dropped, or that is still alive as the profiler finishes.
    pub(super) fn end(&mut self, ledger: &mut Ledger, sampling: bool) {
        let closed = self.is_closed();
        self.drain(ledger);
        if !closed {
            self.merge_unshipped(ledger);
        }
        if sampling {
            let [wall_ns, cpu_ns] = self.station.end.each_ref().map(|end| closed.then(|| end.get()));
            self.samples.stop(
                &self.station,
                ledger,
                wall_ns.unwrap_or_else(|| ledger.shared.clock.now()),
                cpu_ns,
            );
        }
        self.settle_allocations(ledger);
        let panicked = self.station.panicked.get() != 0 || std::thread::panicking();
        self.save_history(ledger, if panicked { "panic" } else { "end" });
        self.fold_as(ledger, closed);
    }

    /// Takes the page that a live thread has begun, from its tape.
    fn merge_unshipped(&mut self, ledger: &mut Ledger) {
        let Some(shipped) = self.station.shipped() else { return };
        let excerpt = self.station.hot.tape.copy(usize::MAX, shipped.words);
        self.drain(ledger);
        self.stream.close();
        if self.station.shipped() == Some(shipped) && !self.trace.is_past(shipped.words) {
            let from = Bookmark { bytecodes: excerpt.bytecodes, ..shipped };
            let words: Vec<_> = excerpt.words.iter().map(|word| word.to_ne_bytes()).collect();
            self.merged += self.trace.merge(ledger, &mut self.counts, from, &words);
        }
    }
}
