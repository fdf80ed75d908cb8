//! A small bytecode Forth: the worked example of [`opscope`] in a Rust interpreter.
//!
//! ```
//! use opscope::Level;
//! use opscope_forth::Forth;
//!
//! let (profiler, mut probe) = opscope::start(Level::Count)?;
//! let mut output = Vec::new();
//! Forth::new(&mut output).profiled(&profiler, &mut probe).evaluate("demo", b": square dup * ; 7 square .")?;
//! assert_eq!(output, b"49 ");
//! assert_eq!(profiler.finish()?.totals().calls.len(), 2);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! Profiling is in two files. `machine.rs` has the dispatch loop, which is generic over [`opscope::Hooks`].
//! `observer.rs` has all the rest: registration, phases, counters, watermarks and errors.

mod alignment;
mod draft;
mod error;
mod forth;
mod machine;
mod memory;
mod observer;
mod op;
mod program;
mod scanner;
mod services;
mod stack;
mod syntax;

pub use error::{Error, Fault, Trap};
pub use forth::Forth;
pub use program::{run, run_bare};

/// Compiles and runs the examples of the guide for Rust authors.
#[cfg(doctest)]
#[doc = include_str!("../../../docs/rust.md")]
#[doc = include_str!("../../../docs/overhead.md")]
struct Guide;
