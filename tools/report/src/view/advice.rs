//! Findings that follow from the counts. Time by opcode is skewed, so none rests on it.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Write;

use foldhash::{HashMap, HashSet};
use opscope::{Kind, Role};

use super::{ReceiverRow, ThreadRow, ViewError};
use crate::Report;
use crate::figures::{add_up, percent, ranked, sum};
use crate::table::row;
use crate::text::{Paint, bytes, counted, duration, number, position, printable};

/// Findings of one kind, at most.
const MOST: usize = 5;
/// Below this many dispatches, calls or bytecodes, nothing is hot.
const LEAST_COUNT: u64 = 1000;
/// Below this many samples, a share of time is mostly noise.
const LEAST_SAMPLES: u64 = 100;
/// A superinstruction must save this share of all dispatches.
const FUSION_PERCENT: f64 = 2.0;
/// A function to inline has at most so many instructions, and takes this share of all calls.
const SMALL: usize = 16;
const INLINING_PERCENT: f64 = 5.0;
/// A call site whose commonest class has more than this share is served well by a cache of one entry.
const MONOMORPHIC_PERCENT: f64 = 95.0;
const COLLECTOR_PERCENT: f64 = 10.0;
/// How far above the mean the busiest of a set of threads must be.
const IMBALANCE: f64 = 1.25;

row! {
    /// A finding.
    AdviceRow {
        /// `superinstruction`, `inlining`, `polymorphism`, `collector` or `imbalance`.
        kind: &'static str,
        /// What it is about: two opcodes, a function, a phase or a thread.
        subject: String,
        /// The file that it is in.
        file: Option<String>,
        /// The line there.
        line: Option<u32>,
        /// The count behind it: dispatches saved, calls, entries, or the thread's bytecodes.
        count: Option<u64>,
        /// The share that the evidence names.
        percent: Option<f64>,
        /// What was measured.
        evidence: String,
        /// What to try.
        advice: String,
    }
}

