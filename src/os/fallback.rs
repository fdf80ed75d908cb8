//! The implementation for other systems than Linux, which measures wall time only. `linux` documents each item.

use std::fs::File;

pub(crate) fn has_reliable_ticks() -> bool {
    false
}

pub(crate) fn this_thread() -> u64 {
    0
}

pub(crate) fn thread_cpu_ns(_thread: u64) -> Option<u64> {
    None
}

pub(crate) fn process_cpu_ns() -> Option<u64> {
    None
}

pub(crate) fn read_scheduler_stats(_thread: u64) -> Option<super::SchedulerStats> {
    None
}

pub(crate) fn find_core(_thread: u64) -> Option<usize> {
    None
}

pub(crate) fn shares_our_core(_thread: u64) -> bool {
    false
}

pub(crate) fn can_set_affinity() -> bool {
    true
}

pub(crate) fn memory_peak() -> Option<u64> {
    None
}

pub(crate) fn reset_memory_peak() -> bool {
    false
}

pub(crate) fn get_hostname() -> Option<String> {
    None
}

#[derive(Clone, Copy, Debug)]
pub(super) struct AllowedCalls;

impl AllowedCalls {
    pub(super) const ALL: Self = AllowedCalls;

    pub(super) fn test() -> Self {
        Self::ALL
    }
}

pub(super) fn has_seccomp_filter() -> bool {
    false
}

pub(super) fn read_filter_count(_thread: u64) -> Option<u32> {
    None
}

pub(super) fn configure_scheduling(_allowed_calls: AllowedCalls) {}

pub(super) fn unshare_descriptor_table(_allowed_calls: AllowedCalls) -> bool {
    false
}

pub(crate) fn move_to_high_descriptor(file: File) -> File {
    file
}
