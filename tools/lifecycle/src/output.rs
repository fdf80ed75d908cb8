//! Choosing the profile's path, and the profiles of child processes beside it.
//!
//! A child of the process that writes `run.opscope` writes `run.PID.opscope`, or `run.PID-2.opscope` and so on
//! if its process id has been used before.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::ErrorKind;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use opscope::file::{self, ReadFault, WriteError};

use crate::Error;
use crate::RecordOptions;

/// The label that marks the profile of a child process.
pub(crate) const CHILD_LABEL: &str = "worker";

/// The file that the user has specified, or else a new one that overwrites nothing.
pub(crate) struct Output {
    /// As the user wrote it, for messages.
    pub(crate) path: PathBuf,
    /// It stays valid when the program changes its working directory.
    pub(crate) absolute_path: PathBuf,
    is_reserved: bool,
    #[cfg(feature = "command-line")]
    pub(crate) html: Option<crate::html::HtmlPath>,
}

impl Output {
    /// Without an output in `options`, creates `STEM.opscope` in the working directory, after `program`.
    pub(crate) fn reserve(options: &RecordOptions, program: &Path) -> Result<Output, Error> {
        let specified = options.output.as_deref();
        let stem = program.file_stem().unwrap_or_default();
        let get_path =
            |suffix: &str| OsString::from_iter([stem, suffix.as_ref(), ".opscope".as_ref()]).into();
        let path = match specified {
            Some(path) => path.into(),
            None => create_numbered(get_path, |path| find_child_profiles(path).is_empty())
                .map_err(Error::Reserve)?,
        };
        let output = Output::new(path, specified.is_none())?;
        #[cfg(feature = "command-line")]
        if let Some(path) = &options.html {
            let html = crate::html::HtmlPath::validate(path, program, &output.path)
                .inspect_err(|_| output.discard())?;
            return Ok(Output { html: Some(html), ..output });
        }
        Ok(output)
    }

    /// Creates this child process's own file beside `parent_output`.
    pub(crate) fn reserve_for_child(parent_output: &Path) -> Result<Output, Error> {
        let get_path =
            |suffix: &str| get_child_path(parent_output, &format!("{}{suffix}", std::process::id()));
        Output::new(create_numbered(get_path, |_| true)?, true)
    }

    pub(crate) fn new(path: PathBuf, is_reserved: bool) -> Result<Output, Error> {
        Ok(Output {
            absolute_path: std::path::absolute(&path).map_err(|cause| Error::write_failed(&path, cause))?,
            path,
            is_reserved,
            #[cfg(feature = "command-line")]
            html: None,
        })
    }

    /// Removes the file of a run that never began, unless the user specified it. A failure is ignored, because
    /// the error to report is the run's own.
    pub(crate) fn discard(&self) {
        if self.is_reserved {
            _ = fs::remove_file(&self.absolute_path);
        }
    }
}

/// Creates the first path that is free and `is_usable`, trying the suffixes `-2`, `-3` and so on after the empty one.
fn create_numbered(
    get_path: impl Fn(&str) -> PathBuf,
    is_usable: impl Fn(&Path) -> bool,
) -> Result<PathBuf, WriteError> {
    let mut number = 0_u64;
    loop {
        number += 1;
        let path = get_path(&if number == 1 { String::new() } else { format!("-{number}") });
        if path.exists() || !is_usable(&path) {
            continue;
        }
        match File::create_new(&path) {
            Ok(_) => return Ok(path),
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
            Err(cause) => return Err(WriteError { path, cause }),
        }
    }
}

/// `parent_output` with `child_id` inserted before its extension.
pub(crate) fn get_child_path(parent_output: &Path, child_id: &str) -> PathBuf {
    parent_output.with_extension(child_id).with_added_extension(parent_output.extension().unwrap_or_default())
}

/// The process id in `path`, if that has the name of a child profile of `parent_output`.
fn parse_child_pid(parent_output: &Path, path: &Path) -> Option<u32> {
    let after_stem = path.file_name()?.as_bytes().strip_prefix(parent_output.file_stem()?.as_bytes())?;
    let child_id = str::from_utf8(after_stem.split(|byte| *byte == b'.').nth(1)?).ok()?;
    (get_child_path(parent_output, child_id).file_name() == path.file_name()).then_some(())?;
    child_id.split('-').next()?.parse().ok()
}

/// The child profiles beside `parent_output`. A user's own file with such a name is not among them.
pub(crate) fn find_child_profiles(parent_output: &Path) -> Vec<PathBuf> {
    let is_child_profile = |path: &PathBuf| {
        let Some(pid) = parse_child_pid(parent_output, path).filter(|_| path.is_file()) else { return false };
        match file::read_totals(path) {
            Ok(profile) => {
                matches!(profile.runs(), [run] if run.pid == pid && run.labels.contains_key(CHILD_LABEL))
            }
            // The child was killed before its first write.
            Err(error) => matches!(error.cause, ReadFault::Empty),
        }
    };
    let directory =
        parent_output.parent().filter(|directory| !directory.is_empty()).unwrap_or(Path::new("."));
    fs::read_dir(directory)
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path())
        .filter(is_child_profile)
        .collect()
}
