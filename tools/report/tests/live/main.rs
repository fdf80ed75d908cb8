//! Following a growing file. `.ci/readers` tries the commands under tmux, pprof and Prometheus.

mod process;
#[allow(dead_code, reason = "only pprof is read here")]
#[path = "../exports/readback.rs"]
mod readback;
mod serve;
