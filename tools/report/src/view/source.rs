//! Source files, annotated with time and counts.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::io::{self, Write};

use anstyle::Style;
use foldhash::{HashMap, HashSet};
use opscope::symbols::{FunctionId, FunctionInfo, SourceId};

use super::{SiteRow, ViewError};
use crate::Report;
use crate::figures::{percent, sum};
use crate::table::row;
use crate::text::{Paint, duration, number, printable};

/// Shares of the time from which a line is painted warm, and hot.
const HEAT_PERCENT: [f64; 2] = [1.0, 10.0];

/// The first and the last line of a function.
type Extent = (u32, u32);

/// One source file.
#[derive(Clone, Debug, PartialEq, serde::Serialize)]
pub struct Listing {
    /// Its path.
    pub file: String,
    /// The one function that is listed, if unrelated pieces of generated code share the name `file`.
    pub function: Option<String>,
    /// Whether the file is still the one that ran. If not, only lines with bytecodes are listed.
    pub has_text: bool,
    /// Sampled time in it.
    pub self_ns: u64,
    /// How many lines ran, and how many could have. Absent without bytecode counts.
    pub coverage: Option<(u64, u64)>,
    /// Its lines, in order.
    pub lines: Vec<ListedLine>,
}

/// One line of a [`Listing`].
#[derive(Clone, Debug, Default, PartialEq, serde::Serialize)]
pub struct ListedLine {
    /// Its number.
    pub line: u32,
    /// Its text.
    pub text: Option<String>,
    /// How often its busiest bytecode ran. Absent if it has none that are counted.
    pub hits: Option<u64>,
    /// Bytecodes executed on it.
    pub count: Option<u64>,
    /// Samples that found a thread at it.
    pub samples: u64,
    /// Sampled time at it.
    pub self_ns: u64,
    /// Its bytecodes, by function and pc.
    pub sites: Vec<SiteRow>,
}

row! {
    /// A line of source, or one of its bytecodes.
    SourceRow {
        /// The file.
        file: String,
        /// The line.
        line: u32,
        /// How often its busiest bytecode ran: 0 for a line that was missed, and absent for one without code.
        hits: Option<u64>,
        /// Bytecodes executed on it.
        count: Option<u64>,
        /// Samples that found a thread at it.
        samples: u64,
        /// Sampled time at it.
        self_ns: u64,
        /// The text of a line, if the file is still the one that ran.
        source: Option<String>,
        /// The function of a bytecode, or of a line of generated code.
        function: Option<String>,
        /// The pc of a bytecode.
        pc: Option<u32>,
        /// The opcode of a bytecode.
        opcode: Option<String>,
    }
}

