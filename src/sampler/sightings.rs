//! The ticks of a thread that is sampled from outside: when to look at it, and which ticks a sight answers.
//!
//! Any sight is good for wall time. CPU time waits for a [fair](super::fairness) one.

use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed};

use foldhash::HashSet;

use super::fairness::{LATENCY_NS, PATIENCE, Tick, sampler_cpu_ns};
use super::ledger::Ledger;
use super::lookouts::Lookouts;
use super::samples::{Note, Samples};
use crate::probe::{Observed, Sight, Station};
use crate::profile::Tally;
use crate::symbols::{Marker, StackId};
use crate::sync::lock;
use crate::{Level, os};

/// How long a thread is left alone for each frame that was read, so that a deep stack cannot stall it.
const REST_NS_PER_FRAME: u64 = 2000;
/// So much rest tries the sampler's patience as much as one more unfair sight.
const REST_NS_PER_SIGHT: u64 = 1_000_000;
/// After this many ticks without CPU time, a thread is likely blocked, and is read even during its rest.
const BLOCKED_TICKS: u32 = 8;
/// After this many, it is an idler.
const IDLE_TICKS: u32 = 32;
/// Idlers take turns, so that a tick reads the clocks of about this many.
const IDLERS_PER_TICK: usize = 16;

#[derive(Default)]
pub(super) struct Sightings {
    last: Option<(Sight, StackId)>,
    last_running: Option<(Sight, StackId)>,
    /// The core that the thread was on, until a look from there fails.
    core: Option<usize>,
    /// While a lookout's answer is yet to be taken: the CPU time up to which it is fair.
    expected: Option<u64>,
    previous: Tick,
    /// The unfair sights since the last fair one.
    passed_over: u32,
    /// The function and pc of each call that the thread was seen blocked in.
    waits: HashSet<(u32, u32)>,
    idleness: Idleness,
    rest_until_ns: u64,
    /// The looks that succeeded, since this was last taken.
    pub(super) looks: u64,
    /// The deepest stack so far, if it is new since this was last taken.
    pub(super) deepest: Option<StackId>,
}

impl Sightings {
    fn is_at_wait(&self, sight: &Sight) -> bool {
        sight.at.is_some_and(|at| self.waits.contains(&(at.function, at.pc)))
    }
}

#[derive(Default)]
struct Idleness {
    ticks: u32,
    /// Its clone of [`Lookouts::idlers`].
    token: Option<Arc<()>>,
    /// The ticks that have passed it by since its clock was read.
    skipped: usize,
    /// Whether it once woke while it was passed by. The start of its work was missed, which must not recur.
    caught: bool,
}

impl Idleness {
    fn skips_tick(&mut self) -> bool {
        let stride = self.token.as_ref().map_or(0, Arc::strong_count) / IDLERS_PER_TICK;
        let skips = self.skipped + 1 < stride;
        self.skipped += usize::from(skips);
        skips
    }

    /// Notes whether the thread has run since its clock was last read.
    fn note(&mut self, has_run: bool, idlers: &Arc<()>) {
        self.caught |= std::mem::take(&mut self.skipped) > 0 && has_run;
        self.ticks = if has_run { 0 } else { self.ticks.saturating_add(1) };
        self.token = (self.ticks >= IDLE_TICKS && !self.caught)
            .then(|| self.token.take().unwrap_or_else(|| idlers.clone()));
    }
}

impl Samples {
    /// Takes a tick for next to nothing, if the thread is an idler and it is not its turn.
    pub(super) fn try_pass_by(&mut self, time_ns: u64) -> bool {
        let skips = self.sightings.idleness.skips_tick();
        if skips {
            self.scale.doze(time_ns);
        }
        skips
    }

