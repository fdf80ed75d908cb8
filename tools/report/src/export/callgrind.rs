//! Callgrind's format: costs by line, and calls with what they cost.

use std::io::{self, Write};

use foldhash::HashMap;
use opscope::profile::{Tally, Weight};

use super::tree::Tree;
use super::{Export, ExportError, Notes, Out, graph};
use crate::Report;
use crate::captions::{self, Captions};
use crate::figures::{Heat, add_up_sorted};

/// The name of each figure, which may have only letters and digits, and its title.
const EVENTS: [(&str, &str); 3] =
    [("WallNs", "Wall time (ns)"), ("CpuNs", "CPU time (ns)"), ("Bytecodes", "Bytecodes executed")];

pub fn write(export: &Export, out: &mut Out) -> Result<Notes, ExportError> {
    let report = export.sampled()?;
    let tree = Tree::new(&report);
    let costs = costs(&report);
    let edges = graph::edges(&report, &tree);
    let mut total = Heat::default();
    costs.iter().for_each(|(_, heat)| total.merge(heat));

    writeln!(out, "# callgrind format\nversion: 1\ncreator: opscope {}", env!("CARGO_PKG_VERSION"))?;
    writeln!(out, "cmd: {}\npositions: line", captions::title(&report))?;
    let measured = [true, report.has_cpu, report.has_bytecodes];
    let events =
        || EVENTS.into_iter().zip(measured).filter_map(|(event, measured)| measured.then_some(event));
    events().try_for_each(|(name, title)| writeln!(out, "event: {name} : {title}"))?;
    writeln!(out, "events: {}", Vec::from_iter(events().map(|(name, _)| name)).join(" "))?;
    let named = vec![false; tree.captions.all.len()];
    let mut file = File { out, report: &report, captions: &tree.captions, named, files: HashMap::default() };
    file.cost("summary:", total.weight, Some(total.count))?;

    let (mut edges, mut costs) = (edges.iter().peekable(), costs.iter().peekable());
    for routine in 0..tree.captions.all.len() as u32 {
        let mut lines = std::iter::from_fn(|| costs.next_if(|((of, _), _)| *of == routine)).peekable();
        if lines.peek().is_none() && edges.peek().is_none_or(|edge| edge.caller != routine) {
            continue;
        }
        file.routine("\nfl", "fn", routine)?;
        lines.try_for_each(|((_, line), heat)| file.cost(line, heat.weight, Some(heat.count)))?;
        while let Some(edge) = edges.next_if(|edge| edge.caller == routine) {
            let line_of = |routine| tree.captions[routine].line.unwrap_or(0);
            file.routine("cfi", "cfn", edge.callee)?;
            // After a count of 0, readers take the cost for the caller's own.
            writeln!(file.out, "calls={} {}", edge.calls.max(1), line_of(edge.callee))?;
            file.cost(edge.line.unwrap_or(line_of(routine)), edge.total, None)?;
        }
    }
    Ok(graph::notes(&report))
}

/// The cost of each routine itself, by line. Time without a position goes to the line of the definition.
fn costs(report: &Report) -> Vec<((u32, u32), Heat)> {
    let sampled = report.totals.signatures.iter().map(|(signature, &weight)| {
        ((report.symbols[signature.stack].frame.function, signature.pc), Heat { weight, count: 0 })
    });
    let counted = (report.totals.sites.iter())
        .map(|(site, &count)| ((site.frame.function, Some(site.pc)), Heat { count, ..Heat::default() }));
    // Lines are looked up in the order of the instructions, which is that of memory.
    add_up_sorted(add_up_sorted(sampled.chain(counted)).into_iter().map(|((function, pc), heat)| {
        let line = pc.and_then(|pc| report.line_at(function, pc)).unwrap_or(report.symbols[function].line);
        ((report.routines.of(function) as u32, line), heat)
    }))
}

struct File<'a, W> {
    out: W,
    report: &'a Report<'a>,
    captions: &'a Captions,
    /// A name is written once, after a number that stands for it from then on.
    named: Vec<bool>,
    files: HashMap<&'a str, usize>,
}

impl<W: Write> File<'_, W> {
    fn routine(&mut self, file_key: &str, name_key: &str, routine: u32) -> io::Result<()> {
        let caption = &self.captions[routine];
        let file = caption.file.as_deref().filter(|file| !file.trim().is_empty()).unwrap_or("???");
        let next = self.files.len() + 1;
        let id = *self.files.entry(file).or_insert(next);
        self.name(file_key, id, (id == next).then_some(file))?;
        let is_new = !std::mem::replace(&mut self.named[routine as usize], true);
        self.name(name_key, routine as usize + 1, is_new.then_some(&caption.name))
    }

    fn name(&mut self, key: &str, id: usize, name: Option<&str>) -> io::Result<()> {
        match name {
            Some(name) => writeln!(self.out, "{key}=({id}) {name}"),
            None => writeln!(self.out, "{key}=({id})"),
        }
    }

    /// Bytecodes come last, so that a call can leave them out: they are not counted by stack.
    fn cost(
        &mut self,
        start: impl std::fmt::Display,
        weight: Weight,
        bytecodes: Option<u64>,
    ) -> io::Result<()> {
        write!(self.out, "{start} {}", weight.wall_ns)?;
        let rest = [self.report.cpu(weight.cpu_ns), bytecodes.and_then(|count| self.report.bytecodes(count))];
        rest.into_iter().flatten().try_for_each(|figure| write!(self.out, " {figure}"))?;
        writeln!(self.out)
    }
}
