//! The [`cases`] through the Rust interface: `cargo bench --bench wide`.

mod cases;

use opscope::overhead::Cost;
use opscope::{Definition, Function, Options, Probe, Profiler, Task, Watermark};

fn register(profiler: &Profiler, count: usize) -> Vec<Function> {
    (0..count).map(|n| profiler.register(Definition::new(&format!("f{n}")).opcodes(["op"; 4]))).collect()
}

fn call(probe: &mut Probe, callee: impl Into<opscope::Callee>) {
    probe.enter(callee);
    probe.step(0);
    probe.exit();
}

fn recursion(profiler: &Profiler, probe: &mut Probe, depth: usize, calls: usize) {
    let function = register(profiler, 1)[0];
    for _ in 0..calls / depth {
        (0..depth).for_each(|_| _ = (probe.enter(function), probe.step(0)));
        (0..depth).for_each(|_| probe.exit());
    }
}

/// Each calls the next, ten deep.
fn many_functions(profiler: &Profiler, probe: &mut Probe, count: usize, calls: usize) {
    for chain in register(profiler, count).chunks(10).cycle().take(calls / 10) {
        chain.iter().for_each(|function| _ = (probe.enter(*function), probe.step(0)));
        chain.iter().for_each(|_| probe.exit());
    }
}

fn megamorphic(profiler: &Profiler, probe: &mut Probe, callees: usize, calls: usize) {
    let (functions, mut random) = (register(profiler, callees), fastrand::Rng::with_seed(1));
    (0..calls).for_each(|_| call(probe, functions[random.usize(..callees)]));
}

fn receivers(profiler: &Profiler, probe: &mut Probe, count: usize, calls: usize) {
    let (function, mut random) = (register(profiler, 1)[0], fastrand::Rng::with_seed(1));
    let classes = Vec::from_iter((0..count).map(|n| profiler.name(&format!("C{n}"))));
    (0..calls).for_each(|_| call(probe, function.on(classes[random.usize(..count)])));
}

fn coroutines(profiler: &Profiler, probe: &mut Probe, count: usize, depth: usize, switches: usize) {
    let (function, mut tasks) = (register(profiler, 1)[0], Vec::from_iter((0..count).map(|_| Task::new())));
    for switch in 0..switches {
        let task = &mut tasks[switch % count];
        probe.resume(task);
        (probe.depth()..depth).for_each(|_| probe.enter(function));
        probe.suspend(task);
    }
}

fn allocations(profiler: &Profiler, probe: &mut Probe, bytes: usize, count: usize) {
    register(profiler, 10).into_iter().for_each(|function| probe.enter(function));
    (0..count).for_each(|_| _ = (probe.allocated(bytes as u64), probe.adjust(Watermark::HEAP, bytes as i64)));
}

fn probes(profiler: &Profiler, _: &mut Probe, calls: usize, count: usize) {
    let functions = register(profiler, calls);
    for mut probe in (0..count).map(|_| profiler.probe()) {
        functions.iter().for_each(|function| call(&mut probe, *function));
    }
}

fn main() {
    cases::print(|(guest, size, operations), level, file| {
        let cost = Cost::of(|| {
            let options = Options { output: Some(file.into()), ..level.into() };
            let (profiler, mut probe) = opscope::start(options).unwrap();
            let guest: fn(&Profiler, &mut Probe, usize, usize) = match guest {
                "recursion" => recursion,
                "functions" => many_functions,
                "callees" => megamorphic,
                "receivers" => receivers,
                "coroutines" => {
                    |profiler, probe, count, switches| coroutines(profiler, probe, count, 2, switches)
                }
                "deep coroutines" => {
                    |profiler, probe, depth, switches| coroutines(profiler, probe, 2, depth, switches)
                }
                "allocations" => allocations,
                "probes" => probes,
                other => panic!("there is no guest named {other}"),
            };
            guest(&profiler, &mut probe, size, operations);
            drop(probe);
        });
        cost.cpu.unwrap_or(cost.wall)
    });
}
