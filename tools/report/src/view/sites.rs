//! Every instruction, with its count.

use std::io::Write;

use opscope::profile::Tally;
use opscope::symbols::FunctionId;
use opscope::{Kind, Role};

use super::ViewError;
use crate::report::line_of;
use crate::table::{NOTHING, row};
use crate::text::{position, printable};
use crate::{Report, Unavailable};

row! {
    /// An instruction. Those of a file that was loaded twice add up.
    SiteRow {
        /// The file.
        file: Option<String>,
        /// The line.
        line: Option<u32>,
        /// The column.
        column: Option<u32>,
        /// How often it was dispatched. Absent for an operand, which runs without a dispatch.
        count: Option<u64>,
        /// The function.
        function: String,
        /// Its offset in the function.
        pc: u32,
        /// Its opcode, as it was registered.
        opcode: String,
        /// Samples that found a thread at it.
        samples: u64,
        /// Sampled time at it.
        self_ns: u64,
    }
}

impl Report<'_> {
    /// Every instruction, whether or not it ran, by source position.
    ///
    /// # Errors
    /// Without bytecode counts.
    pub fn sites(&self) -> Result<impl Iterator<Item = SiteRow>, Unavailable> {
        self.require_bytecodes()?;
        Ok(self.sites_by_source(false).map(|(_, row)| row))
    }

    /// With `versions_apart`, files that have one path but different texts do not add up.
    pub(super) fn sites_by_source(
        &self,
        versions_apart: bool,
    ) -> impl Iterator<Item = (FunctionId, SiteRow)> {
        let heats = self.heat_by(|site| (site.frame.function, site.pc));
        let mut sites = Vec::new();
        for (id, function) in self.symbols.functions().filter(|(id, _)| self.shows(*id)) {
            let version = function.source.filter(|_| versions_apart).map(|source| self.symbols[source].hash);
            sites.extend(function.instructions.iter().map(|instruction| {
                let place = (self.routine(id).file.as_deref(), version, instruction.line, instruction.column);
                let key = (place, self.routines.of(id), instruction.pc, &self.symbols[instruction.opcode]);
                (key, id, instruction, heats.get(&(id, instruction.pc)).copied().unwrap_or_default())
            }));
        }
        // The one instruction of `[other]` is no part of the program, until something is folded into it.
        sites.retain(|(_, id, _, heat)| self.symbols[*id].kind != Kind::Marker || heat.count > 0);
        sites.sort_unstable_by_key(|site| site.0);
        sites.dedup_by(|later, first| {
            let same = later.0 == first.0;
            if same {
                first.3.merge(&later.3);
            }
            same
        });
        sites.into_iter().map(|(_, function, instruction, heat)| {
            let row = SiteRow {
                file: self.routine(function).file.clone(),
                line: line_of(instruction),
                column: (instruction.column > 0).then_some(instruction.column),
                count: self
                    .bytecodes(heat.count)
                    .filter(|&count| count > 0 || instruction.role != Role::Fused),
                function: self.routine(function).name.clone(),
                pc: instruction.pc,
                opcode: self.symbols[instruction.opcode].into(),
                samples: heat.weight.samples,
                self_ns: heat.weight.wall_ns,
            };
            (function, row)
        })
    }
}

/// `file:line:column: count`, which editors follow as they do a compiler's errors.
pub(super) fn write(report: &Report, out: &mut dyn Write) -> Result<(), ViewError> {
    let mut counted = report.sites()?.filter_map(|site| Some((site.count?, site))).peekable();
    if counted.peek().is_none() {
        writeln!(out, "{NOTHING}")?;
    }
    for (count, site) in counted.by_ref().take(report.row_limit()) {
        let mut place = position(Some(site.file.as_deref().unwrap_or("?")), site.line);
        place.extend(site.column.map(|column| format!(":{column}")));
        let line = format!("{place}: {count}  {} in {} at pc {}", site.opcode, site.function, site.pc);
        writeln!(out, "{}", printable(&line))?;
    }
    Ok(report.paint().left_out(counted.count(), out)?)
}
