//! Telling the program's threads from the profiler's, for CPython's warning about `fork`.

use std::io;
use std::path::Path;

/// Signals 1 to 31, except the two that cannot be blocked.
const ALL_SIGNALS: u64 = 0x7ffb_feff;

struct ThreadStatus {
    name: String,
    blocks_all_signals: bool,
}

/// `None` if the thread has exited.
fn read_status(task_directory: &Path) -> Option<ThreadStatus> {
    let status = String::from_utf8_lossy(&std::fs::read(task_directory.join("status")).ok()?).into_owned();
    let get_field = |name| status.lines().find_map(|line| line.strip_prefix(name)).map(str::trim);
    let blocked = u64::from_str_radix(get_field("SigBlk:")?, 16).ok()?;
    Some(ThreadStatus {
        name: get_field("Name:")?.into(),
        blocks_all_signals: blocked & ALL_SIGNALS == ALL_SIGNALS,
    })
}

/// How many threads the process has besides the profiler's.
pub fn count() -> io::Result<usize> {
    let (tasks, caller) = (Path::new("/proc/self/task"), crate::threads::this_thread().to_string());
    opscope::os::run_file_io(|| {
        let caller_name = read_status(&tasks.join(&caller)).map(|status| status.name);
        // One of ours that has not run yet still has its creator's name, but already blocks every signal.
        let is_ours = |status: &ThreadStatus| {
            status.name.starts_with("opscope-")
                || (status.blocks_all_signals && Some(&status.name) == caller_name.as_ref())
        };
        let others = tasks.read_dir()?.flatten().filter(|task| task.file_name() != *caller);
        Ok(1 + others.filter_map(|task| read_status(&task.path())).filter(|status| !is_ours(status)).count())
    })
}
