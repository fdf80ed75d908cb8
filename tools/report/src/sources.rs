//! Where the profiled files are, and their text if it is still what ran.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use foldhash::{HashMap, HashSet};
use opscope::symbols::SourceId;
use opscope::{Profile, Source};

/// How many of the runs' directories are searched, since each is tried for every source.
const DIRECTORIES: usize = 256;
/// No larger file is shown.
const TEXT_BYTES: u64 = 64 << 20;

/// The source files of a profile.
#[derive(Debug)]
pub(crate) struct Sources<'a> {
    /// Where a relative path may start: the directory of each run, and then this one.
    directories: Vec<&'a str>,
    /// By source: the path to show, and the first source with that path and the same hash.
    files: Vec<(&'a str, SourceId)>,
}

impl<'a> Sources<'a> {
    pub fn of(profile: &'a Profile) -> Self {
        let directories: BTreeSet<_> = profile.runs().iter().map(|run| run.directory.as_str()).collect();
        let sources = || profile.symbols().sources();
        let trim = |source: &'a Source| source.path.trim_start_matches("./");
        let relative_paths: HashSet<_> = sources().map(|(_, source)| trim(source)).collect();
        // One run names each file once, but another may have been given its absolute path.
        let find_relative = |path: &'a str| {
            let mut splits = path.match_indices('/').map(|(index, _)| (&path[..index], &path[index + 1..]));
            splits.find(|(directory, rest)| directories.contains(directory) && relative_paths.contains(rest))
        };
        let mut first_ids = HashMap::default();
        let describe = |(id, source): (SourceId, &'a Source)| {
            let path = trim(source);
            let path =
                path.starts_with('/').then(|| find_relative(path)).flatten().map_or(path, |(_, rest)| rest);
            (path, *first_ids.entry((path, source.hash)).or_insert(id))
        };
        let files = sources().map(describe).collect();
        Sources { directories: directories.into_iter().take(DIRECTORIES).chain(["."]).collect(), files }
    }

    /// The path to show, which is the same for every spelling in a merged profile.
    pub fn get_path(&self, source: SourceId) -> &'a str {
        self.files[source.index()].0
    }

    /// The source that represents all those with the same file and text.
    pub fn get_representative(&self, source: SourceId) -> SourceId {
        self.files[source.index()].1
    }

    /// Where a source file may be. There is at least one such place.
    pub fn places(&self, path: &str) -> impl Iterator<Item = PathBuf> {
        let count = if Path::new(path).is_absolute() { 1 } else { self.directories.len() };
        self.directories[..count].iter().map(move |directory| Path::new(directory).join(path))
    }

    /// The text of a source file. It is `None` unless the bytes have the recorded hash, so a profile can show no
    /// file but the one that ran.
    pub fn text(&self, source: &Source) -> Option<String> {
        let hash = source.hash?;
        let len = Some(hash >> 32).filter(|&len| len <= TEXT_BYTES)?;
        let read = |path: PathBuf| {
            path.metadata().ok().filter(|file| file.is_file() && file.len() == len)?;
            // A file of the kernel's can have more than its size says, or no end.
            let mut bytes = Vec::new();
            File::open(path).ok()?.take(len).read_to_end(&mut bytes).ok()?;
            (Source::hash_of(&bytes) == hash).then_some(bytes)
        };
        let bytes = self.places(&source.path).find_map(read)?;
        Some(String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').to_owned())
    }
}
