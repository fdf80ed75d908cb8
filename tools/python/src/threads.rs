//! A probe for every thread that runs Python code.
//!
//! A `threading.Thread` announces itself as it starts. The threads that were there before, and those that
//! C libraries or `_thread` start, are found in the interpreter's list.

#![allow(unsafe_code)]

use std::collections::HashMap;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use opscope::{Probe, Profiler, Stacks};

use crate::cpython::{Address, Memory};
use crate::stacks::{Reader, Vocabulary};

/// The name of a thread that `threading` does not know.
pub const NAMELESS: &str = "thread";

struct Seat {
    state: Arc<AtomicUsize>,
    /// Until the thread itself takes it. From then on, that thread gives up the seat as it ends.
    probe: Option<Probe>,
}

pub struct Threads {
    profiler: Arc<Profiler>,
    vocabulary: Arc<Vocabulary>,
    /// Whether stacks can be read from outside on this system.
    observable: bool,
    /// By the kernel's id.
    seats: Mutex<HashMap<u64, Seat>>,
}

impl Threads {
    pub fn new(profiler: Arc<Profiler>, vocabulary: Arc<Vocabulary>, observable: bool) -> Self {
        Threads { profiler, vocabulary, observable, seats: Mutex::default() }
    }

    fn seats(&self) -> MutexGuard<'_, HashMap<u64, Seat>> {
        self.seats.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn seat(&self, name: &str, os_thread: u64, state: Address) -> Seat {
        let (mut probe, state) =
            (self.profiler.probe_for(name, os_thread), Arc::new(AtomicUsize::new(state)));
        if self.observable {
            let mut reader = Reader::new(self.vocabulary.clone(), os_thread, state.clone());
            probe.set_stacks(Stacks::Observed);
            probe.observe(move |look| reader.read(look));
        }
        Seat { state, probe: Some(probe) }
    }

    /// Seats each thread of the interpreter that has no seat and that `name_of` names, given its id and
    /// whether it has frames. Gives up the seats of threads that ended without ever taking their probes.
    pub fn survey<'n>(&self, mut name_of: impl FnMut(u64, bool) -> Option<&'n str>) {
        let listed = Vec::from_iter(Memory::new().threads());
        let mut seats = self.seats();
        seats.retain(|os_thread, seat| seat.probe.is_none() || is_alive(*os_thread));
        for (state, thread) in listed {
            if let Some(seat) = seats.get(&thread.os_thread) {
                seat.state.store(state, Relaxed);
            } else if let Some(name) = name_of(thread.os_thread, thread.frame != 0)
                && is_alive(thread.os_thread)
            {
                seats.insert(thread.os_thread, self.seat(name, thread.os_thread, state));
            }
        }
    }

    /// Takes the calling thread's probe. If it has none yet, one is made only if there is a `name` for it.
    pub fn take(&self, name: Option<&str>, state: Address) -> Option<Probe> {
        let (mut seats, os_thread) = (self.seats(), this_thread());
        if let Some(name) = name {
            seats.entry(os_thread).or_insert_with(|| self.seat(name, os_thread, state));
        }
        seats.get_mut(&os_thread)?.probe.take()
    }

    /// Gives up the calling thread's seat.
    pub fn leave(&self) {
        self.seats().remove(&this_thread());
    }

    /// Drops the probes that nobody took.
    pub fn clear(&self) {
        self.seats().clear();
    }
}

/// The kernel's id of the calling thread.
pub fn this_thread() -> u64 {
    // SAFETY: it takes nothing and cannot fail.
    unsafe { libc::syscall(libc::SYS_gettid) as u64 }
}

fn is_alive(os_thread: u64) -> bool {
    // SAFETY: signal 0 is never sent.
    unsafe { libc::syscall(libc::SYS_tgkill, std::process::id(), os_thread, 0) == 0 }
}
