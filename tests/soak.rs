//! A long run with thread churn, snapshots and changes of level. `OPSCOPE_SOAK_SECONDS` sets its length.

#[path = "support/heap.rs"]
#[allow(dead_code)]
mod heap;
#[allow(dead_code)]
mod support;

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use opscope::profile::Account;
use opscope::{Function, Level, Options, Probe, Profiler, Task, Watermark, limits};
use support::*;

fn guest(probe: &mut Probe, function: Function, task: &mut Task, n: u64) {
    probe.resume(task);
    fib(probe, function, n);
    probe.suspend(task);
    probe.allocated(4096);
    probe.set(Watermark::HEAP, fastrand::i64(0..1 << 20));
}

#[test]
#[ignore = "takes ten minutes; .ci/soak runs it"]
fn soak_holds_memory_flat_and_accounts_for_every_record() {
    let seconds = std::env::var("OPSCOPE_SOAK_SECONDS").map_or(600, |seconds| seconds.parse().unwrap());
    let (options, output) =
        with_file(Options { history: 100, max_file_bytes: 64 << 20, ..Options::default() });
    let profiler = Profiler::start(options).unwrap();
    let (function, done) = (register_fib(&profiler), AtomicBool::new(false));
    let [threads_born, changes, snapshots] = [0; 3].map(AtomicU64::new);
    let repeat = |count: &AtomicU64, pause: Duration, work: &mut dyn FnMut()| {
        while !done.load(Relaxed) {
            work();
            count.fetch_add(1, Relaxed);
            std::thread::sleep(pause);
        }
    };
    let short_lived = || guest(&mut profiler.probe(), function, &mut Task::new(), 6);
    let mut counted = 0;

    let tenths = std::thread::scope(|scope| {
        scope.spawn(|| {
            let (mut probe, mut task) = (profiler.probe_named("resident"), Task::new());
            repeat(&AtomicU64::new(0), Duration::from_micros(200), &mut || {
                guest(&mut probe, function, &mut task, 18)
            });
        });
        scope.spawn(|| {
            repeat(&threads_born, Duration::from_micros(500), &mut || {
                std::thread::scope(|scope| scope.spawn(short_lived).join()).unwrap();
            });
        });
        scope.spawn(|| {
            repeat(&changes, Duration::from_millis(20), &mut || {
                profiler.set_level(Level::ALL[fastrand::usize(..5)]);
                profiler.set_history(fastrand::bool());
            });
        });
        scope.spawn(|| {
            repeat(&snapshots, Duration::from_secs(1), &mut || {
                let now = profiler.snapshot().totals().sites.values().sum();
                assert!(std::mem::replace(&mut counted, now) <= now);
            });
        });
        // Each thread keeps rows of its own, up to the limit. From there on nothing should grow.
        while threads_born.load(Relaxed) < limits::THREADS as u64 + 1000 {
            std::thread::sleep(Duration::from_millis(100));
        }
        let tenths = [0; 10].map(|_| heap::live_bytes_while(Duration::from_secs(seconds) / 10));
        done.store(true, Relaxed);
        tenths
    });

    let profile = profiler.finish().unwrap();
    let Account { recorded, dropped, .. } = total_account(&profile);
    println!("{threads_born:?} threads, {changes:?} changes of level, {snapshots:?} snapshots");
    println!(
        "{recorded} records, {dropped} dropped; KiB of heap in each tenth: {:?}",
        tenths.map(|bytes| bytes >> 10)
    );
    assert_accounts_balance(&profile);
    assert!(recorded > 0 && profile.totals().threads.len() == limits::THREADS + 1);
    let least = |tenths: &[usize]| *tenths.iter().min().unwrap();
    assert!(least(&tenths[7..]) < least(&tenths[..3]) + (1 << 20), "{tenths:?}");
    assert_eq!(opscope::file::read_totals(output.path()).unwrap().totals(), profile.totals());
}
