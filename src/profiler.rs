//! Starting, steering and finishing a profiler.

use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{SystemTime, UNIX_EPOCH};

use crossbeam_utils::sync::{Parker, Unparker};

use crate::file::Appender;
use crate::histogram::Histogram;
use crate::os::{BackgroundThread, IoThread, ThreadPanic};
use crate::probe::Seat;
use crate::profile::{Profile, Run, Timeline};
use crate::sampler::{self, Journal, Sampler};
use crate::shared::{Control, Shared};
use crate::sync::lock;
use crate::{Error, Level, Options, Probe, calibration, os};

/// Starts a profiler, and makes a probe for the calling thread.
///
/// # Errors
/// As for [`Profiler::start`].
pub fn start(options: impl Into<Options>) -> Result<(Profiler, Probe), Error> {
    let profiler = Profiler::start(options)?;
    let probe = profiler.probe();
    Ok((profiler, probe))
}

/// One profiling run: its symbols, its sampler thread and its file. Several can live in one process.
///
/// Any thread may call any method, at any time. None of them is for the dispatch loop: they take locks.
/// Dropping a profiler finishes it.
pub struct Profiler {
    pub(crate) shared: Arc<Shared>,
    histogram: Arc<Histogram>,
    sampler: Arc<Mutex<Sampler>>,
    switches: Mutex<Switches>,
    unparker: Unparker,
    /// `None` once the run has ended.
    threads: Mutex<Option<ProfilerThreads>>,
}

struct ProfilerThreads {
    sampler: BackgroundThread<()>,
    _io: Arc<IoThread>,
}

struct Switches {
    level: Level,
    paused: bool,
    history: bool,
}

impl Profiler {
    /// Starts a profiler from a [`Level`] or from [`Options`].
    ///
    /// # Errors
    /// If an option is out of range, the output cannot be written, or a thread cannot be started.
    pub fn start(options: impl Into<Options>) -> Result<Profiler, Error> {
        let mut options = options.into();
        options.check()?;
        let io_thread = IoThread::acquire().map_err(Error::Spawn)?;
        let program = std::env::args_os()
            .next()
            .and_then(|path| Some(std::path::Path::new(&path).file_name()?.display().to_string()));
        for (label, default) in [("host", os::get_hostname()), ("process", program)] {
            default.map(|default| options.labels.entry(label.into()).or_insert(default));
        }
        let (shared, arrivals) = Shared::new(options);
        let (options, run) = (&shared.options, new_run(&shared.options));
        let create = |path| Appender::create(path, &run, options.max_file_bytes, shared.clock.clone());
        let journal = options.output.as_deref().map(create).transpose()?.map(Journal::new);
        let switches =
            Mutex::new(Switches { level: options.level, paused: false, history: options.history > 0 });

        let (shared, histogram) = (Arc::new(shared), Arc::new(Histogram::new(run)));
        let sampler =
            Arc::new(Mutex::new(Sampler::new(shared.clone(), histogram.clone(), arrivals, journal)));
        let (parker, for_thread) = (Parker::new(), sampler.clone());
        let unparker = parker.unparker().clone();
        let run_sampler = move || {
            if let Err(panic) = ThreadPanic::catch(|| sampler::run(&for_thread, &parker)) {
                lock(&for_thread).abort(panic);
            }
        };
        let thread = os::spawn_background_thread("opscope-sampler", run_sampler).map_err(Error::Spawn)?;
        let threads = Mutex::new(Some(ProfilerThreads { sampler: thread, _io: io_thread }));
        Ok(Profiler { shared, histogram, sampler, switches, unparker, threads })
    }

    /// Makes a probe for the calling thread, under that thread's name.
    pub fn probe(&self) -> Probe {
        self.probe_named(std::thread::current().name().unwrap_or("thread"))
    }

    /// Makes a probe for the calling thread. A name that is taken gets a number.
    pub fn probe_named(&self, name: &str) -> Probe {
        Probe::new(self.shared.clone(), name, Seat::default())
    }

    /// Makes a probe that stands for another thread of this process, given its id in the system (on Linux,
    /// its `gettid`). That thread's CPU time is measured, whichever thread calls the probe.
    pub fn probe_for(&self, name: &str, os_thread: u64) -> Probe {
        Probe::new(self.shared.clone(), name, Seat { os_thread: Some(os_thread), core: None })
    }

