//! The sampler: it ticks, drains the rings, folds the counters and feeds the file.
//!
//! Its state is behind one lock, which its own thread holds for a batch of work at a time. Snapshots and
//! changes of level take the same lock, so they fall between batches. No probe ever takes it.

mod counts;
mod fairness;
mod journal;
mod ledger;
mod lookouts;
mod marks;
mod samples;
mod scale;
mod schedule;
mod sightings;
mod trace;
mod watch;

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc;

pub(crate) use journal::Journal;
pub(crate) use schedule::run;

use self::ledger::Ledger;
use self::lookouts::Lookouts;
use self::marks::{Marks, Purpose};
use self::watch::Watch;
use crate::histogram::Histogram;
use crate::os::ThreadPanic;
use crate::probe::Arrival;
use crate::profile::{ProbeCost, Profile};
use crate::shared::{Control, Shared};
use crate::symbols::{FunctionId, NameId};
use crate::sync::{Receiver, lock, received};
use crate::{Error, Level};

/// The least time between two points of a watermark's curve.
const CURVE_NS: u64 = 10_000_000;
/// How often [`write_and_wait`] writes a file that is deleted or truncated again each time.
const MAX_WRITE_ATTEMPTS: usize = 4;

/// Calls `write`, which is [`Sampler::write_with_acknowledgement`], until the file is intact and up to date.
pub(crate) fn write_and_wait(mut write: impl FnMut() -> Option<mpsc::Receiver<bool>>) {
    for _ in 0..MAX_WRITE_ATTEMPTS {
        if write().is_none_or(|needs_rewrite| needs_rewrite.recv() != Ok(true)) {
            return;
        }
    }
}

pub(crate) struct Sampler {
    ledger: Ledger,
    /// `None` once the profiler has finished, so that later probes are not kept.
    arrivals: Option<Receiver<Arrival>>,
    watches: Vec<Watch>,
    most_watches: usize,
    lookouts: Lookouts,
    shared_marks: Marks,
    /// When the run's time was last brought up to date.
    clocked_ns: u64,
    curves_ns: Option<u64>,
    /// The first panic on any of the profiler's threads.
    panic: Option<ThreadPanic>,
}

impl Sampler {
    pub(crate) fn new(
        shared: Arc<Shared>,
        histogram: Arc<Histogram>,
        arrivals: Receiver<Arrival>,
        journal: Option<Journal>,
    ) -> Self {
        Sampler {
            ledger: Ledger::new(shared, histogram, journal),
            arrivals: Some(arrivals),
            watches: Vec::new(),
            most_watches: 0,
            lookouts: Lookouts::default(),
            shared_marks: Marks::new(None),
            clocked_ns: 0,
            curves_ns: None,
            panic: None,
        }
    }

    fn level(&self) -> Level {
        self.ledger.shared.control().level
    }

    fn is_finished(&self) -> bool {
        self.arrivals.is_none()
    }

    /// Admits new probes, and takes leave of dropped ones.
    fn update_watches(&mut self) {
        for arrival in self.arrivals.iter().flat_map(received) {
            // It may have read the control just before a change that we could not yet tell it of.
            arrival.station.hot.raise();
            self.watches.push(Watch::new(arrival));
        }
        self.most_watches = self.most_watches.max(self.watches.len());
        let sampling = self.level() > Level::Off;
        let has_left = |watch: &mut Watch| !watch.samples.scale.is_dozing() && watch.is_closed();
        for mut closed in self.watches.extract_if(.., has_left) {
            closed.end(&mut self.ledger, sampling);
        }
    }

    fn tick(&mut self) {
        self.update_watches();
        let time_ns = self.ledger.shared.clock.now();
        self.watches.iter_mut().for_each(|watch| watch.tick(&mut self.ledger, &mut self.lookouts, time_ns));
        if self.curves_ns.is_none_or(|last| time_ns.abs_diff(last) >= CURVE_NS) {
            self.curves_ns = Some(time_ns);
            let purpose = Purpose::Curve { time_ns };
            self.watches
                .iter_mut()
                .filter(|watch| !watch.samples.scale.is_dozing())
                .for_each(|watch| watch.marks.read_thread(&watch.station, &mut self.ledger, purpose));
            self.shared_marks.read_shared(&mut self.ledger, self.most_watches, purpose);
        }
    }

