//! The part of a probe that the sampler can see.

#![allow(unsafe_code)]

use std::sync::mpsc::Receiver;
use std::sync::{Arc, OnceLock};

use super::blocks::Block;
use super::costs::CostNode;
use super::edges::CallEdge;
use super::handshake::FIRST_REQUEST;
use super::stack::Arrays;
use super::stopwatch::Timer;
use super::watermarks::UNUSED;
use super::{Observed, Stacks};
use crate::layout::{GaugeCell, Hot, ShadowStack, Tape};
use crate::limits;
use crate::ring::message::Context;
use crate::ring::stream::Consumer;
use crate::ring::words::Bookmark;
use crate::symbols::ThreadId;
use crate::sync::{AtomicBool, AtomicPtr, AtomicU32, AtomicU64, Own, OwnPtr, Solo, defaults};

/// Only the probe's thread writes here, bar the request in `hot`. It is aligned so that no two threads'
/// stations share a cache line.
#[repr(C, align(128))]
pub(crate) struct Station {
    pub(crate) hot: Hot,
    /// The innermost phase and named task. Like the stack, they change only while the flag is down.
    pub(crate) phase: Solo,
    pub(crate) task: Solo,
    /// How often each phase was entered.
    pub(crate) phase_entries: Box<[Solo]>,
    /// A [`Stacks`].
    stacks: Solo,
    /// How to read the thread from outside, if the host has said.
    pub(crate) observed: OnceLock<Observed>,
    /// Whether the `stack` watermark has only seen the depths of walked stacks.
    pub(crate) depth_is_sampled: Solo,
    /// The system's id of the thread that runs the probe.
    pub(crate) os_thread: Solo,
    /// How many resets the thread has taken. Until it takes one, its peaks are from before.
    pub(crate) resets: Solo,
    /// How many words of the tape have been streamed or dropped; `u64::MAX` unless tracing.
    shipped: Solo,
    /// How many records those words held, and the last time among them.
    shipped_records: Solo,
    shipped_ns: Solo,
    pub(crate) recorded: Solo,
    pub(crate) dropped: Solo,
    pub(crate) misuses: Solo,
    pub(crate) folded: Solo,
    /// The wall and CPU time at which the probe was dropped.
    pub(crate) end: [Solo; 2],
    /// Whether a panic dropped it.
    pub(crate) panicked: Solo,
    /// Stored with `Release` when the probe is dropped, to publish all that it wrote.
    pub(crate) closed: AtomicBool,
    /// What the pointers in `hot` point at.
    pub(crate) arrays: Arrays,
    _nowhere: Arc<AtomicU64>,
    _tape: Vec<AtomicU32>,
}

/// Counters that a thread has just allocated, for the sampler to fold from now on.
pub(crate) enum Announcement {
    Block(Arc<Block>),
    Edge(Arc<CallEdge>),
    Timer(Arc<Timer>),
    Cost(Arc<CostNode>),
}

/// A new probe, on its way to the sampler.
pub(crate) struct Arrival {
    pub(crate) thread: ThreadId,
    pub(crate) core: Option<u32>,
    pub(crate) station: Arc<Station>,
    pub(crate) stream: Consumer,
    pub(crate) announcements: Receiver<Announcement>,
    pub(crate) time_ns: u64,
    pub(crate) cpu_ns: Option<u64>,
}

impl Station {
    pub(crate) fn new(frames: usize, tape_words: usize) -> Self {
        assert!(tape_words.is_power_of_two());
        let words = Vec::from(defaults(tape_words));
        // SAFETY: the arrays and the words are stored beside `hot`, and never touched again but through it.
        let ((stack, arrays), tape) = unsafe { (ShadowStack::new(frames), Tape::over(&words)) };
        let nowhere = Arc::new(AtomicU64::new(0));
        let hot = Hot {
            request: AtomicU64::new(FIRST_REQUEST),
            answered: AtomicU64::new(0),
            gates: Default::default(),
            position: Solo::new(0),
            owed: AtomicPtr::new(Arc::as_ptr(&nowhere).cast_mut()),
            mode: Own::new(0),
            settled: Own::new(u64::MAX),
            counts_sites: Own::new(0),
            counts_edges: Own::new(0),
            next_allocation: Own::new(0),
            owner: OwnPtr::default(),
            gauges: std::array::from_fn(|_| GaugeCell {
                current: Solo::new(0),
                peak: Solo::new(UNUSED as u64),
                restack: Own::new(UNUSED as u64),
            }),
            counters: [const { Solo::new(0) }; _],
            stack,
            tape,
        };
        Station {
            hot,
            phase: Solo::new(0),
            task: Solo::new(0),
            phase_entries: defaults(limits::PHASES),
            stacks: Solo::new(Stacks::Shadow as u64),
            observed: OnceLock::new(),
            depth_is_sampled: Solo::new(0),
            os_thread: Solo::new(crate::os::this_thread()),
            resets: Solo::new(0),
            shipped: Solo::new(u64::MAX),
            shipped_records: Solo::new(0),
            shipped_ns: Solo::new(0),
            recorded: Solo::new(0),
            dropped: Solo::new(0),
            misuses: Solo::new(0),
            folded: Solo::new(0),
            end: Default::default(),
            panicked: Solo::new(0),
            closed: AtomicBool::new(false),
            arrays,
            _nowhere: nowhere,
            _tape: words,
        }
    }

    pub(crate) fn context(&self) -> Context {
        Context { phase: self.phase.get() as u32, task: self.task.get() as u32 }
    }

    /// Where the page that is being traced starts, bar its count of bytecodes, which a copy of the tape gives.
    pub(crate) fn shipped(&self) -> Option<Bookmark> {
        let (words, records, time_ns) =
            (self.shipped.get(), self.shipped_records.get(), self.shipped_ns.get());
        (words != u64::MAX).then_some(Bookmark { words, records, time_ns, bytecodes: 0 })
    }

    pub(super) fn set_shipped(&self, shipped: Option<Bookmark>) {
        let Some(Bookmark { words, records, time_ns, .. }) = shipped else {
            return self.shipped.set(u64::MAX);
        };
        self.shipped_records.set(records);
        self.shipped_ns.set(time_ns);
        self.shipped.set(words);
    }

    pub(crate) fn stacks(&self) -> Stacks {
        [Stacks::Shadow, Stacks::Polled, Stacks::Signalled, Stacks::Observed][self.stacks.get() as usize]
    }

    pub(crate) fn set_stacks(&self, stacks: Stacks) {
        self.stacks.set(stacks as u64);
    }
}
