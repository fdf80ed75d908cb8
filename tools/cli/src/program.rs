//! The arguments that `record` and `overhead` share.

use std::ffi::OsString;
use std::path::Path;

use anyhow::{Context, ensure};
use clap::builder::PossibleValuesParser;
use opscope::Threads;

use crate::hosts::{self, Host};

/// What to run, and how.
#[derive(clap::Args)]
pub struct Program {
    /// Run the program on so many threads, each in its own interpreter; `all` pins one to each core
    #[arg(long, value_name = "N|all", default_value = "1")]
    pub threads: Threads,
    /// The interpreter, if the program's extension does not tell
    #[arg(long, value_parser = PossibleValuesParser::new(hosts::ALL.iter().map(|host| host.name)))]
    host: Option<String>,
    /// Forth words to run after the file; may be repeated
    #[arg(short = 'e', value_name = "WORDS", allow_hyphen_values = true)]
    pub words: Vec<String>,
    /// The program, and its own arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "PROGRAM [ARGS]")]
    pub command: Vec<OsString>,
}

impl Program {
    /// The host that runs it, provided that it can be run.
    pub fn host(&self) -> anyhow::Result<&'static Host> {
        let program = Path::new(&self.command[0]);
        let found = program.metadata().with_context(|| format!("cannot run {}", program.display()))?;
        ensure!(!found.is_dir(), "cannot run {}: it is a folder", program.display());
        let host = Host::find(self.host.as_deref(), program)?;
        ensure!(
            self.words.is_empty() || host.name == "forth",
            "-e is for Forth programs, not for {}",
            host.name
        );
        Ok(host)
    }

    /// The arguments that parse as this.
    pub fn to_arguments(&self) -> impl Iterator<Item = OsString> {
        let host = self.host.iter().map(|host| format!("--host={host}"));
        let words = self.words.iter().flat_map(|words| ["-e".into(), words.clone()]);
        let options = host.chain(words).chain([format!("--threads={}", self.threads), "--".into()]);
        options.map(OsString::from).chain(self.command.clone())
    }
}