    fn drain(&mut self) {
        self.update_watches();
        self.watches.iter_mut().for_each(|watch| watch.drain(&mut self.ledger));
    }

    /// Whether the file's writer has more than it should hold in memory.
    fn is_backed_up(&self) -> bool {
        self.ledger.journal.as_ref().is_some_and(|journal| journal.appender().is_backed_up())
    }

    /// Brings the histogram up to date.
    fn fold(&mut self) {
        if self.is_finished() {
            return;
        }
        self.update_watches();
        self.watches.iter_mut().for_each(|watch| watch.fold(&mut self.ledger));
        self.ledger.catch_up();
        self.shared_marks.read_shared(&mut self.ledger, self.most_watches, Purpose::Peak);
        self.clock_run();
    }

    fn clock_run(&mut self) {
        let now_ns = self.ledger.shared.clock.now();
        let passed = now_ns.saturating_sub(std::mem::replace(&mut self.clocked_ns, now_ns));
        let folded = self.ledger.folded + self.ledger.shared.own_registry().folded;
        let mut run = lock(&self.ledger.histogram.run);
        run.duration_ns += passed;
        // However briefly a level held, the profile must show that it did.
        let at_level = &mut run.level_ns[self.level() as usize];
        *at_level = (*at_level + passed).max(1);
        run.folded = folded;
        run.file_limit_ns =
            self.ledger.journal.as_ref().and_then(|journal| journal.appender().limit_reached_ns());
    }

    fn write(&mut self) {
        if self.ledger.journal.as_ref().is_some_and(|journal| journal.appender().needs_rewrite()) {
            self.rewrite();
        } else if let Ledger { journal: Some(journal), histogram, .. } = &mut self.ledger {
            journal.flush(&histogram.symbols(), lock(&histogram.run).clone());
        }
    }

    /// Replaces the file's contents with all totals, and with the log events and flight recorders in memory.
    fn rewrite(&mut self) {
        lock(&self.ledger.histogram.run).rewritten_ns = Some(self.ledger.shared.clock.now());
        self.watches.iter_mut().for_each(|watch| watch.trace.restart());
        let profile = self.ledger.histogram.profile(self.ledger.timeline());
        if let Some(journal) = &mut self.ledger.journal {
            journal.rewrite(profile);
        }
    }

    /// Once the write is done, the result receives whether the file needs a rewrite. `None` without a file.
    pub(crate) fn write_with_acknowledgement(&mut self) -> Option<mpsc::Receiver<bool>> {
        self.write();
        self.ledger.journal.as_ref().map(|journal| journal.appender().request_acknowledgement())
    }

    pub(crate) fn snapshot(&mut self) -> Profile {
        self.fold();
        self.ledger.histogram.profile(self.ledger.timeline())
    }

    /// Asks every thread to record something else from its next call or return.
    pub(crate) fn set_control(&mut self, control: Control) {
        if self.is_finished() || control == self.ledger.shared.control() {
            return;
        }
        self.drain();
        self.clock_run();
        let now_ns = self.clocked_ns;
        match (self.level(), control.level) {
            (Level::Off, _) => self.watches.iter_mut().for_each(|watch| watch.samples.skip(now_ns)),
            (_, Level::Off) => self.stop_sampling(now_ns),
            _ => {}
        }
        self.ledger.shared.set_control(control);
        self.update_watches();
        self.watches.iter().for_each(|watch| _ = watch.station.hot.raise());
    }

    fn stop_sampling(&mut self, now_ns: u64) {
        self.watches
            .iter_mut()
            .for_each(|watch| watch.samples.stop(&watch.station, &mut self.ledger, now_ns, None));
    }

