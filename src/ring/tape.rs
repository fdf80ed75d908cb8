//! A wait-free ring of words that overwrites its oldest, and that any thread can copy while it is written.

#![allow(unsafe_code)]

use std::ops::Range;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use super::words::{RECORD_WORDS, ends_record, is_site};
use crate::layout::{PAGE_WORDS, Tape};
use crate::sync::{AtomicU32, AtomicU64, OwnPtr};

/// A copy of the end of a tape.
#[derive(Debug, Default)]
pub(crate) struct Excerpt {
    /// How many bytecodes were written before it.
    pub(crate) bytecodes: u64,
    pub(crate) words: Vec<u32>,
}

/// How often a reader starts again because the writer overtook it, before it settles for less.
const ATTEMPTS: usize = if cfg!(loom) { 1 } else { 1000 };

/// How many words a tape needs for `records` of the longest kind. What is left over gives a reader
/// time to copy them before they are overwritten.
pub(crate) fn capacity(records: usize) -> usize {
    (records * (RECORD_WORDS + 4) + if cfg!(loom) { 16 } else { 2 * PAGE_WORDS as usize }).next_power_of_two()
}

impl Tape {
    /// # Safety
    /// `words` must outlive the tape, and their number must be a power of two.
    pub(crate) unsafe fn over(words: &[AtomicU32]) -> Tape {
        let mask = words.len() as u64 - 1;
        Tape { words: OwnPtr::new(words.as_ptr()), mask, head: AtomicU64::new(0), others: AtomicU64::new(0) }
    }

    #[inline(always)]
    fn word(&self, position: u64) -> &AtomicU32 {
        // SAFETY: the mask keeps the index within the words, which outlive the tape.
        unsafe { &*self.words.get().add((position & self.mask) as usize) }
    }

    /// Appends a bytecode, and says whether that filled a page. For the one writer.
    #[inline(always)]
    pub(crate) fn write_site(&self, site: u32) -> bool {
        let head = self.head.load(Relaxed);
        self.word(head).store(site, Release);
        self.head.store(head + 1, Release);
        (head + 1).is_multiple_of(PAGE_WORDS)
    }

    /// Appends up to [`RECORD_WORDS`] other words, and says whether that filled a page. For the one writer.
    #[inline(always)]
    pub(crate) fn write_other(&self, time: &[u32], words: &[u32]) -> bool {
        let (head, others) = (self.head.load(Relaxed), self.others.load(Relaxed));
        let len = (time.len() + words.len()) as u64;
        self.others.store(others + 1, Release);
        for (from, words) in [(head, time), (head + time.len() as u64, words)] {
            (from..).zip(words).for_each(|(position, word)| self.word(position).store(*word, Release));
        }
        self.head.store(head + len, Release);
        self.others.store(others + 2 * len, Release);
        (head + len) / PAGE_WORDS != head / PAGE_WORDS
    }

    /// How many words, and how many bytecodes, have been written. `None` while an event is being written.
    pub(crate) fn extent(&self) -> Option<(u64, u64)> {
        let others = self.others.load(Acquire);
        let head = self.head.load(Acquire);
        (others.is_multiple_of(2) && self.others.load(Relaxed) == others).then(|| (head, head - others / 2))
    }

    /// The bytes of the latest words, in two parts if they wrap.
    ///
    /// # Safety
    /// Only the writer may call this, and it must not write while it holds the result.
    pub(crate) unsafe fn bytes(&self, range: Range<u64>) -> [&[u8]; 2] {
        let len = (range.end - range.start).min(self.mask + 1);
        let first = len.min(self.mask + 1 - (range.start & self.mask));
        [(range.start, first), (0, len - first)].map(|(start, len)| {
            // SAFETY: each part is within the words, and nobody writes them meanwhile.
            unsafe {
                std::slice::from_raw_parts(std::ptr::from_ref(self.word(start)).cast(), 4 * len as usize)
            }
        })
    }

    /// Copies the last `records` records, but nothing from before the word `start`. For any thread.
    pub(crate) fn copy(&self, records: usize, start: u64) -> Excerpt {
        let mut best = Excerpt::default();
        for _ in 0..ATTEMPTS {
            let Some((head, bytecodes)) = self.extent() else {
                std::thread::yield_now();
                continue;
            };
            // Newest first, as the writer is coming for the oldest.
            let mut words = Vec::new();
            let mut found = 0;
            for position in (start.max(head.saturating_sub(self.mask + 1))..head).rev() {
                let word = self.word(position).load(Acquire);
                found += usize::from(ends_record(word));
                if found > records {
                    break;
                }
                words.push(word);
            }
            // Having seen a word of a later lap, this load sees a head within one record of that word.
            let advanced = self.head.load(Relaxed) - head + RECORD_WORDS as u64;
            let intact = (self.mask + 1).saturating_sub(advanced) as usize;
            let whole = words.len() <= intact;
            words.truncate(intact);
            words.reverse();
            if whole || words.len() > best.words.len() {
                let bytecodes = bytecodes - words.iter().filter(|word| is_site(**word)).count() as u64;
                best = Excerpt { bytecodes, words };
            }
            if whole {
                break;
            }
        }
        best
    }
}
