//! A wait-free ring of byte strings, with one [`Producer`] and one [`Consumer`].

#![allow(unsafe_code)]

use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Release};

use crossbeam_utils::CachePadded;

use crate::sync::{AtomicU64, Bytes};

/// Each string is preceded by its length.
type Prefix = [u8; 4];

/// Positions count bytes since the start and never wrap; `read <= written <= read + capacity`.
struct Ring {
    bytes: Bytes,
    /// A power of two.
    capacity: usize,
    /// Stored by the producer, to publish the bytes before it. Pairs with the load in `catch_up`.
    written: CachePadded<AtomicU64>,
    /// Stored by the consumer, to give back the bytes before it. Pairs with the load in `push`.
    read: CachePadded<AtomicU64>,
}

impl Ring {
    /// Where `position` lies, and how many of `len` bytes fit before the ring wraps.
    fn split(&self, position: u64, len: usize) -> (usize, usize) {
        let at = position as usize & (self.capacity - 1);
        (at, len.min(self.capacity - at))
    }
}

pub(crate) struct Producer {
    ring: Arc<Ring>,
    written: u64,
    /// The consumer's position when last seen, so that its cache line is rarely touched.
    read: u64,
}

pub(crate) struct Consumer {
    ring: Arc<Ring>,
    read: u64,
    /// The producer's position when last seen.
    written: u64,
    closed: bool,
}

pub(crate) fn stream(capacity: usize) -> (Producer, Consumer) {
    let capacity = capacity.next_power_of_two();
    let ring =
        Ring { bytes: Bytes::new(capacity), capacity, written: Default::default(), read: Default::default() };
    let ring = Arc::new(ring);
    (
        Producer { ring: ring.clone(), written: 0, read: 0 },
        Consumer { ring, read: 0, written: 0, closed: false },
    )
}

impl Producer {
    /// Appends the parts as one string, or nothing if it does not fit.
    pub(crate) fn push(&mut self, parts: &[&[u8]]) -> bool {
        let len: usize = parts.iter().map(|part| part.len()).sum();
        let end = self.written + (size_of::<Prefix>() + len) as u64;
        if end - self.read > self.ring.capacity as u64 {
            self.read = self.ring.read.load(Acquire);
            if end - self.read > self.ring.capacity as u64 {
                return false;
            }
        }
        let prefix: Prefix = (len as u32).to_ne_bytes();
        for part in [&prefix[..]].iter().chain(parts) {
            let (at, fit) = self.ring.split(self.written, part.len());
            // SAFETY: the consumer has given back the last lap of every byte up to `end`, and does not look
            // past the published `written`.
            unsafe {
                self.ring.bytes.write(at, &part[..fit]);
                self.ring.bytes.write(0, &part[fit..]);
            }
            self.written += part.len() as u64;
        }
        self.ring.written.store(self.written, Release);
        true
    }

    /// How far the consumer had come at the last push that failed.
    pub(crate) fn consumed(&self) -> u64 {
        self.read
    }
}

impl Consumer {
    /// Makes everything pushed so far available to [`pop`](Self::pop), and no more than that, so that a
    /// busy producer cannot keep the consumer in a loop.
    pub(crate) fn catch_up(&mut self) {
        if !self.closed {
            self.written = self.ring.written.load(Acquire);
        }
    }

    /// Ignores whatever is pushed from now on.
    pub(crate) fn close(&mut self) {
        self.closed = true;
    }

    /// Moves the oldest string into `into`, if there is one.
    pub(crate) fn pop(&mut self, into: &mut Vec<u8>) -> bool {
        if self.read == self.written {
            return false;
        }
        let mut prefix = Prefix::default();
        self.take(&mut prefix);
        into.resize(u32::from_ne_bytes(prefix) as usize, 0);
        self.take(into);
        self.ring.read.store(self.read, Release);
        true
    }

    fn take(&mut self, into: &mut [u8]) {
        let (at, fit) = self.ring.split(self.read, into.len());
        self.read += into.len() as u64;
        let (first, second) = into.split_at_mut(fit);
        // SAFETY: strings are published whole, so this lies before `written`, and it is not yet given back.
        unsafe {
            self.ring.bytes.read(at, first);
            self.ring.bytes.read(0, second);
        }
    }
}
