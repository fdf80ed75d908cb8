//! Recording a whole process, in the same way for every host.
//!
//! A [`Recording`] reserves its output, starts a profiler, and finishes it exactly once: on request, at `exit`,
//! or before a signal terminates the process. In a child of `fork` it does nothing.

mod error;
#[cfg(feature = "command-line")]
mod html;
mod options;
mod output;
mod process;
mod recording;
mod signals;
mod summary;

pub use error::Error;
pub use options::RecordOptions;
#[cfg(feature = "command-line")]
pub use options::parse_label;
pub use process::{HostHooks, delay_fork, set_host_hooks};
pub use recording::Recording;

/// The exit status for the profiler's own errors.
pub const FAILURE_STATUS: u8 = 2;
