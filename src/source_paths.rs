//! One name for each source file, however the program spells its path.

use std::path::{Component, Path, PathBuf};

use foldhash::HashMap;

use crate::{Source, limits};

/// How many hashes are cached for one path, which a program may rewrite and reload without end.
const MAX_VERSIONS: usize = 8;

/// The first path that a file is registered under names it from then on.
#[derive(Default)]
pub(crate) struct SourcePaths {
    /// The run's working directory, where relative names start.
    directory: PathBuf,
    names_by_canonical_path: HashMap<PathBuf, String>,
    /// By the path as given: the name for each hash. After a `chdir`, one path can mean several files.
    names_by_path: HashMap<String, Vec<ResolvedName>>,
}

struct ResolvedName {
    hash: Option<u64>,
    name: String,
}

/// What the file system reports for a source's path. Resolve it without holding the registry's lock.
pub(crate) struct ResolvedPath {
    canonical: PathBuf,
    /// The path as given without `.` components, or `canonical` if that does not lead from the run's directory.
    name: PathBuf,
}

impl ResolvedPath {
    /// `None` if there is no such file.
    pub(crate) fn resolve(source: &Source, directory: &Path) -> Option<Self> {
        let canonical = Path::new(&source.path).canonicalize().ok()?;
        let given = PathBuf::from_iter(
            Path::new(&source.path).components().filter(|part| *part != Component::CurDir),
        );
        let is_valid =
            given.is_absolute() || directory.join(&given).canonicalize().is_ok_and(|path| path == canonical);
        Some(ResolvedPath { name: if is_valid { given } else { canonical.clone() }, canonical })
    }
}

impl SourcePaths {
    pub(crate) fn new() -> Self {
        SourcePaths { directory: std::env::current_dir().unwrap_or_default(), ..SourcePaths::default() }
    }

    fn find(&self, source: &Source) -> Option<&ResolvedName> {
        let names = self.names_by_path.get(&source.path)?;
        // A source without a hash, such as that of a log event, is the latest file with that path.
        names.iter().rfind(|resolved| source.hash.is_none() || resolved.hash == source.hash)
    }

    /// The run's directory, if `source` has yet to be resolved and [added](Self::add). A source without a hash
    /// need not be a file, so it never is.
    pub(crate) fn get_directory_if_new(&self, source: &Source) -> Option<PathBuf> {
        let is_new = source.hash.is_some() && self.find(source).is_none();
        (is_new && self.names_by_path.len() < limits::FUNCTIONS).then(|| self.directory.clone())
    }

    pub(crate) fn add(&mut self, source: &Source, resolved: Option<ResolvedPath>) {
        let name = resolved.map_or(source.path.clone(), |ResolvedPath { canonical, name }| {
            self.names_by_canonical_path
                .entry(canonical)
                .or_insert_with(|| name.display().to_string())
                .clone()
        });
        let names = self.names_by_path.entry(source.path.clone()).or_default();
        if names.len() == MAX_VERSIONS {
            names.remove(0);
        }
        names.push(ResolvedName { hash: source.hash, name });
    }

    pub(crate) fn get_name<'a>(&'a self, source: &'a Source) -> &'a str {
        self.find(source).map_or(&source.path, |resolved| &resolved.name)
    }
}
