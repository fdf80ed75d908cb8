//! Where and how the commands write.

use std::fmt::Display;
use std::io::{self, BufWriter, Write};

use anstream::{AutoStream, ColorChoice};
use opscope_report::table::Format;

/// Rows that text shows of a view whose first rows say most.
const TOP_ROWS: usize = 30;

/// The form of what `report` and `diff` print.
#[derive(clap::Args)]
pub struct Output {
    /// Text for people, or all rows for programs
    #[arg(long, value_enum, default_value_t = Form::Text)]
    format: Form,
    /// Show at most N rows, or all with 0 [default: 30 for a ranking in text, else all]
    #[arg(short = 'n', long, value_name = "N")]
    limit: Option<usize>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Form {
    Text,
    Json,
    Csv,
}

impl Output {
    /// `None` for text.
    pub fn format(&self) -> Option<Format> {
        [None, Some(Format::Json), Some(Format::Csv)][self.format as usize]
    }

    pub fn limit(&self, is_ranked: bool) -> Option<usize> {
        let usual = (is_ranked && self.format().is_none()).then_some(TOP_ROWS);
        self.limit.or(usual).filter(|&limit| limit > 0)
    }

    /// Whether stdout is a terminal, and `NO_COLOR` and its kin allow colour.
    pub fn color(&self) -> bool {
        AutoStream::choice(&io::stdout()) != ColorChoice::Never
    }

    /// Runs `write` on stdout. The notes follow text there, and go to stderr beside JSON and CSV.
    pub fn print(
        &self,
        notes: &[String],
        write: impl FnOnce(&mut dyn Write) -> anyhow::Result<()>,
    ) -> anyhow::Result<()> {
        let mut out = BufWriter::with_capacity(1 << 16, AutoStream::always(io::stdout().lock()));
        if self.format().is_some() {
            notes.iter().for_each(tell);
        }
        write(&mut out)?;
        if self.format().is_none() && !notes.is_empty() {
            writeln!(out, "\n{}", notes.join("\n"))?;
        }
        Ok(out.flush()?)
    }
}

/// Prints a line of ours on stderr.
pub fn tell(message: impl Display) {
    anstream::eprintln!("opscope: {message}");
}
