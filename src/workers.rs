//! One interpreter for each core.

use std::num::NonZeroUsize;
use std::str::FromStr;
use std::sync::{PoisonError, RwLock};

use crate::probe::Seat;
use crate::{Error, Probe, Profiler, limits, os};

/// Room for an interpreter that recurses on the native stack, as a main thread has.
const STACK_BYTES: usize = 16 << 20;

/// How many workers to run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Threads {
    /// So many, wherever the system puts them.
    Count(NonZeroUsize),
    /// One for each core that the process may use, pinned to it where the system allows. Under a cgroup CPU
    /// quota of fewer cores, as many as the quota allows, and unpinned.
    All,
}

impl Default for Threads {
    fn default() -> Self {
        Threads::Count(NonZeroUsize::MIN)
    }
}

impl std::fmt::Display for Threads {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Threads::Count(count) => count.fmt(f),
            Threads::All => f.pad("all"),
        }
    }
}

/// The text is not a number of [`Threads`].
#[derive(Debug, thiserror::Error)]
#[error("use `all` or a number from 1 to {}", limits::THREADS)]
pub struct BadThreads;

impl FromStr for Threads {
    type Err = BadThreads;

    fn from_str(text: &str) -> Result<Self, BadThreads> {
        let count = text.parse().ok().filter(|count: &NonZeroUsize| count.get() <= limits::THREADS);
        if text == "all" { Ok(Threads::All) } else { count.map(Threads::Count).ok_or(BadThreads) }
    }
}

/// What a worker thread is given.
#[derive(Debug)]
pub struct Worker {
    /// Which one it is, from 0.
    pub index: usize,
    /// How many there are.
    pub count: usize,
    /// Its probe, named `worker N`.
    pub probe: Probe,
}

impl Profiler {
    /// Runs `work` on each of several new threads, and returns their results by index. If one panics, the
    /// panic goes on in the caller once all have ended.
    ///
    /// # Errors
    /// If a thread cannot be started. Then none runs `work`.
    pub fn run_workers<T: Send>(
        &self,
        threads: Threads,
        work: impl Fn(Worker) -> T + Sync,
    ) -> Result<Vec<T>, Error> {
        threads.run_seated(|index, count, core| {
            let probe =
                Probe::new(self.shared.clone(), &format!("worker {index}"), Seat { core, os_thread: None });
            work(Worker { index, count, probe })
        })
    }
}

impl Threads {
    /// Like [`Profiler::run_workers`] with no profiler, for a baseline. `work` gets its index and the count.
    ///
    /// # Errors
    /// If a thread cannot be started. Then none runs `work`.
    pub fn run<T: Send>(self, work: impl Fn(usize, usize) -> T + Sync) -> Result<Vec<T>, Error> {
        self.run_seated(|index, count, _| work(index, count))
    }

    fn run_seated<T: Send>(
        self,
        work: impl Fn(usize, usize, Option<u32>) -> T + Sync,
    ) -> Result<Vec<T>, Error> {
        let cores = match self {
            Threads::All => assign_cores().map_err(Error::Spawn)?,
            Threads::Count(count) => vec![None; count.get()],
        };
        // Workers wait to read this, which says whether all of them could be started.
        let all_started = RwLock::new(false);
        let run = |index, core: Option<core_affinity::CoreId>| {
            let core = core.filter(|core| core_affinity::set_for_current(*core)).map(|core| core.id as u32);
            let go = *all_started.read().unwrap_or_else(PoisonError::into_inner);
            go.then(|| work(index, cores.len(), core))
        };
        std::thread::scope(|scope| {
            let mut started = all_started.write().unwrap_or_else(PoisonError::into_inner);
            let spawn = |(index, &core)| {
                let builder =
                    std::thread::Builder::new().name(format!("worker {index}")).stack_size(STACK_BYTES);
                builder.spawn_scoped(scope, move || run(index, core)).map_err(Error::Spawn)
            };
            let workers: Vec<_> = cores.iter().enumerate().map(spawn).collect::<Result<_, _>>()?;
            *started = true;
            drop(started);
            let results = workers
                .into_iter()
                .map(|worker| worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
            Ok(results.flatten().collect())
        })
    }
}

/// For each worker of [`Threads::All`], the core to pin it to.
fn assign_cores() -> std::io::Result<Vec<Option<core_affinity::CoreId>>> {
    let _io_thread = os::IoThread::get_running().map_or_else(os::IoThread::acquire, Ok)?;
    // This reads the cgroup's quota from its files.
    let worker_count = os::run_file_io(std::thread::available_parallelism).map_or(1, usize::from);
    // Under a quota, every container would otherwise pin its workers to the machine's first cores.
    let cores =
        core_affinity::get_core_ids().filter(|cores| cores.len() == worker_count && os::can_set_affinity());
    Ok(cores.map_or_else(|| vec![None; worker_count], |cores| cores.into_iter().map(Some).collect()))
}
