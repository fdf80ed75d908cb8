//! The time that really passed on one thread between two ticks.

use super::fairness::{PATIENCE, Sweep, Tick, sampler_cpu_ns};
use crate::os;
use crate::profile::Weight;

/// After this many ticks without CPU time, a thread that does not stir is looked at only once in so many.
const QUIET_TICKS: u32 = 32;

pub(super) struct Scale {
    os_thread: u64,
    wall_ns: u64,
    cpu_ns: Option<u64>,
    /// CPU time that waits for a [fair](super::fairness) tick.
    carried_ns: u64,
    previous: Tick,
    /// The unfair ticks since the last fair one, of those that found that the thread had run.
    passed_over: u32,
    blocked: Option<bool>,
    quiet_ticks: u32,
    /// How many ticks it has not been looked at.
    unseen_ticks: u32,
    /// How many of those have yet to be weighed, and the time of the last.
    dozed: (u32, u64),
    /// What the system said when it was last asked.
    scheduler_stats: os::SchedulerStats,
}

impl Scale {
    pub(super) fn new(os_thread: u64, wall_ns: u64, cpu_ns: Option<u64>) -> Self {
        Scale {
            os_thread,
            wall_ns,
            cpu_ns,
            carried_ns: 0,
            previous: Tick { time_ns: wall_ns, cpu_ns: cpu_ns.unwrap_or(0), ..Tick::default() },
            passed_over: 0,
            blocked: None,
            quiet_ticks: 0,
            unseen_ticks: 0,
            dozed: (0, 0),
            scheduler_stats: os::SchedulerStats::default(),
        }
    }

    /// Whether the last tick found the thread waiting for something other than a core.
    pub(super) fn is_blocked(&self) -> bool {
        self.blocked == Some(true)
    }

    fn advance(&mut self, wall_ns: u64, cpu_ns: Option<u64>) -> (u64, u64) {
        let wall = wall_ns.saturating_sub(std::mem::replace(&mut self.wall_ns, wall_ns));
        let cpu = cpu_ns.zip(self.cpu_ns).map_or(0, |(now, then)| now.saturating_sub(then));
        self.cpu_ns = cpu_ns.or(self.cpu_ns);
        (wall, cpu)
    }

    /// Whether the last tick passed it by. Each fold ends that.
    pub(super) fn is_dozing(&self) -> bool {
        self.dozed.0 > 0
    }

    pub(super) fn may_doze(&self) -> bool {
        self.quiet_ticks >= QUIET_TICKS && self.unseen_ticks < QUIET_TICKS
    }

    /// Lets a tick pass without a look at the thread.
    pub(super) fn doze(&mut self, now_ns: u64) {
        self.unseen_ticks = self.unseen_ticks.saturating_add(1);
        self.dozed = (self.dozed.0 + 1, now_ns);
    }

    /// The time and the weight of the ticks that it has dozed through since this was last asked.
    pub(super) fn wake(&mut self) -> Option<(u64, Weight)> {
        let (ticks, last_ns) = Some(std::mem::take(&mut self.dozed)).filter(|(ticks, _)| *ticks > 0)?;
        Some((last_ns, Weight { samples: ticks.into(), wall_ns: self.advance(last_ns, None).0, cpu_ns: 0 }))
    }

    /// The weight of a sample taken now. `stirred` says whether the thread has done anything visible.
    pub(super) fn tick(&mut self, os_thread: u64, now_ns: u64, stirred: bool, sweep: &mut Sweep) -> Weight {
        if std::mem::replace(&mut self.os_thread, os_thread) != os_thread {
            self.cpu_ns = None;
        }
        let (wall_ns, cpu_ns) = self.advance(now_ns, os::thread_cpu_ns(os_thread));
        self.unseen_ticks = 0;
        self.quiet_ticks = if cpu_ns == 0 && !stirred { self.quiet_ticks.saturating_add(1) } else { 0 };
        let mut tick = Tick { time_ns: now_ns, cpu_ns: self.cpu_ns.unwrap_or(0), ..Tick::default() };
        tick.running = cpu_ns > 0 && os::thread_cpu_ns(os_thread) != self.cpu_ns;
        if cpu_ns > 0 && !tick.running {
            tick.sampler_ns = sampler_cpu_ns();
            tick.running = tick.ran_throughout(&self.previous);
        }
        // Asking the system costs microseconds, so it is asked only when the CPU time leaves a doubt.
        if tick.running || (cpu_ns > 0 && cpu_ns + wall_ns / 16 + 100_000 >= wall_ns) {
            self.blocked = None;
        } else if cpu_ns > 0 || self.blocked.is_none() {
            self.blocked = Some(self.ask_if_blocked(cpu_ns));
        }
        let has_run = cpu_ns > 0 && !self.is_blocked();
        tick.running = tick.running || (has_run && sweep.has_displaced(os_thread, tick.cpu_ns));
        self.previous = tick;
        // A thread that we displace loses its core once more than the system last said.
        self.scheduler_stats.involuntary_switches += u64::from(tick.running && tick.sampler_ns.is_some());
        // A late tick is the worse kind, so it has to do only when no other has come for much longer.
        let patience = if sweep.is_on_time { u32::from(!tick.running) * PATIENCE } else { 4 * PATIENCE };
        let fair = has_run && self.passed_over >= patience;
        self.passed_over = if fair { 0 } else { self.passed_over + u32::from(has_run) };
        self.carry(wall_ns, cpu_ns, fair)
    }

    /// A thread that was woken but has not had a core since is still inside its blocking call.
    fn ask_if_blocked(&mut self, cpu_ns: u64) -> bool {
        let Some(now) = os::read_scheduler_stats(self.os_thread) else {
            return self.cpu_ns.is_some() && cpu_ns == 0;
        };
        let before = std::mem::replace(&mut self.scheduler_stats, now);
        let only_gave_up = cpu_ns > 0
            && now.voluntary_switches != before.voluntary_switches
            && now.involuntary_switches <= before.involuntary_switches;
        !now.is_runnable || (only_gave_up && os::thread_cpu_ns(self.os_thread) == self.cpu_ns)
    }

    /// Like [`tick`](Self::tick), for a caller that has read the thread's CPU clock and knows its state.
    pub(super) fn weigh(&mut self, now_ns: u64, cpu_ns: u64, blocked: bool) -> Weight {
        self.blocked = Some(blocked);
        let (wall_ns, cpu_ns) = self.advance(now_ns, Some(cpu_ns));
        self.carry(wall_ns, cpu_ns, cpu_ns > 0 && !blocked)
    }

    fn carry(&mut self, wall_ns: u64, cpu_ns: u64, fair: bool) -> Weight {
        self.carried_ns += cpu_ns;
        Weight { samples: 1, wall_ns, cpu_ns: if fair { std::mem::take(&mut self.carried_ns) } else { 0 } }
    }

    /// What has passed since the last tick and what was carried, as of these readings or else of now.
    pub(super) fn rest(&mut self, wall_ns: u64, cpu_ns: Option<u64>) -> Weight {
        self.quiet_ticks = 0;
        let (wall_ns, cpu_ns) = self.advance(wall_ns, cpu_ns.or_else(|| os::thread_cpu_ns(self.os_thread)));
        Weight { samples: 0, wall_ns, cpu_ns: cpu_ns + std::mem::take(&mut self.carried_ns) }
    }
}
