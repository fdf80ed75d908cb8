//! The time and memory that some work takes.

use cpu_time::ThreadTime;

#[global_allocator]
static HEAP: peak_alloc::PeakAlloc = peak_alloc::PeakAlloc;

/// The median milliseconds, and the peak bytes beyond those in use before. The work all runs on this thread, so
/// its CPU time is what a user waits, and other processes disturb that less than they do the wall clock.
pub fn measure(rounds: usize, mut work: impl FnMut()) -> (f64, f64) {
    HEAP.reset_peak_usage();
    let before = HEAP.current_usage();
    let round = |_| {
        let start = ThreadTime::now();
        work();
        start.elapsed().as_secs_f64() * 1e3
    };
    let mut times: Vec<_> = (0..rounds).map(round).collect();
    times.sort_by(f64::total_cmp);
    (times[rounds / 2], (HEAP.peak_usage() - before) as f64)
}