    /// The sampler, between two batches; `None` where its lock may never be released.
    pub(crate) fn sampler(&self) -> Option<MutexGuard<'_, Sampler>> {
        self.shared.can_wait_for_locks().then(|| lock(&self.sampler))
    }

    fn switch<T>(&self, unchanged: T, change: impl FnOnce(&mut Switches) -> T) -> T {
        let Some(mut sampler) = self.sampler() else { return unchanged };
        let mut switches = lock(&self.switches);
        let old = change(&mut switches);
        let (level, history) =
            if switches.paused { (Level::Off, false) } else { (switches.level, switches.history) };
        sampler.set_control(Control {
            level,
            history: history && self.shared.options.history > 0,
            ..self.shared.control()
        });
        self.unparker.unpark();
        old
    }

    /// The level, whether or not the profiler is paused.
    pub fn level(&self) -> Level {
        self.switch(Level::Off, |switches| switches.level)
    }

    /// Changes the level, and returns the old one. Each thread follows at its next call, return or poll.
    pub fn set_level(&self, level: Level) -> Level {
        self.switch(Level::Off, |switches| std::mem::replace(&mut switches.level, level))
    }

    /// Stops recording until [`resume`](Self::resume), and returns whether it was paused already.
    pub fn pause(&self) -> bool {
        self.switch(true, |switches| std::mem::replace(&mut switches.paused, true))
    }

    /// Records again, and returns whether it was paused.
    pub fn resume(&self) -> bool {
        self.switch(true, |switches| std::mem::replace(&mut switches.paused, false))
    }

    /// Switches the flight recorder, and returns the old setting. Its size is [`Options::history`].
    pub fn set_history(&self, on: bool) -> bool {
        self.switch(false, |switches| std::mem::replace(&mut switches.history, on))
    }

    /// Forgets everything measured so far. Peaks start again from their current values.
    pub fn reset(&self) {
        if let Some(mut sampler) = self.sampler() {
            sampler.reset();
        }
    }

    /// Everything measured so far, as one consistent cut. This may delay the sampler, but never a probe.
    ///
    /// Without a file it has the latest of the timeline; with one, only log events and flight recorders.
    pub fn snapshot(&self) -> Profile {
        self.sampler().map(|mut sampler| sampler.snapshot()).unwrap_or_default()
    }

    /// Reads the histogram while the sampler goes on writing it. Rows may be up to half a second old, and
    /// not all of one age.
    pub fn peek(&self) -> Profile {
        if self.shared.can_wait_for_locks() {
            self.histogram.profile(Timeline::default())
        } else {
            Profile::default()
        }
    }

    /// Saves every thread's flight recorder under `reason`, while the threads run on. When this returns the
    /// records are in the file, so a panic hook or a guest's error handler can call it.
    pub fn save_history(&self, reason: &str) {
        if let Some(mut sampler) = self.sampler() {
            sampler.save_history(reason);
        }
        sampler::write_and_wait(|| self.sampler()?.write_with_acknowledgement());
    }

    /// Makes [`finish`](Self::finish) fail, because a background thread of the host's profiling code panicked.
    pub fn report_panic(&self, panic: ThreadPanic) {
        if let Some(mut sampler) = self.sampler() {
            sampler.record_panic(panic);
        }
    }

    /// Ends the run, completes the file and returns the last [`snapshot`](Self::snapshot). Probes that are
    /// still alive are read one last time and switched off; drop them first to time their open calls too.
    ///
    /// # Errors
    /// If the file could not be written, or one of the profiler's threads panicked; a snapshot still has the
    /// result. Also in a child of `fork`.
    pub fn finish(&self) -> Result<Profile, Error> {
        self.stop()?;
        Ok(self.snapshot())
    }

    pub(crate) fn stop(&self) -> Result<(), Error> {
        if os::is_background_thread_panicking() {
            return Err(ThreadPanic::on_current_thread("its panic hook cannot finish the profiler").into());
        }
        let result = self.sampler().ok_or(Error::Forked)?.finish(calibration::probe_cost);
        self.unparker.unpark();
        lock(&self.threads).take().map(|threads| threads.sampler.join()).transpose()?;
        result
    }
}

fn new_run(options: &Options) -> Run {
    let mut run = Run {
        started_unix_ns: SystemTime::now()
            .duration_since(UNIX_EPOCH)
            .map_or(0, |since| since.as_nanos() as u64),
        pid: std::process::id(),
        labels: options.labels.clone(),
        directory: std::env::current_dir().map(|path| path.display().to_string()).unwrap_or_default(),
        rate_hz: options.rate_hz,
        cpu_time: os::thread_cpu_ns(os::this_thread()).is_some(),
        counts_bytecodes: options.counts_bytecodes,
        cost_unit: options.cost_unit.clone(),
        ..Run::default()
    };
    run.level_ns[options.level as usize] = 1;
    run
}

impl Drop for Profiler {
    fn drop(&mut self) {
        if let Err(Error::Forked) = self.stop() {
            // The handle is of a thread that does not exist here, and must not be detached.
            std::mem::forget(self.threads.get_mut().map(Option::take));
        }
    }
}

impl std::fmt::Debug for Profiler {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Profiler").field("options", &self.shared.options).finish_non_exhaustive()
    }
}
