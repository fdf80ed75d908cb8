//! Profiles recorded from a toy guest whose every step is known.

#![allow(dead_code, reason = "each test uses a part")]

use std::path::Path;

use opscope::{Definition, Function, Instruction, Level, Next, Probe, Profile, Profiler, Role, Source};

/// Runs a guest on one thread, named `main`.
pub fn record(options: impl Into<opscope::Options>, guest: impl FnOnce(&Profiler, &mut Probe)) -> Profile {
    let profiler = Profiler::start(options).unwrap();
    guest(&profiler, &mut profiler.probe_named("main"));
    profiler.finish().unwrap()
}

pub const PROGRAM: &str = "def count(n)\n\twhile n > 0\n    if n is odd: odd(n)\n    n -= 1\n  done\nend\n\ndef unused()\n  never\n";

/// Loads [`PROGRAM`], and returns `count` and `odd`.
pub fn load(profiler: &Profiler, source: &Source) -> [Function; 2] {
    let count = Definition::new("count").at(source, 1).instructions([
        Instruction::new(0, "TEST", 2).column(8),
        Instruction::new(1, "UNLESS", 2).column(2).branch([7]),
        Instruction::new(2, "IFEVEN", 3).column(5).branch([4]),
        Instruction::new(3, "CALL", 3).column(18),
        Instruction::new(4, "DEC", 4).column(7).next(Next::Jump(6)),
        Instruction { role: Role::Fused, ..Instruction::new(5, "OPERAND", 5) },
        Instruction::new(6, "JUMP", 4).column(11).next(Next::Jump(0)),
        Instruction::new(7, "RETURN", 6).column(1).next(Next::Leave),
    ]);
    profiler
        .register(Definition::new("unused").at(source, 8).instructions([Instruction::new(0, "RETURN", 9)]));
    [count, Definition::new("odd").kind(opscope::Kind::Native)]
        .map(|definition| profiler.register(definition))
}

pub fn count_down(probe: &mut Probe, [count, odd]: [Function; 2], from: u64) {
    probe.enter(count);
    for n in (1..=from).rev() {
        (0..3).for_each(|pc| probe.step(pc));
        if n % 2 == 1 {
            probe.step(3);
            probe.enter(odd);
            probe.exit();
        } else {
            probe.taken(2);
        }
        probe.step(4);
        probe.step(6);
    }
    probe.step(0);
    probe.step(1);
    probe.taken(1);
    probe.step(7);
    probe.exit();
}

/// [`PROGRAM`], counting down from `n`.
pub fn counted(options: impl Into<opscope::Options>, n: u64) -> Profile {
    record(options, |profiler, probe| count_down(probe, load(profiler, &Source::new("count.toy")), n))
}

/// Enters each function in turn, and leaves them all.
pub fn call(probe: &mut Probe, chain: &[Function]) {
    chain.iter().for_each(|function| probe.enter(*function));
    chain.iter().for_each(|_| probe.exit());
}

/// Options for level `time`, with a clock that only the dial moves.
pub fn timed(history: usize) -> (opscope::Options, opscope::Dial) {
    let (clock, dial) = opscope::Clock::manual();
    (opscope::Options { clock: Some(clock), history, ..Level::Time.into() }, dial)
}

/// A source that is really there.
pub fn saved(path: &Path, text: &str) -> Source {
    std::fs::write(path, text).unwrap();
    Source::with_text(path.to_str().unwrap(), text.as_bytes())
}
