//! The time and memory of reading a file and writing a view of it, from a typical profile up to a million
//! distinct stacks.

#[path = "support/measure.rs"]
mod measure;
#[path = "../tests/support/sketch.rs"]
mod sketch;

use std::io;

use measure::measure;
use opscope::profile::{Allocated, Call, On, Signature, Site, Transfer, Weight};
use opscope::symbols::{FunctionId, FunctionInfo, Symbols};
use opscope::{Instruction, Level, Profile, Source, file};
use opscope_report::diff::Diff;
use opscope_report::table::Format;
use opscope_report::{Options, Report, View};
use sketch::Sketch;

/// Distinct stacks. The first is a typical profile's.
const SIZES: [usize; 3] = [10_000, 100_000, 1_000_000];
const STACKS_PER_FUNCTION: usize = 50;
const INSTRUCTIONS: u32 = 40;
const THREADS: usize = 8;
const TYPICAL_MS: f64 = 100.0;

/// A program whose functions, instructions and calls grow with its stacks, recorded at level `count`.
fn profile(stacks: usize) -> Profile {
    let (mut random, mut sketch) = (fastrand::Rng::with_seed(1), Sketch::new(Level::Count));
    let threads: Vec<_> = (0..THREADS).map(|at| sketch.thread(&format!("worker {at}"))).collect();
    let Sketch { symbols, totals, .. } = &mut sketch;
    let functions: Vec<_> = (0..stacks / STACKS_PER_FUNCTION).map(|at| function(symbols, at)).collect();

    let mut known = Vec::new();
    for at in 0..stacks {
        // A parent from among all earlier stacks makes the depth grow with the logarithm of their number.
        let parent = (at > 0).then(|| known[random.usize(..at)]);
        let frame = functions[random.usize(..functions.len())].into();
        let (stack, thread, pc) =
            (symbols.add_stack(parent, frame), threads[at % THREADS], random.u32(..INSTRUCTIONS));
        known.push(stack);

        let samples = 1 + 1000 / random.u64(1..1000);
        let weight = Weight { samples, wall_ns: samples * 1_000_000, cpu_ns: samples * 900_000 };
        let site =
            Site { thread, frame, pc, opcode: symbols[frame.function].instructions[pc as usize].opcode };
        totals.signatures.insert(Signature { thread, stack, pc: Some(pc), phase: None, task: None }, weight);
        totals.positions.insert(site, weight);
        totals.sites.insert(site, samples * 1000);
        totals.threads.entry(thread).or_default().wall_ns += weight.wall_ns;
        if at % 4 == 0 {
            let caller = parent.map_or(frame, |parent| symbols[parent].frame);
            totals.calls.insert(
                Call { thread, caller, pc: Some(pc), callee: frame, transfer: Transfer::Call },
                samples,
            );
            totals.allocations.insert(
                On { thread, item: stack },
                Allocated { samples, count: samples, bytes: samples << 12 },
            );
        }
    }
    sketch.finish()
}

fn function(symbols: &mut Symbols, at: usize) -> FunctionId {
    let source = Some(symbols.add_source(Source::new(format!("src/module_{}.lua", at / 20))));
    let line = 1 + 20 * (at % 20) as u32;
    let instruction = |pc: u32| {
        let opcode = symbols.add_name(&format!("OP{}", (at * 7 + pc as usize * 13) % 80));
        let plain = Instruction::new(pc, opcode, line + pc / 4);
        if pc % 8 == 7 { plain.branch([pc - 5]) } else { plain }
    };
    let instructions = (0..INSTRUCTIONS).map(instruction).collect();
    symbols.add_function(FunctionInfo {
        name: format!("function_{at}"),
        source,
        line,
        instructions,
        ..FunctionInfo::default()
    })
}

type Job = Box<dyn Fn(&Profile)>;

fn jobs() -> Vec<(String, Job)> {
    let view = |view: View, format, options: Options| -> Job {
        Box::new(move |profile| {
            view.write(&Report::with(profile, options.clone()), format, &mut io::sink()).unwrap()
        })
    };
    let diff = |profile: &Profile| {
        Diff::new(&Report::new(profile), &Report::new(profile)).write(None, &mut io::sink()).unwrap();
    };
    let bottom_up = Options { bottom_up: true, min_percent: 0.5, ..Options::default() };
    let mut jobs: Vec<(String, Job)> = vec![
        ("summary".into(), Box::new(|profile| drop(opscope_report::summary(profile)))),
        ("diff".into(), Box::new(diff)),
        ("tree, bottom-up".into(), view(View::Tree, None, bottom_up)),
    ];
    use View::*;
    let all_rows = [Functions, Lines, Pairs, Source, Calls, Tree, Allocations, Advice];
    jobs.extend(
        all_rows.map(|each| (format!("{each}, as JSON"), view(each, Some(Format::Json), Options::default()))),
    );
    jobs
}

/// The median milliseconds and the peak mebibytes of some work on so many stacks.
fn cost(stacks: usize, work: impl FnMut()) -> (f64, f64) {
    let (ms, peak) = measure((300_000 / stacks).clamp(1, 9), work);
    (ms, peak / f64::from(1 << 20))
}

fn main() {
    let (folder, jobs) = (tempfile::tempdir().unwrap(), jobs());
    let path = folder.path().join("profile");
    let columns = SIZES.map(|stacks| {
        file::write(&path, &profile(stacks)).unwrap();
        let mut read = None;
        let reading = cost(stacks, || {
            read = None;
            read = Some(file::read_totals(&path).unwrap());
        });
        let views = jobs.iter().map(|(_, job)| cost(stacks, || job(read.as_ref().unwrap())));
        [reading].into_iter().chain(views).collect::<Vec<_>>()
    });

    let header: String = SIZES.iter().map(|stacks| format!("{:>23}", format!("{stacks} stacks"))).collect();
    println!("{:20}{header}   exponent: time  memory", "");
    let (mut steepest, span) = (0.0_f64, (SIZES[2] / SIZES[0]) as f64);
    for (row, name) in
        ["reading the file"].into_iter().chain(jobs.iter().map(|(name, _)| &**name)).enumerate()
    {
        let figures = columns.each_ref().map(|column| column[row]);
        let cells: String = figures.iter().map(|(ms, mib)| format!("{ms:>9.1} ms{mib:>7.1} MiB")).collect();
        let [small, _, large] = figures;
        let [time, memory] = [large.0 / small.0, large.1 / small.1].map(|growth| growth.log(span));
        println!("{name:20}{cells}   {time:>14.2} {memory:>7.2}");
        steepest = steepest.max(time).max(memory);
    }
    let slowest = columns[0][0].0 + columns[0][1..].iter().map(|(ms, _)| *ms).fold(0.0, f64::max);
    let verdict = if slowest < TYPICAL_MS { "met" } else { "missed" };
    println!(
        "\nTarget: under {TYPICAL_MS} ms on the typical profile. Reading and the slowest view: {slowest:.1} ms, {verdict}."
    );
    println!("Target: linear, an exponent of 1. The steepest: {steepest:.2}.");
}
