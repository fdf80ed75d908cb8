//! Why a profiler could not start or finish.

use crate::file::WriteError;
use crate::os::ThreadPanic;

/// Why a profiler could not start or finish. Recording itself never fails.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// An option is past its limit.
    #[error("{option} must be from {min} to {max}, not {value}")]
    #[allow(missing_docs, reason = "the message explains the fields")]
    OutOfRange { option: &'static str, value: usize, min: usize, max: usize },
    /// An environment variable makes no sense.
    #[error("{name} is {value:?}: {cause}")]
    #[allow(missing_docs, reason = "the message explains the fields")]
    Environment { name: &'static str, value: String, cause: String },
    /// The output file could not be written.
    #[error(transparent)]
    Output(#[from] WriteError),
    /// The system refused a thread.
    #[error("cannot start a thread: {0}")]
    Spawn(std::io::Error),
    /// One of the profiler's threads panicked, so the profile is incomplete.
    #[error(transparent)]
    Panic(#[from] ThreadPanic),
    /// This is a child of `fork`. The profiler, its threads and its file stayed with the parent.
    #[error("this profiler belongs to the parent process; start another after fork")]
    Forked,
}
