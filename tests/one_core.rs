//! Sampled time is true when the sampler has to share the guest's core. This pins its whole process.

#![cfg(target_os = "linux")]

use std::time::{Duration, Instant};

use opscope::Level;

use support::*;

#[allow(dead_code)]
mod support;

#[allow(unsafe_code, reason = "the profiler's threads take their cores from the main thread")]
fn keep_to_this_core() {
    // SAFETY: all zeros are a valid set, and each call is given its size.
    unsafe {
        let mut cores: libc::cpu_set_t = std::mem::zeroed();
        libc::CPU_SET(libc::sched_getcpu() as usize, &mut cores);
        for thread in [0, libc::getpid()] {
            assert_eq!(libc::sched_setaffinity(thread, size_of_val(&cores), &cores), 0);
        }
    }
}

/// About 2,400 samples make a standard error of 1 point, and bursts can be 5 points off. A sampler
/// that misses those starts is over 20 points off.
#[test]
fn bursts_between_sleeps_are_sampled_from_their_start() {
    keep_to_this_core();
    for sleep_us in [2400, 250] {
        let (profiler, mut probe) = opscope::start(Level::Sample).unwrap();
        let [first, second] = functions(&profiler, ["first", "second"]);
        for _ in 0..1500 {
            for (function, work_us) in [(first, 1200), (second, 400)] {
                let start = Instant::now();
                probe.enter(function);
                while start.elapsed() < Duration::from_micros(work_us) {}
                probe.exit();
            }
            std::thread::sleep(Duration::from_micros(sleep_us));
        }
        drop(probe);
        let cpu = cpu_by_stack(&profiler.finish().unwrap());
        let measured = 100.0 * cpu["first"] as f64 / (cpu["first"] + cpu["second"]) as f64;
        println!("75 read as {measured:.1}");
        assert!((measured - 75.0).abs() < 12.0);
    }
}
