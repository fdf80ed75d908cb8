//! The rows of the views, as the page gets them.

use std::collections::BTreeMap;

use serde::Serialize;

use super::omissions::Omissions;
use crate::table::{Cell, Table};
use crate::{Report, Unavailable, View};

/// The views that the page shows as they are.
const VIEWS: [View; 12] = {
    use View::*;
    [Functions, Lines, Opcodes, Pairs, Threads, Watermarks, Phases, Tasks, Counters, Logs, Advice, Runs]
};

/// A view's rows, or the reason why it has none.
#[derive(Default, Serialize)]
pub(super) struct Rows {
    keys: Vec<&'static str>,
    cells: Vec<Vec<Cell>>,
    unavailable: Option<String>,
}

/// The first `limit` rows of each table, by its name.
pub(super) fn tables(
    report: &Report,
    limit: usize,
    omissions: &mut Omissions,
) -> BTreeMap<&'static str, Rows> {
    let own =
        [("calls", Ok(Table::new(report.call_graph()))), ("history", history(report, limit, omissions))];
    let all = VIEWS.iter().map(|view| (view.name(), view.table(report))).chain(own);
    let rows = |(name, table): (_, Result<Table, Unavailable>)| match table {
        Ok(Table { keys, mut rows }) => {
            let cells = rows.by_ref().take(limit).collect();
            omissions.left_out(rows.count(), &format!("last rows of the table of {name}"));
            (name, Rows { keys, cells, unavailable: None })
        }
        Err(cause) => (name, Rows { unavailable: Some(cause.to_string()), ..Rows::default() }),
    };
    all.map(rows).collect()
}

/// The last records of each flight recorder. A host's words become text: JavaScript would round them.
fn history<'a>(
    report: &'a Report,
    limit: usize,
    omissions: &mut Omissions,
) -> Result<Table<'a>, Unavailable> {
    let saved = &report.profile.timeline().histories;
    let each = (limit / saved.len().max(1)).max(1);
    let older = saved.iter().map(|history| history.records.len().saturating_sub(each));
    omissions.left_out(older.sum(), "oldest records of the flight recorders");

    let latest = report.history()?.filter(move |(place, _)| place.number.unsigned_abs() <= each as u64);
    let Table { keys, rows } = Table::new(latest);
    let is_word: Vec<_> = keys.iter().map(|key| key.starts_with("word")).collect();
    let spell = |(cell, &is_word): (Cell, &bool)| match cell {
        Cell::Unsigned(word) if is_word => Cell::Text(word.to_string()),
        other => other,
    };
    let rows = rows.map(move |cells| cells.into_iter().zip(&is_word).map(spell).collect());
    Ok(Table { keys, rows: Box::new(rows) })
}
