//! The example Forth.

use std::path::PathBuf;

use opscope::{Profiler, Worker};

use crate::recording::{Guest, RecordRequest};

struct Program {
    path: PathBuf,
    words: Vec<String>,
}

impl Guest for Program {
    fn run(&self, profiler: &Profiler, worker: Worker) -> anyhow::Result<u8> {
        Ok(opscope_forth::run(profiler, worker, &self.path, &self.words))
    }

    fn run_bare(&self, index: usize, count: usize) -> anyhow::Result<u8> {
        Ok(opscope_forth::run_bare(index, count, &self.path, &self.words))
    }
}

pub fn record(request: RecordRequest) -> anyhow::Result<u8> {
    anyhow::ensure!(
        request.arguments.is_empty(),
        "a Forth program takes no arguments; put -e WORDS before the file"
    );
    let program = Program { path: request.program.clone(), words: request.words.clone() };
    request.run(program)
}
