//! Linux: CPU clocks, `/proc` and scheduling.

mod descriptors;
pub(super) mod seccomp;

use std::io::Read;

pub(crate) use descriptors::move_to_high_descriptor;
pub(super) use descriptors::unshare_descriptor_table;
use rustix::thread::{CpuSet, sched_getaffinity, sched_setaffinity};
use seccomp::{AllowedCalls, SystemCall};

use super::{SchedulerStats, has_private_descriptors, run_file_io};

/// Whether [`ticks`](super::ticks) has a constant rate and agrees between cores. If not, Linux withdraws it.
pub(crate) fn has_reliable_ticks() -> bool {
    let read_sources = || read_text("/sys/devices/system/clocksource/clocksource0/available_clocksource");
    cfg!(target_arch = "x86_64")
        && read_sources().is_some_and(|sources| sources.split_whitespace().any(|source| source == "tsc"))
}

/// The kernel's id of the calling thread.
pub(crate) fn this_thread() -> u64 {
    rustix::thread::gettid().as_raw_pid() as u64
}

/// The CPU time of a thread of this process; `None` once it has ended.
pub(crate) fn thread_cpu_ns(thread: u64) -> Option<u64> {
    // The kernel's encoding of "the scheduler clock of this thread", as in pthread_getcpuclockid.
    // Unlike a pthread_t, it is harmless to use after the thread has gone.
    read_clock(!(thread as libc::clockid_t) << 3 | 6)
}

pub(crate) fn process_cpu_ns() -> Option<u64> {
    read_clock(libc::CLOCK_PROCESS_CPUTIME_ID)
}

fn read_clock(clock: libc::clockid_t) -> Option<u64> {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `time` is valid for writes.
    let failed = unsafe { libc::clock_gettime(clock, &mut time) } != 0;
    (!failed).then(|| time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64)
}

/// The conversion is lossy because a status file contains a thread name, which need not be UTF-8.
fn read_text(path: &str) -> Option<String> {
    let bytes = run_file_io(|| std::fs::read(path)).ok()?;
    Some(String::from_utf8_lossy(&bytes).into_owned())
}

fn parse_field<T: std::str::FromStr>(status: &str, name: &str) -> Option<T> {
    status.lines().find_map(|line| line.strip_prefix(name))?.split_whitespace().next()?.parse().ok()
}

/// `None` without a private descriptor table: opening a file at every tick would race with the program.
fn read_thread_status(thread: u64) -> Option<String> {
    has_private_descriptors().then(|| read_text(&format!("/proc/self/task/{thread}/status")))?
}

pub(crate) fn read_scheduler_stats(thread: u64) -> Option<SchedulerStats> {
    let status = read_thread_status(thread)?;
    Some(SchedulerStats {
        is_runnable: parse_field::<char>(&status, "State:")? == 'R',
        voluntary_switches: parse_field(&status, "voluntary_ctxt_switches:")?,
        involuntary_switches: parse_field(&status, "nonvoluntary_ctxt_switches:")?,
    })
}

/// The core that `thread` last ran on. Without a private descriptor table it is a random one of the cores that
/// `thread` may use, so a caller that retries finds the right one eventually.
pub(crate) fn find_core(thread: u64) -> Option<usize> {
    if !has_private_descriptors() {
        let cores = sched_getaffinity(rustix::thread::Pid::from_raw(thread as i32)).ok()?;
        return fastrand::choice(Vec::from_iter((0..CpuSet::MAX_CPU).filter(|core| cores.is_set(*core))));
    }
    let mut stat = [0; 1024];
    let len = std::fs::File::open(format!("/proc/self/task/{thread}/stat")).ok()?.read(&mut stat).ok()?;
    // The core is field 39, and the name is field 2.
    let after_name = stat[..len].rsplit(|&byte| byte == b')').next()?;
    str::from_utf8(after_name).ok()?.split_whitespace().nth(39 - 3)?.parse().ok()
}

pub(crate) fn shares_our_core(thread: u64) -> bool {
    // SAFETY: this has no preconditions. The version in rustix crashes under valgrind.
    let our_core = unsafe { libc::sched_getcpu() };
    find_core(thread).is_some_and(|core| usize::try_from(our_core) == Ok(core))
}

/// Whether the calling thread may pin itself to a core.
pub(crate) fn can_set_affinity() -> bool {
    SystemCall::SchedSetaffinity.is_allowed()
}

/// The process's peak of resident memory, in bytes.
pub(crate) fn memory_peak() -> Option<u64> {
    Some(parse_field::<u64>(&read_text("/proc/self/status")?, "VmHWM:")? << 10)
}

/// Resets that peak to the current resident size, and returns whether it succeeded.
pub(crate) fn reset_memory_peak() -> bool {
    // SAFETY: it only gives free pages back to the system.
    #[cfg(target_env = "gnu")]
    unsafe {
        libc::malloc_trim(0)
    };
    run_file_io(|| std::fs::write("/proc/self/clear_refs", "5")).is_ok()
}

pub(crate) fn get_hostname() -> Option<String> {
    Some(rustix::system::uname().nodename().to_string_lossy().into())
}

/// Prepares the calling thread to wake up on time.
pub(super) fn configure_scheduling(allowed_calls: AllowedCalls) {
    if allowed_calls.contains(SystemCall::SchedSetaffinity) {
        use_process_affinity();
    }
    if allowed_calls.contains(SystemCall::SchedSetattr) {
        request_short_timeslice();
    }
}

/// Replaces an affinity that was inherited from a pinned thread. Returns whether it succeeded.
fn use_process_affinity() -> bool {
    sched_getaffinity(Some(rustix::process::getpid()))
        .and_then(|cores| sched_setaffinity(None, &cores))
        .is_ok()
}

/// From Linux 6.12 on, a short time slice lets a thread run soon after it wakes. On a busy machine the sampler
/// would otherwise wake when a guest blocks, and so mostly find guests blocked. Returns whether it succeeded.
fn request_short_timeslice() -> bool {
    // SAFETY: all zeros are valid attributes, and the kernel is given their size.
    unsafe {
        let mut attributes: libc::sched_attr = std::mem::zeroed();
        if libc::syscall(libc::SYS_sched_getattr, 0, &raw mut attributes, size_of_val(&attributes), 0) != 0 {
            return false;
        }
        attributes.sched_runtime = 100_000;
        libc::syscall(libc::SYS_sched_setattr, 0, &raw const attributes, 0) == 0
    }
}
