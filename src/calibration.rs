//! Measuring what the probes themselves cost, on this machine, at the end of a run.

use std::sync::Arc;
use std::time::Instant;

use crate::probe::Seat;
use crate::profile::ProbeCost;
use crate::shared::Shared;
use crate::{Definition, DispatchLoop, Function, Hooks, Level, Options, Probe};

/// Few enough that a trace of them all fits its ring, which nobody drains.
const ROUNDS: u32 = 8;
const REPEATS: u32 = 512;

/// Times a probe that no sampler watches. Below `count` the cost is too small to tell from the loop's.
pub(crate) fn probe_cost(level: Level) -> Option<ProbeCost> {
    if level < Level::Count {
        return None;
    }
    let (shared, _arrivals) = Shared::new(Options { lossy: true, ..level.into() });
    let function = Function(shared.registry()?.function(Definition::new("f").opcodes(["op"; 8])).0);
    let mut probe = Probe::new(Arc::new(shared), "calibration", Seat::default());
    probe.enter(function);
    let mut best_ps = |calls| (0..ROUNDS).map(|_| probe.dispatch(&mut Round { function, calls })).min();
    Some(ProbeCost { call_ps: best_ps(true)?, step_ps: best_ps(false)? })
}

/// Nothing but probes, as a loop that is compiled for its mode has them. A real interpreter hides some of
/// their cost behind its own work, so this errs on the high side.
struct Round {
    function: Function,
    calls: bool,
}

impl DispatchLoop for Round {
    type Output = u64;

    fn run(&mut self, mut hooks: impl Hooks) -> Option<u64> {
        let start = Instant::now();
        for _ in 0..REPEATS / 8 {
            if self.calls {
                (0..8).for_each(|_| _ = (hooks.enter(self.function), hooks.exit()));
            } else {
                (0..8).for_each(|pc| hooks.step(pc));
            }
        }
        Some(start.elapsed().as_nanos() as u64 * 1000 / u64::from(REPEATS))
    }
}
