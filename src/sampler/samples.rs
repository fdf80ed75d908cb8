//! One thread's samples: each tick notes a position and a weight, which wait for the stack that goes with them.

use super::ledger::{Ledger, StackCache};
use super::scale::Scale;
use super::sightings::Sightings;
use crate::probe::{Stacks, Station};
use crate::profile::{Moment, Row, Sample, Signature, Site, Tally, Weight};
use crate::registry::INDEXED;
use crate::ring::message::{Context, FrameBytes, Walked};
use crate::symbols::{FunctionId, Marker, StackId, ThreadId};
use crate::{Name, Phase};

/// How many ticks wait apart for a walked stack. Later ones join the last.
const WAITING_NOTES: usize = 256;

/// A tick that has no stack yet.
pub(super) struct Note {
    pub(super) request: u64,
    pub(super) time_ns: u64,
    pub(super) position: Option<(FunctionId, u32)>,
    pub(super) ring_full: bool,
    pub(super) weight: Weight,
}

pub(super) struct Samples {
    thread: ThreadId,
    pub(super) scale: Scale,
    pub(super) sightings: Sightings,
    waiting: Vec<Note>,
    /// The first request that the thread had not answered at the last tick.
    asked: u64,
    last_position: u64,
    /// How many records the thread had made by the last tick.
    last_recorded: u64,
    /// Whether the last tick was booked at once, ahead of any that wait.
    pub(super) was_booked: bool,
    /// The latest sample, which equal ones are added to. Its weight is not booked yet.
    open: Option<Sample>,
    /// The signature and position of the last sample that found the thread running.
    last_running: Option<(Signature, Option<Site>)>,
    frames: Vec<FrameBytes>,
    pub(super) cache: StackCache,
    /// The time measured since it was last taken.
    pub(super) measured: Weight,
}

impl Samples {
    pub(super) fn new(thread: ThreadId, scale: Scale) -> Self {
        let (waiting, frames, cache, measured) = Default::default();
        let (open, last_running) = (None, None);
        Samples {
            thread,
            scale,
            sightings: Sightings::default(),
            waiting,
            asked: 0,
            last_position: 0,
            last_recorded: 0,
            was_booked: false,
            open,
            last_running,
            frames,
            cache,
            measured,
        }
    }

    /// Takes a tick for next to nothing, if the thread has long been idle and shows no sign of life.
    pub(super) fn try_doze(&mut self, station: &Station, time_ns: u64) -> bool {
        let dozes = self.scale.may_doze()
            && station.hot.answered() < self.asked
            && (station.hot.position.get(), station.recorded.get())
                == (self.last_position, self.last_recorded);
        if dozes {
            self.scale.doze(time_ns);
        }
        dozes
    }

    /// Gives the ticks that were dozed through to the last one before them, whose stack has stood since.
    pub(super) fn wake(&mut self) {
        let Some((time_ns, weight)) = self.scale.wake() else { return };
        self.measured.merge(&weight);
        let waiting = self.waiting.last_mut().filter(|_| !self.was_booked);
        let last = waiting.map(|note| (&mut note.time_ns, &mut note.weight));
        if let Some((last_ns, sum)) =
            last.or(self.open.as_mut().map(|open| (&mut open.time_ns, &mut open.weight)))
        {
            *last_ns = time_ns;
            sum.merge(&weight);
        }
    }

    /// Notes where the thread is and raises its flag. Returns a request that an earlier tick raised, if the
    /// flag has been up ever since.
    pub(super) fn tick(&mut self, station: &Station, ledger: &mut Ledger, time_ns: u64) -> Option<u64> {
        self.wake();
        self.last_recorded = station.recorded.get();
        // While the registry is locked, no other function can take the address that we read.
        let registry = (self.last_position & INDEXED == 0).then(|| ledger.shared.own_registry());
        let (word, phase) = (station.hot.position.get(), station.phase.get());
        let still = (station.hot.answered() < self.asked).then_some(self.asked);
        let request = station.hot.raise();
        let position = registry.unwrap_or_else(|| ledger.shared.own_registry()).locate(word);
        self.asked = still.unwrap_or(request);

        let moved = std::mem::replace(&mut self.last_position, word) != word;
        let signalled = station.stacks() == Stacks::Signalled;
        let weight =
            self.scale.tick(station.os_thread.get(), time_ns, moved || still.is_none(), &mut ledger.sweep);
        self.measured.merge(&weight);
        let note =
            Note { request, time_ns, position, ring_full: phase == u64::from(Phase::RING_FULL.0), weight };
        self.was_booked = signalled && self.scale.is_blocked();
        if self.was_booked {
            let stack = ledger.marker(Marker::Waiting);
            self.book(ledger, &Note { position: None, ..note }, stack, station.context(), None);
        } else {
            self.hold(note);
        }
        still
    }

    /// Keeps a tick until its stack comes.
    pub(super) fn hold(&mut self, note: Note) {
        let full = self.waiting.len() >= WAITING_NOTES;
        match self.waiting.last_mut() {
            Some(last) if full => {
                last.weight.merge(&note.weight);
                (last.request, last.time_ns) = (note.request, note.time_ns);
            }
            _ => self.waiting.push(note),
        }
    }