    pub(crate) fn reset(&mut self) {
        if self.is_finished() {
            return;
        }
        let control = self.ledger.shared.control();
        self.drain();
        if control.level > Level::Off {
            self.stop_sampling(self.ledger.shared.clock.now());
        }
        self.watches.iter_mut().for_each(|watch| watch.settle_allocations(&mut self.ledger));
        self.fold();
        self.ledger.reset();
        self.shared_marks.reset();
        self.watches.iter_mut().for_each(|watch| watch.marks.reset());
        for gauge in self.ledger.shared.gauges.iter() {
            gauge.peak.store(gauge.current.load(Relaxed), Relaxed);
            gauge.restack.store(0, Relaxed);
        }
        lock(&self.ledger.histogram.run).level_ns = Default::default();
        self.ledger.shared.set_control(Control { resets: control.resets.wrapping_add(1), ..control });
        self.watches.iter().for_each(|watch| _ = watch.station.hot.raise());
    }

    pub(crate) fn revise(&mut self, function: FunctionId, pc: u32, opcode: NameId) {
        self.drain();
        self.ledger.catch_up();
        self.watches
            .iter_mut()
            .for_each(|watch| watch.counts.fold_instruction(&mut self.ledger, function, pc));
        self.ledger.revised.insert((function, pc), opcode);
    }

    /// Puts every flight recorder on the timeline.
    pub(crate) fn save_history(&mut self, reason: &str) {
        self.update_watches();
        self.watches.iter_mut().for_each(|watch| watch.save_history(&mut self.ledger, reason));
        self.fold();
    }

    pub(crate) fn record_panic(&mut self, panic: ThreadPanic) {
        self.panic.get_or_insert(panic);
    }

    /// Ends the run after a panic on the sampler thread, and writes as much as the sampler's state allows.
    pub(crate) fn abort(&mut self, panic: ThreadPanic) {
        self.record_panic(panic);
        _ = ThreadPanic::catch(|| self.finish(|_| None));
        self.disable_probes(Vec::new());
    }

    /// Records the last of every thread, switches the probes off and closes the file.
    pub(crate) fn finish(
        &mut self,
        probe_cost: impl FnOnce(Level) -> Option<ProbeCost>,
    ) -> Result<(), Error> {
        if !self.is_finished() {
            if let Err(panic) = self.lookouts.stop() {
                self.record_panic(panic);
            }
            self.update_watches();
            let (mut watches, sampling) = (std::mem::take(&mut self.watches), self.level() > Level::Off);
            watches.iter_mut().for_each(|watch| watch.end(&mut self.ledger, sampling));
            self.fold();
            self.disable_probes(watches);
            self.write_final_run(probe_cost);
        }
        let written = self.ledger.journal.take().map_or(Ok(()), Journal::close);
        self.panic.clone().map_or(written.map_err(Error::from), |panic| Err(panic.into()))
    }

    /// Switches off the probes of `ended`, those that are still watched and those that have just been created.
    fn disable_probes(&mut self, ended: Vec<Watch>) {
        let shared = &self.ledger.shared;
        shared.set_control(Control { level: Level::Off, history: false, ..shared.control() });
        shared.set_finished();
        let late = self.arrivals.take().into_iter().flat_map(|arrivals| Vec::from_iter(received(&arrivals)));
        (ended.into_iter().chain(self.watches.drain(..)).map(|watch| watch.station))
            .chain(late.map(|arrival| arrival.station))
            .for_each(|station| _ = station.hot.raise());
    }

    fn write_final_run(&mut self, probe_cost: impl FnOnce(Level) -> Option<ProbeCost>) {
        // The writer may reach the size limit with what it has yet to write, and the run must record that.
        write_and_wait(|| self.write_with_acknowledgement());
        let mut run = lock(&self.ledger.histogram.run);
        let highest = Level::ALL.into_iter().rfind(|level| run.level_ns[*level as usize] > 0);
        (run.finished, run.probe_cost) = (self.panic.is_none(), highest.and_then(probe_cost));
        run.file_limit_ns =
            self.ledger.journal.as_ref().and_then(|journal| journal.appender().limit_reached_ns());
        drop(run);
        write_and_wait(|| self.write_with_acknowledgement());
    }
}
