//! `opscope export`

use std::io;
use std::path::PathBuf;

use anyhow::ensure;
use clap::builder::PossibleValue;
use opscope_report::Metric;
use opscope_report::export::{Export, Format};

use crate::input::{Input, expand};
use crate::output::tell;
use crate::values::one_of;

/// Write a profile in the format of another viewer
#[derive(clap::Args)]
pub struct Args {
    /// The format to write
    #[arg(long, value_parser = one_of(Format::ALL, |format| PossibleValue::new(format.name()).help(format.purpose())))]
    format: Format,
    /// The file to write, or - for standard output
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
    /// What weighs the stacks of folded, svg and speedscope, and what pprof shows first [default: wall]
    #[arg(long, value_parser = one_of(&Metric::ALL, Metric::name))]
    metric: Option<Metric>,
    #[command(flatten)]
    input: Input,
}

pub fn run(Args { format, output, metric, input }: Args) -> anyhow::Result<u8> {
    ensure!(metric.is_none() || format.takes_metric(), "--metric does not apply to {format}: leave it out");
    let profile = if format.takes_timeline() { input.load()? } else { input.load_totals()? };
    let files = expand(&input.files)?;
    let file = (files.len() == 1 && !input.is_filtered()).then(|| files[0].as_path());
    let export = Export { profile: &profile, metric: metric.unwrap_or_default(), file };
    let notes = match output.to_str() {
        Some("-") => export.write(format, &mut io::stdout().lock())?,
        _ => export.save(format, &output)?,
    };
    opscope_report::notes(&profile).into_iter().chain(notes).for_each(tell);
    Ok(0)
}
