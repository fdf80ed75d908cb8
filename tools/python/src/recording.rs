//! Starting and finishing a session, as Python sees it.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use opscope::os::{IoThread, run_file_io};
use opscope_lifecycle as lifecycle;
use pyo3::exceptions::{PyOSError, PyRuntimeError, PyValueError};
use pyo3::prelude::*;

use crate::cpython::{self, Memory};
use crate::data::Data;
use crate::events::CodeWatcher;
use crate::scout::Scout;
use crate::session::Session;
use crate::settings::Settings;
use crate::temporary_file::TemporaryFile;
use crate::threads::NAMELESS;
use crate::{allocators, local};

/// What is being profiled, which decides the file.
#[derive(FromPyObject)]
pub enum Target {
    /// A whole program. Its file is by default named after `script`.
    Program {
        #[pyo3(item)]
        script: PathBuf,
    },
    /// A child of `multiprocessing`.
    Child {
        #[pyo3(item)]
        child_name: String,
    },
}

/// A running profiler. The package sees to it that there is one at a time.
#[pyclass(module = "opscope._native")]
pub struct Recording(Option<Running>);

struct Running {
    recording: Arc<lifecycle::Recording>,
    session: Arc<Session>,
    temporary_file: Option<TemporaryFile>,
    watcher: CodeWatcher,
    scout: Scout,
}

fn to_python(error: lifecycle::Error) -> PyErr {
    match error {
        lifecycle::Error::Profiler(opscope::Error::OutOfRange { .. }) => {
            PyValueError::new_err(error.to_string())
        }
        _ => PyOSError::new_err(error.to_string()),
    }
}

fn check_memory_access() -> PyResult<()> {
    let can_read = run_file_io(|| Memory::new().copy(cpython::OPCODES.as_ptr().addr(), &mut [0]));
    let message =
        "cannot read this process's memory: neither process_vm_readv nor /proc/self/mem is permitted";
    can_read.then_some(()).ok_or_else(|| PyOSError::new_err(message))
}

fn start_recording(
    settings: &Settings,
    target: Option<Target>,
    temporary_file: Option<&TemporaryFile>,
) -> Result<Arc<lifecycle::Recording>, lifecycle::Error> {
    let Settings { options, bytecodes, .. } = settings;
    match (target, &options.output, temporary_file) {
        (_, _, Some(file)) => lifecycle::Recording::start_temporary(options, file.get_path(), *bytecodes),
        (Some(Target::Child { child_name }), Some(parent_output), _) => {
            lifecycle::Recording::start_child(options, parent_output, &child_name, *bytecodes)
        }
        (Some(Target::Program { script }), ..) => lifecycle::Recording::start(options, &script, *bytecodes),
        _ => lifecycle::Recording::start(options, Path::new(""), *bytecodes),
    }
}

#[pymethods]
impl Recording {
    /// `target` is `None` for a block. `names` has those of the running threads, by the kernel's id.
    #[new]
    fn new(
        settings: &Settings,
        target: Option<Target>,
        package_directory: String,
        thread_start: Bound<PyAny>,
        names: HashMap<u64, String>,
    ) -> PyResult<Self> {
        let py = thread_start.py();
        let _io_thread = IoThread::acquire()?;
        check_memory_access()?;
        let needs_temporary_file = target.is_none() && settings.options.output.is_none();
        let temporary_file = needs_temporary_file.then(TemporaryFile::create).transpose()?;
        let recording = start_recording(settings, target, temporary_file.as_ref()).map_err(to_python)?;
        let session =
            Session::new(recording.get_profiler().clone(), settings, package_directory, thread_start);
        let start_helpers = || PyResult::Ok((Scout::start(session.clone())?, CodeWatcher::add(py)?));
        let (scout, watcher) = start_helpers().inspect_err(|_| _ = recording.discard())?;
        session.publish();
        run_file_io(|| {
            session.threads.survey(|os_thread, has_frames| {
                names.get(&os_thread).map(String::as_str).or(has_frames.then_some(NAMELESS))
            });
        });
        if settings.heap {
            allocators::hook(py);
        }
        Ok(Recording(Some(Running { recording, session, temporary_file, watcher, scout })))
    }

    /// `settings` for the children of this process; `None` if there is no file for theirs to go beside.
    fn get_child_settings(&self, settings: &Settings) -> PyResult<Option<Settings>> {
        let running = self.0.as_ref().ok_or_else(finished)?;
        let output = running.recording.get_absolute_output_path();
        Ok((running.temporary_file.is_none() && output.is_file())
            .then(|| settings.with_output(output.into())))
    }

    /// Everything measured so far, without the timeline.
    fn snapshot(this: &Bound<Self>, py: Python) -> PyResult<Data> {
        // Another thread may fork meanwhile, and its child must find this unborrowed.
        let profiler = this.try_borrow()?.0.as_ref().ok_or_else(finished)?.session.profiler.clone();
        Ok(py.detach(|| profiler.snapshot()).into())
    }

    /// Completes the file. In a child of `fork` it only releases the parent's profiler.
    ///
    /// With `reports` it prints the summary or the error, and the result is empty. Otherwise it returns the
    /// profile, and the error if the file could not be written.
    fn finish(&mut self, py: Python, reports: bool) -> PyResult<(Data, Option<PyErr>)> {
        let Running { recording, session, temporary_file, watcher, scout } =
            self.0.take().ok_or_else(finished)?;
        let empty = || Ok((opscope::Profile::default().into(), None));
        if recording.is_inherited() {
            // Its threads do not exist here, and its locks are as they left them.
            std::mem::forget((recording, session.clone(), scout, temporary_file));
            release(py, &session, watcher);
            return empty();
        }
        // The file is read back after the profiler has released this.
        let _io_thread = IoThread::get_running();
        // Waiting for the file is no part of the program, so this thread's record ends here.
        let stopping = scout.stop();
        local::leave();
        session.threads.leave();
        let registered = session.vocabulary.codes.register_unexecuted_functions(py);
        let result = py.detach(|| {
            if let Err(panic) = stopping.join() {
                session.profiler.report_panic(panic);
            }
            if reports {
                recording.finish_and_report();
                return None;
            }
            Some(recording.finish())
        });
        // Until the last stack read was over, the session had to hear of code that is freed.
        release(py, &session, watcher);
        session.threads.clear();
        let Some(result) = result else { return empty() };
        let path = recording.get_absolute_output_path();
        py.detach(|| match result {
            Ok(profile) => {
                let complete = path.is_file().then(|| Data::read_run(path, temporary_file.is_some()).ok());
                Ok((complete.flatten().unwrap_or_else(|| profile.into()), registered.err()))
            }
            Err(error) => Ok((session.profiler.snapshot().into(), Some(to_python(error)))),
        })
    }
}

fn release(py: Python, session: &Session, watcher: CodeWatcher) {
    session.withdraw();
    watcher.remove(py);
    allocators::unhook(py);
}

fn finished() -> PyErr {
    PyRuntimeError::new_err("the profiler has finished")
}
