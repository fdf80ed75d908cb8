//! The CPU time and memory of each export, up to a million distinct stacks.

#[path = "support/measure.rs"]
mod measure;
#[path = "../tests/support/sketch.rs"]
mod sketch;

use std::io::{self, Write};
use std::path::Path;

use measure::measure;
use opscope::profile::{Call, Site, Transfer};
use opscope::{Definition, Function, Level, Options, Probe, Profile};
use opscope_report::export::{Export, Format};
use sketch::Sketch;

/// Distinct stacks, as powers of ten.
const POWERS: [u32; 3] = [4, 5, 6];

/// A run at level `count` on eight threads, whose timeline has each stack once, in no order.
fn sampled(stacks: usize) -> Profile {
    let (mut sketch, mut random) = (Sketch::new(Level::Count), fastrand::Rng::with_seed(1));
    let threads: Vec<_> = (0..8).map(|at| sketch.thread(&format!("worker {at}"))).collect();
    let (mut stacks, opcode) = (sketch.grow(stacks), sketch.symbols.add_name("OP"));
    random.shuffle(&mut stacks);
    for (stack, &thread) in stacks.into_iter().zip(threads.iter().cycle()) {
        sketch.sample(thread, stack, random.u64(500_000..1_500_000));
        let (frame, parent, pc) =
            (sketch.symbols[stack].frame, sketch.symbols[stack].parent, random.u32(..8));
        sketch.totals.sites.insert(Site { thread, frame, pc, opcode }, 1000);
        if let Some(caller) = parent.map(|parent| sketch.symbols[parent].frame) {
            sketch
                .totals
                .calls
                .insert(Call { thread, caller, pc: Some(pc), callee: frame, transfer: Transfer::Call }, 10);
        }
    }
    sketch.finish()
}

/// A trace in which each of ten functions calls all ten, down to a depth.
fn traced(path: &Path, depth: u32) -> Profile {
    fn descend(probe: &mut Probe, functions: &[Function], depth: u32) {
        for &function in functions.iter().filter(|_| depth > 0) {
            probe.enter(function);
            descend(probe, functions, depth - 1);
            probe.exit();
        }
    }
    let (profiler, mut probe) =
        opscope::start(Options { output: Some(path.into()), ..Level::Trace.into() }).unwrap();
    let functions: Vec<_> = (0..10).map(|at| profiler.register(Definition::new(&format!("f{at}")))).collect();
    descend(&mut probe, &functions, depth);
    drop(probe);
    profiler.finish().unwrap()
}

/// Counts what is written.
struct Scale(usize);

impl Write for Scale {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0 += bytes.len();
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// The median milliseconds of CPU, the peak megabytes beyond the profile's own, and the megabytes written.
fn cost(export: Export, format: Format, rounds: usize) -> [f64; 3] {
    let mut written = Scale(0);
    let (ms, peak) = measure(rounds, || drop(export.write(format, &mut written).unwrap()));
    [ms, peak / 1e6, (written.0 / rounds) as f64 / 1e6]
}

fn main() {
    let folder = tempfile::tempdir().unwrap();
    let inputs = POWERS.map(|power| {
        let path = folder.path().join(power.to_string());
        (sampled(10_usize.pow(power)), traced(&path, power), path)
    });
    let sizes: String = POWERS.iter().map(|&power| format!("{:>13} stacks", 10_u32.pow(power))).collect();
    println!("{:11}{sizes}      file   last step: time  memory", "");
    for &format in Format::ALL {
        let row = inputs.iter().zip([5, 3, 1]).map(|((sampled, traced, path), rounds)| {
            let profile = if format == Format::Stak { traced } else { sampled };
            cost(Export { file: Some(path), ..Export::new(profile) }, format, rounds)
        });
        let row: Vec<_> = row.collect();
        let cells: String = row.iter().map(|[ms, peak, _]| format!("{ms:>9.1} ms{peak:>5.0} MB")).collect();
        let [time, memory] = [0, 1].map(|figure| row[2][figure] / row[1][figure]);
        println!("{format:11}{cells}{:>7.1} MB{time:>17.1}x{memory:>7.1}x", row[2][2]);
    }
    println!("\nTarget: linear, which is 10x a step. Deeper stacks and cache misses add to that.");
}
