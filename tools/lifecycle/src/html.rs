//! The HTML report that `--html` asks for.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use opscope::Profile;
use opscope_report::export::{Export, Format, check_destination};

use crate::Error;

/// The destination of the HTML report.
pub(crate) struct HtmlPath {
    /// As the user wrote it, for messages.
    pub(crate) path: PathBuf,
    /// It stays valid when the program changes its working directory.
    absolute_path: PathBuf,
}

impl HtmlPath {
    /// Rejects, before a run of `program` that writes the profile `output`, a `path` that could not be written
    /// after it, or that would replace the program or any profile.
    pub(crate) fn validate(path: &Path, program: &Path, output: &Path) -> Result<Self, Error> {
        let (is_new, fail) = (!path.exists(), |cause| Error::write_failed(path, cause));
        // Opening a pipe would block, or end the input of its reader.
        if is_new || path.is_file() || path.is_dir() {
            File::options().append(true).create(true).open(path).map_err(fail)?;
        }
        // While the report exists, so does a new output that is the same file by another name.
        let resolve = |path: &Path| path.canonicalize().unwrap_or_else(|_| path.into());
        let is_taken = [program, output].map(resolve).contains(&resolve(path));
        if is_new {
            std::fs::remove_file(resolve(path)).map_err(fail)?;
        }
        if is_taken {
            return Err(fail(io::Error::other("it is the program or its profile")));
        }
        check_destination(path, &Profile::default())?;
        Ok(HtmlPath { path: path.into(), absolute_path: std::path::absolute(path).map_err(fail)? })
    }

    /// Writes the report of the profile at `output`, and returns notes on what it leaves out. `snapshot` lacks
    /// the timeline, and is used if `output` is something like `/dev/null`.
    pub(crate) fn write_report(&self, output: &Path, snapshot: Profile) -> Result<Vec<String>, Error> {
        let profile = if output.is_file() { opscope::file::read(output)? } else { snapshot };
        Ok(Export::new(&profile).save(Format::Html, &self.absolute_path)?)
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn validation_rejects_destructive_paths_and_changes_no_file() {
        let directory = tempfile::tempdir().unwrap();
        let path = |name: &str| directory.path().join(name);
        fs::create_dir(path("sub")).unwrap();
        fs::write(path("main.lua"), "print 'ran'").unwrap();
        fs::write(path("old.html"), "<html>").unwrap();
        opscope::file::write(path("old.opscope"), &Profile::default()).unwrap();
        let check = |page| HtmlPath::validate(&path(page), &path("main.lua"), &path("new.opscope")).map(drop);

        for page in ["new.html", "old.html"] {
            check(page).unwrap();
        }
        for (page, expected) in [
            ("sub/../main.lua", "the program"),
            ("sub/../new.opscope", "its profile"),
            ("old.opscope", "a profile"),
            ("sub", "cannot write"),
            ("main.lua/page.html", "cannot write"),
        ] {
            let error = check(page).unwrap_err().to_string();
            assert!(error.contains(page) && error.contains(expected), "{error}");
        }
        assert_eq!(directory.path().read_dir().unwrap().count(), 4);
        assert_eq!(fs::read_to_string(path("old.html")).unwrap(), "<html>");
    }
}
