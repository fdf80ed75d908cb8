//! Lua 5.4, with probes in its dispatch loop.

use opscope::{Profiler, Worker};
use opscope_lua::Script;

use crate::recording::{Guest, RecordRequest};

impl Guest for Script {
    fn run(&self, profiler: &Profiler, mut worker: Worker) -> anyhow::Result<u8> {
        // A process keeps only the low byte of its status.
        Ok(Script::run(self, profiler, &mut worker) as u8)
    }

    fn run_bare(&self, index: usize, count: usize) -> anyhow::Result<u8> {
        Ok(Script::run_bare(self, index, count) as u8)
    }

    fn interrupt(&self) -> bool {
        Script::interrupt(self)
    }
}

pub fn record(request: RecordRequest) -> anyhow::Result<u8> {
    let script = Script::new(&request.program, &request.arguments)?;
    request.run(script)
}
