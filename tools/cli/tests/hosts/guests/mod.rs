//! Faults that show within one process. The tests of the mlua adapter share this folder, with their own `GUESTS`.

mod answers;
mod harm;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use opscope::{Options, Profile, Profiler, Threads, Worker};

use crate::GUESTS;
use crate::queries::*;
use crate::scenes::Language;

/// An interpreter that a test can run on a thread of its own.
pub struct Guest {
    pub language: Language,
    pub counts_bytecodes: bool,
    /// The error, in points, to which a few seconds can measure a share.
    pub quick_margin: f64,
    /// Plays a scene with a number in a new interpreter, and panics if that fails.
    pub play: fn(&Arc<Profiler>, Worker, &str, u64),
}

/// These tests keep all cores busy or weigh the process, so they take turns.
fn alone() -> MutexGuard<'static, ()> {
    static TURN: Mutex<()> = Mutex::new(());
    TURN.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Runs a test on each guest, and says which one fails.
fn each_guest(test: impl Fn(&Guest)) {
    let _alone = alone();
    for guest in GUESTS {
        println!("{:?}", guest.language);
        test(guest);
    }
}

/// For the scenes that only Lua has.
fn each_lua(test: impl Fn(&Guest)) {
    each_guest(|guest| {
        if guest.language == Language::Lua {
            test(guest);
        }
    });
}

impl Guest {
    fn start(&self, options: impl Into<Options>) -> Arc<Profiler> {
        let options = Options { counts_bytecodes: self.counts_bytecodes, ..options.into() };
        Arc::new(Profiler::start(options).unwrap())
    }

    fn run(&self, profiler: &Arc<Profiler>, threads: Threads, scene: &str, number: u64) {
        profiler.run_workers(threads, |worker| (self.play)(profiler, worker, scene, number)).unwrap();
    }

    fn record(&self, options: impl Into<Options>, threads: Threads, scene: &str, number: u64) -> Profile {
        let profiler = self.start(options);
        self.run(&profiler, threads, scene, number);
        finish(&profiler)
    }
}

/// Finishes a profiler, whose accounts must balance.
fn finish(profiler: &Profiler) -> Profile {
    let profile = profiler.finish().unwrap();
    assert_accounts_balance(&profile);
    assert_eq!(misuses(&profile), 0);
    profile
}

fn at_rate(rate_hz: u32) -> Options {
    Options { rate_hz, ..Options::default() }
}

/// The sampled CPU time of the stacks that end in this function.
fn self_cpu(profile: &Profile, function: &str) -> f64 {
    let signatures = profile.totals().signatures.iter();
    let own = signatures.filter(|(key, _)| name(profile, profile.symbols()[key.stack].frame) == function);
    own.map(|(_, weight)| weight.cpu_ns as f64).sum()
}
