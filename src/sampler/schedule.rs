//! When the sampler's thread does what.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use crossbeam_utils::sync::Parker;

use super::fairness::Sweep;
use super::{Journal, Sampler};
use crate::Level;
use crate::sync::lock;

const FLUSH_EVERY: Duration = Duration::from_millis(500);
/// The longest that a ring goes undrained, at level `trace` and below it.
const DRAIN_EVERY: [Duration; 2] = [Duration::from_micros(250), Duration::from_millis(10)];
/// The least rest between two batches, so that no rate can take a whole core or starve a snapshot.
const REST: Duration = Duration::from_micros(5);

/// Runs the sampler until it has finished. Unpark it after any change of level.
pub(crate) fn run(sampler: &Mutex<Sampler>, parker: &Parker) {
    let interval_ns = 1_000_000_000 / u64::from(lock(sampler).ledger.shared.options.rate_hz);
    let mut jitter = fastrand::Rng::new();
    // Jitter keeps the ticks from falling into step with work that has the same period.
    let mut interval = || Duration::from_nanos(jitter.u64(interval_ns / 2..=interval_ns * 3 / 2));
    let (mut tick_at, mut flush_at) = (Instant::now() + interval(), Instant::now() + FLUSH_EVERY);
    let mut rested_at = Instant::now();
    loop {
        let mut sampler = lock(sampler);
        if sampler.is_finished() {
            return;
        }
        let (now, level, backed_up) = (Instant::now(), sampler.level(), sampler.is_backed_up());
        // Leaving the rings full makes a trace wait for the disk. Ticks go on, and read the waiting stacks.
        sampler.ledger.holds_back = backed_up && level == Level::Trace;
        if now >= tick_at && level > Level::Off {
            sampler.ledger.sweep = Sweep::new(now.saturating_duration_since(tick_at.max(rested_at)));
            sampler.tick();
            // Ticks that were missed are not made up for: the next sample weighs all the time that passed.
            tick_at += interval();
            tick_at = if tick_at > now { tick_at } else { now + interval() };
        } else {
            sampler.drain();
        }
        sampler.ledger.holds_back = false;
        if now >= flush_at && !backed_up {
            sampler.fold();
            sampler.write();
            flush_at = now + FLUSH_EVERY;
        } else if !backed_up && sampler.ledger.journal.as_ref().is_some_and(Journal::needs_write) {
            sampler.write();
        }
        drop(sampler);

        let wake_at = match level {
            Level::Off => flush_at.max(now + DRAIN_EVERY[1]),
            _ => tick_at.min(now + DRAIN_EVERY[usize::from(level < Level::Trace)]),
        };
        rested_at = Instant::now() + REST;
        parker.park_deadline(wake_at.max(rested_at));
    }
}
