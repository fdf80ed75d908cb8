//! `opscope overhead`

use std::ffi::OsString;
use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Context, ensure};
use opscope::Level;
use opscope::overhead::{self, Cost, Estimate, Rounds, Row};
use opscope_report::printable;
use wait4::Wait4;

use crate::program::Program;
use crate::values::one_of;

/// Measure what profiling costs a program: run it bare and at each level, many times over
#[derive(clap::Args)]
pub struct Args {
    /// The levels to measure
    #[arg(long = "level", value_name = "LEVEL,...", value_delimiter = ',', default_values_t = Level::ALL, value_parser = one_of(&Level::ALL, Level::name))]
    levels: Vec<Level>,
    /// How often to run each [default: 6 to 101, for up to 20 seconds]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(6..))]
    rounds: Option<u16>,
    /// A file that each run gets as its stdin [default: none]
    #[arg(long, value_name = "FILE")]
    input: Option<PathBuf>,
    /// Print the rows as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    program: Program,
}

pub fn run(args: Args) -> anyhow::Result<u8> {
    args.program.host()?;
    let (scratch, progress) = (tempfile::tempdir()?, indicatif::ProgressBar::new_spinner());
    let rounds = args.rounds.map_or_else(Rounds::default, |rounds| Rounds::exactly(rounds.into()));
    let comparison = overhead::compare(&args.levels, rounds, |level| {
        progress.inc(1);
        progress.set_message(format!("run {}", progress.position()));
        args.run_once(level.copied(), scratch.path())
    });
    progress.finish_and_clear();
    let (comparison, mut out) = (comparison?, std::io::stdout());
    if args.json {
        let rows = Vec::from_iter(comparison.rows.iter().map(|row| json(row, comparison.rounds)));
        writeln!(out, "{:#}", serde_json::Value::from(rows))?;
    } else {
        writeln!(out, "{comparison}")?;
    }
    Ok(0)
}

impl Args {
    /// Runs `opscope record` in a process of its own, so that start-up and memory count in full.
    fn run_once(&self, level: Option<Level>, scratch: &Path) -> anyhow::Result<Cost> {
        let (output, errors) = (scratch.join("profile"), scratch.join("stderr"));
        let how: Vec<OsString> = match level {
            Some(level) => vec!["--level".into(), level.name().into(), "-o".into(), output.clone().into()],
            None => vec!["--bare".into()],
        };
        let open = |path: &Path| File::open(path).with_context(|| format!("cannot read {}", path.display()));
        let mut command = Command::new(std::env::current_exe()?);
        command.args(["record", "--quiet"]).args(how).args(self.program.to_arguments());
        command.stdin(self.input.as_deref().map(open).transpose()?.map_or_else(Stdio::null, Stdio::from));
        command.stdout(Stdio::null()).stderr(File::create(&errors)?);

        let start = Instant::now();
        let ended = command.spawn().context("cannot start opscope again")?.wait4()?;
        let wall = start.elapsed();
        ensure!(
            ended.status.success(),
            "the program failed {} ({}), so its time means nothing:\n{}",
            level.map_or_else(|| "without the profiler".into(), |level| format!("at level {level}")),
            ended.status,
            Vec::from_iter(String::from_utf8_lossy(&std::fs::read(errors)?).lines().map(printable))
                .join("\n")
        );
        let file_bytes = level.map(|_| output.metadata()).transpose()?.map(|file| file.len());
        // Truncating a long trace would take time that is not the next run's.
        level.map(|_| std::fs::remove_file(&output)).transpose()?;
        let (cpu, memory_bytes) = (Some(ended.rusage.utime + ended.rusage.stime), Some(ended.rusage.maxrss));
        Ok(Cost { wall, cpu, memory_bytes, file_bytes })
    }
}

fn json(row: &Row, rounds: usize) -> serde_json::Value {
    let Row { name, cost, slowdown: Estimate { median, interval }, cpu_slowdown, is_within_noise } = row;
    serde_json::json!({
        "name": name,
        "rounds": rounds,
        "wall_ns": cost.wall.as_nanos(),
        "cpu_ns": cost.cpu.map(|cpu| cpu.as_nanos()),
        "slowdown": median,
        "slowdown_low": interval.map(|[low, _]| low),
        "slowdown_high": interval.map(|[_, high]| high),
        "cpu_slowdown": cpu_slowdown.map(|estimate| estimate.median),
        "within_noise": is_within_noise,
        "memory_bytes": cost.memory_bytes,
        "file_bytes": cost.file_bytes,
    })
}
