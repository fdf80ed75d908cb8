//! A flame graph of one metric.

use std::io::Write;

use super::flame::Flame;
use super::tree::Tree;
use super::{Export, ExportError, Notes, Out, folded};
use crate::figures::{percent, sum};
use crate::{Metric, captions};

/// A frame with no more than one part in so many is a tenth of a pixel wide.
const PARTS: u64 = 10_000;

/// `inferno` draws an error message where there are no stacks, and that is no error here.
const EMPTY: &str = r#"<svg xmlns="http://www.w3.org/2000/svg" width="600" height="60" font-family="sans-serif">
<text x="300" y="35" text-anchor="middle">This profile has no samples.</text>
</svg>
"#;

pub fn write(export: &Export, out: &mut Out) -> Result<Notes, ExportError> {
    let report = export.weighed()?;
    let mut tree = Tree::new(&report);
    let own = tree.weights(&report, export.metric);
    let total = sum(own.iter().copied());
    if total == 0 {
        out.write_all(EMPTY.as_bytes())?;
        return Ok(Notes::new());
    }
    let totals = tree.totals(own);
    let mut pruned_totals = totals.clone();
    let (flame, floor) = Flame::fit(total / PARTS, |flame, floor| {
        tree.prune(&pruned_totals, floor);
        let weights = tree.weights(&report, export.metric);
        pruned_totals = tree.totals(weights.clone());
        folded::each_stack(&tree, &weights, |stack, weight| flame.add(stack, &[weight]))
    });

    let measure = match export.metric {
        Metric::Wall => "wall time",
        Metric::Cpu => "CPU time",
        other => other.name(),
    };
    let title = format!("{}: {measure}", captions::title(&report));
    flame.draw(&title, &report.unit(export.metric), out)?;

    let is_pruned = totals.iter().any(|total| (1..=floor).contains(total));
    let share = percent(floor.min(total), total).unwrap_or_default().max(100.0 / PARTS as f64);
    Ok(Vec::from_iter(
        is_pruned.then(|| format!("Frames of at most {share}% are drawn together as [other].")),
    ))
}