    /// Gives a stack to every tick up to `request`.
    pub(super) fn resolve(
        &mut self,
        ledger: &mut Ledger,
        request: u64,
        stack: StackId,
        context: Context,
        at: Option<Walked>,
    ) {
        self.wake();
        let mut waiting = std::mem::take(&mut self.waiting);
        for note in waiting.drain(..waiting.partition_point(|note| note.request <= request)) {
            self.book(ledger, &note, stack, context, at);
        }
        self.waiting = waiting;
    }

    /// Gives up on the stacks of the ticks up to `request`.
    pub(super) fn resolve_as(&mut self, ledger: &mut Ledger, request: u64, marker: Marker) {
        if self.waiting.first().is_some_and(|note| note.request <= request) {
            let stack = ledger.marker(marker);
            self.resolve(ledger, request, stack, Context::default(), None);
        }
    }

    /// Reads the shadow stack of a thread that has not answered `request`, for the ticks since then.
    pub(super) fn resolve_still(&mut self, station: &Station, ledger: &mut Ledger, request: u64) {
        let context = station.context();
        if station.stacks() == Stacks::Shadow && station.hot.copy_unanswered(request, &mut self.frames) {
            ledger.catch_up();
            let stack = ledger.stack(&self.frames, &mut self.cache);
            // Earlier ticks have answers of their own, in a ring that is being held back.
            let earlier = self.waiting.partition_point(|note| note.request < request && request != u64::MAX);
            let earlier: Vec<_> = self.waiting.drain(..earlier).collect();
            self.resolve(ledger, u64::MAX, stack, context, None);
            self.waiting.extend(earlier);
        }
    }

    pub(super) fn book(
        &mut self,
        ledger: &mut Ledger,
        note: &Note,
        stack: StackId,
        context: Context,
        at: Option<Walked>,
    ) {
        let task = ledger.name(Name(context.task));
        let walked = at.filter(|_| note.position.is_none());
        let opcode = walked.and_then(|at| at.opcode).and_then(|opcode| ledger.name(opcode.into()));
        let symbols = ledger.histogram.symbols();
        let position =
            note.position.or(walked.map(|at| (FunctionId(at.function), at.pc))).and_then(|(function, pc)| {
                let site = ledger.site(self.thread, function.into(), symbols.function(function)?, pc)?;
                Some(Site { opcode: opcode.unwrap_or(site.opcode), ..site })
            });
        let pc =
            position.filter(|site| site.frame.function == symbols[stack].frame.function).map(|site| site.pc);
        drop(symbols);
        let phase = ledger.phase(if note.ring_full { Phase::RING_FULL.0 } else { context.phase });
        let signature = Signature { thread: self.thread, stack, pc, phase, task };
        if note.weight.cpu_ns > 0 {
            self.last_running = Some((signature, position));
        }
        self.append(ledger, Sample { time_ns: note.time_ns, signature, position, weight: note.weight });
    }

    fn append(&mut self, ledger: &mut Ledger, sample: Sample) {
        match &mut self.open {
            Some(open) if (open.signature, open.position) == (sample.signature, sample.position) => {
                open.weight.merge(&sample.weight);
                // A thread can end before the time of its last tick.
                open.time_ns = open.time_ns.max(sample.time_ns);
            }
            _ => {
                self.book_open(ledger);
                self.open = Some(sample);
            }
        }
    }

    /// Books all ticks that have a stack.
    pub(super) fn flush(&mut self, ledger: &mut Ledger) {
        self.wake();
        self.book_open(ledger);
    }

    fn book_open(&mut self, ledger: &mut Ledger) {
        let Some(open) = self.open.as_mut().filter(|open| open.weight != Weight::default()) else { return };
        ledger.add(Row::Signature(open.signature, open.weight));
        if let Some(position) = open.position {
            ledger.add(Row::Position(position, open.weight));
        }
        ledger.note(Moment::Sample(*open));
        open.weight = Weight::default();
    }

    /// Books all time up to `time_ns`, because sampling stops there. What passed since the last tick goes
    /// with the last sample, so that a thread's samples add up to its time.
    pub(super) fn stop(&mut self, station: &Station, ledger: &mut Ledger, time_ns: u64, cpu_ns: Option<u64>) {
        self.wake();
        self.settle_observed(station, ledger);
        if !self.waiting.is_empty() {
            self.resolve_still(station, ledger, u64::MAX);
            self.resolve_as(
                ledger,
                u64::MAX,
                if self.scale.is_blocked() { Marker::Waiting } else { Marker::Unknown },
            );
        }
        let rest = self.scale.rest(time_ns, cpu_ns);
        self.measured.merge(&rest);
        let last = self.open.map(|open| (open.signature, open.position)).unwrap_or_else(|| {
            let stack = ledger.marker(Marker::Unknown);
            (Signature { thread: self.thread, stack, pc: None, phase: None, task: None }, None)
        });
        let parts = [
            (last, Weight { cpu_ns: 0, ..rest }),
            (self.last_running.unwrap_or(last), Weight { wall_ns: 0, ..rest }),
        ];
        for ((signature, position), weight) in parts {
            self.append(ledger, Sample { time_ns, signature, position, weight });
        }
        self.flush(ledger);
        (self.open, self.last_running) = (None, None);
    }

    /// Lets all time up to `time_ns` go unmeasured.
    pub(super) fn skip(&mut self, time_ns: u64) {
        self.scale.rest(time_ns, None);
    }
}
