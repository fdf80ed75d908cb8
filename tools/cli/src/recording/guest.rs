//! What a host gives to be recorded.

use opscope::{Profiler, Worker};

/// A program that is ready to run on any number of threads.
pub trait Guest: Send + Sync + 'static {
    /// Whether the host reports every bytecode.
    const COUNTS_BYTECODES: bool = true;

    /// Runs it in an interpreter of its own, and returns its exit status.
    fn run(&self, profiler: &Profiler, worker: Worker) -> anyhow::Result<u8>;

    /// Likewise with no probes, as the interpreter `index` of `count`.
    fn run_bare(&self, index: usize, count: usize) -> anyhow::Result<u8>;

    /// Passes Ctrl-C on to the running interpreters, from the signal's handler. If this returns false, Ctrl-C
    /// ends the process.
    fn interrupt(&self) -> bool {
        false
    }
}
