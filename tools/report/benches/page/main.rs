//! Times writing pages of up to a million stacks, and then using one in Chromium.
//!
//!     .ci/page install && cargo bench -p opscope-report --bench page

mod profile;
#[path = "../../tests/support/sketch.rs"]
mod sketch;

use std::error::Error;
use std::fs::{self, File};
use std::path::Path;
use std::process::Command;
use std::time::Instant;

use opscope_report::page;

const SIZES: [usize; 3] = [10_000, 100_000, 1_000_000];

/// A figure of this process's memory, in bytes.
fn memory(field: &str) -> Result<f64, Box<dyn Error>> {
    let status = fs::read_to_string("/proc/self/status")?;
    let line = status.lines().find_map(|line| line.strip_prefix(field)).ok_or("no such field")?;
    Ok(1024.0 * line.trim_matches(|c: char| !c.is_ascii_digit()).parse::<f64>()?)
}

/// Writes one page and prints its row. Each has a process of its own, so that its peak is its own.
fn write_page(stacks: usize, path: &str) -> Result<(), Box<dyn Error>> {
    let profile = profile::with_stacks(stacks);
    // This sets the peak back to what is in use now.
    fs::write("/proc/self/clear_refs", "5")?;
    let (before, start) = (memory("VmRSS")?, Instant::now());
    page::write(&profile, &page::Limits::default(), &mut File::create(path)?)?;
    let (seconds, bytes) = (start.elapsed().as_secs_f64(), memory("VmHWM")? - before);
    println!(
        "{stacks:>9} {:>9} {:>8.0} {:>9.2} {:>9.1} {:>9.0} {:>9.1}",
        profile.symbols().stacks().len(),
        seconds * 1e3,
        seconds * 1e6 / stacks as f64,
        bytes / 1e6,
        bytes / stacks as f64,
        fs::metadata(path)?.len() as f64 / 1e6,
    );
    Ok(())
}

fn run(command: &mut Command) -> Result<(), Box<dyn Error>> {
    command.status()?.success().then_some(()).ok_or_else(|| format!("{command:?} failed").into())
}

fn main() -> Result<(), Box<dyn Error>> {
    if let [_, flag, stacks, path] = &std::env::args().collect::<Vec<_>>()[..]
        && flag == "--write"
    {
        return write_page(stacks.parse()?, path);
    }
    let page = |stacks| Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("stacks-{stacks}.html"));
    println!("Writing a page. Target: time and memory for each stack do not grow with the number of stacks.");
    println!("   stacks    frames       ms  µs/stack   peak MB   B/stack   page MB");
    for stacks in SIZES {
        run(Command::new(std::env::current_exe()?).args(["--write", &stacks.to_string()]).arg(page(stacks)))?;
    }
    let package = Path::new(env!("CARGO_MANIFEST_DIR"));
    run(Command::new("node")
        .env("NODE_PATH", package.join("../../target/page/node_modules"))
        .arg(package.join("benches/page/browser.cjs"))
        .args([page(SIZES[1]), page(SIZES[2])]))
}