impl Report<'_> {
    /// What the profile gives reason to change. It is empty if there is nothing.
    pub fn advice(&self) -> Vec<AdviceRow> {
        [self.fusions(), self.inlinings(), self.polymorphic_sites(), self.collector(), self.imbalances()]
            .concat()
    }

    /// Takes the best pair again and again. An instruction can be part of only one, so the savings add up.
    fn fusions(&self) -> Vec<AdviceRow> {
        let all = self.all_bytecodes();
        let calls: HashSet<_> =
            self.totals.calls.keys().map(|call| (call.caller.function, call.pc)).collect();
        let mut steps = self.successions();
        // Other code runs between a call and its successor, and a branch may go elsewhere.
        steps.retain(|step| {
            let first = self.symbols[step.edge.function].instruction(step.edge.from);
            step.falls_through
                && first.is_some_and(|first| first.role != Role::Branch)
                && !calls.contains(&(step.edge.function, Some(step.edge.from)))
        });
        let mut findings = Vec::new();
        while findings.len() < MOST {
            let mut places = HashMap::<_, Vec<opscope::profile::Edge>>::default();
            for step in &steps {
                let same = places.entry(step.opcodes.map(|opcode| &self.symbols[opcode])).or_default();
                if same
                    .last()
                    .is_none_or(|last| (last.function, last.to) != (step.edge.function, step.edge.from))
                {
                    same.push(step.edge);
                }
            }
            let saving = |edges: &Vec<opscope::profile::Edge>| sum(edges.iter().map(|edge| edge.count));
            let Some(([first, second], edges)) = ranked(places, saving).into_iter().next() else { break };
            let (saved, share) = (saving(&edges), percent(saving(&edges), all).unwrap_or(0.0));
            if saved < LEAST_COUNT || share < FUSION_PERCENT {
                break;
            }
            let used: HashSet<_> = edges
                .iter()
                .flat_map(|edge| [(edge.function, edge.from), (edge.function, edge.to)])
                .collect();
            steps.retain(|step| {
                [step.edge.from, step.edge.to].iter().all(|&pc| !used.contains(&(step.edge.function, pc)))
            });
            let places = counted(edges.len() as u64, "place");
            findings.push(AdviceRow {
                kind: "superinstruction",
                subject: format!("{first} {second}"),
                count: Some(saved),
                percent: Some(share),
                evidence: format!(
                    "That saves {} of {} dispatches ({share:.1}%), at {places}.",
                    number(saved),
                    number(all)
                ),
                advice: format!("Fuse {first} and {second} into one instruction."),
                ..AdviceRow::default()
            });
        }
        findings
    }

    fn inlinings(&self) -> Vec<AdviceRow> {
        let mut callees = HashMap::<usize, (BTreeSet<usize>, u64, usize)>::default();
        for (call, count) in &self.totals.calls {
            let (callers, calls, size) = callees.entry(self.routines.of(call.callee.function)).or_default();
            callers.insert(self.routines.of(call.caller.function));
            *calls = calls.saturating_add(*count);
            let generator = call.transfer == opscope::profile::Transfer::Resume;
            *size = if generator {
                usize::MAX
            } else {
                self.symbols[call.callee.function].instructions.len().max(*size)
            };
        }
        let all = sum(self.totals.calls.values().copied());
        let finding = |(at, (callers, calls, size)): (usize, (BTreeSet<usize>, u64, usize))| {
            let (callee, caller, share) =
                (&self.routines[at], &self.routines[*callers.first()?], percent(calls, all)?);
            let is_code = |kind| matches!(kind, Kind::Guest | Kind::Block);
            let sole = callers.len() == 1
                && caller != callee
                && is_code(callee.kind)
                && caller.kind != Kind::Marker
                && caller.kind != Kind::Native;
            let hot = calls >= LEAST_COUNT && share >= INLINING_PERCENT;
            (self.shown[at] && sole && hot && (1..=SMALL).contains(&size)).then(|| AdviceRow {
                kind: "inlining",
                subject: callee.name.clone(),
                file: callee.file.clone(),
                line: callee.line,
                count: Some(calls),
                percent: Some(share),
                evidence: format!(
                    "It has {} and one caller, and takes {} ({share:.1}% of all).",
                    counted(size as u64, "instruction"),
                    counted(calls, "call")
                ),
                advice: format!("Inline {} into {}.", callee.name, caller.name),
            })
        };
        ranked(callees, |(_, calls, _)| *calls).into_iter().filter_map(finding).take(MOST).collect()
    }

    fn polymorphic_sites(&self) -> Vec<AdviceRow> {
        let finding = |receivers: Vec<ReceiverRow>| {
            let (site, calls) = (&receivers[0], sum(receivers.iter().map(|receiver| receiver.count)));
            let classes =
                ranked(add_up(receivers.iter().map(|row| (&row.receiver, row.count))), |count| *count);
            let share = |count| percent(count, calls).unwrap_or(0.0);
            let shares =
                classes.iter().take(3).map(|(class, count)| format!("{class} {:.0}%", share(*count)));
            let shares: Vec<_> = shares.chain((classes.len() > 3).then(|| "…".into())).collect();
            let pc = site.pc?;
            (calls >= LEAST_COUNT && share(classes[0].1) < MONOMORPHIC_PERCENT).then(|| AdviceRow {
                kind: "polymorphism",
                subject: site.function.clone(),
                file: site.file.clone(),
                line: site.line,
                count: Some(calls),
                percent: Some(share(classes[0].1)),
                evidence: format!(
                    "Its {} went to {} classes: {}.",
                    counted(calls, "call"),
                    site.classes,
                    shares.join(", ")
                ),
                advice: format!(
                    "Give the call at pc {pc} of {} a cache for several classes, or split it.",
                    site.function
                ),
            })
        };
        self.call_sites().into_iter().filter_map(finding).take(MOST).collect()
    }

    fn collector(&self) -> Vec<AdviceRow> {
        let mut phases = self.phases();
        let samples = sum(phases.iter().map(|phase| phase.samples));
        phases.retain(|phase| {
            let name = phase.phase.to_lowercase();
            name.split(|c: char| !c.is_alphabetic()).any(|word| word == "gc" || word.starts_with("collect"))
        });
        let ns = sum(phases.iter().map(|phase| phase.self_ns));
        let measured = samples >= LEAST_SAMPLES || phases.iter().all(|phase| phase.exact);
        let Some(share) = self.share(ns).filter(|&share| measured && share >= COLLECTOR_PERCENT) else {
            return Vec::new();
        };

        let mut evidence = format!("The collector took {} ({share:.1}% of the time).", duration(ns));
        let by_leaf =
            self.totals.allocations.iter().map(|(on, all)| (self.symbols[on.item].frame.function, all.bytes));
        let by_leaf = add_up(by_leaf.map(|(function, bytes)| (self.routines.of(function), bytes)));
        let all = sum(by_leaf.values().copied());
        let heaviest =
            ranked(by_leaf, |bytes| *bytes).first().map(|&(routine, bytes)| (&self.routines[routine], bytes));
        evidence.extend(heaviest.map(|(routine, most)| {
            format!(" {} allocated {} of {}.", routine.name, bytes(most), bytes(all))
        }));
        vec![AdviceRow {
            kind: "collector",
            subject: phases[0].phase.clone(),
            file: heaviest.and_then(|(routine, _)| routine.file.clone()),
            line: heaviest.and_then(|(routine, _)| routine.line),
            count: phases.iter().filter_map(|phase| phase.entries).reduce(u64::saturating_add),
            percent: Some(share),
            evidence,
            advice: "Allocate less, or let the heap grow further between collections.".into(),
        }]
    }

    /// Compares only the threads of a pool: those whose names differ in nothing but digits.
    fn imbalances(&self) -> Vec<AdviceRow> {
        let mut pools = BTreeMap::<_, Vec<ThreadRow>>::new();
        for thread in self.threads() {
            let name = thread.thread.replace(|c: char| c.is_ascii_digit(), "");
            pools.entry((thread.labels.clone(), name.trim().to_owned())).or_default().push(thread);
        }
        let work = |thread: &ThreadRow| thread.bytecodes.or(thread.cpu_ns).unwrap_or(thread.wall_ns);
        let amount = |work| if self.has_bytecodes { counted(work, "bytecode") } else { duration(work) };
        let finding = |pool: Vec<ThreadRow>| {
            let (most, least) = (pool.iter().max_by_key(|t| work(t))?, pool.iter().min_by_key(|t| work(t))?);
            let all = sum(pool.iter().map(work));
            let ratio = work(most) as f64 * pool.len() as f64 / all as f64;
            let measured = most.bytecodes.map_or(most.samples >= LEAST_SAMPLES, |count| count >= LEAST_COUNT);
            (measured && ratio >= IMBALANCE).then(|| AdviceRow {
                kind: "imbalance",
                subject: most.thread.clone(),
                count: most.bytecodes,
                percent: percent(work(most), all),
                evidence: format!(
                    "{} ran {}, {ratio:.1} times the mean of {} threads; {} ran {}.",
                    most.thread,
                    amount(work(most)),
                    pool.len(),
                    least.thread,
                    amount(work(least))
                ),
                advice: "Spread the work more evenly over the threads.".into(),
                ..AdviceRow::default()
            })
        };
        pools.into_values().filter_map(finding).take(MOST).collect()
    }
}

pub(super) fn write(report: &Report, out: &mut dyn Write) -> Result<(), ViewError> {
    let findings = report.advice();
    if findings.is_empty() {
        writeln!(out, "No findings.")?;
    }
    for finding in findings.iter().take(report.row_limit()) {
        let advice = report.paint().with(Paint::HEADING, printable(&finding.advice));
        let evidence = format!("{}  {}", finding.evidence, position(finding.file.as_deref(), finding.line));
        writeln!(out, "{advice}\n    {}", printable(evidence.trim_end()))?;
    }
    report.paint().left_out(findings.len().saturating_sub(report.row_limit()), out)?;
    if !report.has_calls && !report.has_bytecodes {
        writeln!(
            out,
            "Superinstructions, inlining and call sites were not looked at: record with --level count."
        )?;
    }
    Ok(())
}
