//! Decides which of a thread's signals become samples.
//!
//! The kernel's tick always finds work that follows the wall clock at the same point, so samples come from the
//! pulse, which keeps step with nothing. But the pulse skips its beats in the kernel. Their time goes to the
//! stack of the last tick that fell there. While there is no pulse, each tick is a sample.

/// The CPU time between beats, to within a tenth.
pub(crate) const PULSE_NS: u64 = 3_600_000;
/// After this many skipped beats, the ticks in the kernel take over. It is also the most that one kept stack
/// stands for.
const SILENT_BEATS: i64 = 8;
/// After this many, the pulse may have stopped, so all ticks do.
const LOST_BEATS: i64 = 32;

/// A signal.
#[derive(Clone, Copy)]
pub(crate) enum Cue {
    Pulse,
    /// With the thread's time so far in each mode.
    Tick {
        user_ns: u64,
        kernel_ns: u64,
    },
}

/// What to do about a signal. A sample gets all the running time since the last one.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Errand {
    /// Sample the stack.
    Sample,
    /// Read the stack, and keep it for later.
    Keep,
    /// Sample the stack that was kept.
    Repeat,
}

pub(crate) struct Pace {
    /// The thread's CPU time at the last beat, and at the last sample.
    beat_ns: Option<u64>,
    sample_ns: u64,
    /// Its time in user mode less that in the kernel, at the last tick.
    balance_ns: i64,
    /// The skipped beats that the kept stacks have not been given; negative if they have had more.
    owed: i64,
    /// How many more beats the kept stack may stand for.
    allowance: i64,
}

fn beats(ns: u64) -> i64 {
    ((ns + PULSE_NS / 2) / PULSE_NS) as i64
}

impl Pace {
    pub(crate) const NEW: Pace = Pace { beat_ns: None, sample_ns: 0, balance_ns: 0, owed: 0, allowance: 0 };

    /// `cpu_ns` is the thread's CPU time now, which starts again in a child of `fork`.
    pub(crate) fn errand(&mut self, cue: Cue, cpu_ns: u64) -> Option<Errand> {
        let Cue::Tick { user_ns, kernel_ns } = cue else { return Some(self.beat(cpu_ns)) };
        let balance_ns = user_ns as i64 - kernel_ns as i64;
        let is_in_kernel = balance_ns < std::mem::replace(&mut self.balance_ns, balance_ns);
        let limit = if is_in_kernel { SILENT_BEATS } else { LOST_BEATS };
        if self.beat_ns.is_none_or(|beat_ns| beats(cpu_ns.abs_diff(beat_ns)) > limit) {
            self.sample_ns = cpu_ns;
            return Some(Errand::Sample);
        }
        is_in_kernel.then(|| {
            self.allowance = SILENT_BEATS;
            Errand::Keep
        })
    }

    /// The beat and those skipped before it make one sample, so the two kinds of stack take turns at having all.
    fn beat(&mut self, cpu_ns: u64) -> Errand {
        let span = beats(cpu_ns.saturating_sub(self.sample_ns));
        (self.beat_ns, self.sample_ns) = (Some(cpu_ns), cpu_ns);
        if span < 2 || self.allowance <= 0 {
            return Errand::Sample;
        }
        self.owed += span - 1;
        if 2 * self.owed < span {
            return Errand::Sample;
        }
        self.owed -= span;
        self.allowance -= span;
        Errand::Repeat
    }
}
