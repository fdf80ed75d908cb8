//! Wall time, in nanoseconds since a profiler started.
//!
//! The CPU's counter is cheap to read, but it leaps when a machine is suspended or migrated. So the system's
//! monotonic clock witnesses every long step. Where the two disagree, the one that says that less time has
//! passed is believed, unless it went back, and the other is shifted to match.

use std::sync::atomic::{AtomicI64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use crate::os;
use crate::sync::lock;

/// Long enough to get the counter's rate to about one part in ten thousand. The crates that wrap the counter
/// spin for up to 200 ms instead, which every profiled program would wait for.
const CALIBRATION: Duration = Duration::from_micros(250);
/// The longest step that is believed without the witness, and the most that the two may disagree by.
const LEAP_NS: i64 = 10_000_000;

/// The source of wall time: the CPU's cycle counter where the system trusts it, else the system's clock.
#[derive(Debug)]
pub struct Clock {
    /// Nanoseconds per tick of the CPU's counter, as a fraction of 2^64; 0 if that is not used.
    scale: u64,
    witness: Witness,
    /// What the counter and the witness read at time 0, as far as we now know. Any thread may mend them:
    /// it stores what any other would, to within a reading.
    origins: [AtomicI64; 2],
    /// A recent time that both agreed on.
    agreed_ns: AtomicI64,
}

#[derive(Clone, Debug)]
enum Witness {
    System(Instant),
    Manual(Dial),
}

/// Moves a [`Clock::manual`]. Any thread may use it.
#[derive(Clone, Debug, Default)]
pub struct Dial(Arc<Mutex<[i64; 2]>>);

/// Both clocks at one moment: of a few tries, the one that was interrupted least.
fn both_clocks() -> (u64, Instant) {
    let read = |_| (os::ticks(), Instant::now(), os::ticks());
    let tries: [_; 8] = std::array::from_fn(read);
    let (before, now, after) =
        tries.into_iter().min_by_key(|(before, _, after)| after.wrapping_sub(*before)).unwrap_or(tries[0]);
    (before.midpoint(after), now)
}

impl Clock {
    fn new(scale: u64, witness: Witness) -> Self {
        Clock { scale, witness, origins: Default::default(), agreed_ns: 0.into() }
    }

    /// The machine's clock.
    pub(crate) fn system() -> Self {
        let scale = os::has_reliable_ticks().then(both_clocks).and_then(|(origin, start)| {
            while start.elapsed() < CALIBRATION {}
            let (ticks, end) = both_clocks();
            // A counter of less than 1 GHz is not worth having.
            ((end - start).as_nanos() << 64).checked_div(ticks.checked_sub(origin)?.into())?.try_into().ok()
        });
        Clock::new(scale.unwrap_or(0), Witness::System(Instant::now()))
    }

    /// A clock that moves only when its dial does, so that tests get exact times.
    pub fn manual() -> (Self, Dial) {
        let dial = Dial::default();
        (Clock::new(0, Witness::Manual(dial.clone())), dial)
    }

    pub(crate) fn restart(&mut self) {
        (self.origins, self.agreed_ns) = ([self.counter().into(), self.witness().into()], 0.into());
    }

    #[inline(always)]
    fn cpu_counter(&self) -> i64 {
        ((u128::from(os::ticks()) * u128::from(self.scale)) >> 64) as i64
    }

    fn counter(&self) -> i64 {
        match &self.witness {
            Witness::Manual(dial) => lock(&dial.0)[0],
            Witness::System(_) if self.scale == 0 => self.witness(),
            Witness::System(_) => self.cpu_counter(),
        }
    }

    fn witness(&self) -> i64 {
        match &self.witness {
            Witness::System(start) => start.elapsed().as_nanos() as i64,
            Witness::Manual(dial) => lock(&dial.0)[1],
        }
    }

    /// The time, if the CPU's counter gives one that is shortly after `last_ns`.
    #[inline(always)]
    pub(crate) fn glance(&self, last_ns: u64) -> Option<u64> {
        let now =
            (self.scale != 0).then(|| self.cpu_counter().wrapping_sub(self.origins[0].load(Relaxed)))?;
        ((now as u64).wrapping_sub(last_ns) < LEAP_NS as u64).then_some(now as u64)
    }

    /// The time, which is not before `last_ns`.
    #[inline(always)]
    pub(crate) fn now_after(&self, last_ns: u64) -> u64 {
        self.glance(last_ns).unwrap_or_else(|| self.now().max(last_ns))
    }

    /// The time, as witnessed. Readings can step back a little, so subtract them saturating.
    #[cold]
    pub(crate) fn now(&self) -> u64 {
        if self.scale == 0 && matches!(self.witness, Witness::System(_)) {
            return (self.witness() - self.origins[1].load(Relaxed)) as u64;
        }
        let (agreed, origins) =
            (self.agreed_ns.load(Relaxed), self.origins.each_ref().map(|at| at.load(Relaxed)));
        // The thread may lose its core between any two of these.
        let (before, counter, after) = (self.witness(), self.counter(), self.witness());
        let mut now = counter.wrapping_sub(origins[0]);
        let witnessed = now.clamp(before.min(after) - origins[1], before.max(after) - origins[1]);
        if now.abs_diff(witnessed) > LEAP_NS as u64 {
            now = [now, witnessed].into_iter().filter(|time| *time >= agreed).min().unwrap_or(agreed);
            self.origins[0].store(counter.wrapping_sub(now), Relaxed);
        }
        // This also takes up the drift between the two.
        if now != witnessed {
            self.origins[1].store(origins[1] + witnessed - now, Relaxed);
        }
        self.agreed_ns.store(now, Relaxed);
        now.max(0) as u64
    }
}

impl Clone for Clock {
    fn clone(&self) -> Self {
        let copy = |word: &AtomicI64| word.load(Relaxed).into();
        let (origins, agreed_ns) = (self.origins.each_ref().map(copy), copy(&self.agreed_ns));
        Clock { scale: self.scale, witness: self.witness.clone(), origins, agreed_ns }
    }
}

impl Dial {
    /// Lets so many nanoseconds pass. A negative number sets every clock back.
    pub fn advance(&self, ns: i64) {
        self.leap([ns; 2]);
    }

    /// Moves the CPU's counter and the system's clock by different amounts, as suspending a machine can.
    pub fn leap(&self, [counter_ns, system_ns]: [i64; 2]) {
        let mut readings = lock(&self.0);
        *readings = [readings[0] + counter_ns, readings[1] + system_ns];
    }
}
