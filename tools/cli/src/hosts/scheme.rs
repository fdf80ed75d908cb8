//! Stak Scheme.

use opscope::{Profiler, Worker};
use opscope_stak::Program;

use crate::recording::{Guest, RecordRequest};

struct Invocation {
    program: Program,
    arguments: Vec<String>,
}

impl Guest for Invocation {
    const COUNTS_BYTECODES: bool = false;

    fn run(&self, profiler: &Profiler, worker: Worker) -> anyhow::Result<u8> {
        Ok(status(self.program.run(profiler, worker, &self.arguments)))
    }

    fn run_bare(&self, index: usize, count: usize) -> anyhow::Result<u8> {
        Ok(status(self.program.run_bare(index, count, &self.arguments)))
    }
}

/// An error is the guest's failure and not ours, so the profile is kept and the status is that of `stak`.
fn status(ended: Result<u8, opscope_stak::Error>) -> u8 {
    ended.unwrap_or_else(|error| {
        anstream::eprintln!("stak: {error}");
        1
    })
}

pub fn record(request: RecordRequest) -> anyhow::Result<u8> {
    let arguments = request.arguments.iter().map(|argument| argument.display().to_string()).collect();
    let program = Program::load(&request.program)?;
    request.run(Invocation { program, arguments })
}
