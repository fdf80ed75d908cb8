//! All that the profiler is told from outside the dispatch loop.

use opscope::{
    Counter, Definition, DispatchLoop, Function, Instruction, Next, NullProbe, Phase, Priority, Probe,
    Profiler, Watermark,
};

use crate::Error;
use crate::op::{Op, Service};
use crate::scanner::Place;

/// What the interpreter can be busy with: its phases.
#[derive(Clone, Copy)]
pub enum Work {
    Input,
    Compile,
    LookUp,
    Define,
    Execute,
    Memory,
    Output,
}

const PHASES: [&str; 7] =
    ["input", "compile", "dictionary look-up", "dictionary add", "execute", "memory", "output"];

/// Its counters, besides the profiler's own for memory.
#[derive(Clone, Copy)]
pub enum Tally {
    LookUps,
    Misses,
    Compilations,
    BytesPrinted,
}

const COUNTERS: [&str; 4] = ["look-ups", "look-up misses", "compilations", "bytes printed"];

/// A profiler, or none.
#[derive(Default)]
pub struct Observer<'p>(Option<Attached<'p>>);

struct Attached<'p> {
    profiler: &'p Profiler,
    probe: &'p mut Probe,
    phases: [Phase; PHASES.len()],
    counters: [Counter; COUNTERS.len()],
}

impl<'p> Observer<'p> {
    pub fn new(profiler: &'p Profiler, probe: &'p mut Probe) -> Self {
        let phases = PHASES.map(|name| profiler.phase(name));
        let counters = COUNTERS.map(|name| profiler.counter(name));
        probe.set(Watermark::HEAP, 0);
        Observer(Some(Attached { profiler, probe, phases, counters }))
    }

    pub fn tell(&mut self, tell: impl FnOnce(&mut Probe)) {
        if let Some(attached) = &mut self.0 {
            tell(attached.probe);
        }
    }

    /// Runs the loop that is compiled for the profiler's mode, or the one without probes.
    pub fn dispatch<L: DispatchLoop>(&mut self, machine: &mut L) -> L::Output {
        match &mut self.0 {
            Some(attached) => attached.probe.dispatch(machine),
            None => machine.run(NullProbe).expect("the null probe never changes its mode"),
        }
    }

    /// Equal definitions get one handle, so the counts of all threads and of a file loaded twice add up.
    pub fn register(&self, definition: Definition, code: &[Op], places: &[Place]) -> Function {
        let Some(Attached { profiler, .. }) = self.0 else { return Function(0) };
        let instructions = (0..).zip(code).zip(places).map(|((pc, op), place)| describe(pc, *op, *place));
        profiler.register(definition.instructions(instructions))
    }

    /// Returns the phase that it interrupts, for [`Probe::leave_phase`].
    pub fn begin(&mut self, work: Work) -> Phase {
        self.0
            .as_mut()
            .map_or(Phase::NONE, |attached| attached.probe.enter_phase(attached.phases[work as usize]))
    }

    pub fn count(&mut self, tally: Tally, more: usize) {
        if let Some(attached) = &mut self.0 {
            attached.probe.count(attached.counters[tally as usize], more as u64);
        }
    }

    /// The data space has changed by `bytes`, to `total`.
    pub fn allotted(&mut self, bytes: i64, total: i64) {
        self.tell(|probe| {
            if bytes > 0 {
                probe.allocated(bytes as u64);
            }
            probe.set(Watermark::HEAP, total);
        });
    }

    /// Saves every thread's flight recorder, logs the error, and abandons the calls and phases that it ended.
    pub fn failed(&mut self, error: &Error) {
        if let Some(Attached { profiler, probe, .. }) = &mut self.0 {
            profiler.save_history(&error.to_string());
            probe.log(Priority::Error, &error.fault.to_string(), &error.file, error.line);
            probe.unwind(0);
            if probe.phase() != Phase::NONE {
                probe.leave_phase(Phase::NONE);
            }
        }
    }
}

/// With its successors known, the profiler derives every edge and pair from the sites and taken branches.
fn describe(pc: u32, op: Op, place: Place) -> Instruction<&'static str> {
    let instruction = Instruction::new(pc, op.opcode(), place.line).column(place.column);
    match op {
        Op::If(to) | Op::Until(to) | Op::MaybeDo(to) | Op::Loop(to) | Op::PlusLoop(to) => {
            instruction.branch([to])
        }
        Op::Else(to) | Op::Again(to) | Op::Leave(to) => instruction.next(Next::Jump(to)),
        Op::Exit | Op::Service(Service::Abort(_) | Service::Bye) => instruction.next(Next::Leave),
        _ => instruction,
    }
}
