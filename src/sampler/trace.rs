//! One thread's traced pages: their bytecodes are counted, and their words are wound onto reels for the file.

use super::counts::Counts;
use super::ledger::Ledger;
use crate::file::Reel;
use crate::ring::words::{Bookmark, ends_record, is_site};
use crate::symbols::ThreadId;

/// Words in a full reel: enough for compression to find the guest's loops.
const REEL_WORDS: usize = 1 << 17;

pub(super) struct Trace {
    reel: Reel,
    /// Where the next page should start, in words and in records.
    next: Option<(u64, u64)>,
    /// How many of the thread's ranges of site ids the file knows.
    ranges_written: usize,
    /// Whether the file has none of the thread's records so far.
    is_file_empty: bool,
}

impl Trace {
    pub(super) fn new(thread: ThreadId) -> Self {
        Trace { reel: Reel::new(thread), next: None, ranges_written: 0, is_file_empty: false }
    }

    /// Makes the next page start with a gap, because the file has lost every record before it.
    pub(super) fn restart(&mut self) {
        self.reel.words.clear();
        (self.ranges_written, self.is_file_empty) = (0, true);
    }

    /// Whether this word of the tape has been merged or skipped.
    pub(super) fn is_past(&self, word: u64) -> bool {
        self.next.is_some_and(|(next, _)| next > word)
    }

    /// Takes a page, and returns how many records it has.
    pub(super) fn merge(
        &mut self,
        ledger: &mut Ledger,
        counts: &mut Counts,
        from: Bookmark,
        words: &[[u8; 4]],
    ) -> u64 {
        let was_file_empty = std::mem::take(&mut self.is_file_empty);
        if was_file_empty || self.next.is_none_or(|(next, _)| next != from.words) {
            self.flush(ledger, counts);
            let written_records =
                if was_file_empty { 0 } else { self.next.map_or(from.records, |(_, records)| records) };
            self.reel.restart(from, from.records.saturating_sub(written_records));
            self.next = Some((from.words, from.records));
        }
        counts.traced.resize(counts.site_ids(), 0);
        let mut others = 0;
        for word in words.iter().map(|word| u32::from_ne_bytes(*word)) {
            match counts.traced.get_mut(word as usize) {
                Some(count) => *count += 1,
                None => others += u64::from(is_site(word) || !ends_record(word)),
            }
        }
        let records = words.len() as u64 - others;
        self.next = self.next.map(|(word, record)| (word + words.len() as u64, record + records));
        if ledger.journal.as_ref().is_some_and(|journal| journal.appender().limit_reached_ns().is_none()) {
            self.reel.words.extend_from_slice(words);
            if self.reel.words.len() >= REEL_WORDS {
                self.flush(ledger, counts);
            }
        }
        records
    }

    pub(super) fn flush(&mut self, ledger: &mut Ledger, counts: &Counts) {
        if self.reel.words.is_empty() {
            return;
        }
        ledger.catch_up();
        let ranges = &counts.ranges[std::mem::replace(&mut self.ranges_written, counts.ranges.len())..];
        let reel = self.reel.take(ranges);
        if let Some(journal) = &mut ledger.journal {
            journal.write_reel(&ledger.histogram.symbols(), reel);
        }
    }
}
