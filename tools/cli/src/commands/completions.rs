//! `opscope completions`

use std::io::Write;

use clap::CommandFactory;
use clap_complete::Shell;

/// Print a script that completes opscope's commands and flags in a shell
#[derive(clap::Args)]
pub struct Args {
    /// The shell
    shell: Shell,
}

pub fn run(args: Args) -> anyhow::Result<u8> {
    // The generator panics if its output fails, as a closed pipe does.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut crate::Cli::command(), "opscope", &mut script);
    std::io::stdout().write_all(&script)?;
    Ok(0)
}
