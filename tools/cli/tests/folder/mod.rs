//! A folder to run the command in.

#![allow(dead_code, reason = "each suite that shares this file uses a part")]

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

pub struct Folder(tempfile::TempDir);

/// How a command ended, if not by a signal.
#[derive(Debug, PartialEq)]
pub struct Outcome {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Outcome {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let status = output.status.code().unwrap_or_else(|| panic!("{command:?}: {output:?}"));
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Outcome { status, stdout, stderr }
    }
}

impl Folder {
    pub fn new() -> Self {
        Folder(tempfile::Builder::new().prefix("été à ").tempdir().unwrap())
    }

    pub fn holding(name: &str, content: impl AsRef<[u8]>) -> Self {
        let folder = Folder::new();
        folder.write(name, content);
        folder
    }

    pub fn root(&self) -> &Path {
        self.0.path()
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.root().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        std::fs::write(self.path(name), content).unwrap();
    }

    /// Arguments are split at spaces, and `~` stands for a space within one.
    pub fn command(&self, program: &str, arguments: &str) -> Command {
        let mut command = Command::new(program);
        command
            .args(arguments.split_whitespace().map(|word| word.replace('~', " ")))
            .current_dir(self.root());
        command.env_remove("NO_COLOR").env_remove("CLICOLOR_FORCE");
        command
    }

    pub fn opscope(&self, arguments: &str) -> Command {
        self.command(env!("CARGO_BIN_EXE_opscope"), arguments)
    }

    pub fn run(&self, arguments: &str) -> Outcome {
        Outcome::of(&mut self.opscope(arguments))
    }

    pub fn ok(&self, arguments: &str) -> String {
        let outcome = self.run(arguments);
        assert_eq!(outcome.status, 0, "{arguments}: {}", outcome.stderr);
        outcome.stdout
    }

    pub fn refuses(&self, arguments: &str, cause: &str) {
        let Outcome { status, stdout, stderr } = self.run(arguments);
        assert!(
            status == 2 && stdout.is_empty() && stderr.contains(cause),
            "{arguments}: {status}, {stderr}"
        );
    }

    pub fn json(&self, arguments: &str) -> Vec<Value> {
        serde_json::from_str(&self.ok(&format!("{arguments} --format json"))).unwrap()
    }
}
