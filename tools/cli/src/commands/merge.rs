//! `opscope merge`

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{bail, ensure};
use opscope::profile::Run;
use opscope::{Profile, file};
use opscope_report::notes;
use opscope_report::text::counted;

use crate::input::{Filters, expand, load_totals};
use crate::output::tell;

/// Add up profiles into one, keeping their labels
#[derive(clap::Args)]
pub struct Args {
    /// The file to write; it may be one of the inputs
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
    /// Profiles to add up, or folders of them
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
}

pub fn run(Args { output, files }: Args) -> anyhow::Result<u8> {
    let target = output.canonicalize().ok();
    let is_output = |path: &PathBuf| target.is_some() && path.canonicalize().ok() == target;
    let (copies, others): (Vec<_>, Vec<_>) = expand(&files)?.into_iter().partition(is_output);
    if others.is_empty() && copies.len() == 1 {
        tell(format_args!("{} is the only input, so it is left as it is", output.display()));
        return Ok(0);
    }

    let mut sum = load_totals(&others, &Filters::default())?;
    if !copies.is_empty() {
        let earlier = file::read_totals(&output)?;
        check_replaceable(&output, &earlier)?;
        if files.iter().any(is_output) || !is_sum_of(&output, &earlier, &sum)? {
            sum = copies.iter().fold(sum, |sum, _| sum.merge(&earlier));
        }
    }
    match (&others[..], &copies[..]) {
        // A sum has no timeline or trace, but one file alone can keep them.
        ([only], []) if only.is_file() => file::copy(only, &output)?,
        _ => file::write(&output, &sum)?,
    }
    notes(&sum).iter().for_each(tell);
    tell(format_args!("wrote {} to {}", counted(sum.runs().len() as u64, "run"), output.display()));
    Ok(0)
}

/// Refuses to replace an input that has, or may yet get, more than was read of it.
fn check_replaceable(output: &Path, earlier: &Profile) -> anyhow::Result<()> {
    let unread = |run: &Run| run.damage.as_ref().is_some_and(|damage| Path::new(&damage.path) == output);
    match earlier.runs() {
        [.., last] if unread(last) => {
            bail!("{} is damaged, so write the sum to another file", output.display())
        }
        [only] if !only.finished => {
            bail!("{} may still be growing, so write the sum to another file", output.display())
        }
        _ => Ok(()),
    }
}

/// Whether an output that was found in an input folder is just an earlier sum of the other inputs.
fn is_sum_of(output: &Path, earlier: &Profile, others: &Profile) -> anyhow::Result<bool> {
    let known: BTreeSet<_> = others.runs().iter().map(Run::identity).collect();
    let repeated = earlier.runs().iter().filter(|run| known.contains(&run.identity())).count();
    ensure!(
        repeated == 0 || repeated == earlier.runs().len(),
        "{} has some of the other inputs' runs and some of its own, so no sum would be right; name the files to add",
        output.display()
    );
    Ok(repeated > 0)
}
