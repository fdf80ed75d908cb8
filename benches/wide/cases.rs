//! The shapes that the library is timed on from Rust and from C, each small and ten or more times as large.
//!
//! A figure is the CPU time of the whole process, from the profiler's start to its finish, in ns for each of
//! the case's operations. So registration, first sights, folding and the file all count.

use std::path::Path;
use std::time::Duration;

use opscope::Level;
use opscope::overhead::Estimate;

/// What to run: a guest by its name, with a size, for so many operations.
pub type Job = (&'static str, usize, usize);

/// What an operation is, two sizes, how many operations are counted, and the job for a size and that count.
type Case = (&'static str, [usize; 2], usize, fn(usize, usize) -> Job);

const CASES: [Case; 10] = [
    ("a call, in a recursion of depth", [1000, 100_000], 2_000_000, |n, ops| ("recursion", n, ops)),
    ("a call, among functions", [10_000, 100_000], 1_000_000, |n, ops| ("functions", n, ops)),
    ("a call, at a site with callees", [10, 1000], 2_000_000, |n, ops| ("callees", n, ops)),
    ("a call, at a site with receivers", [10, 1000], 2_000_000, |n, ops| ("receivers", n, ops)),
    ("a switch, among coroutines", [100, 100_000], 2_000_000, |n, ops| ("coroutines", n, ops)),
    ("a switch, of a coroutine of depth", [10, 100], 200_000, |n, ops| ("deep coroutines", n, ops)),
    ("an allocation, of bytes", [32, 65_536], 2_000_000, |n, ops| ("allocations", n, ops)),
    ("a new function, one in", [1, 10], 100_000, |n, ops| ("functions", ops / n, ops)),
    ("a new probe, with calls", [1, 100], 2000, |n, ops| ("probes", n, ops)),
    ("a whole run, with calls", [1, 1000], 1, |n, _| ("recursion", 1, n)),
];

/// Prints the cases that contain the program's argument. `run` records a job into a file, and gives its CPU time.
pub fn print(run: impl Fn(Job, Level, &Path) -> Duration) {
    const LEVELS: [Level; 4] = [Level::Sample, Level::Count, Level::Time, Level::Trace];
    let only = std::env::args().skip(1).find(|argument| argument != "--bench").unwrap_or_default();
    println!("{:44}{}", "ns of CPU time", String::from_iter(LEVELS.map(|level| format!("{level:>11}"))));
    for (name, sizes, operations, job) in CASES.into_iter().filter(|case| case.0.contains(&only)) {
        for size in sizes {
            let run = |level| {
                let file = tempfile::NamedTempFile::new().unwrap();
                run(job(size, operations), level, file.path()).as_nanos() as f64 / operations as f64
            };
            let median = |level| Estimate::of([level; 3].map(run)).map_or(0.0, |estimate| estimate.median);
            let figures = LEVELS.map(|level| format!("{:11.1}", median(level)));
            println!("{:44}{}", format!("{name} {size}"), String::from_iter(figures));
        }
    }
}
