//! What changed between two profiles: what got slower, and what ran more often.

mod flame;
mod matching;
mod text;

use std::cmp::Reverse;
use std::collections::BTreeMap;

use opscope::Level;
use opscope::profile::Coverage;

use crate::Report;
use crate::figures::sum;
use crate::table::row;
use crate::view::FunctionRow;

/// The chance that sampling alone makes any function of a diff look changed is about this, at most.
const FALSE_ALARMS: f64 = 0.005;

row! {
    /// A function in both profiles. In one where it did not run, its figures are 0.
    DiffRow {
        /// Its name; the new one, if it has changed.
        name: String,
        /// The file that defines it.
        file: Option<String>,
        /// The line of its definition.
        line: Option<u32>,
        /// `slower` or `faster` if its self time changed by more than `noise_ns`, and else `noise`.
        verdict: &'static str,
        /// Its self time before.
        old_self_ns: u64,
        /// Its self time after.
        new_self_ns: u64,
        /// The change of its self time. Absent if it had none before.
        change_percent: Option<f64>,
        /// The largest change that sampling alone would explain.
        noise_ns: u64,
        /// Its total time before.
        old_total_ns: u64,
        /// Its total time after.
        new_total_ns: u64,
        /// Its calls before, if both profiles counted all calls.
        old_calls: Option<u64>,
        /// Its calls after.
        new_calls: Option<u64>,
        /// The change of its calls.
        change_calls_percent: Option<f64>,
        /// The bytecodes executed in it before, if both profiles counted all bytecodes.
        old_bytecodes: Option<u64>,
        /// The bytecodes executed in it after.
        new_bytecodes: Option<u64>,
        /// The change of its bytecodes.
        change_bytecodes_percent: Option<f64>,
    }
}

/// What two profiles can be compared by, the most telling first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Measure {
    /// Bytecodes executed, which are exact.
    Bytecodes,
    /// Calls, which are exact.
    Calls,
    /// Wall time.
    Time,
}

impl Measure {
    /// Every measure.
    pub const ALL: [Measure; 3] = [Measure::Bytecodes, Measure::Calls, Measure::Time];

    /// Its name on the command line.
    pub const fn name(self) -> &'static str {
        ["bytecodes", "calls", "time"][self as usize]
    }
}

/// One measure of the shown functions together, in both profiles.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Total {
    /// What was measured.
    pub measure: Measure,
    /// Its value before.
    pub old: u64,
    /// Its value after.
    pub new: u64,
    /// The largest change that sampling alone would explain; 0 for a count.
    pub noise: u64,
}

impl Total {
    /// Whether it grew by more than `percent`, and by more than noise.
    pub fn grew_over(&self, percent: f64) -> bool {
        let growth = self.new.saturating_sub(self.old);
        growth > self.noise && growth as f64 * 100.0 > percent * self.old as f64
    }
}

/// Two profiles, with their functions matched by name and file, wherever in it they now are.
#[derive(Debug)]
pub struct Diff<'a> {
    old: &'a Report<'a>,
    new: &'a Report<'a>,
    /// For each old routine, its index among the new ones; past their end if it is gone.
    of_old: Vec<usize>,
    rows: Vec<DiffRow>,
    totals: Vec<Total>,
}

impl<'a> Diff<'a> {
    /// Compares two reports, which should have the same options.
    pub fn new(old: &'a Report<'a>, new: &'a Report<'a>) -> Self {
        let counterparts = matching::counterparts(old, new).into_iter().zip(new.routines.all().len()..);
        let of_old: Vec<_> = counterparts.map(|(counterpart, gone)| counterpart.unwrap_or(gone)).collect();
        let mut pairs = BTreeMap::<usize, [Option<FunctionRow>; 2]>::new();
        for (at, row) in old.functions_by_routine() {
            pairs.entry(of_old[at]).or_default()[0] = Some(row);
        }
        for (at, row) in new.functions_by_routine() {
            pairs.entry(at).or_default()[1] = Some(row);
        }

        let (noise, has) = (Noise::new([old, new]), |measure| old.is_exact(measure) && new.is_exact(measure));
        let (compared, calls, bytecodes) = (pairs.len(), has(Measure::Calls), has(Measure::Bytecodes));
        let row = |pair: [Option<FunctionRow>; 2]| {
            let both =
                |figure: fn(&FunctionRow) -> u64| pair.each_ref().map(|row| row.as_ref().map_or(0, figure));
            let (own, total) = (both(|row| row.self_ns), both(|row| row.total_ns));
            let calls = calls.then(|| both(|row| row.calls.unwrap_or(0)));
            let has_code = pair.iter().flatten().any(|row| row.bytecodes.is_some());
            let bytecodes = (bytecodes && has_code).then(|| both(|row| row.bytecodes.unwrap_or(0)));
            let noise_ns = noise.of(own, compared);
            let FunctionRow { name, file, line, .. } = pair.into_iter().flatten().last().unwrap_or_default();
            DiffRow {
                name,
                file,
                line,
                verdict: match own {
                    [old, new] if old.abs_diff(new) <= noise_ns => "noise",
                    [old, new] if new > old => "slower",
                    _ => "faster",
                },
                old_self_ns: own[0],
                new_self_ns: own[1],
                change_percent: change(own),
                noise_ns,
                old_total_ns: total[0],
                new_total_ns: total[1],
                old_calls: calls.map(|[old, _]| old),
                new_calls: calls.map(|[_, new]| new),
                change_calls_percent: calls.and_then(change),
                old_bytecodes: bytecodes.map(|[old, _]| old),
                new_bytecodes: bytecodes.map(|[_, new]| new),
                change_bytecodes_percent: bytecodes.and_then(change),
            }
        };
        let mut rows: Vec<_> = pairs.into_values().map(row).collect();
        rows.sort_by_key(|row| Reverse(row.old_self_ns.abs_diff(row.new_self_ns)));

        let total = |measure| {
            let figures = || rows.iter().map(|row| row.figures(measure));
            let [old, new] = [0, 1].map(|side| sum(figures().map(|figures| figures[side])));
            Total {
                measure,
                old,
                new,
                noise: if measure == Measure::Time { noise.of([old, new], 1) } else { 0 },
            }
        };
        let totals = Measure::ALL.into_iter().filter(|&measure| measure == Measure::Time || has(measure));
        Diff { old, new, of_old, totals: totals.map(total).collect(), rows }
    }

