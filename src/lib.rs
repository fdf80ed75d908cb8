//! A lock-free, multi-core profiling runtime for bytecode interpreters.
//!
//! Five calls put it into an interpreter: [`start`], [`register`](Profiler::register),
//! [`enter`](Probe::enter), [`step`](Probe::step) and [`exit`](Probe::exit).
//!
//! ```
//! use opscope::{Definition, Level};
//!
//! let (profiler, mut probe) = opscope::start(Level::Count)?;
//! let square = profiler.register(Definition::new("square").opcodes(["DUP", "MUL", "RET"]));
//! probe.enter(square);
//! for pc in 0..3 {
//!     probe.step(pc);
//! }
//! probe.exit();
//!
//! let profile = profiler.finish()?;
//! assert_eq!(profile.totals().sites.values().sum::<u64>(), 3);
//! # Ok::<(), opscope::Error>(())
//! ```
//!
//! Each interpreter thread records through its own [`Probe`]. A sampler thread merges what they record into
//! a histogram, and appends it to a [`file`](mod@file). The result is a [`Profile`].

mod calibration;
mod clock;
mod error;
pub mod file;
mod handles;
mod histogram;
mod layout;
mod level;
pub mod limits;
#[cfg(all(test, loom))]
mod models;
mod options;
pub mod os;
pub mod overhead;
mod probe;
pub mod profile;
mod profiler;
#[doc(hidden)]
pub mod raw;
mod registration;
mod registry;
mod ring;
mod sampler;
mod shared;
mod source_paths;
pub mod symbols;
mod sync;
mod workers;

pub use clock::{Clock, Dial};
pub use error::Error;
pub use handles::{Callee, Counter, Definition, Function, Name, Phase, SharedWatermark, Watermark};
pub use level::{Level, UnknownLevel};
pub use options::Options;
pub use probe::{DispatchLoop, Hooks, Look, Meter, Mode, NullProbe, Probe, Stacks, Task, Walk};
pub use profile::{Priority, Profile};
pub use profiler::{Profiler, start};
pub use symbols::{Instruction, Kind, Next, Role, Source};
pub use workers::{BadThreads, Threads, Worker};

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;
