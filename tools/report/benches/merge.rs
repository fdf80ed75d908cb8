//! Merging a fleet's profiles, beside `go tool pprof` merging their pprof exports. It needs `go` on the path.

#[path = "../tests/support/sketch.rs"]
mod sketch;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

use opscope::{Profile, file};
use opscope_report::export::{Export, Format};
use opscope_report::{Filter, merge_files};
use sketch::Sketch;

#[global_allocator]
static HEAP: peak_alloc::PeakAlloc = peak_alloc::PeakAlloc;

const FILES: usize = 1000;
const HOSTS: usize = 4;
/// The stacks of the program, and how many samples of them a run takes.
const STACKS: usize = 2000;
const SAMPLES: usize = 2000;
const TARGET: f64 = 2.0;

/// One run on two threads, timeline included, as `record` would write it.
fn run(number: usize) -> Profile {
    let (mut sketch, mut random) = (Sketch::sampled(), fastrand::Rng::with_seed(number as u64));
    sketch.run.pid = number as u32;
    sketch.run.labels.insert("host".into(), format!("host-{}", number % HOSTS));
    let (threads, stacks) = (["worker 0", "worker 1"].map(|name| sketch.thread(name)), sketch.grow(STACKS));
    for &thread in threads.iter().cycle().take(SAMPLES) {
        // A few stacks are hot, and most are rare.
        let stack = stacks[(random.f64().powi(3) * STACKS as f64) as usize];
        sketch.sample(thread, stack, random.u64(500_000..1_500_000));
    }
    sketch.finish()
}

fn pprof(arguments: &[&str], files: &[PathBuf]) -> String {
    let output =
        Command::new("go").args(["tool", "pprof"]).args(arguments).args(files).output().expect("go runs");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).into()
}

fn seconds(job: impl FnOnce()) -> f64 {
    let start = Instant::now();
    job();
    start.elapsed().as_secs_f64()
}

fn merge(files: &[PathBuf], output: &Path) {
    file::write(output, &merge_files(files, &Filter::default(), |_| {}).unwrap()).unwrap();
}

fn main() {
    let folder = tempfile::tempdir().unwrap();
    let path = |name: String| folder.path().join(name);
    let write = |number| {
        let (profile, ours, theirs) =
            (run(number), path(format!("{number}.opscope")), path(format!("{number}.pb.gz")));
        file::write(&ours, &profile).unwrap();
        Export::new(&profile).save(Format::Pprof, &theirs).unwrap();
        (ours, theirs)
    };
    let (ours, theirs): (Vec<_>, Vec<_>) = (0..FILES).map(write).unzip();
    let (our_sum, their_sum) = (path("sum.opscope".into()), path("sum.pb.gz".into()));
    // Go builds the tool when it is first used.
    pprof(&["-top"], &theirs[..1]);

    println!("{:>6}{:>11}{:>13}{:>16}{:>10}", "files", "opscope", "peak heap", "go tool pprof", "ratio");
    let [(few_mb, _), (many_mb, ratio)] = [FILES / 10, FILES].map(|files| {
        HEAP.reset_peak_usage();
        let our_seconds = seconds(|| merge(&ours[..files], &our_sum));
        let peak_mb = HEAP.peak_usage() as f64 / 1e6;
        let arguments = ["-proto", "-symbolize=none", "-output", their_sum.to_str().unwrap()];
        let their_seconds = seconds(|| drop(pprof(&arguments, &theirs[..files])));
        let ratio = their_seconds / our_seconds;
        println!("{files:>6}{our_seconds:>9.3} s{peak_mb:>10.1} MB{their_seconds:>14.3} s{ratio:>9.1}x");
        (peak_mb, ratio)
    });

    let sum = file::read(&our_sum).unwrap();
    let wall_ns: u64 = sum.totals().signatures.values().map(|weight| weight.wall_ns).sum();
    assert!(
        pprof(&["-top", "-unit=ns"], &[their_sum]).contains(&format!(" of {wall_ns}ns total")),
        "the sums differ"
    );
    println!(
        "\nTarget: at least {TARGET}x as fast on {FILES} files: {}.",
        if ratio >= TARGET { "met" } else { "missed" }
    );
    println!(
        "Target: memory that follows the result. Ten times the files took {:.2}x as much.",
        many_mb / few_mb
    );
}
