//! The library, through its public interface.

mod control;
mod counts;
mod files;
mod lost_output;
mod merging;
mod model;
mod observed;
mod overhead;
mod records;
mod saved;
mod stacks;
#[allow(dead_code, reason = "other test binaries share it")]
#[path = "../support/mod.rs"]
mod support;
mod timing;
mod watermarks;
