//! Why an export failed.

use std::io;
use std::path::{Path, PathBuf};

use opscope::file::{ReadError, WriteError};

use super::Format;
use crate::Unavailable;

/// The text names no [`Format`].
#[derive(Debug, thiserror::Error)]
#[error("unknown format {0:?}: use one of {names}", names = names())]
pub struct UnknownFormat(pub(super) String);

fn names() -> String {
    Format::ALL.iter().map(|format| format.name()).collect::<Vec<_>>().join(", ")
}

/// Why an export failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ExportError {
    /// The profile was not recorded at a level that gives this format.
    #[error(transparent)]
    Unavailable(#[from] Unavailable),
    /// No level would help, because the host or the system does not give the figure.
    #[error("this profile has no {0}")]
    Absent(&'static str),
    /// The format is made from a trace, and [`Export::file`](super::Export::file) is not set.
    #[error("a trace is exported from the file of one run, whole: give one file and no filter")]
    NoFile,
    /// The destination holds something that an export must not replace.
    #[error("will not overwrite {}: it is {what}", path.display())]
    Precious {
        /// The destination.
        path: PathBuf,
        /// What it holds.
        what: &'static str,
    },
    /// The trace could not be read.
    #[error(transparent)]
    Read(#[from] ReadError),
    /// The file could not be written.
    #[error(transparent)]
    File(WriteError),
    /// The writer failed.
    #[error("cannot write the export")]
    Io(#[from] io::Error),
}

impl ExportError {
    /// Names the file that was being written.
    pub(super) fn at(self, path: &Path) -> Self {
        match self {
            ExportError::Io(cause) if cause.kind() != io::ErrorKind::BrokenPipe => {
                ExportError::File(WriteError { path: path.into(), cause })
            }
            other => other,
        }
    }
}

impl From<serde_json::Error> for ExportError {
    fn from(error: serde_json::Error) -> Self {
        ExportError::Io(error.into())
    }
}