impl Report<'_> {
    /// The source files, by falling time. Without bytecode counts, only those that were sampled.
    pub fn listings(&self) -> Vec<Listing> {
        let (mut files, shared_names) =
            (BTreeMap::<_, BTreeMap<u32, Vec<SiteRow>>>::new(), self.find_shared_names());
        for (function, site) in self.sites_by_source(true) {
            if let Some((source, line)) = self.get_source(function).zip(site.line) {
                let routine = shared_names.contains(&source).then(|| self.routines.of(function));
                files.entry((source, routine)).or_default().entry(line).or_default().push(site);
            }
        }
        files.retain(|_, lines| self.has_bytecodes || lines.values().flatten().any(|site| site.self_ns > 0));
        let extents = self.options.name.as_ref().map(|_| self.extents());
        let listing = |((source, routine), sites): ((SourceId, Option<usize>), _)| {
            let extents = extents.as_ref().filter(|_| routine.is_none());
            let extents = extents.map(|all| all.get(&source).cloned().unwrap_or_default());
            let function = routine.map(|routine| self.routines[routine].name.clone());
            Listing {
                function,
                ..self.listing(source, sites, extents.unwrap_or_else(|| vec![(1, u32::MAX)]))
            }
        };
        let mut listings: Vec<_> = files.into_iter().map(listing).collect();
        listings.sort_by_cached_key(|listing| (Reverse(listing.self_ns), listing.file.clone()));
        listings
    }

    fn get_source(&self, function: FunctionId) -> Option<SourceId> {
        self.symbols[function].source.map(|source| self.sources.get_representative(source))
    }

    /// The sources that have no text, and several functions defined on one line. Such a name, like `<string>`, is
    /// shared by unrelated code, whose lines must not add up.
    fn find_shared_names(&self) -> HashSet<SourceId> {
        let mut first_routines = HashMap::default();
        let is_second_on_its_line = |(id, function): (FunctionId, &FunctionInfo)| {
            let source = self.get_source(id).filter(|source| self.symbols[*source].hash.is_none())?;
            let routine = self.routines.of(id);
            (*first_routines.entry((source, function.line)).or_insert(routine) != routine).then_some(source)
        };
        self.symbols.functions().filter_map(is_second_on_its_line).collect()
    }

    /// Only the lines within `extents` get their text.
    fn listing(
        &self,
        source: SourceId,
        sites: BTreeMap<u32, Vec<SiteRow>>,
        mut extents: Vec<Extent>,
    ) -> Listing {
        let listed = |(line, mut sites): (u32, Vec<SiteRow>)| {
            sites.sort_by(|a, b| (&a.function, a.pc).cmp(&(&b.function, b.pc)));
            let counts = || sites.iter().filter_map(|site| site.count);
            let (hits, count) = (counts().max(), counts().reduce(u64::saturating_add));
            let samples = sum(sites.iter().map(|site| site.samples));
            let self_ns = sum(sites.iter().map(|site| site.self_ns));
            (line, ListedLine { line, text: None, hits, count, samples, self_ns, sites })
        };
        let mut lines: BTreeMap<_, _> = sites.into_iter().map(listed).collect();

        let text = self.source_lines(source);
        let has_text = text.is_some();
        extents.sort_unstable_by_key(|&extent| Reverse(extent));
        for (line, text) in (1..).zip(text.into_iter().flatten()) {
            while extents.pop_if(|(_, last)| *last < line).is_some() {}
            if extents.last().is_some_and(|&(first, _)| first <= line) {
                lines.entry(line).or_insert(ListedLine { line, ..ListedLine::default() }).text = Some(text);
            }
        }
        let hits = || lines.values().filter_map(|line| line.hits);
        Listing {
            file: self.sources.get_path(source).into(),
            function: None,
            has_text,
            self_ns: sum(lines.values().map(|line| line.self_ns)),
            coverage: self
                .has_bytecodes
                .then(|| (hits().filter(|&hits| hits > 0).count() as u64, hits().count() as u64)),
            lines: lines.into_values().collect(),
        }
    }

    /// By file, the lines that each shown function reaches over.
    fn extents(&self) -> BTreeMap<SourceId, Vec<Extent>> {
        let mut extents = BTreeMap::<_, Vec<_>>::new();
        for (id, function) in self.symbols.functions().filter(|(id, _)| self.shows(*id)) {
            let lines = function.instructions.iter().map(|instruction| instruction.line);
            let lines = lines.chain([function.line]).filter(|&line| line > 0);
            if let Some((source, extent)) = self.get_source(id).zip(lines.clone().min().zip(lines.max())) {
                extents.entry(source).or_default().push(extent);
            }
        }
        extents
    }

    pub(super) fn source_rows(&self) -> impl Iterator<Item = SourceRow> {
        let rows = move |listing: Listing| {
            listing
                .lines
                .into_iter()
                .flat_map(move |line| self.rows_of(&listing.file, listing.function.as_deref(), line))
        };
        self.listings().into_iter().flat_map(rows)
    }

    fn rows_of(&self, file: &str, function: Option<&str>, listed: ListedLine) -> Vec<SourceRow> {
        let ListedLine { line, text: source, hits, count, samples, self_ns, sites } = listed;
        let first = SourceRow {
            file: file.into(),
            line,
            hits,
            count,
            samples,
            self_ns,
            source,
            function: function.map(String::from),
            ..SourceRow::default()
        };
        let bytecodes = sites.into_iter().filter(|_| self.options.bytecodes).map(|site| SourceRow {
            file: file.into(),
            line,
            hits: site.count,
            count: site.count,
            samples: site.samples,
            self_ns: site.self_ns,
            source: None,
            function: Some(site.function),
            pc: Some(site.pc),
            opcode: Some(site.opcode),
        });
        [first].into_iter().chain(bytecodes).collect()
    }
}

