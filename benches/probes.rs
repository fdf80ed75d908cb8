//! What each probe costs at each level, with the sampler running: `cargo bench --bench probes`.

#![allow(missing_docs, reason = "criterion's macro defines a public function")]

use std::hint::black_box;
use std::time::Duration;

use criterion::{Criterion, criterion_group, criterion_main};
use opscope::{Definition, Function, Level, Probe, Task, Watermark};

type Operation = fn(&mut Probe, Function, &mut Task);

const OPERATIONS: [(&str, Operation); 5] = [
    ("enter and exit", |probe, function, _| {
        probe.enter(function);
        black_box(&mut *probe).exit();
    }),
    ("tail call", |probe, function, _| probe.tail_call(function)),
    ("eight steps", |probe, _, _| (0..8).for_each(|pc| black_box(&mut *probe).step(pc))),
    ("allocation", |probe, _, _| {
        probe.allocated(48);
        probe.set(Watermark::HEAP, 4096);
    }),
    ("resume and suspend", |probe, _, task| {
        probe.resume(task);
        probe.suspend(task);
    }),
];

fn probes(criterion: &mut Criterion) {
    for (name, operation) in OPERATIONS {
        let mut group = criterion.benchmark_group(name);
        group.warm_up_time(Duration::from_millis(100)).measurement_time(Duration::from_millis(400));
        for level in Level::ALL {
            let (profiler, mut probe) = opscope::start(level).unwrap();
            let (function, mut task) =
                (profiler.register(Definition::new("f").opcodes(["op"; 8])), Task::new());
            probe.enter(function);
            probe.resume(&mut task);
            (0..2).for_each(|_| probe.enter(function));
            probe.suspend(&mut task);
            group.bench_function(level.name(), |bencher| {
                bencher.iter(|| operation(&mut probe, function, &mut task))
            });
        }
    }
}

criterion_group!(benches, probes);
criterion_main!(benches);
