//! Measuring what profiling costs, truthfully on a noisy machine.
//!
//! The bare guest and the profiled ones take turns, in an order that is shuffled each round. A slowdown is the
//! median of the rounds' ratios. The *control* is the bare guest again, and so shows the noise.

mod comparison;
mod estimate;

use std::fmt::Display;
use std::time::{Duration, Instant};

pub use comparison::{Comparison, Cost, Row};
pub use estimate::Estimate;

use crate::file::WriteError;
use crate::{Error, Level, Options, Probe, Profiler, os};

/// How many times each contender runs. Six rounds are the fewest that give a 95% interval.
#[derive(Clone, Copy, Debug)]
pub struct Rounds {
    /// There are always so many.
    pub least: usize,
    /// There are never more.
    pub most: usize,
    /// In between, no round starts once this has passed.
    pub patience: Duration,
}

impl Rounds {
    /// So many, however long they take.
    pub fn exactly(count: usize) -> Self {
        Rounds { least: count, most: count, patience: Duration::ZERO }
    }
}

impl Default for Rounds {
    /// From 6 to 101, for up to 20 seconds.
    fn default() -> Self {
        Rounds { least: 6, most: 101, patience: Duration::from_secs(20) }
    }
}

/// Compares any contenders with a baseline. `run` runs one of them, or the baseline for `None`, and says what
/// that cost. One run of the baseline comes first to warm the caches, and is not counted.
///
/// # Errors
/// The first that `run` returns.
pub fn compare<C: Display, E>(
    contenders: &[C],
    rounds: Rounds,
    mut run: impl FnMut(Option<&C>) -> Result<Cost, E>,
) -> Result<Comparison, E> {
    let all = Vec::from_iter([None, None].into_iter().chain(contenders.iter().map(Some)));
    let (mut order, mut costs) = (Vec::from_iter(0..all.len()), vec![Vec::new(); all.len()]);
    run(None)?;
    let (start, mut random) = (Instant::now(), fastrand::Rng::new());
    while costs[0].len() < rounds.least.max(1)
        || (costs[0].len() < rounds.most && start.elapsed() < rounds.patience)
    {
        random.shuffle(&mut order);
        for &index in &order {
            costs[index].push(run(all[index])?);
        }
    }
    let names = ["bare", "control"].map(String::from).into_iter().chain(contenders.iter().map(C::to_string));
    Ok(Comparison::new(names.zip(costs).collect()))
}

/// Compares an interpreter in this process with itself at each of `levels`. `guest` runs one whole program:
/// with [`NullProbe`](crate::NullProbe) when it is given `None`, and else with that profiler and probe.
///
/// Each profiled run has a new profiler and a temporary file, whose start and finish are part of its cost.
/// CPU time and memory are the whole process's, so nothing else in it should be at work. On Linux this
/// resets the process's peak of resident memory.
///
/// # Errors
/// If a profiler cannot start or its file cannot be written.
pub fn of_guest(
    levels: &[Level],
    rounds: Rounds,
    mut guest: impl FnMut(Option<(&Profiler, &mut Probe)>),
) -> Result<Comparison, Error> {
    compare(levels, rounds, |level| {
        let Some(&level) = level else { return Ok(Cost::of(|| guest(None))) };
        let path = std::env::temp_dir().join(format!("overhead-{:x}.opscope", fastrand::u64(..)));
        std::fs::File::create_new(&path).map_err(|cause| WriteError { path: path.clone(), cause })?;
        scopeguard::defer! { let _ = std::fs::remove_file(&path); }
        let mut written = Ok(());
        let cost = Cost::of(|| {
            written = crate::start(Options { output: Some(path.clone()), ..level.into() }).and_then(
                |(profiler, mut probe)| {
                    guest(Some((&profiler, &mut probe)));
                    drop(probe);
                    profiler.stop()
                },
            );
        });
        let file_bytes = path.metadata().ok().map(|file| file.len());
        written.map(|()| Cost { file_bytes, ..cost })
    })
}

impl Cost {
    /// What `work` costs this whole process. On Linux this resets the process's peak of resident memory.
    pub fn of(work: impl FnOnce()) -> Cost {
        let was_reset = os::reset_memory_peak();
        let (cpu_before, start) = (os::process_cpu_ns(), Instant::now());
        work();
        let (wall, cpu_after) = (start.elapsed(), os::process_cpu_ns());
        Cost {
            wall,
            cpu: cpu_before.zip(cpu_after).map(|(before, after)| Duration::from_nanos(after - before)),
            memory_bytes: os::memory_peak().filter(|_| was_reset),
            file_bytes: None,
        }
    }
}
