//! What the user is told at the end of a recording.

use std::fmt::{Display, Write as _};
use std::io::Write as _;
use std::path::Path;

use opscope::os::{FileId, run_file_io};
use opscope::{Profile, Profiler};

use crate::Error;
use crate::output::{Output, find_child_profiles, get_child_path};
use crate::signals::without_sigpipe;

/// The standard error stream that the process had when the recording started.
pub(crate) struct SummaryStream(Option<FileId>);

impl SummaryStream {
    pub(crate) fn new() -> Self {
        SummaryStream(get_stderr_id())
    }

    /// Prints nothing if the program has closed or redirected that stream: descriptor 2 may now be its data file.
    pub(crate) fn print(&self, text: &str) {
        if !text.is_empty() && self.0.is_some() && get_stderr_id() == self.0 {
            without_sigpipe(|| {
                _ = cfg_select! {
                    feature = "command-line" => { anstream::stderr().write_all(text.as_bytes()) }
                    _ => { std::io::stderr().write_all(text.as_bytes()) }
                };
            });
        }
    }
}

#[allow(unsafe_code, reason = "duplicating the descriptor would take one of the program's numbers")]
fn get_stderr_id() -> Option<FileId> {
    // SAFETY: the file is never closed, and `fstat` is harmless on a closed descriptor.
    let stderr: std::fs::File = unsafe { std::os::fd::FromRawFd::from_raw_fd(libc::STDERR_FILENO) };
    std::mem::ManuallyDrop::new(stderr).metadata().ok().as_ref().map(FileId::from)
}

/// Finishes a profiler, and collects the text to print.
pub(crate) struct Summary<'a> {
    is_quiet: bool,
    output: &'a Output,
    text: String,
}

impl<'a> Summary<'a> {
    pub(crate) fn new(output: &'a Output, is_quiet: bool) -> Self {
        Summary { is_quiet, output, text: String::new() }
    }

    pub(crate) fn get_text(&self) -> &str {
        &self.text
    }

    /// Returns whether every file was written. An error is in the text even with `is_quiet`.
    pub(crate) fn finish_profiler(&mut self, profiler: &Profiler) -> bool {
        let result = match profiler.finish() {
            Ok(profile) => run_file_io(|| self.describe_success(profile)),
            Err(error) => {
                self.describe_profile(&profiler.snapshot());
                Err(error.into())
            }
        };
        result.map_err(|error| writeln!(self.text, "opscope: {error}")).is_ok()
    }

    fn add_line(&mut self, line: impl Display) {
        if !self.is_quiet {
            _ = writeln!(self.text, "{line}");
        }
    }

    fn describe_success(&mut self, profile: Profile) -> Result<(), Error> {
        self.describe_profile(&profile);
        self.add_line(format_args!("Wrote {}", escape_path(&self.output.path)));
        let child_count =
            if self.is_quiet { 0 } else { find_child_profiles(&self.output.absolute_path).len() };
        if child_count > 0 {
            let pattern = escape_path(&get_child_path(&self.output.path, "*"));
            self.add_line(format_args!("Child processes have {child_count} more: {pattern}"));
        }
        #[cfg(feature = "command-line")]
        if let Some(html) = &self.output.html {
            let notes = html.write_report(&self.output.absolute_path, profile)?;
            notes.iter().for_each(|note| self.add_line(note));
            self.add_line(format_args!("Wrote {}", escape_path(&html.path)));
        }
        Ok(())
    }

    #[cfg(feature = "command-line")]
    fn describe_profile(&mut self, profile: &Profile) {
        if !self.is_quiet && profile.coverage(opscope::Level::Sample) != opscope::profile::Coverage::Absent {
            self.add_line(format_args!("\n{}\n", opscope_report::summary(profile).trim_end()));
        }
    }

    #[cfg(not(feature = "command-line"))]
    fn describe_profile(&mut self, _: &Profile) {}
}

/// The path with control characters escaped, so that it cannot command the terminal.
fn escape_path(path: &Path) -> String {
    let escape = |character: char| match character.is_control() {
        true => character.escape_default().to_string(),
        false => character.into(),
    };
    path.to_string_lossy().chars().map(escape).collect()
}
