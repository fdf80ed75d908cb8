//! Why a recording could not start or finish.

use std::io;
use std::path::PathBuf;

use opscope::file::{ReadError, WriteError};

/// Why a recording could not start or finish.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The profiler could not start or finish.
    #[error(transparent)]
    Profiler(#[from] opscope::Error),
    /// No output was specified, and the default one could not be created.
    #[error("{0}; specify another output path")]
    Reserve(WriteError),
    /// A file could not be written or removed.
    #[error(transparent)]
    Write(#[from] WriteError),
    /// The profile could not be read back for the HTML report.
    #[error(transparent)]
    Read(#[from] ReadError),
    /// The HTML report could not be written.
    #[cfg(feature = "command-line")]
    #[error(transparent)]
    Export(#[from] opscope_report::export::ExportError),
}

impl Error {
    pub(crate) fn write_failed(path: impl Into<PathBuf>, cause: io::Error) -> Self {
        WriteError { path: path.into(), cause }.into()
    }
}
