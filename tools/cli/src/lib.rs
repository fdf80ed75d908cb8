//! The `opscope` command, as a library, so that the Python package can offer it too.

mod commands;
#[cfg(feature = "hosts")]
mod hosts;
mod input;
mod output;
#[cfg(feature = "hosts")]
mod program;
#[cfg(feature = "hosts")]
mod recording;
mod values;

use std::ffi::OsString;

use clap::Parser;
use opscope_lifecycle::FAILURE_STATUS;

/// A lock-free, multi-core profiler for bytecode interpreters.
#[derive(Parser)]
#[command(name = "opscope", version)]
struct Cli {
    #[command(subcommand)]
    command: commands::Command,
}

/// Runs a command line, whose first word is the program's name, and returns its exit status.
pub fn main(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    let cli = match Cli::try_parse_from(arguments) {
        Ok(cli) => cli,
        Err(usage) => return usage.print().map_or(FAILURE_STATUS, |()| usage.exit_code() as u8),
    };
    cli.command.run().unwrap_or_else(|error| {
        let broken_pipe = |cause: &std::io::Error| cause.kind() == std::io::ErrorKind::BrokenPipe;
        if error.chain().any(|cause| cause.downcast_ref().is_some_and(broken_pipe)) {
            return 0;
        }
        output::tell(format_args!("{error:#}"));
        FAILURE_STATUS
    })
}
