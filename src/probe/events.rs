//! Events: what goes on the tape besides bytecodes, and how the tape gets to the sampler.

#![allow(unsafe_code)]

use super::Probe;
use super::blocks::BlockRef;
use crate::layout::Tape;
use crate::profile::{Event, Priority};
use crate::ring::message::Message;
use crate::ring::words::{Bookmark, Encoded, Prepared, with_time};
use crate::{Name, limits};

pub(super) struct Recorder {
    /// Where the next page starts.
    shipped: Bookmark,
    /// How many events are on the tape.
    events: u64,
    /// The last time on the tape.
    time_ns: u64,
    /// Whether a page was dropped since the stack was last written out.
    torn: bool,
    logs: u64,
    returned: Prepared,
}

impl Recorder {
    pub(super) fn new() -> Self {
        let returned = Prepared::new(&Event::Return);
        Recorder { shipped: Bookmark::default(), events: 0, time_ns: 0, torn: false, logs: 0, returned }
    }

    /// Writes an event's words after those of its time, and says whether that filled a page.
    #[inline(always)]
    fn write(&mut self, tape: &Tape, event: &[u32], now: Option<u64>) -> bool {
        let passed = now.map(|now| now.saturating_sub(self.time_ns));
        self.time_ns += passed.unwrap_or(0);
        self.events += 1;
        with_time(passed, |time| tape.write_other(time, event))
    }
}

impl Probe {
    /// Records a free-form event in the trace and the flight recorder.
    pub fn note(&mut self, name: Name, words: [u64; 2]) {
        match name.id() {
            Some(name) => self.write_event(Event::Note { name, words }, self.stamp()),
            None => self.misuse(),
        }
    }

    /// Records a garbage collection, with the heap's bytes before and after, in the trace and the flight
    /// recorder. Its time goes to a phase, if the host enters one.
    pub fn collected(&mut self, before: u64, after: u64) {
        self.write_event(Event::Collection { before, after }, self.stamp());
    }

    /// Attaches two words of the host's to the next bytecode, in the trace and the flight recorder.
    #[inline]
    pub fn annotate(&mut self, words: [u64; 2]) {
        if self.settings.taping && self.hot().tape.write_other(&[], Encoded::free_words(words).words()) {
            self.turn_page();
        }
    }

    /// Logs a message with its position; pass an empty `file` if it has none. Long texts are shortened.
    pub fn log(&mut self, priority: Priority, message: &str, file: &str, line: u32) {
        if !self.attend() {
            return;
        }
        let [file, message] =
            [file, message].map(|text| &text.as_bytes()[..text.floor_char_boundary(limits::NAME_BYTES)]);
        let (ordinal, now) = (self.recorder.logs, self.stamp());
        self.recorder.logs += 1;
        let time_ns = self.settings.timing.then_some(now);
        self.send(
            Message::Log { ordinal, time_ns, priority, line, file_bytes: file.len() as u32 },
            [file, message],
        );
        self.write_event(Event::Log { ordinal }, now);
    }

    /// Passes on what this thread holds back: the last page of a trace, and its changes to shared
    /// watermarks. Call it before a snapshot that must include them. Dropping the probe does it too.
    pub fn flush(&mut self) {
        self.ship();
        (0..limits::WATERMARKS).for_each(|slot| self.share(slot));
    }

    #[inline(always)]
    pub(super) fn write_event(&mut self, event: Event, now: u64) {
        if self.settings.taping {
            self.tape_event(&event, now);
        }
    }

    #[inline(never)]
    fn tape_event(&mut self, event: &Event, now: u64) {
        if self.recorder.write(
            &self.station.hot.tape,
            Encoded::event(event).words(),
            self.settings.tracing.then_some(now),
        ) {
            self.turn_page();
        }
    }

    /// Writes the call of a block, or else a return. These two make up most of a trace's events.
    #[inline(always)]
    pub(super) fn tape_call(&mut self, callee: Option<BlockRef>, now: u64) {
        let event = callee.map_or(self.recorder.returned, |block| self.block(block).called);
        if self.recorder.write(&self.station.hot.tape, event.words(), self.settings.tracing.then_some(now)) {
            self.turn_page();
        }
    }

    #[cold]
    #[inline(never)]
    pub(crate) fn turn_page(&mut self) {
        self.ship();
    }

    fn bookmark(&self) -> Bookmark {
        let (words, bytecodes) = self.hot().tape.extent().unwrap_or_default();
        Bookmark {
            words,
            bytecodes,
            records: bytecodes + self.recorder.events,
            time_ns: self.recorder.time_ns,
        }
    }

    /// Sends the sampler what was traced since the last page.
    pub(super) fn ship(&mut self) {
        if !self.settings.tracing {
            return;
        }
        let (from, to) = (self.recorder.shipped, self.bookmark());
        if from.words == to.words {
            return;
        }
        // SAFETY: this is the writer, and sending does not write the tape.
        let words = unsafe { self.station.hot.tape.bytes(from.words..to.words) };
        let records = to.records - from.records;
        self.recorder.torn |=
            !self.outlet.send((&self.station, &self.shared), records, &Message::Page(from), words);
        self.recorder.shipped = to;
        self.station.set_shipped(Some(to));
    }

    /// Starts or stops streaming the tape.
    pub(super) fn switch_trace(&mut self) {
        self.recorder.shipped = self.bookmark();
        self.station.set_shipped(self.settings.tracing.then_some(self.recorder.shipped));
        self.recorder.torn = self.hot().stack.depth() > 0 || self.recorder.shipped.words > 0;
        self.mend_trace();
    }

    /// Writes the whole stack into a trace whose reader has lost track of it.
    pub(super) fn mend_trace(&mut self) {
        if self.settings.tracing && std::mem::take(&mut self.recorder.torn) {
            let now = self.stamp();
            self.write_event(Event::Unwind { depth: 0 }, now);
            for index in 1..=self.hot().stack.depth() {
                let frame = self.block(self.hot().stack.slots()[index].block.get()).frame;
                self.write_event(Event::Restore { frame }, now);
            }
        }
    }
}
