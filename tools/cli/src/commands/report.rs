//! `opscope report`

use anyhow::bail;
use clap::builder::PossibleValue;
use opscope_report::{Options, Report, View, notes};

use crate::input::{Input, expand, load_totals};
use crate::output::Output;
use crate::values::{one_of, percentage};

/// The share of the time that a branch of the tree needs, in text.
const TREE_PERCENT: f64 = 0.5;

/// Show a profile: a summary, or one view as text, JSON or CSV
#[derive(clap::Args)]
pub struct Args {
    /// What to show [default: a summary in text, else functions]
    #[arg(long, value_name = "V", value_parser = one_of(View::ALL, |view| PossibleValue::new(view.name()).help(view.about())))]
    view: Option<View>,
    #[command(flatten)]
    output: Output,
    /// tree: grow it from the leaves towards their callers
    #[arg(long)]
    bottom_up: bool,
    /// tree, allocations, costs: fold each recursive call into the outermost one
    #[arg(long)]
    fold_recursion: bool,
    /// tree: leave out branches under this share of the time [default: 0.5 in text, else 0]
    #[arg(long, value_name = "PERCENT", value_parser = percentage)]
    min_percent: Option<f64>,
    /// source: follow each line with its bytecodes
    #[arg(long)]
    bytecodes: bool,
    #[command(flatten)]
    input: Input,
}

pub fn run(args: Args) -> anyhow::Result<u8> {
    let (input, output, format) = (&args.input, &args.output, args.output.format());
    let view = args.view.or(format.map(|_| View::Functions));
    args.check_flags(view)?;
    let options = Options {
        name: input.filters.name.clone(),
        limit: output.limit(view.is_some_and(View::is_ranked)),
        bottom_up: args.bottom_up,
        fold_recursion: args.fold_recursion,
        min_percent: args.min_percent.unwrap_or(if format.is_none() { TREE_PERCENT } else { 0.0 }),
        bytecodes: args.bytecodes,
        color: output.color(),
    };
    let profile = match view {
        Some(View::Trace) => return trace(&args, options),
        Some(View::Spans) => input.load()?,
        Some(View::Logs | View::History) => input.load_records()?,
        _ => input.load_totals()?,
    };
    let report = Report::with(&profile, options);
    match view {
        Some(view) => output.print(&notes(&profile), |out| Ok(view.write(&report, format, out)?))?,
        None => output.print(&[], |out| Ok(out.write_all(report.summary().as_bytes())?))?,
    }
    Ok(0)
}

fn trace(Args { input, output, .. }: &Args, options: Options) -> anyhow::Result<u8> {
    let paths = expand(&input.files)?;
    let [path] = &paths[..] else { bail!("a trace is listed from one file, and there are {}", paths.len()) };
    let (profile, filter) = (load_totals(&paths, &input.filters.without_range())?, input.filters.filter()?);
    let report = Report::with(&profile, options);
    output.print(&notes(&profile), |out| Ok(report.write_trace(path, &filter, output.format(), out)?))?;
    Ok(0)
}

impl Args {
    /// Refuses a flag that the view would ignore.
    fn check_flags(&self, view: Option<View>) -> anyhow::Result<()> {
        let flags: [(_, _, &[View]); 4] = [
            ("--bottom-up", self.bottom_up, &[View::Tree]),
            ("--min-percent", self.min_percent.is_some(), &[View::Tree]),
            ("--fold-recursion", self.fold_recursion, &[View::Tree, View::Allocations, View::Costs]),
            ("--bytecodes", self.bytecodes, &[View::Source]),
        ];
        match flags.iter().find(|(_, given, views)| *given && !view.is_some_and(|view| views.contains(&view)))
        {
            Some((flag, _, views)) => bail!("{flag} goes with --view {}", views[0]),
            None => Ok(()),
        }
    }
}
