//! One recording of this process, from reserving its output to its summary.

use std::path::Path;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use opscope::os::{IoThread, run_file_io};
use opscope::{Kind, Options, Profile, Profiler, file};

use crate::output::{CHILD_LABEL, Output, find_child_profiles};
use crate::signals::SignalWatcher;
use crate::summary::{Summary, SummaryStream};
use crate::{Error, RecordOptions, process};

/// A running profiler whose file is completed however the process ends, except by `SIGKILL`, `_exit` or a crash.
/// A process has one at a time.
pub struct Recording {
    profiler: Arc<Profiler>,
    is_quiet: bool,
    output: Output,
    stream: SummaryStream,
    pid: u32,
    signal_watcher: Mutex<Option<SignalWatcher>>,
    /// Set by the one call that finishes the recording: whether everything was written.
    is_written: OnceLock<bool>,
}

impl Recording {
    /// Starts a profiler. Without an output in `options`, the file is named after `program`. `counts_bytecodes`
    /// is as in [`opscope::Options`].
    ///
    /// Child profiles that an earlier run left beside the output are deleted, so that no merge includes them.
    ///
    /// # Errors
    /// If an option is out of range, or a file cannot be written or is in use. Then no file has changed.
    pub fn start(
        options: &RecordOptions,
        program: &Path,
        counts_bytecodes: bool,
    ) -> Result<Arc<Self>, Error> {
        Self::start_with(Some(SignalWatcher::start()?), options.quiet, || {
            let output = Output::reserve(options, program)?;
            let profiler = start_without_stale_children(
                options.to_profiler_options(&output.path, counts_bytecodes),
                &output,
            );
            Ok((profiler.inspect_err(|_| output.discard())?, output))
        })
    }

    /// Starts a profiler in a descendant of the process that writes `parent_output` with `options`. It writes a
    /// new file beside that one, has `child_name` as its label `worker`, and prints only errors.
    ///
    /// # Errors
    /// If the file cannot be written.
    pub fn start_child(
        options: &RecordOptions,
        parent_output: &Path,
        child_name: &str,
        counts_bytecodes: bool,
    ) -> Result<Arc<Self>, Error> {
        Self::start_with(Some(SignalWatcher::start()?), true, || {
            let output = Output::reserve_for_child(parent_output)?;
            let mut options = options.to_profiler_options(&output.path, counts_bytecodes);
            options.labels.insert(CHILD_LABEL.into(), child_name.into());
            Ok((Profiler::start(options).inspect_err(|_| output.discard())?, output))
        })
    }

    /// Starts a profiler whose file, at `path`, does not outlive the process. So it installs no signal handler.
    ///
    /// # Errors
    /// If an option is out of range, or the file cannot be written.
    pub fn start_temporary(
        options: &RecordOptions,
        path: &Path,
        counts_bytecodes: bool,
    ) -> Result<Arc<Self>, Error> {
        Self::start_with(None, true, || {
            let output = Output::new(path.into(), false)?;
            Ok((Profiler::start(options.to_profiler_options(path, counts_bytecodes))?, output))
        })
    }

    /// `signal_watcher` is started first, so that no signal can leave an empty file behind.
    fn start_with(
        signal_watcher: Option<SignalWatcher>,
        is_quiet: bool,
        start_profiler: impl FnOnce() -> Result<(Profiler, Output), Error> + Send,
    ) -> Result<Arc<Self>, Error> {
        let _io_thread = IoThread::acquire().map_err(opscope::Error::Spawn)?;
        let (profiler, output) = run_file_io(start_profiler)?;
        let recording = Arc::new(Recording {
            profiler: Arc::new(profiler),
            is_quiet,
            output,
            stream: SummaryStream::new(),
            pid: std::process::id(),
            signal_watcher: Mutex::default(),
            is_written: OnceLock::new(),
        });
        let mut slot = recording.signal_watcher.lock().unwrap_or_else(PoisonError::into_inner);
        process::set_active_recording(Some(recording.clone()));
        *slot = signal_watcher.inspect(|watcher| watcher.attach(&recording));
        let is_terminating = slot.as_ref().is_some_and(SignalWatcher::has_received_signal);
        drop(slot);
        if is_terminating {
            recording.finish_and_report();
        }
        Ok(recording)
    }

