//! Unpatched Lua 5.4, built with the flags of the profiled one: the baseline of tests and benchmarks.

/// An executable that runs its first argument as a script. It is one of its own, as none links two Luas.
pub const PATH: &str = concat!(env!("OUT_DIR"), "/stock-lua");
