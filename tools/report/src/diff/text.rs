//! A diff for people.

use std::cmp::Reverse;
use std::fmt;
use std::io::{self, Write};

use super::{Diff, DiffRow, Measure, Total, change};
use crate::table::{Format, Table};
use crate::text::{Paint, counted, duration, number};

impl Diff<'_> {
    /// Writes every row in a format for programs, or with `None` the totals and the real changes as text.
    ///
    /// # Errors
    /// If `out` fails.
    pub fn write(&self, format: Option<Format>, out: &mut dyn Write) -> io::Result<()> {
        let (limit, paint) = (self.new.options.limit, self.new.paint());
        if let Some(format) = format {
            return Table::new(self.rows.iter().cloned()).write(format, limit, out);
        }
        for total in &self.totals {
            writeln!(
                out,
                "{} {total}",
                paint.with(Paint::HEADING, format_args!("{:9}", total.measure.name()))
            )?;
        }
        let mut section = |rows: Vec<&DiffRow>, columns: &str, otherwise: &str| {
            writeln!(out)?;
            match rows.is_empty() {
                true => writeln!(out, "{otherwise}"),
                false => self.new.layout(columns).write(Table::new(rows.into_iter().cloned()), limit, out),
            }
        };

        if self.totals[0].measure != Measure::Time {
            let distance = |row: &DiffRow| {
                [Measure::Bytecodes, Measure::Calls]
                    .map(|measure| row.figures(measure))
                    .map(|[old, new]| old.abs_diff(new))
            };
            let mut recounted: Vec<_> = self.rows.iter().filter(|row| distance(row) != [0, 0]).collect();
            recounted.sort_by(|a, b| (Reverse(distance(a)), &a.name).cmp(&(Reverse(distance(b)), &b.name)));
            let columns = "old_bytecodes new_bytecodes change_bytecodes_percent=change old_calls new_calls \
                           change_calls_percent=change name=function file:line=defined_at";
            section(recounted, columns, "Every function ran exactly as often as before.")?;
        }

        let (retimed, unclear): (Vec<_>, Vec<_>) = self.rows.iter().partition(|row| row.verdict != "noise");
        let some = !retimed.is_empty();
        let columns = "verdict= old_self_ns new_self_ns change_percent=change noise_ns name=function file:line=defined_at";
        section(retimed, columns, "No function's time changed by more than sampling noise.")?;
        if some && !unclear.is_empty() {
            let rest = format!("Within sampling noise: {}.", counted(unclear.len() as u64, "other function"));
            writeln!(out, "{}", paint.with(Paint::FAINT, rest))?;
        }
        Ok(())
    }
}

/// Such as `1,000 → 1,250 (+25.0%)`.
impl fmt::Display for Total {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let show = if self.measure == Measure::Time { duration } else { number };
        write!(f, "{} → {}", show(self.old), show(self.new))?;
        let doubt = if self.old.abs_diff(self.new) <= self.noise { ", within noise" } else { "" };
        match change([self.old, self.new]) {
            _ if self.old == self.new => write!(f, " (the same)"),
            Some(percent) => write!(f, " ({percent:+.1}%{doubt})"),
            None => Ok(()),
        }
    }
}
