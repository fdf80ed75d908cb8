//! No host gives a wrong answer.

use std::time::{Duration, Instant};

use opscope::profile::Activity;
use opscope::{Level, Threads};

use super::*;

/// Asserts the share of CPU time that `part` has of `part` and `rest`, with every core busy.
///
/// A busy machine gives fewer and heavier samples, so their number proves nothing. The scene is played until
/// the spread between its runs puts the standard error at a fifth of the margin. For 2 points and a share of
/// 75% that takes 12,000 even samples. A share within three errors of the margin's edge, on either side, is
/// played on, down to an error of a twentieth.
fn assert_share(guest: &Guest, scene: &str, [part, rest]: [&str; 2], percent: f64, margin: f64) {
    let (profiler, mut runs, mut sum) = (guest.start(at_rate(3000)), Vec::new(), [0.0; 2]);
    let share = loop {
        guest.run(&profiler, Threads::All, scene, 200);
        let profile = profiler.snapshot();
        let now = [self_cpu(&profile, part), self_cpu(&profile, part) + self_cpu(&profile, rest)];
        runs.push([now[0] - sum[0], now[1] - sum[1]]);
        sum = now;
        let share = sum[0] / sum[1];
        let squares: f64 = runs.iter().map(|[part, whole]| (part - share * whole).powi(2)).sum();
        let (error, off) = (100.0 * squares.sqrt() / sum[1], (100.0 * share - percent).abs());
        let enough = ((off - margin).abs() / 3.0).clamp(margin / 20.0, margin / 5.0);
        if runs.len() >= 16 && error <= enough {
            break 100.0 * share;
        }
        assert!(runs.len() < 100 || sum[1] > 0.0, "{:?}", wall_by_stack(&profile));
    };
    println!("{scene}: {part} has {share:.2}% after {} runs", runs.len());
    assert!((share - percent).abs() < margin, "{:?} gives {share:.2}%, not {percent}%", guest.language);
}

fn assert_splits(guest: &Guest, margin: f64) {
    assert_share(guest, "mostly-tiny", ["tiny", "long"], 75.0, margin);
    assert_share(guest, "mostly-long", ["tiny", "long"], 25.0, margin);
}

#[test]
fn many_tiny_calls_and_one_long_loop_get_their_shares() {
    each_guest(|guest| assert_splits(guest, guest.quick_margin));
}

#[test]
#[ignore = "the kernel's tick gives stock Lua only 250 samples a second"]
fn soak_every_share_is_within_two_points() {
    each_guest(|guest| assert_splits(guest, 2.0));
}

#[test]
fn loops_around_a_call_are_not_charged_to_it() {
    each_guest(|guest| assert_share(guest, "around", ["unit", "caller"], 0.0, 2.0));
}

#[test]
fn every_sampled_stack_existed() {
    each_guest(|guest| {
        let profiler = guest.start(at_rate(10_000));
        let chains = |profile: &Profile| {
            let is_link = |frame: &&str| matches!(frame.as_bytes(), [b'a' | b'b', b'1'..=b'3']);
            sum(wall_by_stack(profile).into_iter().map(|(stack, wall)| {
                (Vec::from_iter(stack.split(';').skip_while(|frame| !is_link(frame))).join(";"), wall)
            }))
        };
        let possible = ["", "a1", "a1;a2", "a1;a2;a3", "b1", "b1;b2", "b1;b2;b3"];
        let is_enough =
            |profile: Profile| samples(&profile) >= 5000 && chains(&profile).len() >= possible.len();
        let start = Instant::now();
        while !is_enough(profiler.snapshot()) {
            assert!(start.elapsed() < Duration::from_secs(600), "{:?}", chains(&profiler.snapshot()));
            guest.run(&profiler, Threads::All, "alternate", 200_000);
        }
        assert_eq!(Vec::from_iter(chains(&finish(&profiler)).into_keys()), possible);
    });
}

/// The highest rate asks for a sample sooner than the last one is done.
#[test]
fn times_are_those_of_the_threads_own_clocks_at_any_rate_with_more_threads_than_cores() {
    let count = 2 * std::thread::available_parallelism().unwrap().get() + 1;
    each_guest(|guest| {
        for rate_hz in [100, 1000, 10_000, opscope::limits::RATE_HZ] {
            let profiler = guest.start(at_rate(rate_hz));
            let spent = profiler.run_workers(threads(count), |worker| {
                let start = cpu_seconds();
                (guest.play)(&profiler, worker, "mostly-long", 150);
                1e9 * (cpu_seconds() - start)
            });
            let (real, profile) = (spent.unwrap().iter().sum::<f64>(), finish(&profiler));
            let sampled: u64 = profile.totals().signatures.values().map(|weight| weight.cpu_ns).sum();
            assert!(
                (sampled as f64 / real - 1.0).abs() < 0.05,
                "{real} ns read as {sampled} at {rate_hz} Hz"
            );
            assert!(self_cpu(&profile, "long") > 0.0, "{:?}", wall_by_stack(&profile));
        }
    });
}

#[test]
fn recursion_takes_no_more_time_than_its_thread() {
    each_guest(|guest| {
        let profile = guest.record(Level::Time, threads(1), "recur", 100);
        let is_fib =
            |activity| matches!(activity, Activity::Function(id) if profile.symbols()[id].name == "fib");
        let (_, fib) = profile.totals().timings.iter().find(|(key, _)| is_fib(key.item)).unwrap();
        let wall: u64 = profile.totals().threads.values().map(|account| account.wall_ns).sum();
        assert!(
            fib.count == 17_700 && fib.self_ns <= fib.total_ns && fib.total_ns <= wall,
            "{fib:?} in {wall}"
        );
    });
}

#[test]
fn recursion_a_hundred_thousand_deep_keeps_root_and_leaf_and_an_exact_peak() {
    each_guest(|guest| {
        let [shallow, deep] = [1, 100_000].map(|depth| guest.record(Level::Count, threads(1), "deep", depth));
        let hottest =
            |profile| wall_by_stack(profile).into_iter().filter(|(stack, _)| stack.ends_with(";long"));
        let (whole, _) = hottest(&shallow).next().unwrap();
        let root = whole.strip_suffix("long").unwrap();
        let (cut, _) = hottest(&deep).next().unwrap();
        assert!(
            cut.starts_with(root) && cut.contains("down;[cut];down") && cut.ends_with(";down;long"),
            "{cut}"
        );
        assert_eq!(peak(&deep, "stack").peak, whole.split(';').count() as i64 + 99_999);
    });
}
