//! `opscope diff`

use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use opscope::Profile;
use opscope_report::diff::{Diff, Measure};
use opscope_report::{Options, Report};

use crate::input::{Filters, expand, load_totals};
use crate::output::{Output, tell};
use crate::values::{one_of, percentage};

/// The exit status when `--fail-over` is passed. Our own errors have another.
const REGRESSED: u8 = 1;

/// Compare two profiles: what got slower, and what ran more often
#[derive(clap::Args)]
pub struct Args {
    /// The profile from before, or a folder of them
    old: PathBuf,
    /// The profile from after, or a folder of them
    new: PathBuf,
    /// Exit with status 1 if the total grew by more than this
    #[arg(long, value_name = "PERCENT", value_parser = percentage)]
    fail_over: Option<f64>,
    /// The total that --fail-over looks at [default: the first that both profiles have]
    #[arg(long, value_name = "MEASURE", requires = "fail_over", value_parser = one_of(&Measure::ALL, Measure::name))]
    by: Option<Measure>,
    /// Also draw a differential flame graph
    #[arg(long, value_name = "OUT")]
    svg: Option<PathBuf>,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    filters: Filters,
}

pub fn run(args: Args) -> anyhow::Result<u8> {
    let [old, new] = [args.load(&args.old)?, args.load(&args.new)?];
    let (name, limit, color) = (args.filters.name.clone(), args.output.limit(true), args.output.color());
    let options = Options { name, limit, color, ..Options::default() };
    let [old, new] = [&old, &new].map(|profile| Report::with(profile, options.clone()));
    let diff = Diff::new(&old, &new);
    ensure!(args.filters.name.is_none() || !diff.rows().is_empty(), "no function that ran matches --name");

    let total = diff.totals().iter().find(|total| args.by.is_none_or(|by| by == total.measure));
    let total = total.context(
        "--by needs both profiles to have that count for all of their runs: record with --level count",
    )?;
    if let Some(path) = &args.svg {
        diff.save_flame_graph(path)?;
    }
    let printed = args.output.print(&diff.notes(), |out| Ok(diff.write(args.output.format(), out)?));
    // The verdict stands even if nobody read the output to its end.
    match args.fail_over {
        Some(percent) if total.grew_over(percent) => {
            tell(format_args!("{} grew by more than {percent}%: {total}", total.measure.name()));
            Ok(REGRESSED)
        }
        _ => printed.map(|()| 0),
    }
}

impl Args {
    /// A name may be on one side only, so it is left to the comparison.
    fn load(&self, path: &Path) -> anyhow::Result<Profile> {
        let profile = load_totals(&expand(&[path.into()])?, &self.filters.without_name())?;
        let whole = profile.runs().iter().all(|run| run.finished && run.damage.is_none());
        ensure!(
            whole || self.fail_over.is_none(),
            "{} is unfinished or damaged, so --fail-over cannot judge it",
            path.display()
        );
        Ok(profile)
    }
}