    pub(super) fn tick_observed(
        &mut self,
        (station, observed): (&Arc<Station>, &Observed),
        ledger: &mut Ledger,
        lookouts: &mut Lookouts,
        time_ns: u64,
    ) {
        self.take_answer(station, observed, ledger);
        let thread = station.os_thread.get();
        let Some(cpu_ns) = os::thread_cpu_ns(thread) else {
            self.wake();
            // If the thread closed its probe, the CPU time that is still deferred is recorded when the watch ends.
            if !station.closed.load(Acquire) {
                self.skip(time_ns);
            }
            return;
        };
        let previous = self.sightings.previous;
        let mut tick = Tick { time_ns, cpu_ns, running: cpu_ns != previous.cpu_ns, sampler_ns: None };
        self.sightings.idleness.note(tick.running, &lookouts.idlers);
        if !tick.running && self.was_booked {
            // Nothing has changed, so the tick joins the last one.
            self.sightings.previous = tick;
            return self.scale.doze(time_ns);
        }
        self.wake();

        let holds = |(sight, _): &(Sight, StackId)| sight.cpu_ns == cpu_ns;
        let rested =
            time_ns >= self.sightings.rest_until_ns || self.sightings.idleness.ticks >= BLOCKED_TICKS;
        let on_time = ledger.sweep.is_on_time;
        let (mut fair, mut is_unreadable) = (false, false);
        if !self.sightings.last.as_ref().is_some_and(holds) && rested && self.sightings.expected.is_none() {
            if os::thread_cpu_ns(thread) == Some(cpu_ns) {
                tick.sampler_ns = sampler_cpu_ns();
                let mut eye = lock(&observed.eye);
                eye.look(station, cpu_ns);
                let is_at_work =
                    eye.sight.is_some_and(|sight| !sight.waiting && !self.sightings.is_at_wait(&sight));
                drop(eye);
                tick.running = tick.running
                    && (!previous.running
                        || tick.ran_throughout(&previous)
                        || (is_at_work && ledger.sweep.has_displaced(thread, cpu_ns)));
                let is_fair = tick.running && on_time && (previous.running || is_at_work);
                fair = self.take_sight(station, observed, ledger, ledger.shared.clock.now(), |_| is_fair);
            } else {
                let fair_until = if on_time { cpu_ns + LATENCY_NS } else { 0 };
                is_unreadable = !self.ask(station, observed, lookouts, fair_until);
            }
        }

        let seen = self.sightings.last.filter(holds);
        tick.running &= !seen.is_some_and(|(sight, _)| sight.waiting);
        (self.sightings.previous, self.was_booked) = (tick, seen.is_some());
        let weight = self.scale.weigh(time_ns, cpu_ns, seen.is_some() && !fair);
        self.measured.merge(&weight);
        // No answer from the thread itself has a request this high.
        let note = Note { request: u64::MAX, time_ns, position: None, ring_full: false, weight };
        match seen {
            Some((sight, stack)) => self.book(ledger, &note, stack, sight.context, sight.at),
            None => self.hold(note),
        }
        if is_unreadable {
            self.resolve_as(ledger, u64::MAX, Marker::Unknown);
        }
    }

    /// Returns false if no thread can be started to preempt this one on its core.
    fn ask(
        &mut self,
        station: &Arc<Station>,
        observed: &Observed,
        lookouts: &mut Lookouts,
        fair_until: u64,
    ) -> bool {
        let Sightings { core, expected, .. } = &mut self.sightings;
        *core = core.or_else(|| os::find_core(station.os_thread.get()));
        observed.asked.store(true, Relaxed);
        *expected = core.and_then(|core| lookouts.ask(core, station)).map(|()| fair_until);
        core.take_if(|_| expected.is_none()).is_none()
    }

    fn take_answer(&mut self, station: &Station, observed: &Observed, ledger: &mut Ledger) {
        if let Some(fair_until) = self.sightings.expected.take_if(|_| !observed.asked.load(Acquire)) {
            let seen_ns = self.sightings.previous.time_ns;
            self.take_sight(station, observed, ledger, seen_ns, |sight| sight.cpu_ns <= fair_until);
        }
    }

    /// Says whether there was a sight that CPU time can go to. The thread rests from `seen_ns` on.
    fn take_sight(
        &mut self,
        station: &Station,
        observed: &Observed,
        ledger: &mut Ledger,
        seen_ns: u64,
        is_fair: impl FnOnce(&Sight) -> bool,
    ) -> bool {
        let mut eye = lock(&observed.eye);
        let Some(sight) = eye.sight.take() else {
            self.sightings.core = None;
            return false;
        };
        ledger.catch_up();
        let stack = ledger.stack(&eye.frames, &mut self.cache);
        let sightings = &mut self.sightings;
        sightings.last = Some((sight, stack));
        sightings.looks += 1;
        let rest_ns = sight.depth as u64 * REST_NS_PER_FRAME;
        sightings.rest_until_ns = seen_ns + rest_ns;

        // Above `sample`, the thread keeps this watermark itself as soon as it enters frames.
        let control = ledger.shared.control();
        if control.level == Level::Sample && !control.history && station.note_walked_depth(sight.depth) {
            sightings.deepest = Some(stack);
        }
        if sight.waiting {
            sightings.core = None;
            sightings.waits.extend(sight.at.map(|at| (at.function, at.pc)));
            return false;
        }
        // Sights of a deep stack are rare. Waiting for a fair one would give their time to a distant stack.
        sightings.passed_over += (rest_ns / REST_NS_PER_SIGHT) as u32;
        let fair = is_fair(&sight) || (sightings.passed_over >= PATIENCE && !sightings.is_at_wait(&sight));
        sightings.passed_over = if fair { 0 } else { sightings.passed_over + 1 };
        if fair || sightings.last_running.is_none() {
            sightings.last_running = sightings.last;
        }
        // The ticks that wait found the thread running, so only a fair sight is theirs.
        if fair {
            self.resolve(ledger, u64::MAX, stack, sight.context, sight.at);
        }
        fair
    }

    /// Gives the ticks that still wait the last stack that was seen running, because sampling stops.
    pub(super) fn settle_observed(&mut self, station: &Station, ledger: &mut Ledger) {
        let Some(observed) = station.observed.get() else { return };
        self.take_answer(station, observed, ledger);
        if let Some((sight, stack)) = self.sightings.last_running.take() {
            self.resolve(ledger, u64::MAX, stack, sight.context, sight.at);
        }
        (self.sightings.last, self.was_booked) = (None, false);
    }
}
