//! A large profile with the shape of a real one: deep shared trunks, and a long tail of rare stacks.

use foldhash::HashSet;
use opscope::Profile;
use opscope::profile::{Signature, Site, Weight};
use opscope::symbols::{FunctionInfo, Instruction, Source};

use crate::sketch::Sketch;

const FUNCTIONS: usize = 5000;
const THREADS: usize = 4;
const TICK_NS: u64 = 1_000_000;

/// Samples threads that wander up and down a call graph, until they have had so many distinct stacks.
pub fn with_stacks(stacks: usize) -> Profile {
    let mut sketch = Sketch::sampled();
    let symbols = &mut sketch.symbols;
    let opcode = symbols.add_name("WORK");
    let function = |n: usize| {
        let source = Some(symbols.add_source(Source::new(format!("src/module_{}.lua", n / 50))));
        let (name, line) = (format!("module_{}.function_{n}", n / 50), 1 + 10 * (n as u32 % 50));
        let instructions = vec![Instruction::new(0, opcode, line + 1)];
        symbols.add_function(FunctionInfo { name, source, line, instructions, ..FunctionInfo::default() })
    };
    let functions: Vec<_> = (0..FUNCTIONS).map(function).collect();
    let root = symbols.add_stack(None, functions[0].into());
    let mut threads: Vec<_> =
        (0..THREADS).map(|n| (sketch.thread(&format!("worker {n}")), vec![(0, root)])).collect();

    let (mut random, mut seen) = (fastrand::Rng::with_seed(1), HashSet::default());
    while seen.len() < stacks {
        let (thread, path) = &mut threads[sketch.timeline.samples.len() % THREADS];
        let returns = if random.usize(..40) == 0 { random.usize(..path.len()) } else { random.usize(..5) };
        path.truncate(path.len().saturating_sub(returns).max(1));
        for _ in 0..random.usize(..6).min(60 - path.len()) {
            // Each function has eight callees, and calls the first far more often than the last.
            let (caller, below) = path[path.len() - 1];
            let callee = (caller * 31 + 1 + (random.f64().powi(3) * 8.0) as usize * 577) % FUNCTIONS;
            path.push((callee, sketch.symbols.add_stack(Some(below), functions[callee].into())));
        }
        let (thread, (_, stack)) = (*thread, path[path.len() - 1]);
        seen.insert(stack);

        let wall_ns = TICK_NS / 2 + random.u64(..TICK_NS);
        let weight = Weight { samples: 1, wall_ns, cpu_ns: wall_ns - random.u64(..TICK_NS / 10) };
        let signature = Signature { thread, stack, pc: Some(0), phase: None, task: None };
        let site = Site { thread, frame: sketch.symbols[stack].frame, pc: 0, opcode };
        sketch.weigh(signature, Some(site), weight);
    }
    sketch.finish()
}
