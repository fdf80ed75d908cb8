//! Finding the profiles in folders.

use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use opscope::file::{ReadFault, Reader};
use walkdir::WalkDir;

/// The paths, with each folder replaced by the profiles in it and in its subfolders, sorted. Links to
/// folders within it are not followed.
pub fn expand(paths: &[PathBuf]) -> anyhow::Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for path in paths {
        if path.is_dir() {
            let before = files.len();
            for entry in WalkDir::new(path).sort_by_file_name() {
                let entry = entry.with_context(|| format!("cannot read {}", path.display()))?;
                files.extend(Some(entry.into_path()).filter(|path| is_profile(path)));
            }
            ensure!(files.len() > before, "there is no profile in {}", path.display());
        } else {
            files.push(path.clone());
        }
    }
    Ok(files)
}

/// A profile is known by its header, since it can have any name.
fn is_profile(path: &Path) -> bool {
    let fault = || Reader::open(path).err().map(|error| error.cause);
    path.is_file() && !matches!(fault(), Some(ReadFault::Foreign | ReadFault::Empty))
}
