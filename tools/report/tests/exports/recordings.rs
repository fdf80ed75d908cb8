//! Awkward runs of the real library, each recorded into a file of its name.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use opscope::{Clock, Definition, Function, Instruction, Level, Options, Priority, Probe, Profiler, Source};

use crate::guest::saved;
use crate::sketch::Sketch;

pub const HOSTILE: [&str; 18] = [
    "a;b",
    "tab\there",
    "two\nlines",
    "ends in 12",
    "</script><b>",
    "<lambda>",
    "\u{1b}[31mred",
    "=1+1",
    "bad \u{fffd}\u{ffff}",
    "🔥 hot",
    "# comment",
    "",
    " padded ",
    "kernel_[k]",
    "12,34",
    "(7) \"quoted\\",
    "twin",
    "twin",
];

fn record(
    folder: &Path,
    name: &str,
    options: Options,
    guest: impl FnOnce(&Profiler, &mut Probe, &Source),
) -> PathBuf {
    let path = folder.join(format!("{name}.opscope"));
    let source = saved(&folder.join("é è.toy"), &"code\n".repeat(99));
    let profiler = Profiler::start(Options { output: Some(path.clone()), ..options }).unwrap();
    guest(&profiler, &mut profiler.probe_named("main\n<\"thread\">"), &source);
    profiler.finish().unwrap();
    path
}

fn function(profiler: &Profiler, source: &Source, name: &str, line: u32) -> Function {
    profiler.register(Definition::new(name).at(source, line).instructions([Instruction::new(0, "OP", line)]))
}

/// Stands still until the sampler has seen it, however busy the machine is.
fn be_sampled(profiler: &Profiler) {
    let samples =
        || profiler.snapshot().totals().signatures.values().map(|weight| weight.samples).sum::<u64>();
    let (before, started) = (samples(), Instant::now());
    while samples() < before + 4 {
        assert!(started.elapsed().as_secs() < 60, "no sample came");
        std::thread::sleep(Duration::from_millis(2));
    }
}

/// `main` calls a function of each hostile name, in a phase and with a message of that name.
pub fn hostile(folder: &Path) -> PathBuf {
    let labels = [("process".into(), "<b>\"\n".into()), ("thread".into(), "\u{1b}".into())].into();
    record(folder, "hostile", Options { labels, ..Level::Trace.into() }, |profiler, probe, source| {
        probe.enter(function(profiler, source, "main", 1));
        for (name, line) in HOSTILE.into_iter().zip(2..) {
            probe.enter(function(profiler, source, name, line));
            probe.step(0);
            let outer = probe.enter_phase(profiler.phase(name));
            probe.log(Priority::Warning, name, name, line);
            be_sampled(profiler);
            probe.leave_phase(outer);
            probe.exit();
        }
        probe.exit();
    })
}

/// `root`, then `r` 100,000 times, then `leaf`.
pub fn deep(folder: &Path, level: Level) -> PathBuf {
    record(folder, "deep", level.into(), |profiler, probe, source| {
        let [root, r, leaf] =
            [("root", 1), ("r", 2), ("leaf", 3)].map(|(name, line)| function(profiler, source, name, line));
        for function in [root].into_iter().chain(std::iter::repeat_n(r, 100_000)).chain([leaf]) {
            probe.enter(function);
            probe.step(0);
        }
        be_sampled(profiler);
        probe.unwind(0);
    })
}

/// An idle thread, in a run that is over before the first tick.
pub fn idle(folder: &Path) -> PathBuf {
    record(folder, "idle", Options { rate_hz: 1, ..Level::Trace.into() }, |profiler, _, source| {
        function(profiler, source, "unused", 1);
    })
}

/// A trace that outruns its ring.
pub fn dropped(folder: &Path) -> PathBuf {
    record(
        folder,
        "dropped",
        Options { lossy: true, rate_hz: 1, ..Level::Trace.into() },
        |profiler, probe, source| {
            let [outer, inner] =
                [("outer", 1), ("inner", 2)].map(|(name, line)| function(profiler, source, name, line));
            let lost = || profiler.snapshot().totals().threads.values().map(|it| it.dropped).sum::<u64>();
            let (ballast, mut messages) = ("x".repeat(4000), 0);
            probe.enter(outer);
            // Long messages fill the ring faster than any record. Losses beyond them are the trace's.
            while lost() <= messages {
                assert!(messages < 100_000, "the ring never filled");
                for _ in 0..500 {
                    (0..4).for_each(|_| probe.log(Priority::Debug, &ballast, "", 0));
                    probe.enter(inner);
                    (0..20).for_each(|_| probe.step(0));
                    probe.exit();
                }
                messages += 2000;
            }
            probe.enter(inner);
            probe.exit();
            probe.exit();
        },
    )
}

/// A scripted run, in which time passes only when the guest says so.
pub fn scripted(folder: &Path, guest: impl FnOnce(&Profiler, &mut Probe, &Source, &dyn Fn(i64))) -> PathBuf {
    let (clock, dial) = Clock::manual();
    record(
        folder,
        "scripted",
        Options { clock: Some(clock), ..Level::Trace.into() },
        |profiler, probe, source| {
            guest(profiler, probe, source, &|ns| dial.advance(ns));
            dial.advance(1);
        },
    )
}

/// Over three minutes of samples that keep changing between twelve stacks.
pub fn long() -> Sketch {
    let (mut sketch, mut random) = (Sketch::sampled(), fastrand::Rng::with_seed(3));
    let thread = sketch.thread("main");
    let stacks: Vec<_> = (0..12)
        .map(|at| sketch.stack((0..4).map(|depth| format!("f{}_{depth}", at % (3 * depth + 3)))))
        .collect();
    (0..200_000)
        .for_each(|_| sketch.sample(thread, stacks[random.usize(..12)], random.u64(900_000..1_100_000)));
    sketch
}

#[test]
#[ignore = "it only leaves profiles for .ci/readers"]
fn leave_for_the_readers() {
    let folder =
        PathBuf::from(std::env::var_os("OPSCOPE_PROFILES").expect("OPSCOPE_PROFILES names a folder"));
    _ = (hostile(&folder), deep(&folder, Level::Time), idle(&folder), dropped(&folder));
    opscope::file::write(folder.join("long.opscope"), &long().finish()).unwrap();
    opscope::file::write(folder.join("blank.opscope"), &Sketch::sampled().finish()).unwrap();
}
