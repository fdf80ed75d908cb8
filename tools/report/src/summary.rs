//! The one screen that says where the time went.

use std::collections::BTreeSet;

use opscope::Profile;

use crate::figures::sum;
use crate::table::{Layout, Row};
use crate::text::{Paint, bytes, counted, duration, number, printable, shortened};
use crate::view::{LineRow, PhaseRow, WatermarkRow, levels_of};
use crate::{Report, notes};

const FUNCTIONS: usize = 8;
const LINES: usize = 5;
const OPCODES: usize = 5;
const PHASES: usize = 4;
const WATERMARKS: usize = 4;
/// Characters of a name, a path or a line of source.
const WIDTH: usize = 36;

/// One screen of plain text: hot functions, lines and opcodes, the peaks, the probes' cost, and any losses.
pub fn summary(profile: &Profile) -> String {
    Report::new(profile).summary()
}

impl Report<'_> {
    /// The [`summary`], with this report's options.
    pub fn summary(&self) -> String {
        let cut = |text: String| shortened(&text, WIDTH).into_owned();
        let functions = self.functions().into_iter().take(FUNCTIONS).map(|mut row| {
            row.file = row.file.map(cut);
            row
        });
        let lines = self.lines().take(LINES).map(|row| LineRow {
            source: Some(beginning(row.source.unwrap_or(row.function))),
            function: String::new(),
            ..row
        });
        let notes = notes(self.profile).into_iter().map(|note| self.paint().with(Paint::WARM, note) + "\n");
        let sections = [
            self.heading(),
            self.section(
                functions,
                "self_percent self_ns total_percent total_ns calls name=function file:line=",
            ),
            self.section(lines, "self_percent self_ns count=bytecodes file:line=line source="),
            self.section(
                self.opcodes().into_iter().take(OPCODES),
                "self_percent self_ns count_percent count opcode",
            ),
            self.phase_shares()
                .into_iter()
                .chain(self.peaks())
                .chain(self.probe_cost().map(|cost| format!("{} {cost}", self.lead("Probe cost"))))
                .map(|line| line + "\n")
                .collect(),
            notes.collect(),
        ];
        sections.into_iter().filter(|section| !section.is_empty()).collect::<Vec<_>>().join("\n")
    }

    fn section<R: Row>(&self, rows: impl Iterator<Item = R>, columns: &str) -> String {
        let rows: Vec<_> = rows.map(R::cells).collect();
        let layout = Layout { width: WIDTH, ..self.layout(columns) };
        if rows.is_empty() { String::new() } else { layout.page(&R::keys(), &rows) }
    }

    fn heading(&self) -> String {
        let runs = self.profile.runs();
        let processes: BTreeSet<_> = runs.iter().filter_map(|run| run.labels.get("process")).collect();
        let subject = match processes.first() {
            Some(process) if processes.len() == 1 => shortened(&printable(process), WIDTH).into_owned(),
            _ => "profile".into(),
        };
        let merged = if runs.len() == 1 {
            String::new()
        } else {
            format!(" in {}", counted(runs.len() as u64, "run"))
        };
        let lasted = duration(sum(runs.iter().flat_map(|run| run.level_ns)));
        let threads = counted(self.totals.threads.len() as u64, "thread");
        let title = format!("{subject}: {lasted}{merged} on {threads}, at level {}", levels_of(runs));

        let figures = [
            Some(format!("{} of thread time", duration(self.wall_ns))),
            self.all_cpu_ns().map(|ns| format!("{} of CPU", duration(ns))),
            Some(counted(self.all_samples(), "sample")),
            self.has_calls.then(|| counted(self.all_calls(), "call")),
            self.bytecodes(self.all_bytecodes()).map(|count| counted(count, "bytecode")),
        ];
        let figures: Vec<_> = figures.into_iter().flatten().collect();
        format!("{}\n{}\n", self.paint().with(Paint::HEADING, title), figures.join(", "))
    }

    fn phase_shares(&self) -> Option<String> {
        let phases = self
            .phases()
            .into_iter()
            .filter(|row| !row.is_none() && row.self_percent >= Some(0.1))
            .take(PHASES);
        let share = |row: PhaseRow| Some(format!("{} {:.1}%", printable(&row.phase), row.self_percent?));
        let shares: Vec<_> = phases.filter_map(share).collect();
        (!shares.is_empty()).then(|| format!("{} {}", self.lead("Phases"), shares.join(", ")))
    }

    /// The highest peak of each watermark on any one thread, `stack` and `heap` first.
    fn peaks(&self) -> Vec<String> {
        let marks = self.watermarks();
        let mut names: Vec<_> = marks.chunk_by(|a, b| a.name == b.name).collect();
        names.sort_by_key(|marks| std::cmp::Reverse(marks[0].unit));
        let peak = |marks: &[WatermarkRow]| {
            let mark = marks.iter().rev().max_by_key(|mark| mark.peak)?;
            let amount = |value: i64| match (mark.unit, u64::try_from(value)) {
                (Some("bytes"), Ok(value)) => bytes(value),
                (Some("frames"), Ok(value)) => counted(value, "frame"),
                _ => number(value),
            };
            let mut line =
                format!("{} {}", self.lead(&format!("Peak {}", printable(&mark.name))), amount(mark.peak));
            line.extend(
                mark.error.map(|error| format!(" ± {}", amount(error.try_into().unwrap_or(i64::MAX)))),
            );
            line.extend((mark.accuracy == "sampled").then_some(" or more (sampled)"));
            let thread = mark.thread.as_ref().filter(|_| self.totals.threads.len() > 1);
            line.extend(thread.map(|thread| format!(" on {}", shortened(&printable(thread), WIDTH))));
            line.extend(
                mark.stack.as_ref().map(|stack| format!(", in {}", shortened(&printable(stack), 56))),
            );
            Some(line)
        };
        names.into_iter().take(WATERMARKS).filter_map(peak).collect()
    }

    /// What the probes cost by their own measurement, times how often they ran.
    pub(crate) fn probe_cost(&self) -> Option<String> {
        let costs: Vec<_> = self.profile.runs().iter().filter_map(|run| run.probe_cost).collect();
        if costs.is_empty() || !self.has_calls && !self.has_bytecodes {
            return None;
        }
        let mean_ns = |ps: u64| ps as f64 / costs.len() as f64 / 1000.0;
        let call_ns = mean_ns(sum(costs.iter().map(|cost| cost.call_ps)));
        let step_ns = mean_ns(sum(costs.iter().map(|cost| cost.step_ps)));
        let [calls, steps] = [sum(self.totals.calls.values().copied()), self.all_bytecodes()];
        let ns = (calls as f64 * call_ns + steps as f64 * step_ns) as u64;
        let each =
            [(calls, call_ns, "call"), (steps, step_ns, "bytecode")].into_iter().filter(|each| each.0 > 0);
        let each: Vec<_> = each.map(|(_, ns, what)| format!("{ns:.1} ns a {what}")).collect();
        let share = self.share(ns).filter(|_| ns > 0)?;
        Some(format!("about {} or {share:.0}%, estimated at {}", duration(ns), each.join(" and ")))
    }

    fn lead(&self, title: &str) -> String {
        self.paint().with(Paint::HEADING, format_args!("{title:11}"))
    }
}

/// As much of a line of source as fits.
fn beginning(mut source: String) -> String {
    if let Some((end, _)) = source.char_indices().nth(WIDTH) {
        source.replace_range(end.., "…");
    }
    source
}
