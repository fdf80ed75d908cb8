//! The differential flame graph.

use std::io::Write;
use std::path::Path;

use opscope::file::WriteError;

use super::Diff;
use crate::Report;
use crate::call_tree::TOP;
use crate::export::{ExportError, Flame, check_destination, frame_name};

/// A frame with less than this part of the time is too narrow to be drawn, and so are its callees.
const NARROWEST: u64 = 20_000;

/// About a year. `inferno` multiplies a change by 150 to choose its colour, so longer times need a larger unit.
const LONGEST_NS: u64 = 1 << 55;

impl Diff<'_> {
    /// Draws the new profile's wall time as an SVG flame graph: red where a frame's own time grew, and blue
    /// where it shrank.
    ///
    /// # Errors
    /// If the new profile has no samples, or `out` fails.
    pub fn write_flame_graph(&self, out: &mut dyn Write) -> Result<(), ExportError> {
        let (flame, unit) = self.flame().ok_or(ExportError::Absent("samples to draw"))?;
        Ok(flame.draw("Wall time: red grew, blue shrank", unit, out)?)
    }

    /// Like [`write_flame_graph`](Self::write_flame_graph), to a file.
    ///
    /// # Errors
    /// Also if the file is a profile, or a source of either program.
    pub fn save_flame_graph(&self, path: &Path) -> Result<(), ExportError> {
        [self.old, self.new].iter().try_for_each(|report| check_destination(path, report.profile))?;
        let mut svg = Vec::new();
        self.write_flame_graph(&mut svg)?;
        std::fs::write(path, svg).map_err(|cause| ExportError::File(WriteError { path: path.into(), cause }))
    }

    /// Each stack's old and new time, with the old functions under their new names, and the unit of those times.
    fn flame(&self) -> Option<(Flame, &'static str)> {
        let [old, mut tree] = [self.old, self.new].map(Report::wall_tree);
        let mut moved = vec![TOP];
        for node in &old.nodes[1..] {
            moved.push(tree.child(moved[node.parent as usize], self.of_old[node.routine as usize] as u32));
        }
        let (totals, mut before) = (tree.totals(), vec![(0, 0); tree.nodes.len()]);
        for ((node, total), at) in old.nodes.iter().zip(old.totals()).zip(moved) {
            before[at as usize] = (node.own, total);
        }

        let new_routines = self.new.routines.all().len();
        let name = |routine: usize| match routine.checked_sub(new_routines) {
            None => frame_name(&self.new.routines.caption(routine)),
            Some(gone) => frame_name(&self.old.routines.caption(gone)),
        };
        let (order, all) = (tree.in_order(|_| 0), totals[TOP as usize]);
        let (unit, unit_ns) =
            if all.max(before[TOP as usize].1) > LONGEST_NS { ("µs", 1000) } else { ("ns", 1) };
        let (flame, _) = Flame::fit(all / NARROWEST, |flame, floor| {
            let (is_wide, mut path) = (|at: u32| totals[at as usize] > floor, Vec::new());
            for &at in order.iter().filter(|&&at| tree[at].parent == TOP || is_wide(tree[at].parent)) {
                path.truncate(tree[at].depth as usize);
                path.push(name(tree[at].routine as usize));
                let (own, total) = before[at as usize];
                let weights = if is_wide(at) { [own, tree[at].own] } else { [total, totals[at as usize]] };
                if weights != [0, 0] {
                    flame.add(&path.join(";"), &weights.map(|ns| ns.div_ceil(unit_ns)))?;
                }
            }
            Ok(())
        });
        (all > 0).then_some((flame, unit))
    }
}
