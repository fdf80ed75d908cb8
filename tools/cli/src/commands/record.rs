//! `opscope record`

use std::path::PathBuf;

use opscope_lifecycle::RecordOptions;

use crate::program::Program;
use crate::recording::RecordRequest;

/// Run a Lua, Forth, Scheme or Python program and profile it
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    options: RecordOptions,
    /// Run it with no probes and no profiler, as the baseline of `overhead`
    #[arg(long, hide = true)]
    bare: bool,
    #[command(flatten)]
    program: Program,
}

pub fn run(args: Args) -> anyhow::Result<u8> {
    let host = args.program.host()?;
    let Program { threads, words, command: mut arguments, .. } = args.program;
    let program = PathBuf::from(arguments.remove(0));
    let Args { mut options, bare, .. } = args;
    options.set_process_label(program.file_name().unwrap_or_default().display().to_string());
    (host.record)(RecordRequest { program, arguments, words, threads, options, bare })
}
