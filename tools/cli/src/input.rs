//! Reading the profiles that a command is given.

mod filters;
mod folders;

use std::path::{Path, PathBuf};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use opscope::Profile;
use opscope::file::Reader;
use opscope_report::merge_files;

pub use filters::Filters;
pub use folders::expand;

/// Less than this is read before a progress bar could be seen.
const QUICK_BYTES: u64 = 4 << 20;

/// The profiles to read, and the part of them to keep.
#[derive(clap::Args)]
pub struct Input {
    /// Profiles to read, or folders of them; several are merged first
    #[arg(required = true, value_name = "FILE")]
    pub files: Vec<PathBuf>,
    #[command(flatten)]
    pub filters: Filters,
}

impl Input {
    /// Reads, filters and merges them. A single file keeps its timeline.
    pub fn load(&self) -> anyhow::Result<Profile> {
        self.load_one(|reader| reader)
    }

    /// Like [`load`](Self::load), but of the timeline only the log and the flight recorders are whole.
    pub fn load_records(&self) -> anyhow::Result<Profile> {
        self.load_one(|reader| reader.around(0..0))
    }

    /// `narrow` chooses what is read of a single file, unless a time range does.
    fn load_one(&self, narrow: fn(Reader) -> Reader) -> anyhow::Result<Profile> {
        let (paths, filter) = (expand(&self.files)?, self.filters.filter()?);
        let ([path], None) = (&paths[..], &filter.range) else { return load_totals(&paths, &self.filters) };
        let _bar = progress(&paths);
        self.filters.checked(filter.apply(narrow(Reader::open(path)?).into_profile()?)?)
    }

    /// Whether any filter was given.
    pub fn is_filtered(&self) -> bool {
        !self.filters.filter().is_ok_and(|filter| filter.keeps_all())
    }

    /// Like [`load`](Self::load), but without the time and memory that a timeline takes.
    pub fn load_totals(&self) -> anyhow::Result<Profile> {
        load_totals(&expand(&self.files)?, &self.filters)
    }
}

/// The sum of what passes the filters in each file.
pub fn load_totals(paths: &[PathBuf], filters: &Filters) -> anyhow::Result<Profile> {
    let (filter, bar) = (filters.filter()?, progress(paths));
    filters.checked(merge_files(paths, &filter, |_| bar.inc(1))?)
}

/// Shows how many of the files are read, if that takes long and stderr is a terminal. It goes when dropped.
fn progress(paths: &[PathBuf]) -> ProgressBar {
    let size = |path: &Path| path.metadata().map_or(0, |file| file.len());
    if paths.iter().map(|path| size(path)).sum::<u64>() < QUICK_BYTES {
        return ProgressBar::hidden();
    }
    let template = match paths.len() {
        1 => "{spinner} reading, {elapsed}",
        _ => "{spinner} reading {human_pos} of {human_len} files {wide_bar} {eta} left",
    };
    let style = ProgressStyle::with_template(template).expect("the template is valid");
    let bar = ProgressBar::new(paths.len() as u64).with_style(style).with_finish(ProgressFinish::AndClear);
    bar.enable_steady_tick(Duration::from_millis(100));
    bar
}
