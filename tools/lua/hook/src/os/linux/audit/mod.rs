//! Where there is no pulse, finds out whether the guest keeps step with the kernel's tick.
//!
//! The tick is then the only signal that interrupts no blocked call, and it finds work that follows the wall
//! clock at the same points each time. So the auditor, a thread of ours, glances at the guest in rounds: once
//! just before a tick, and once at a random time nearby. If the two differ by more than chance, samples are
//! given up, and hooks follow every call.

mod evidence;
mod glance;

use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU32, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use evidence::Evidence;
use glance::Glance;

use super::clocks::{now_ns, tick_ns};
use super::post::Post;
use super::timer::INTERVAL_NS;
use crate::ffi::LuaState;
use crate::hooks;
use crate::layout::Thread;
use crate::state::Tie;

/// How long before a tick the auditor wakes.
const EARLY_NS: u64 = 250_000;
/// A glance that starts later than this could meet the tick, which makes its round void.
const LATEST_NS: u64 = 120_000;
/// The most that a sample commonly holds the guest still, which makes a glance more likely to read it right.
const SAMPLE_NS: f64 = 100_000.0;
/// Differences in standard errors. By chance, one place in some hundred thousand gets as far as the second.
const SUSPICIOUS: f64 = 3.0;
const CONVINCING: f64 = 4.5;
/// So many rounds come at every tick, at first and after any suspicion. Others are up to [`LONGEST_GAP`] ticks apart.
const EAGER_ROUNDS: u32 = 256;
const LONGEST_GAP: u64 = 7;
/// More auditors than this slow down, so that together they cost no more.
const AUDITORS_AT_FULL_RATE: u32 = 4;
/// How many rounds stay with one lead. A new one is likelier to be running soon after its tick than later.
const ROUNDS_PER_LEAD: u32 = 32;

static AUDITORS: AtomicU32 = AtomicU32::new(0);

/// What a guest's thread and its auditor share. No atomic here publishes anything but its own value.
#[derive(Default)]
pub(crate) struct Audit {
    /// When the last signal came. The guest's thread writes it.
    signal_ns: AtomicU64,
    /// A Lua thread that was running lately, and may be gone. The guest's thread writes it.
    lead: AtomicPtr<LuaState>,
    /// The auditor locks them only once, at the end.
    ties: Mutex<Vec<Arc<Tie>>>,
    /// The auditor sets it.
    is_unfair: AtomicBool,
}

impl Audit {
    /// Whether the ticks have been found to give wrong shares.
    pub(super) fn is_unfair(&self) -> bool {
        self.is_unfair.load(Relaxed)
    }

    pub(crate) fn add_state(&self, tie: &Arc<Tie>) {
        self.lead.store(tie.main.0, Relaxed);
        let mut ties = self.ties();
        ties.retain(|tie| tie.is_attached());
        ties.push(tie.clone());
    }

    /// Notes a signal, and the first running thread that it found. This is safe in its handler.
    pub(crate) fn note_signal(&self, lead: Option<Thread>) {
        self.signal_ns.store(now_ns(), Relaxed);
        lead.inspect(|lead| self.lead.store(lead.0, Relaxed));
    }

    /// The auditor's work, until it is called off or has its verdict.
    pub(super) fn run(&self, post: &Post) {
        // SAFETY: this only makes our own sleeps end on time.
        unsafe { libc::prctl(libc::PR_SET_TIMERSLACK, 1_usize) };
        AUDITORS.fetch_add(1, Relaxed);
        if self.find_unfairness(post).is_some() {
            self.is_unfair.store(true, Relaxed);
            // A guest that sleeps through every tick gets no signal to tell it.
            self.ties().iter().for_each(|tie| tie.with_main(hooks::summon));
        }
        AUDITORS.fetch_sub(1, Relaxed);
    }

    fn find_unfairness(&self, post: &Post) -> Option<()> {
        let (period, mut evidence) = (tick_ns().max(INTERVAL_NS), Evidence::default());
        let (mut lead, mut last_signal, mut eager_until) = (self.lead(), 0, EAGER_ROUNDS);
        for round in 0..u32::MAX {
            if round % ROUNDS_PER_LEAD == 0 {
                lead = self.lead();
            }
            let crowding = u64::from(AUDITORS.load(Relaxed).div_ceil(AUDITORS_AT_FULL_RATE));
            let gap = fastrand::u64(..crowding * if round < eager_until { 1 } else { LONGEST_GAP });
            let signal = self.signal_ns.load(Relaxed);
            let (mut glances, mut is_void) = (<[Glance; 2]>::default(), false);
            for (due, side) in plan_round(signal, period, gap) {
                post.wait_until(due)?;
                is_void |= now_ns() > due + LATEST_NS;
                glances[side] = Glance::take(post, lead);
            }
            let is_sampled = std::mem::replace(&mut last_signal, signal) != signal;
            if is_void {
                continue;
            }
            let may_be_held = is_sampled && glances.iter().all(|glance| glance.is_blurred);
            let disturbed = if may_be_held { SAMPLE_NS / period as f64 } else { 0.0 };
            match evidence.add(&Glance::comparable(glances), disturbed) {
                CONVINCING.. => return Some(()),
                SUSPICIOUS.. => eager_until = round.saturating_add(EAGER_ROUNDS),
                _ => {}
            }
        }
        None
    }

    fn lead(&self) -> Thread {
        Thread(self.lead.load(Relaxed))
    }

    fn ties(&self) -> MutexGuard<'_, Vec<Arc<Tie>>> {
        self.ties.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// The two times of a round, `gap` ticks after the next that is possible, in their order. Side 0 is the tick's.
fn plan_round(past_tick: u64, period: u64, gap: u64) -> [(u64, usize); 2] {
    let ticks = (now_ns() + period / 2 + EARLY_NS).saturating_sub(past_tick).div_ceil(period) + gap;
    let at_tick = past_tick + ticks * period - EARLY_NS;
    // Auditors disturb each other, so all that share a tick, in any process, share its random time too.
    // That is as likely to come before as after, so that work which only starts or ends favours neither.
    let mut random = fastrand::Rng::with_seed((at_tick + period / 2) / period);
    let mut times = [(at_tick, 0), (at_tick - period / 2 + random.u64(..period), 1)];
    times.sort_unstable();
    times
}
