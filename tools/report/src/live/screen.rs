//! What `top` shows: four tables, between a headline and the keys.

use std::cmp::Reverse;

use foldhash::HashMap;
use opscope::Profile;
use opscope::symbols::ThreadId;
use ratatui::buffer::Buffer;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Rect};
use ratatui::style::Stylize;
use ratatui::text::Line;
use ratatui::widgets::Widget;

use super::panel::Panel;
use crate::figures::{add_up, percent, sum};
use crate::text::{bytes, counted, duration, number, position};
use crate::{Report, captions};

const BAR_CELLS: usize = 10;

const KEYS: &str = " q quit   space pause   a recent or all   s sort by self or total   ↑↓ scroll";

/// What the user has chosen.
#[derive(Clone, Copy, Debug, Default)]
pub struct Controls {
    pub is_paused: bool,
    pub whole_run: bool,
    pub by_total: bool,
    pub scroll: usize,
}

#[derive(Debug, Default)]
pub struct Screen {
    headline: String,
    warning: Option<String>,
    cores: Panel,
    functions: Panel,
    opcodes: Panel,
    watermarks: Panel,
}

impl Screen {
    /// Shows the `recent` part of the profile, or else all of it, with the stacks of its `latest` part.
    pub fn new(
        whole: &Profile,
        recent: Option<&Profile>,
        latest: Option<&Profile>,
        controls: Controls,
    ) -> Self {
        let report = Report::new(recent.unwrap_or(whole));
        let length = |profile: &Profile| duration(sum(profile.runs().iter().map(|run| run.duration_ns)));
        let runs = match whole.runs() {
            [run] => format!("pid {}", run.pid),
            runs => counted(runs.len() as u64, "run"),
        };
        let shown = recent.map_or("the whole run".into(), |recent| format!("the last {}", length(recent)));
        let dropped = sum(whole.totals().threads.values().map(|account| account.dropped));
        Screen {
            headline: format!("{}  {runs}  {}  showing {shown}", captions::title(&report), length(whole)),
            warning: (dropped > 0).then(|| format!("{} dropped", counted(dropped, "record"))),
            cores: cores(&report, latest.unwrap_or(whole)),
            functions: functions(&report, controls.by_total),
            opcodes: opcodes(&report),
            watermarks: watermarks(&report),
        }
    }

    /// How many functions there are to scroll through.
    pub fn functions(&self) -> usize {
        self.functions.len()
    }

    pub fn draw(&self, state: &str, controls: Controls, area: Rect, buffer: &mut Buffer) {
        let height = |panel: &Panel, most: u16| Length((panel.len() as u16 + 3).min(most.max(4)));
        let [head, cores, middle, keys] =
            Layout::vertical([Length(1), height(&self.cores, area.height / 3), Fill(1), Length(1)])
                .areas(area);
        let [functions, side] = Layout::horizontal([Fill(11), Fill(9)]).areas(middle);
        let [opcodes, watermarks] =
            Layout::vertical([Fill(1), height(&self.watermarks, side.height / 2)]).areas(side);

        let warning = self.warning.as_deref().unwrap_or_default();
        Line::from_iter([
            format!(" {state} ").reversed(),
            format!(" {}  ", self.headline).bold(),
            warning.red(),
        ])
        .render(head, buffer);
        self.cores.draw(0, cores, buffer);
        self.functions.draw(controls.scroll, functions, buffer);
        self.opcodes.draw(0, opcodes, buffer);
        self.watermarks.draw(0, watermarks, buffer);
        KEYS.dim().render(keys, buffer);
    }
}

/// The threads, with the stack that each spent most of `latest` in.
fn cores(report: &Report, latest: &Profile) -> Panel {
    let stacks =
        latest.totals().signatures.iter().map(|(key, weight)| ((key.thread, key.stack), weight.wall_ns));
    let mut heaviest = HashMap::<ThreadId, _>::default();
    for ((thread, stack), ns) in add_up(stacks) {
        heaviest.entry(thread).and_modify(|best| *best = (ns, stack).max(*best)).or_insert((ns, stack));
    }
    let row = |(thread, title): (ThreadId, String)| {
        let account = report.totals.threads.get(&thread).copied().unwrap_or_default();
        let busy = report
            .cpu(account.cpu_ns)
            .and_then(|cpu_ns| percent(cpu_ns.min(account.wall_ns), account.wall_ns));
        let bar = busy.map(|busy| (busy / 100.0 * BAR_CELLS as f64).round() as usize);
        vec![
            Some(title),
            account.core.map(|core| core.to_string()),
            busy.zip(bar).map(|(busy, bar)| format!("{:·<BAR_CELLS$} {busy:3.0}%", "█".repeat(bar))),
            heaviest.get(&thread).map(|&(_, stack)| report.stack_text(stack)),
        ]
    };
    Panel::new("Cores", &["<thread", "core", "CPU", "<stack"], captions::threads(report).into_iter().map(row))
}

fn functions(report: &Report, by_total: bool) -> Panel {
    let mut rows = report.functions();
    if by_total {
        rows.sort_by_key(|row| Reverse(row.total_ns));
    }
    let rows = rows.into_iter().map(|row| {
        let file = row.file.as_deref().and_then(|path| path.rsplit('/').next());
        let place = Some(position(file, row.line));
        vec![share(row.self_percent), share(row.total_percent), row.calls.map(number), Some(row.name), place]
    });
    let title = if by_total { "Functions by total time" } else { "Functions by self time" };
    Panel::new(title, &["self", "total", "calls", "<function", "<where?"], rows)
}

fn opcodes(report: &Report) -> Panel {
    let rows = report.opcodes().into_iter();
    let rows = rows.map(|row| vec![share(row.self_percent), row.count.map(number), Some(row.opcode)]);
    Panel::new("Opcodes", &["time", "count", "<opcode"], rows)
}

fn watermarks(report: &Report) -> Panel {
    let rows = report.watermarks().into_iter().map(|row| {
        let figure = |value: i64| match (row.unit, u64::try_from(value)) {
            (Some("bytes"), Ok(value)) => bytes(value),
            _ => number(value),
        };
        let about = if row.accuracy == "exact" { "" } else { "~" };
        let name = row.thread.map_or(row.name.clone(), |thread| format!("{} {thread}", row.name));
        vec![Some(figure(row.current)), Some(format!("{about}{}", figure(row.peak))), Some(name)]
    });
    Panel::new("Watermarks", &["now", "peak", "<name"], rows)
}

fn share(percent: Option<f64>) -> Option<String> {
    percent.map(|percent| format!("{percent:.1}%"))
}
