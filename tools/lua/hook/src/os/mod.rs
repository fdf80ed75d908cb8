//! Everything that depends on the operating system: the sampling signals, and reading doubtful addresses.

#[cfg(target_os = "linux")]
mod linux;
#[cfg(not(target_os = "linux"))]
mod portable;

#[cfg(target_os = "linux")]
pub(crate) use linux::{Timer, peek};
#[cfg(not(target_os = "linux"))]
pub(crate) use portable::{Timer, peek};
