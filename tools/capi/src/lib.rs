//! The C interface of opscope. `include/opscope.h` has its inline paths, and `docs/c.md` is its guide.
//!
//! The comments on the `opscope_` functions are written for C, because `include/opscope_abi.h` is generated
//! from them.
//!
//! # Safety
//! For every function here: each pointer is null or what its type says, strings end in a NUL, and a probe
//! is used by one thread at a time. A null pointer is refused, and a panic never crosses the boundary.

#![warn(clippy::missing_docs_in_private_items, reason = "the header takes its comments from private modules")]
#![allow(unsafe_code)]
#![allow(clippy::missing_safety_doc, reason = "the rules above hold for all of them")]
#![allow(unsafe_op_in_unsafe_fn, reason = "each function only passes on the pointers that those rules cover")]

mod boundary;
mod general;
mod probe;
mod profiler;
mod symbols;
mod tasks;
mod walk;

pub use boundary::lend;