pub(super) fn write(report: &Report, out: &mut dyn Write) -> Result<(), ViewError> {
    let listings = report.listings();
    if listings.is_empty() {
        writeln!(out, "No source lines were recorded.")?;
    }
    let coverages: Vec<_> = listings.iter().filter_map(|listing| listing.coverage).collect();
    let (mut room, mut more) = (report.row_limit(), 0);
    for (at, mut listing) in listings.into_iter().enumerate() {
        more += listing.lines.len().saturating_sub(room);
        listing.lines.truncate(room);
        room -= listing.lines.len();
        if !listing.lines.is_empty() {
            out.write_all(if at > 0 { b"\n" } else { b"" })?;
            write_listing(report, listing, out)?;
        }
    }
    report.paint().left_out(more, out)?;
    if coverages.len() > 1 {
        let all = coverages.iter().fold((0, 0), |sum, file| (sum.0 + file.0, sum.1 + file.1));
        writeln!(out, "\nIn all {} files, {}", coverages.len(), coverage_text(all))?;
    }
    Ok(())
}

fn coverage_text((ran, all): (u64, u64)) -> String {
    format!(
        "{} of {} lines ran ({:.1}% coverage)",
        number(ran),
        number(all),
        percent(ran, all).unwrap_or(100.0)
    )
}

fn write_listing(report: &Report, listing: Listing, out: &mut dyn Write) -> io::Result<()> {
    let paint = report.paint();
    let function =
        listing.function.as_ref().map(|name| format!(" ({})", printable(name))).unwrap_or_default();
    let mut title = format!("{}{function}: {}", printable(&listing.file), duration(listing.self_ns));
    title.extend(listing.coverage.map(|coverage| format!(", {}", coverage_text(coverage))));
    writeln!(out, "{}", paint.with(Paint::HEADING, title))?;
    if !listing.has_text {
        writeln!(out, "Its text is not shown: no file here is known to be the one that ran.")?;
    }
    let most_hits = listing.lines.iter().filter_map(|line| line.hits).max();
    let (hits_title, hits_width) = most_hits.map_or(("", 0), |most| ("hits", number(most).len().max(4) + 2));
    let header = format!("{:>6} {:>8}{hits_title:>hits_width$} {:>5}", "self %", "self", "line");
    writeln!(out, "{}", paint.with(Paint::HEADING, header))?;

    for row in listing.lines.into_iter().flat_map(|line| report.rows_of("", None, line)) {
        let share = report.share(row.self_ns).filter(|_| row.self_ns > 0);
        let time = share.map_or(String::new(), |share| format!("{share:5.1}% {:>8}", duration(row.self_ns)));
        let figures = format!("{time:15}{:>hits_width$}", row.hits.map(number).unwrap_or_default());
        let (style, line, text) = match (row.pc, row.opcode) {
            (Some(pc), Some(opcode)) => (
                Paint::FAINT,
                String::new(),
                format!("    {pc:>4}  {opcode:12} {}", row.function.unwrap_or_default()),
            ),
            _ => (heat(share, row.hits), row.line.to_string(), row.source.unwrap_or_default()),
        };
        let line = format!("{figures} {line:>5} │ {}", printable(&text));
        writeln!(out, "{}", paint.with(style, line.trim_end()))?;
    }
    Ok(())
}

fn heat(share: Option<f64>, hits: Option<u64>) -> Style {
    match share.unwrap_or(0.0) {
        share if share >= HEAT_PERCENT[1] => Paint::HOT,
        share if share >= HEAT_PERCENT[0] => Paint::WARM,
        _ if hits == Some(0) => Paint::MISSED,
        _ => Style::new(),
    }
}
