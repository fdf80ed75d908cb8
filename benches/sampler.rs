//! What the profiler's own threads cost, beside a thread that only sleeps at the same rate:
//! `cargo bench --bench sampler [-- RUNNING IDLE]`. It reads their CPU time from Linux's `/proc`.

use std::hint::black_box;
use std::sync::Barrier;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use opscope::{Definition, Options, Profiler, Threads};

const LENGTH: Duration = Duration::from_secs(3);

/// The CPU time of the threads whose names begin with `prefix`.
fn cpu_ns(prefix: &str) -> u64 {
    let of_thread = |task: std::fs::DirEntry| {
        let read = |file| std::fs::read_to_string(task.path().join(file)).ok();
        read("comm")?
            .starts_with(prefix)
            .then(|| read("schedstat")?.split(' ').next()?.parse::<u64>().ok())?
    };
    std::fs::read_dir("/proc/self/task").expect("this is Linux").flatten().filter_map(of_thread).sum()
}

/// The percentages of a core that the profiler and the empty loop take, and the ticks in a second.
fn measure(running: usize, idle: usize) -> [f64; 3] {
    let file = tempfile::NamedTempFile::new().unwrap();
    let profiler =
        Profiler::start(Options { output: Some(file.path().into()), ..Options::default() }).unwrap();
    let functions =
        ["a", "b", "c", "d"].map(|name| profiler.register(Definition::new(name).opcodes(["op"; 8])));
    let (done, gate) = (AtomicBool::new(false), Barrier::new(running + idle + 1));
    let work = |mut worker: opscope::Worker| {
        (0..10).for_each(|_| worker.probe.enter(functions[0]));
        gate.wait();
        while worker.index < running && !done.load(Relaxed) {
            for function in functions {
                worker.probe.enter(function);
                (0..8).for_each(|pc| worker.probe.step(black_box(pc)));
                worker.probe.exit();
            }
        }
        gate.wait();
    };
    let empty_loop = || {
        let mut wake_at = Instant::now();
        while !done.load(Relaxed) {
            wake_at = Instant::now().max(wake_at + Duration::from_micros(fastrand::u64(500..=1500)));
            std::thread::park_timeout(wake_at.saturating_duration_since(Instant::now()));
        }
    };
    let (percents, seconds) = std::thread::scope(|scope| {
        scope.spawn(|| {
            profiler.run_workers(Threads::Count((running + idle).try_into().unwrap()), work).unwrap()
        });
        std::thread::Builder::new().name("empty loop".into()).spawn_scoped(scope, empty_loop).unwrap();
        gate.wait();
        std::thread::sleep(LENGTH / 10);
        profiler.reset();
        let read = || (["opscope", "empty loop"].map(cpu_ns), Instant::now());
        let ((before, start), (), (after, end)) = (read(), std::thread::sleep(LENGTH), read());
        profiler.pause();
        done.store(true, Relaxed);
        gate.wait();
        let seconds = (end - start).as_secs_f64();
        ([0, 1].map(|which| (after[which] - before[which]) as f64 / 1e7 / seconds), seconds)
    });
    let samples: u64 =
        profiler.finish().unwrap().totals().signatures.values().map(|weight| weight.samples).sum();
    [percents[0], percents[1], samples as f64 / (running + idle) as f64 / seconds]
}

fn main() {
    println!("running    idle   % of a core   empty loop   ticks a second   µs a tick");
    let cases = match Vec::from_iter(std::env::args().filter_map(|number| number.parse().ok()))[..] {
        [running, idle] => vec![(running, idle)],
        _ => vec![(1, 0), (2, 0), (16, 0), (64, 0), (256, 0), (1, 255)],
    };
    for (running, idle) in cases {
        let [ours, empty, ticks] = measure(running, idle);
        println!("{running:7}{idle:8}{ours:14.2}{empty:13.2}{ticks:17.0}{:12.1}", ours * 1e4 / ticks);
    }
    println!(
        "Targets: within one point of the empty loop on 1 and 2; no faster than linear; idle ones nearly free."
    );
}
