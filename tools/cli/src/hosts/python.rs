//! CPython, through the `opscope` package of the `python` on PATH.

use std::io::ErrorKind;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

use anyhow::{Context, bail, ensure};
use opscope::Threads;

use crate::recording::{RecordRequest, restore_inherited_state};

const NAMES: [&str; 2] = ["python", "python3"];
/// Fails if the package is missing. `-P` keeps a folder of that name in the working directory from counting.
const CHECK: [&str; 3] =
    ["-P", "-c", "import importlib.util as u; raise SystemExit(not u.find_spec('opscope'))"];

pub fn record(request: RecordRequest) -> anyhow::Result<u8> {
    ensure!(
        request.threads == Threads::default(),
        "--threads is not for Python: a program starts its own threads, and all of them are profiled"
    );
    if request.bare {
        // Checking for the package would start Python twice, and so slow the baseline.
        let run =
            |name| exec_command(Command::new(name).arg("--").arg(&request.program).args(&request.arguments));
        return run(NAMES[0]).or_else(|_| run(NAMES[1])).context("cannot run Python");
    }
    let mut command = Command::new(interpreter()?);
    command.args(["-m", "opscope"]).args(request.options.to_arguments()).arg("--");
    exec_command(command.arg(&request.program).args(&request.arguments)).context("cannot run Python")
}

/// The first of the usual names that is on PATH, provided that it has the package.
fn interpreter() -> anyhow::Result<&'static str> {
    for name in NAMES {
        // No output is captured, because a seccomp filter may deny pipes.
        match Command::new(name)
            .args(CHECK)
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .status()
        {
            Err(missing) if missing.kind() == ErrorKind::NotFound => {}
            Err(cause) => return Err(cause).context(format!("cannot run {name}")),
            Ok(status) if status.success() => return Ok(name),
            Ok(_) => bail!(
                "the {name} on PATH lacks the opscope package, which needs CPython 3.12 to 3.15; \
                 install it from opscope's source folder with `{name} -m pip install ./tools/python`"
            ),
        }
    }
    bail!("there is no python on PATH; opscope needs CPython 3.12 to 3.15")
}

/// The program takes this process's place, so its signals and its exit status need no passing on.
fn exec_command(command: &mut Command) -> std::io::Result<u8> {
    restore_inherited_state();
    Err(command.exec())
}
