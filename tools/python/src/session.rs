//! The one profiler that a process can be running, and what its callbacks share.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use arc_swap::ArcSwapOption;
use opscope::{Level, Phase, Profiler};
use opscope_lifecycle::{HostHooks, set_host_hooks};
use pyo3::prelude::*;

use crate::codes::Codes;
use crate::cpython::{self, OPCODES};
use crate::heap::Heap;
use crate::settings::Settings;
use crate::stacks::Vocabulary;
use crate::threads::Threads;
use crate::waits::Waits;

/// The session that was published last. It takes no lock, so that a child of `fork` can publish its own.
static PUBLISHED: ArcSwapOption<Session> = ArcSwapOption::const_empty();
/// The number of the running session; 0 if there is none, as in a child of `fork`.
static RUNNING: AtomicU64 = AtomicU64::new(0);

pub struct Session {
    /// Its own among those of this process and its ancestors.
    pub number: u64,
    process: u32,
    pub profiler: Arc<Profiler>,
    pub vocabulary: Arc<Vocabulary>,
    pub threads: Threads,
    /// The code that a `threading.Thread` begins with.
    pub thread_start: Py<PyAny>,
    pub collecting: Phase,
    pub heap: Option<Heap>,
}

#[inline(always)]
pub fn running_number() -> u64 {
    RUNNING.load(Relaxed)
}

pub fn running() -> Option<Arc<Session>> {
    PUBLISHED.load_full().filter(|session| session.number == running_number())
}

impl Session {
    pub fn new(
        profiler: Arc<Profiler>,
        settings: &Settings,
        package_directory: String,
        thread_start: Bound<PyAny>,
    ) -> Arc<Self> {
        static NUMBERED: AtomicU64 = AtomicU64::new(0);
        let measures_coverage = settings.bytecodes && settings.options.level >= Level::Count;
        let vocabulary = Arc::new(Vocabulary {
            codes: Codes::new(profiler.clone(), package_directory, measures_coverage),
            waits: Waits::new(&profiler, cpython::gil(thread_start.py())),
            opcodes: OPCODES.each_ref().map(|opcode| profiler.name(opcode.name)),
        });
        Arc::new(Session {
            number: NUMBERED.fetch_add(1, Relaxed) + 1,
            process: std::process::id(),
            threads: Threads::new(profiler.clone(), vocabulary.clone(), settings.can_observe()),
            thread_start: thread_start.unbind(),
            collecting: profiler.phase("gc"),
            heap: settings.heap.then(|| Heap::new(&profiler)),
            vocabulary,
            profiler,
        })
    }

    /// Makes this the running session.
    pub fn publish(self: &Arc<Self>) {
        let after_fork_in_child = Some((|| RUNNING.store(0, Relaxed)) as fn());
        set_host_hooks(HostHooks { after_fork_in_child, ..HostHooks::default() });
        PUBLISHED.store(Some(self.clone()));
        RUNNING.store(self.number, Relaxed);
    }

    /// From now on no session is running.
    pub fn withdraw(&self) {
        RUNNING.store(0, Relaxed);
        PUBLISHED.store(None);
    }

    /// Whether this is a child of `fork`, and the session its parent's.
    pub fn is_inherited(&self) -> bool {
        self.process != std::process::id()
    }
}