    /// The profiler to record with.
    pub fn get_profiler(&self) -> &Arc<Profiler> {
        &self.profiler
    }

    /// The profile's path, as it was specified.
    pub fn get_output_path(&self) -> &Path {
        &self.output.path
    }

    /// The profile's path, which is valid in any working directory.
    pub fn get_absolute_output_path(&self) -> &Path {
        &self.output.absolute_path
    }

    /// Whether this is a child of `fork`, and the recording its parent's.
    pub fn is_inherited(&self) -> bool {
        self.pid != std::process::id()
    }

    /// Completes the file, and prints nothing.
    ///
    /// # Errors
    /// As for [`Profiler::finish`].
    pub fn finish(&self) -> Result<Profile, Error> {
        let mut result = None;
        self.finish_once(|| result.insert(self.profiler.finish()).is_ok());
        Ok(result.unwrap_or_else(|| self.profiler.finish())?)
    }

    /// Flushes the program's C streams, then does what [`finish_and_report`](Self::finish_and_report) does.
    ///
    /// If the program `has_failed` before it defined any function, it has printed why. Then there is no summary,
    /// and a file that was named by default is removed.
    pub fn finish_program(&self, has_failed: bool) -> bool {
        let has_functions = || {
            let profile = self.profiler.snapshot();
            profile
                .symbols()
                .functions()
                .any(|(_, function)| matches!(function.kind, Kind::Guest | Kind::Block))
        };
        if has_failed && !has_functions() {
            return self.discard();
        }
        process::flush_c_streams();
        self.finish_and_report()
    }

    /// Completes the file, writes the HTML report, and prints the summary or the error. Returns whether
    /// everything was written. A second caller waits for the first.
    pub fn finish_and_report(&self) -> bool {
        self.finish_once(|| {
            let mut summary = Summary::new(&self.output, self.is_quiet);
            let is_written = summary.finish_profiler(&self.profiler);
            self.stream.print(summary.get_text());
            is_written
        })
    }

    /// Ends a recording that has recorded nothing, and removes its file unless the user specified it.
    pub fn discard(&self) -> bool {
        self.finish_once(|| {
            let is_written = self.profiler.finish().is_ok();
            self.output.discard();
            is_written
        })
    }

    /// If a signal has arrived in the meantime, this terminates the process after `finish` and does not return.
    fn finish_once(&self, finish: impl FnOnce() -> bool) -> bool {
        !self.is_inherited()
            && *self.is_written.get_or_init(|| {
                // The summary and the HTML report read files after the profiler has released this.
                let _io_thread = IoThread::get_running();
                let is_written = finish();
                drop(self.signal_watcher.lock().unwrap_or_else(PoisonError::into_inner).take());
                process::set_active_recording(None);
                is_written
            })
    }
}

impl Drop for Recording {
    fn drop(&mut self) {
        // Only an inherited recording still has its watcher, whose threads do not exist in this process.
        std::mem::forget(self.signal_watcher.get_mut().map(Option::take));
    }
}

fn start_without_stale_children(options: Options, output: &Output) -> Result<Profiler, Error> {
    let stale_profiles = find_child_profiles(&output.path);
    stale_profiles.iter().try_for_each(file::check_replaceable)?;
    // This locks the output, which proves that the child profiles are not those of a run in progress.
    let profiler = Profiler::start(options)?;
    for path in stale_profiles {
        std::fs::remove_file(&path).map_err(|cause| Error::write_failed(path, cause))?;
    }
    Ok(profiler)
}
