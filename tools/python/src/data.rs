//! A profile's views and exports, as Python sees them.

use std::path::{Path, PathBuf};

use opscope::os::run_file_io;
use opscope::profile::Coverage;
use opscope::{Level, Profile, file};
use opscope_report::export::{Export, ExportError, Format};
use opscope_report::{Filter, Report, View, merge_files};
use pyo3::exceptions::{PyOSError, PyValueError};
use pyo3::prelude::*;

/// The file of one run. Only there is its trace.
enum RunFile {
    Path(PathBuf),
    /// The contents of a temporary file. Keeping that open would take a descriptor or a thread.
    Bytes(Vec<u8>),
}

/// What a profiler measured.
#[pyclass(frozen, module = "opscope._native")]
pub struct Data {
    profile: Profile,
    file: Option<RunFile>,
}

impl From<Profile> for Data {
    fn from(profile: Profile) -> Self {
        Data { profile, file: None }
    }
}

impl Data {
    /// Reads one run with its timeline. If the file `is_temporary`, its trace is kept in memory.
    pub fn read_run(path: &Path, is_temporary: bool) -> PyResult<Self> {
        run_file_io(|| {
            let profile = file::read(path).map_err(bad_file)?;
            let file = match (is_temporary, profile.coverage(Level::Trace)) {
                (false, _) => Some(RunFile::Path(path.into())),
                (true, Coverage::Absent) => None,
                (true, _) => Some(RunFile::Bytes(std::fs::read(path)?)),
            };
            Ok(Data { profile, file })
        })
    }

    fn save_export(&self, format: Format, path: &Path) -> Result<Vec<String>, ExportError> {
        let save = |file: Option<&Path>| Export { file, ..Export::new(&self.profile) }.save(format, path);
        match &self.file {
            None => save(None),
            Some(RunFile::Path(file)) => save(Some(file)),
            Some(RunFile::Bytes(bytes)) => {
                let file = tempfile::NamedTempFile::new()?;
                std::fs::write(&file, bytes)?;
                save(Some(file.path()))
            }
        }
    }
}

/// Runs `work`, which may open source files, without the GIL and without the program's descriptors.
fn run_detached<T: Send>(py: Python, work: impl FnOnce() -> PyResult<T> + Send) -> PyResult<T> {
    py.detach(|| run_file_io(work))
}

fn bad_value(error: impl ToString) -> PyErr {
    PyValueError::new_err(error.to_string())
}

fn bad_file(error: impl ToString) -> PyErr {
    PyOSError::new_err(error.to_string())
}

#[pymethods]
impl Data {
    /// Reads files, and merges them if there are several.
    #[staticmethod]
    fn read(py: Python, first: PathBuf, more: Vec<PathBuf>) -> PyResult<Self> {
        if more.is_empty() {
            return py.detach(|| Data::read_run(&first, false));
        }
        let paths = [vec![first], more].concat();
        run_detached(py, || merge_files(&paths, &Filter::default(), |_| ()).map(Data::from).map_err(bad_file))
    }

    /// A view's rows, as a JSON array.
    fn rows(&self, py: Python, view: &str) -> PyResult<String> {
        let view: View = view.parse().map_err(bad_value)?;
        run_detached(py, || {
            serde_json::to_string(&view.json(&self.profile).map_err(bad_value)?).map_err(bad_value)
        })
    }

    /// A view, or else the summary, as text for people.
    fn text(&self, py: Python, view: Option<&str>) -> PyResult<String> {
        run_detached(py, || {
            let (report, mut text) = (Report::new(&self.profile), Vec::new());
            let Some(view) = view else { return Ok(report.summary()) };
            view.parse::<View>().map_err(bad_value)?.write(&report, None, &mut text).map_err(bad_value)?;
            String::from_utf8(text).map_err(bad_value)
        })
    }

    fn save(&self, py: Python, path: PathBuf) -> PyResult<()> {
        py.detach(|| file::write(path, &self.profile)).map_err(bad_file)
    }

    /// Returns notes on what the export left out.
    fn export(&self, py: Python, format: &str, path: PathBuf) -> PyResult<Vec<String>> {
        let format: Format = format.parse().map_err(bad_value)?;
        run_detached(py, || {
            self.save_export(format, &path).map_err(|error| match error {
                ExportError::File(_) | ExportError::Io(_) | ExportError::Precious { .. } => bad_file(error),
                _ => bad_value(error),
            })
        })
    }
}
