//! A table that fits itself into a box on the screen.

use ratatui::buffer::Buffer;
use ratatui::layout::Constraint::Length;
use ratatui::layout::{Alignment, Rect};
use ratatui::style::Stylize;
use ratatui::text::Line;
use ratatui::widgets::{Block, Padding, Row, Table, Widget};

use crate::text::{printable, shortened};

/// More rows than a terminal has, and than anyone scrolls through.
const MAX_ROWS: usize = 1000;

/// A table in a box. A column whose heading begins with `<` holds text, and the others figures.
/// The last is shown only where there is room for it if its heading ends in `?`.
#[derive(Debug, Default)]
pub struct Panel {
    title: &'static str,
    headings: Vec<&'static str>,
    rows: Vec<Vec<String>>,
}

impl Panel {
    /// Leaves out each column that no row has a value for.
    pub fn new(
        title: &'static str,
        headings: &[&'static str],
        rows: impl Iterator<Item = Vec<Option<String>>>,
    ) -> Self {
        let rows: Vec<_> = rows.take(MAX_ROWS).collect();
        let has_value =
            |row: &Vec<Option<String>>, at: usize| row[at].as_ref().is_some_and(|cell| !cell.is_empty());
        let columns: Vec<_> =
            (0..headings.len()).filter(|&at| rows.iter().any(|row| has_value(row, at))).collect();
        let cells = |row: &Vec<Option<String>>| {
            columns.iter().map(|&at| printable(row[at].as_deref().unwrap_or_default()).into()).collect()
        };
        Panel {
            title,
            headings: columns.iter().map(|&at| headings[at]).collect(),
            rows: rows.iter().map(cells).collect(),
        }
    }

    /// How many rows it has.
    pub fn len(&self) -> usize {
        self.rows.len()
    }

    pub fn draw(&self, scroll: usize, area: Rect, buffer: &mut Buffer) {
        let rows = &self.rows[scroll.min(self.rows.len())..];
        let (rows, hidden) = rows.split_at(rows.len().min(area.height.saturating_sub(3).into()));
        let mut block =
            Block::bordered().title(format!(" {} ", self.title).bold()).padding(Padding::horizontal(1));
        if !hidden.is_empty() {
            block = block.title_bottom(Line::from(format!(" {} more ", hidden.len())).dim().right_aligned());
        }
        let headings: Vec<_> =
            self.headings.iter().map(|heading| heading.trim_matches(['<', '?']).to_owned()).collect();
        let widths = self.widths(std::iter::once(&headings).chain(rows), block.inner(area).width.into());
        let row = |cells: &Vec<String>| {
            Row::new(cells.iter().zip(&widths).zip(&self.headings).map(|((cell, &width), heading)| {
                let alignment = if heading.starts_with('<') { Alignment::Left } else { Alignment::Right };
                Line::from(shortened(cell, width.max(1)).into_owned()).alignment(alignment)
            }))
        };
        let table = Table::new(rows.iter().map(row), widths.iter().map(|&width| Length(width as u16)));
        table.header(row(&headings).dim()).column_spacing(2).block(block).render(area, buffer);
    }

    /// Figures get the room that they need, and the widest text gives way.
    fn widths<'a>(&self, rows: impl Iterator<Item = &'a Vec<String>>, room: usize) -> Vec<usize> {
        let mut widths = vec![0; self.headings.len()];
        for (at, cell) in rows.flat_map(|row| row.iter().enumerate()) {
            widths[at] = Line::from(cell.as_str()).width().clamp(widths[at], room);
        }
        let needed = |widths: &[usize]| widths.iter().map(|width| width + 2).sum::<usize>().saturating_sub(2);
        if needed(&widths) > room && self.headings.last().is_some_and(|heading| heading.ends_with('?')) {
            widths.pop();
        }
        for _ in room..needed(&widths) {
            let texts = widths.iter_mut().zip(&self.headings).filter(|(_, heading)| heading.starts_with('<'));
            texts.max().into_iter().for_each(|(width, _)| *width = width.saturating_sub(1));
        }
        widths
    }
}
