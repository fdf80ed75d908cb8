//! The shared-memory primitives. Under loom they are swapped for its own, so it checks the shipped code.

#![allow(unsafe_code)]

use std::cell::Cell;
use std::sync::atomic::Ordering::Relaxed;
#[cfg(not(all(test, loom)))]
pub(crate) use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU32, AtomicU64, fence};
#[cfg(not(all(test, loom)))]
pub(crate) use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Mutex, MutexGuard, PoisonError};

#[cfg(all(test, loom))]
pub(crate) use loom::sync::atomic::{AtomicBool, AtomicPtr, AtomicU32, AtomicU64, fence};
#[cfg(all(test, loom))]
pub(crate) use loom::sync::mpsc::{Receiver, Sender, channel};

/// A word with one writer, which publishes nothing but itself. Updating it is a plain load and store.
#[derive(Debug, Default)]
#[repr(transparent)]
pub(crate) struct Solo(std::sync::atomic::AtomicU64);

impl Solo {
    pub(crate) const fn new(value: u64) -> Self {
        Solo(std::sync::atomic::AtomicU64::new(value))
    }

    #[inline(always)]
    pub(crate) fn get(&self) -> u64 {
        self.0.load(Relaxed)
    }

    #[inline(always)]
    pub(crate) fn set(&self, value: u64) {
        self.0.store(value, Relaxed);
    }

    #[inline(always)]
    pub(crate) fn add(&self, more: u64) {
        self.set(self.get().wrapping_add(more));
    }

    /// How much it has grown since `seen`, which is brought up to date.
    pub(crate) fn since(&self, seen: &mut u64) -> u64 {
        let now = self.get();
        now.wrapping_sub(std::mem::replace(seen, now))
    }
}

/// A word in shared memory that no thread but the probe's touches, so the compiler may fold its loads.
#[derive(Debug, Default)]
#[repr(transparent)]
pub(crate) struct Own(Cell<u64>);

/// Likewise a pointer. The sampler may read one that is never set again.
#[repr(transparent)]
pub(crate) struct OwnPtr<T>(Cell<*const T>);

// SAFETY: each is set and read only through its `Probe`, which one thread has at a time.
unsafe impl Sync for Own {}
// SAFETY: likewise, except that the sampler reads one that was last set before it was shared.
unsafe impl<T> Sync for OwnPtr<T> {}
// SAFETY: following it is unsafe anyway.
unsafe impl<T> Send for OwnPtr<T> {}

impl Own {
    pub(crate) const fn new(value: u64) -> Self {
        Own(Cell::new(value))
    }

    #[inline(always)]
    pub(crate) fn get(&self) -> u64 {
        self.0.get()
    }

    #[inline(always)]
    pub(crate) fn set(&self, value: u64) {
        self.0.set(value);
    }
}

impl<T> OwnPtr<T> {
    pub(crate) const fn new(pointer: *const T) -> Self {
        OwnPtr(Cell::new(pointer))
    }

    #[inline(always)]
    pub(crate) fn get(&self) -> *const T {
        self.0.get()
    }

    #[inline(always)]
    pub(crate) fn set(&self, pointer: *const T) {
        self.0.set(pointer);
    }
}

impl<T> std::fmt::Debug for OwnPtr<T> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.get().fmt(f)
    }
}

impl<T> Default for OwnPtr<T> {
    fn default() -> Self {
        Self::new(std::ptr::null())
    }
}

/// Locks, even after a panic: a profile with a flaw is better than a host that we bring down.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// What a channel holds now.
pub(crate) fn received<T>(receiver: &Receiver<T>) -> impl Iterator<Item = T> {
    std::iter::from_fn(|| receiver.try_recv().ok())
}

/// A slice of defaults on the heap.
pub(crate) fn defaults<T: Default>(len: usize) -> Box<[T]> {
    std::iter::repeat_with(T::default).take(len).collect()
}

/// Bytes that two threads take turns with. Pages cost no memory until they are first written.
#[cfg(not(all(test, loom)))]
pub(crate) struct Bytes(Box<[std::mem::MaybeUninit<std::cell::UnsafeCell<u8>>]>);

#[cfg(not(all(test, loom)))]
impl Bytes {
    pub(crate) fn new(len: usize) -> Self {
        Bytes(Box::new_uninit_slice(len))
    }

    fn pointer(&self, at: usize, len: usize) -> *mut u8 {
        std::cell::UnsafeCell::raw_get(self.0[at..at + len].as_ptr().cast())
    }

    /// # Safety
    /// No other thread may be using the range.
    pub(crate) unsafe fn write(&self, at: usize, from: &[u8]) {
        // SAFETY: the range is in bounds, and the caller has it to itself.
        unsafe { self.pointer(at, from.len()).copy_from_nonoverlapping(from.as_ptr(), from.len()) }
    }

    /// # Safety
    /// The range must have been written, and no other thread may be writing it.
    pub(crate) unsafe fn read(&self, at: usize, into: &mut [u8]) {
        // SAFETY: the range is in bounds and initialised, and nobody writes it.
        unsafe { self.pointer(at, into.len()).copy_to_nonoverlapping(into.as_mut_ptr(), into.len()) }
    }
}

#[cfg(all(test, loom))]
pub(crate) struct Bytes(Box<[loom::cell::UnsafeCell<u8>]>);

#[cfg(all(test, loom))]
impl Bytes {
    pub(crate) fn new(len: usize) -> Self {
        Bytes(defaults(len))
    }

    pub(crate) unsafe fn write(&self, at: usize, from: &[u8]) {
        // SAFETY: loom fails the model if the access races.
        from.iter().zip(&self.0[at..]).for_each(|(byte, cell)| cell.with_mut(|to| unsafe { *to = *byte }));
    }

    pub(crate) unsafe fn read(&self, at: usize, into: &mut [u8]) {
        // SAFETY: loom fails the model if the access races.
        into.iter_mut()
            .zip(&self.0[at..])
            .for_each(|(byte, cell)| *byte = cell.with(|from| unsafe { *from }));
    }
}

// SAFETY: every access is an unsafe method whose caller rules out races.
unsafe impl Sync for Bytes {}
