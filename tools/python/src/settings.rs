//! How to profile: the arguments of `opscope.profile`, and the command line of `python -m opscope`.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::OnceLock;

use clap::error::ErrorKind;
use clap::{CommandFactory, Parser};
use opscope::{Level, Look};
use opscope_lifecycle::RecordOptions;
use pyo3::exceptions::{PySystemExit, PyValueError};
use pyo3::prelude::*;

/// Profiles a Python program on all its threads, or reads profiles.
#[derive(Parser)]
#[command(name = "opscope", bin_name = "python -m opscope", version, args_override_self = true)]
#[command(override_usage = "python -m opscope [OPTIONS] (SCRIPT | -m MODULE) [ARGS...]\n       \
    python -m opscope (report | export | merge | diff | top | serve) [--help | ARGS...]")]
struct CommandLine {
    #[command(flatten)]
    options: RecordOptions,
    /// From level `count` on: also count every bytecode
    #[arg(long)]
    bytecodes: bool,
    /// From level `count` on: also keep the exact peak of the heap
    #[arg(long)]
    heap: bool,
    #[arg(hide = true, trailing_var_arg = true, allow_hyphen_values = true)]
    program: Vec<OsString>,
}

/// The validated options of one profiler.
#[pyclass(frozen, module = "opscope._native")]
pub struct Settings {
    pub options: RecordOptions,
    /// Whether every bytecode is reported.
    #[pyo3(get)]
    pub bytecodes: bool,
    pub heap: bool,
    /// Tested on first use, so that the hooks and the session get the same answer.
    can_observe: OnceLock<bool>,
}

impl Settings {
    fn validate(options: RecordOptions, bytecodes: bool, heap: bool) -> PyResult<Self> {
        if options.level < Level::Count && (heap || (bytecodes && options.history == 0)) {
            let name = if heap { "heap" } else { "bytecodes" };
            return Err(PyValueError::new_err(format!("{name} needs level count or above")));
        }
        let bytecodes = bytecodes || options.level == Level::Trace || options.history > 0;
        Ok(Settings { options, bytecodes, heap, can_observe: OnceLock::new() })
    }

    /// A copy for child processes, whose files go beside `output`.
    pub fn with_output(&self, output: PathBuf) -> Self {
        let options = RecordOptions { output: Some(output), ..self.options.clone() };
        Settings { options, can_observe: OnceLock::new(), ..*self }
    }

    /// Whether the profiler's threads can read the stacks of running threads.
    pub fn can_observe(&self) -> bool {
        *self.can_observe.get_or_init(Look::is_possible)
    }
}

fn convert_count<T: TryFrom<i128>>(name: &str, value: i128) -> PyResult<T> {
    value.try_into().map_err(|_| PyValueError::new_err(format!("{name} is out of range: {value}")))
}

/// Prints help or a usage error, and returns the exception that exits with its status.
fn exit_with(error: clap::Error) -> PyErr {
    _ = error.print();
    PySystemExit::new_err(error.exit_code())
}

#[pymethods]
impl Settings {
    #[new]
    fn new(
        level: &str,
        rate: i128,
        output: Option<PathBuf>,
        bytecodes: bool,
        heap: bool,
        history: i128,
        labels: BTreeMap<String, String>,
    ) -> PyResult<Self> {
        let options = RecordOptions {
            level: level.parse().map_err(|error| PyValueError::new_err(format!("{error}")))?,
            rate: convert_count("rate", rate)?,
            history: convert_count::<u32>("history", history)? as usize,
            output: output.map(std::path::absolute).transpose()?,
            labels: labels.into_iter().collect(),
            quiet: true,
            ..RecordOptions::default()
        };
        Settings::validate(options, bytecodes, heap)
    }

    /// Returns the settings, and the arguments after them: those for the interpreter, from the script or `-m` on.
    /// After printing help or a usage error, it raises `SystemExit`.
    #[staticmethod]
    fn parse(arguments: Vec<OsString>) -> PyResult<(Self, Vec<OsString>)> {
        let words = [OsString::from("opscope")].into_iter().chain(arguments.iter().cloned());
        let CommandLine { options, bytecodes, heap, mut program } =
            CommandLine::try_parse_from(words).map_err(exit_with)?;
        if arguments[..arguments.len() - program.len()].last().is_some_and(|argument| argument == "--") {
            program.insert(0, "--".into());
        } else if let Some(first) = program.first().map(|first| first.display().to_string())
            && first.starts_with('-')
            && !first.starts_with("-m")
        {
            let message = format!("unexpected argument '{first}' found");
            return Err(exit_with(CommandLine::command().error(ErrorKind::UnknownArgument, message)));
        }
        Ok((Settings::validate(options, bytecodes, heap)?, program))
    }

    /// The flags that [`parse`](Self::parse) turns into these settings, in another process.
    fn to_arguments(&self) -> Vec<OsString> {
        let mut arguments = self.options.to_arguments();
        arguments.extend(self.bytecodes.then(|| "--bytecodes".into()));
        arguments.extend(self.heap.then(|| "--heap".into()));
        arguments
    }

    /// The path of the HTML report.
    #[getter]
    fn html(&self) -> Option<PathBuf> {
        self.options.html.clone()
    }

    /// Whether level `sample` must instrument calls, because this system cannot sample a running thread.
    #[getter]
    fn is_sampling_restricted(&self) -> bool {
        self.options.level == Level::Sample && !self.can_observe()
    }

    /// Whether every call and return must be reported.
    #[getter]
    fn needs_calls(&self) -> bool {
        self.options.level >= Level::Count || self.options.history > 0 || self.is_sampling_restricted()
    }
}
