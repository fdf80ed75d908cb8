//! Flame graphs, drawn by `inferno`.

use std::fmt::Write as _;
use std::io::{self, Write};

use inferno::flamegraph::{self, Options, TextTruncateDirection};

use crate::text::printable;

/// The most text that is handed to `inferno`, which needs all of it at once.
const TEXT_BYTES: usize = 64 << 20;

/// The stacks of a flame graph, each with one weight or with an old and a new one.
pub(crate) struct Flame {
    lines: String,
    /// What each side may still weigh, since `inferno` adds weights up unchecked.
    room: [u64; 2],
}

/// The stacks are too many, or too deep, to be drawn.
pub(crate) struct Overfull;

impl Flame {
    /// Tries ever higher floors until `fill` can add all its stacks, and gives the one that did. A frame that
    /// weighs no more than the floor is to be folded or left without callees.
    pub fn fit(
        mut floor: u64,
        mut fill: impl FnMut(&mut Flame, u64) -> Result<(), Overfull>,
    ) -> (Flame, u64) {
        loop {
            let mut flame = Flame { lines: String::new(), room: [u64::MAX; 2] };
            if fill(&mut flame, floor).is_ok() || floor == u64::MAX {
                return (flame, floor);
            }
            floor = floor.saturating_mul(2).max(1);
        }
    }

    /// Adds a folded stack. Each must come right before its callees.
    pub fn add(&mut self, stack: &str, weights: &[u64]) -> Result<(), Overfull> {
        if self.lines.len() + stack.len() > TEXT_BYTES {
            return Err(Overfull);
        }
        self.lines += stack;
        for (room, &weight) in self.room.iter_mut().zip(weights) {
            let weight = weight.min(*room);
            *room -= weight;
            _ = write!(self.lines, " {weight}");
        }
        self.lines.push('\n');
        Ok(())
    }

    pub fn draw(&self, title: &str, unit: &str, out: &mut dyn Write) -> io::Result<()> {
        let mut options = Options::default();
        options.title = title.into();
        // The graph's script finds a frame's name by cutting its title at the last opening bracket.
        options.count_name = printable(unit).replace('(', "[").replace(')', "]");
        options.deterministic = true;
        options.text_truncate_direction = TextTruncateDirection::Right;
        // Sorted as text, `a.b` would come between `a` and `a;c`, and cut `a` in two. As a chart, the lines keep
        // their order, reversed.
        options.flame_chart = true;
        flamegraph::from_lines(&mut options, self.lines.lines().rev(), out)
    }
}
