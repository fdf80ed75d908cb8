//! An LCOV tracefile: how often each line, function and branch ran.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};
use std::path::PathBuf;

use opscope::Role;
use opscope::profile::Tally;
use opscope::symbols::FunctionId;

use super::{Export, ExportError, Notes, Out};
use crate::figures::{add_up, sum};
use crate::text::{counted, printable};
use crate::{Report, captions};

/// A path, and whether the file there is known to be the one that ran.
type Version = (String, bool);

#[derive(Default)]
struct Record {
    lines: BTreeMap<u32, u64>,
    /// By line and name.
    functions: BTreeMap<(u32, String), u64>,
    /// By line, routine and pc: how often control went each way, by the pc that it went to.
    branches: BTreeMap<(u32, usize, u32), BTreeMap<u32, u64>>,
}

pub fn write(export: &Export, out: &mut Out) -> Result<Notes, ExportError> {
    let report = Report::new(export.profile);
    report.require_bytecodes()?;
    let mut records = records(&report);
    let omitted_branch_count: usize = records.values_mut().map(Record::remove_inconsistent_branches).sum();
    let is_here = |path: &str| locate(&report, path).is_some();
    let any_here = records.keys().any(|(path, _)| is_here(path));
    let hashed: BTreeSet<_> = report
        .symbols
        .sources()
        .filter_map(|(id, it)| it.hash.map(|_| report.sources.get_path(id)))
        .collect();

    // Readers show whatever is at a path, and stop at a missing file. But if no file is here, the sources
    // are on another machine, and the export is presumably meant for that one.
    let (kept, left): (Vec<_>, Vec<_>) = records.iter().partition(|((path, is_verified), _)| {
        *is_verified || !any_here || (is_here(path) && !hashed.contains(&**path))
    });
    let name = |path: &str| printable(path).into_owned();
    if kept.is_empty() {
        return Err(ExportError::Absent(
            "bytecodes with lines in a source file that is still the one that ran",
        ));
    }
    for ((path, _), record) in kept {
        // The format asks for absolute paths, so a file that is not here is named as its run would find it.
        let place = locate(&report, path).or_else(|| report.sources.places(path).next()).unwrap_or_default();
        record.write(&name(&place.to_string_lossy()), out)?;
    }
    let mut notes = Vec::from_iter(left.first().map(|((path, _), _)| {
        let (count, first) = (counted(left.len() as u64, "source"), name(path));
        format!("Left out as changed since the run, or as no file: {count}, such as {first}.")
    }));
    notes.extend((omitted_branch_count > 0).then(|| {
        let count = counted(omitted_branch_count as u64, "unreached decision");
        format!("Left out because genhtml 2 rejects a line that ran without any of its branches: {count}.")
    }));
    Ok(notes)
}

fn locate(report: &Report, path: &str) -> Option<PathBuf> {
    report.sources.places(path).find(|place| place.is_file())?.canonicalize().ok()
}

fn records(report: &Report) -> BTreeMap<Version, Record> {
    let mut records = BTreeMap::<Version, Record>::new();
    for listing in report.listings() {
        let record = records.entry((listing.file, listing.has_text)).or_default();
        for (line, hits) in listing.lines.iter().filter_map(|line| Some((line.line, line.hits?))) {
            record.lines.entry(line).or_default().merge(&hits);
        }
    }
    records.retain(|_, record| !record.lines.is_empty());

    let sources = report.symbols.sources();
    let versions: Vec<_> = sources
        .map(|(id, it)| (report.sources.get_path(id).to_owned(), report.sources.text(it).is_some()))
        .collect();
    let version = |function: FunctionId| Some(&versions[report.symbols[function].source?.index()]);

    let calls = add_up(report.call_counts().map(|(call, count)| (call.callee.function, count)));
    for ((id, function), counts) in report.symbols.functions().zip(report.profile.site_counts()) {
        let Some(record) = version(id).and_then(|key| records.get_mut(key)) else { continue };
        // genhtml 2 requires a `DA` record for the line of each `FN`, and a definition's line may have no code.
        let lines = function.instructions.iter().map(|instruction| instruction.line).chain([function.line]);
        let first_line = lines.filter(|line| record.lines.contains_key(line)).min();
        if let Some(line) = first_line.filter(|_| !function.instructions.is_empty()) {
            // It ran without a call that was counted if it was entered before the counting began.
            let calls = calls.get(&id).copied().unwrap_or(u64::from(sum(counts) > 0));
            record.functions.entry((line, captions::function(report, id))).or_default().merge(&calls);
        }
    }
    for edge in report.profile.edges() {
        let from = report.symbols[edge.function].instruction(edge.from);
        let from = from.filter(|from| from.role == Role::Branch && from.line > 0);
        if let Some((from, record)) = from.zip(version(edge.function).and_then(|key| records.get_mut(key))) {
            let ways =
                record.branches.entry((from.line, report.routines.of(edge.function), from.pc)).or_default();
            ways.entry(edge.to).or_default().merge(&edge.count);
            record.lines.entry(from.line).or_default();
        }
    }
    records
}

impl Record {
    /// Removes the branches of each line that ran without reaching any of them, and returns their number.
    fn remove_inconsistent_branches(&mut self) -> usize {
        let reached = self.branches.iter().filter(|(_, ways)| ways.values().any(|&count| count > 0));
        let reached_lines: BTreeSet<_> = reached.map(|((line, ..), _)| *line).collect();
        let is_inconsistent = |line: &u32| self.lines[line] > 0 && !reached_lines.contains(line);
        self.branches.extract_if(.., |(line, ..), _| is_inconsistent(line)).count()
    }

    fn write(&self, path: &str, out: &mut impl Write) -> io::Result<()> {
        writeln!(out, "TN:\nSF:{path}")?;
        // A comma separates fields, so a name gets one that only looks like it.
        let name = |name: &str| name.replace(',', "‚");
        self.functions.keys().try_for_each(|(line, text)| writeln!(out, "FN:{line},{}", name(text)))?;
        self.functions
            .iter()
            .try_for_each(|((_, text), calls)| writeln!(out, "FNDA:{calls},{}", name(text)))?;
        write_summary(out, "FN", self.functions.values())?;

        let branches: Vec<_> = self.branches.iter().collect();
        for on_line in branches.chunk_by(|a, b| a.0.0 == b.0.0) {
            for (block, ((line, ..), ways)) in on_line.iter().enumerate() {
                let was_reached = ways.values().any(|&count| count > 0);
                for (way, count) in ways.values().enumerate() {
                    let count = if was_reached { count.to_string() } else { "-".into() };
                    writeln!(out, "BRDA:{line},{block},{way},{count}")?;
                }
            }
        }
        write_summary(out, "BR", self.branches.values().flat_map(BTreeMap::values))?;

        self.lines.iter().try_for_each(|(line, hits)| writeln!(out, "DA:{line},{hits}"))?;
        write_summary(out, "L", self.lines.values())?;
        writeln!(out, "end_of_record")
    }
}

/// How many were found, and how many were hit.
fn write_summary<'a>(
    out: &mut impl Write,
    key: &str,
    counts: impl Iterator<Item = &'a u64>,
) -> io::Result<()> {
    let (found, hit) = counts.fold((0, 0), |(found, hit), &count| (found + 1, hit + u64::from(count > 0)));
    writeln!(out, "{key}F:{found}\n{key}H:{hit}")
}
