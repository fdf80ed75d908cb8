//! `--threads all` under a cgroup CPU quota.

use crate::support::*;

/// In a mount namespace of its own, replaces the cgroup files by ones with a quota of one core, in both layouts.
const WITH_QUOTA: &str = r#"
    mount -t tmpfs none /sys/fs/cgroup
    while IFS=: read -r _ _ group; do
      for directory in "/sys/fs/cgroup$group" "/sys/fs/cgroup/cpu$group"; do
        mkdir -p "$directory"
        echo cpu >"$directory/cgroup.controllers"
        echo 100000 100000 >"$directory/cpu.max"
        echo 100000 | tee "$directory/cpu.cfs_quota_us" >"$directory/cpu.cfs_period_us"
      done
    done </proc/self/cgroup
    exec "$@""#;

#[test]
#[ignore = "needs two cores, and permission to create a mount namespace"]
fn threads_all_starts_no_more_workers_than_the_quota() {
    assert!(std::thread::available_parallelism().unwrap().get() > 1);
    let directory = Folder::with("print(require 'opscope'.threads)");
    let mut command = directory.command("unshare", "--map-root-user --mount sh -ec");
    command.args([WITH_QUOTA, "sh", env!("CARGO_BIN_EXE_opscope")]);
    let outcome = Outcome::of(command.args("record -q --threads all -o run.opscope main.lua".split(' ')));
    assert_eq!((outcome.status, &*outcome.stdout), (0, "1\n"), "{outcome:?}");
    assert!(directory.view("threads")[0]["core"].is_null());
}