    /// Every function that ran in either profile, by falling change of self time.
    pub fn rows(&self) -> &[DiffRow] {
        &self.rows
    }

    /// The measures that both profiles have for the whole of their runs, the most telling first. The last is
    /// always time.
    pub fn totals(&self) -> &[Total] {
        &self.totals
    }

    /// Each profile's [`notes`](crate::notes), and what makes the two hard to compare.
    pub fn notes(&self) -> Vec<String> {
        let sides = [("Old", self.old), ("New", self.new)];
        let of = |(side, report): (&'static str, &Report)| {
            crate::notes(report.profile).into_iter().map(move |note| format!("{side}: {note}"))
        };
        let mut notes: Vec<_> = sides.into_iter().flat_map(of).collect();
        let facts = sides.map(|(_, report)| {
            let runs = report.profile.runs();
            let [threads, count] = [report.totals.threads.len(), runs.len()].map(|count| count.to_string());
            [
                ("level", crate::view::levels_of(runs)),
                ("number of threads", threads),
                ("number of runs", count),
            ]
        });
        let differences = facts[0].iter().zip(&facts[1]).filter(|(old, new)| old != new);
        notes.extend(
            differences
                .map(|((what, old), (_, new))| format!("The {what} differs: {old} before, {new} now.")),
        );
        notes
    }
}

impl DiffRow {
    fn figures(&self, measure: Measure) -> [u64; 2] {
        match measure {
            Measure::Bytecodes => [self.old_bytecodes, self.new_bytecodes].map(Option::unwrap_or_default),
            Measure::Calls => [self.old_calls, self.new_calls].map(Option::unwrap_or_default),
            Measure::Time => [self.old_self_ns, self.new_self_ns],
        }
    }
}

impl Report<'_> {
    /// Whether it has every one of its runs' bytecodes, or calls.
    fn is_exact(&self, measure: Measure) -> bool {
        match measure {
            Measure::Calls => self.has_calls && self.profile.coverage(Level::Count) == Coverage::Whole,
            // Only a trace sends its bytecodes through the rings, where they can be dropped.
            Measure::Bytecodes => {
                let traced = self.profile.coverage(Level::Trace) > Coverage::Absent;
                let dropped = self.totals.threads.values().any(|account| account.dropped > 0);
                self.profile.bytecode_coverage() == Coverage::Whole && !(traced && dropped)
            }
            Measure::Time => false,
        }
    }
}

fn change([old, new]: [u64; 2]) -> Option<f64> {
    (old > 0).then(|| ((new as f64 - old as f64) * 10_000.0 / old as f64).round() / 100.0)
}

/// For each profile, the weight of the sample that a typical nanosecond is in. That is more than the mean weight
/// when the sampler woke unevenly, as it does on a busy machine.
struct Noise([f64; 2]);

impl Noise {
    fn new(reports: [&Report; 2]) -> Self {
        Noise(reports.map(|report| {
            let weights = || report.totals.signatures.values();
            let squares =
                weights().map(|weight| (weight.wall_ns as f64).powi(2) / weight.samples.max(1) as f64);
            squares.sum::<f64>() / sum(weights().map(|weight| weight.wall_ns)).max(1) as f64
        }))
    }

    /// Samples fall like a Poisson process, so a time's variance is that time by a sample's weight. The more
    /// functions are compared, the more deviations it takes for none of them to stand out by chance.
    fn of(&self, times: [u64; 2], compared: usize) -> u64 {
        let variance = self.0[0] * times[0] as f64 + self.0[1] * times[1] as f64;
        (2.0 * (compared as f64 / FALSE_ALARMS).ln() * variance).sqrt() as u64
    }
}
