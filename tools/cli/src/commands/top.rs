//! `opscope top`

use std::path::PathBuf;

/// Watch a running process: cores, stacks, hot functions, opcodes and watermarks
#[derive(clap::Args)]
pub struct Args {
    /// The profile that the process is writing
    file: PathBuf,
}

pub fn run(args: Args) -> anyhow::Result<u8> {
    opscope_report::live::top(args.file)?;
    Ok(0)
}
