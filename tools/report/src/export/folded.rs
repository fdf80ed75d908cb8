//! Folded stacks: `root;caller;leaf weight`.

use std::io::Write;

use super::tree::Tree;
use super::{Export, ExportError, Notes, Out};
use crate::text::printable;

pub fn write(export: &Export, out: &mut Out) -> Result<Notes, ExportError> {
    let report = export.weighed()?;
    let tree = Tree::new(&report);
    each_stack(&tree, &tree.weights(&report, export.metric), |stack, weight| {
        writeln!(out, "{stack} {weight}")
    })?;
    Ok(Notes::new())
}

/// Calls `visit` with the folded stack of each node that has a weight.
pub fn each_stack<E>(
    tree: &Tree,
    weights: &[u64],
    mut visit: impl FnMut(&str, u64) -> Result<(), E>,
) -> Result<(), E> {
    let names: Vec<_> = tree.captions.all.iter().map(|caption| frame_name(&caption.name)).collect();
    let (mut path, mut starts) = (String::new(), vec![0]);
    for (node, &weight) in tree.nodes.iter().zip(weights) {
        starts.truncate(node.depth as usize + 1);
        path.truncate(starts[node.depth as usize]);
        path.push_str(&names[node.routine as usize]);
        if weight > 0 {
            visit(&path, weight)?;
        }
        path.push(';');
        starts.push(path.len());
    }
    Ok(())
}

/// A name as one frame of a folded stack. The format has no escapes, so a `;` becomes a character that looks the
/// same, a control character is spelled out, and a name that its readers would take for syntax is put in quotes.
pub fn frame_name(name: &str) -> String {
    let frame = printable(name).replace(';', "；");
    // `flamegraph.pl` takes any of Unicode's spaces and digits for the column of a weight.
    let is_number = |text: &str| text.chars().all(|character| character.is_numeric() || character == '.');
    let ends_in_weight = frame.rsplit_once(char::is_whitespace).is_some_and(|(_, end)| is_number(end));
    // Readers trim lines and skip those that begin with `#`.
    let is_dropped = frame.is_empty() || frame.trim() != frame || frame.starts_with('#');
    // They draw dashes as grey separators, and take an ending such as `_[k]` for a colour.
    let is_colour = matches!(frame.as_bytes(), b"-" | b"--" | [.., b'_', b'[', _, b']']);
    if ends_in_weight || is_dropped || is_colour { format!("'{frame}'") } else { frame }
}
