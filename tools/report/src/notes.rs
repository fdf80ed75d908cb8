//! What a profile lacks, in words. Every report ends with these.

use std::collections::BTreeSet;

use opscope::profile::{Coverage, Run};
use opscope::{Level, Profile};

use crate::figures::sum;
use crate::text::{bytes, counted, duration, number, printable};
use crate::unavailable::RANGE_LABEL;

/// How many damaged files are named.
const NAMED: usize = 5;

/// A sentence for each loss or gap in a profile, safe to print. There are none if it is whole.
pub fn notes(profile: &Profile) -> Vec<String> {
    let (runs, accounts) = (profile.runs(), || profile.totals().threads.values());
    let mut notes = file_notes(runs);
    let mut note =
        |count: u64, sentence: &dyn Fn(u64) -> String| notes.extend((count > 0).then(|| sentence(count)));

    note(sum(accounts().map(|account| account.dropped)), &|dropped| {
        let recorded = counted(sum(accounts().map(|account| account.recorded)), "record");
        format!("Full rings dropped {} of {recorded}; time without a stack shows as [lost].", number(dropped))
    });
    note(sum(accounts().map(|account| account.misuses)), &|misuses| {
        format!(
            "The host made {} that made no sense, so stacks may be wrong.",
            counted(misuses, "probe call")
        )
    });
    note(sum(runs.iter().map(|run| run.folded)), &|folded| {
        format!("A limit folded detail into [other] {}; totals are still right.", counted(folded, "time"))
    });
    // The only omission that is not a loss is a snapshot's, whose file has the timeline.
    // That of a rewritten file has its own note.
    let is_lost = !profile.timeline().samples.is_empty() && runs.iter().all(|run| run.rewritten_ns.is_none());
    note(profile.timeline().omitted * u64::from(is_lost), &|omitted| {
        format!("The timeline lacks its {}; record to a file to keep all.", counted(omitted, "oldest item"))
    });

    let time_from =
        |level: Level| sum(runs.iter().flat_map(|run| run.level_ns[level as usize..].iter().copied()));
    let figures =
        [(Level::Sample, "Samples"), (Level::Count, "Exact counts"), (Level::Time, "Exact durations")];
    for (level, what) in figures.into_iter().chain([(Level::Trace, "Trace records")]) {
        if profile.coverage(level) == Coverage::Partial {
            let (covered, all) = (duration(time_from(level)), duration(time_from(Level::Off)));
            notes.push(format!("{what} cover only {covered} of {all}; the rest was below level {level}."));
        }
    }
    if profile.bytecode_coverage() == Coverage::Partial && runs.iter().any(|run| !run.counts_bytecodes) {
        notes.push("Bytecode counts leave out the runs whose host does not report every bytecode.".into());
    }
    if let Some(range) = runs.iter().find_map(|run| run.labels.get(RANGE_LABEL)) {
        notes.push(format!("Only {} is shown; figures that carry no time are left out.", printable(range)));
    }
    notes
}

fn file_notes(runs: &[Run]) -> Vec<String> {
    let mut damages: Vec<_> = runs.iter().filter_map(|run| run.damage.as_ref()).collect();
    damages.sort_unstable();
    let named = damages.iter().take(NAMED).map(|damage| {
        let (path, cause, lost) = (printable(&damage.path), printable(&damage.cause), bytes(damage.bytes));
        format!(
            "{path} is damaged at byte {}: {cause}. Its last {lost} were not read.",
            number(damage.offset)
        )
    });
    let mut notes: Vec<_> = named.collect();
    if damages.len() > NAMED {
        notes.push(format!(
            "Not named here: {}.",
            counted((damages.len() - NAMED) as u64, "more damaged file")
        ));
    }
    let subject = |count: usize| match runs.len() {
        1 => "The run".into(),
        all => format!("{} of {} runs", number(count as u64), number(all as u64)),
    };
    let unfinished = runs.iter().filter(|run| !run.finished && run.damage.is_none()).count();
    if unfinished > 0 {
        notes.push(format!(
            "{} did not finish (still running, or killed), so the end is missing.",
            subject(unfinished)
        ));
    }
    let identities: BTreeSet<_> = runs.iter().map(Run::identity).collect();
    if identities.len() < runs.len() {
        let repeats = counted((runs.len() - identities.len()) as u64, "run");
        notes.push(format!("The same run was merged more than once: {repeats} too many."));
    }
    let limits: Vec<_> = runs.iter().filter_map(|run| run.file_limit_ns).collect();
    if let Some(&first) = limits.iter().min() {
        let (runs, first) = (subject(limits.len()), duration(first));
        notes.push(format!(
            "{runs} reached the file's size limit after {first}: the timeline and trace stop there."
        ));
    }
    let rewrites: Vec<_> = runs.iter().filter_map(|run| run.rewritten_ns).collect();
    if let Some(&last) = rewrites.iter().max() {
        let (runs, last) = (subject(rewrites.len()), duration(last));
        notes.push(format!(
            "{runs} rewrote a deleted, truncated or replaced file after {last}: totals are complete, but the \
             timeline and trace start there."
        ));
    }
    notes
}
