//! No host harms the process that it lives in.

use std::time::Duration;

use opscope::{Level, limits};

use super::*;

/// The memory that the process holds, in bytes.
fn resident() -> u64 {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix("VmRSS:")).unwrap();
    1024 * line.split_whitespace().next().unwrap().parse::<u64>().unwrap()
}

#[test]
fn each_of_256_threads_at_once_is_seen() {
    each_guest(|guest| {
        let profile = guest.record(Level::Count, threads(256), "units", 100);
        assert_eq!((profile.totals().threads.len(), calls_of(&profile, "unit")), (256, 25_600));
    });
}

#[test]
#[ignore = "it starts 10,000 interpreters of each kind"]
fn soak_ten_thousand_short_lived_threads_are_all_seen_and_leave_little_behind() {
    each_guest(|guest| {
        let profiler = guest.start(Level::Count);
        let churn = |pairs| {
            (0..pairs).for_each(|_| guest.run(&profiler, threads(2), "units", 3));
            profiler.snapshot();
            resident()
        };
        let (early, late) = (churn(1000), churn(4000));
        let profile = finish(&profiler);
        assert_eq!((profile.totals().threads.len(), calls_of(&profile, "unit")), (10_000, 30_000));
        // A thread keeps its rows. Its ring alone would be several times this.
        println!("{} bytes a thread", late.saturating_sub(early) / 8000);
        assert!(late.saturating_sub(early) / 8000 < 32_000);
        assert_eq!(std::fs::read_to_string("/proc/self/timers").unwrap(), "");
    });
}

#[test]
fn snapshots_only_grow_through_a_thousand_changes_of_level_and_the_guest_outlives_the_profiler() {
    each_guest(|guest| {
        let (profiler, is_over) = (guest.start(Level::Count), std::sync::OnceLock::new());
        std::thread::scope(|scope| {
            // The scene checks its own results.
            scope.spawn(|| {
                while is_over.get().is_none() {
                    guest.run(&profiler, threads(2), "recur", 1000);
                }
            });
            let mut counts = Vec::new();
            for (change, level) in Level::ALL.into_iter().cycle().enumerate() {
                profiler.set_level(level);
                std::thread::sleep(Duration::from_micros(200));
                counts.extend((change % 7 == 0).then(|| calls_of(&profiler.snapshot(), "fib")));
                if change >= 1000 && counts.last() > Some(&0) {
                    break;
                }
            }
            let finished = profiler.finish();
            is_over.set(()).unwrap();
            assert!(counts.is_sorted() && misuses(&finished.unwrap()) == 0, "{counts:?}");
        });
        guest.run(&profiler, threads(1), "recur", 10);
    });
}

#[test]
fn past_the_cap_on_stacks_totals_stay_right() {
    each_guest(|guest| {
        let profiler = guest.start(Options { max_stacks: 40, rate_hz: 10_000, ..Level::Count.into() });
        let mut runs = 0;
        while profiler.snapshot().runs()[0].folded == 0 {
            guest.run(&profiler, threads(1), "spread", 16);
            runs += 1;
            assert!(runs < 1000);
        }
        let profile = finish(&profiler);
        let wall: u64 = profile.totals().threads.values().map(|account| account.wall_ns).sum();
        assert_eq!((calls_of(&profile, "unit"), wall_by_stack(&profile).values().sum()), (runs << 16, wall));
    });
}

#[test]
#[ignore = "it loads a million chunks"]
fn soak_a_million_generated_functions_fold_into_other() {
    each_lua(|guest| {
        let count = limits::FUNCTIONS as u64 + 50_000;
        let profile = guest.record(Level::Count, threads(1), "generate", count);
        assert!(profile.symbols().functions().count() <= limits::FUNCTIONS && profile.runs()[0].folded > 0);
        assert_eq!(calls_of(&profile, "unit"), count);
    });
}

#[test]
fn a_million_finished_or_abandoned_coroutines_hold_no_memory() {
    each_lua(|guest| {
        let profiler = guest.start(Level::Count);
        let [early, late] = [150_000, 850_000].map(|count| {
            guest.run(&profiler, threads(1), "coroutines", count);
            resident()
        });
        assert_eq!(calls_of(&finish(&profiler), "unit"), 1_000_000);
        assert!(late < early + 16_000_000, "{early} grew to {late}");
    });
}

#[test]
#[allow(unsafe_code, reason = "the standard library cannot fork")]
fn a_child_of_fork_runs_its_guest_to_the_end_and_leaves_the_parents_file_whole() {
    each_guest(|guest| {
        let file = tempfile::NamedTempFile::new().unwrap();
        let profiler = guest.start(Options { output: Some(file.path().into()), ..Level::Trace.into() });
        guest.run(&profiler, threads(1), "units", 100);
        let mut status = -1;
        let worker = Worker { index: 0, count: 1, probe: profiler.probe() };
        // SAFETY: the child runs only the guest, and never returns into the tests.
        unsafe {
            let child = libc::fork();
            if child == 0 {
                // That is more than its ring holds, and nobody drains it.
                let play = || (guest.play)(&profiler, worker, "units", 300_000);
                let is_played = std::panic::catch_unwind(std::panic::AssertUnwindSafe(play)).is_ok();
                libc::_exit(i32::from(!is_played || profiler.finish().is_ok()));
            }
            (guest.play)(&profiler, worker, "units", 100);
            libc::waitpid(child, &mut status, 0);
        }
        finish(&profiler);
        let profile = opscope::file::read(file.path()).unwrap();
        assert_eq!((status, calls_of(&profile, "unit"), &profile.runs()[0].damage), (0, 200, &None));
    });
}
