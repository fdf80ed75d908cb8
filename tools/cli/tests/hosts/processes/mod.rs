//! Faults that take a process of its own. The tests of the Lua module share this folder, with their own `HOSTS`.

mod descriptors;
mod endings;
mod files;
mod lost_output;
mod natives;
mod sandboxes;
mod signals;

use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use opscope::profile::Weight;
use opscope::{Level, Profile};

use crate::HOSTS;
use crate::queries::*;
use crate::scenes::Language;

/// A command that profiles a program.
pub struct Host {
    pub language: Language,
    /// Whether we are only a module in somebody else's interpreter, which keeps its signals and exit status.
    pub is_module: bool,
    /// The command for a request. It prints no summary.
    pub command: fn(&Request) -> Command,
}

/// What to run, and how to record it.
pub struct Request<'a> {
    pub program: &'a Path,
    pub scene: &'a str,
    pub number: u64,
    pub level: Level,
    pub output: &'a Path,
}

/// A host, and a working directory with its program.
struct Stage<'h> {
    host: &'h Host,
    folder: tempfile::TempDir,
    program: PathBuf,
    output: PathBuf,
}

/// Runs a test on each host, and says which one fails.
fn each_host(test: impl Fn(Stage)) {
    for host in HOSTS {
        println!("{:?}", host.language);
        let folder = tempfile::Builder::new().prefix("à part ").tempdir().unwrap();
        let (program, output) =
            (host.language.write_scenes(folder.path()), folder.path().join("run.opscope"));
        test(Stage { host, folder, program, output });
    }
}

impl Stage<'_> {
    fn command(&self, level: Level, scene: &str, number: u64) -> Command {
        let Stage { host, program, output, .. } = self;
        let mut command = (host.command)(&Request { program, scene, number, level, output });
        command.current_dir(&self.folder).stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        // These tests inherit the signals as ignored in a background job, or under `nohup`.
        set_disposition(&mut command, libc::SIGINT, libc::SIG_DFL);
        set_disposition(&mut command, libc::SIGHUP, libc::SIG_DFL);
        command
    }

    /// Compiles `source` to `NAME.so` in the working directory.
    fn compile_library(&self, name: &str, source: &str) {
        let (source_name, library_name) = (format!("{name}.c"), format!("{name}.so"));
        std::fs::write(self.folder.path().join(&source_name), source).unwrap();
        let mut compiler = Command::new("cc");
        compiler.args(["-shared", "-fPIC", "-o", &library_name, &source_name]).current_dir(&self.folder);
        assert!(compiler.status().unwrap().success());
    }

    /// Makes a `group` of system calls fatal. `seccomp.c` describes the groups, and each `variable`.
    fn deny_system_calls(&self, command: &mut Command, variable: &str, group: &str) {
        self.compile_library("seccomp", include_str!("../scenes/seccomp.c"));
        command.env("LD_PRELOAD", "./seccomp.so").env(variable, group);
    }

    /// The finished profile.
    fn profile(&self) -> Profile {
        let profile = opscope::file::read(&self.output).unwrap();
        let run = &profile.runs()[0];
        assert!(run.finished && run.damage.is_none() && misuses(&profile) == 0, "{run:?}");
        profile
    }

    /// Waits until the file of a running program shows something.
    fn wait_until(&self, child: &mut Child, shows: impl Fn(&Profile) -> bool) {
        let start = Instant::now();
        loop {
            let status = child.try_wait().unwrap();
            if opscope::file::read(&self.output).is_ok_and(|profile| shows(&profile)) {
                return;
            }
            if start.elapsed() > Duration::from_secs(120) {
                child.kill().unwrap();
            }
            assert_eq!(status, None);
            std::thread::sleep(Duration::from_millis(50));
        }
    }
}

#[allow(unsafe_code, reason = "the standard library sets no dispositions")]
fn set_disposition(command: &mut Command, signal: i32, disposition: libc::sighandler_t) {
    // SAFETY: `signal` is async-signal-safe.
    unsafe { command.pre_exec(move || Ok(_ = libc::signal(signal, disposition))) };
}

#[allow(unsafe_code, reason = "the standard library can only kill")]
fn send_signal(child: &Child, signal: i32) {
    // SAFETY: the process is our child, and has not been waited for.
    assert_eq!(unsafe { libc::kill(child.id() as i32, signal) }, 0);
}

/// What was sampled in a function and in all that it calls.
fn weights_within<'p>(profile: &'p Profile, function: &str) -> impl Iterator<Item = &'p Weight> {
    let signatures = profile.totals().signatures.iter();
    signatures.filter(move |(key, _)| path(profile, key.stack).contains(function)).map(|(_, weight)| weight)
}

fn text(bytes: &[u8]) -> &str {
    str::from_utf8(bytes).unwrap()
}
