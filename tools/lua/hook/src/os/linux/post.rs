//! Where the aide waits, and what the system tells it of the guest's thread.

use std::ffi::c_int;
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::Duration;

use super::clocks::{cpu_of, now_ns, read_ns};

pub(super) struct Post {
    /// The id of the guest's thread.
    pub(super) guest: c_int,
    /// Its sender is dropped to call the work off.
    pub(super) cancelled: Receiver<()>,
}

impl Post {
    /// `None` if the work is called off.
    pub(super) fn wait(&self, ns: u64) -> Option<()> {
        (self.cancelled.recv_timeout(Duration::from_nanos(ns)) == Err(RecvTimeoutError::Timeout))
            .then_some(())
    }

    pub(super) fn wait_until(&self, time_ns: u64) -> Option<()> {
        self.wait(time_ns.saturating_sub(now_ns()))
    }

    pub(super) fn guest_cpu_ns(&self) -> u64 {
        read_ns(cpu_of(self.guest))
    }

    /// Always false without a private descriptor table, where opening a file would race with the application.
    pub(super) fn is_guest_runnable(&self) -> bool {
        let read_stat = || std::fs::read(format!("/proc/self/task/{}/stat", self.guest)).ok();
        let stat = opscope::os::has_private_descriptors().then(read_stat).flatten().unwrap_or_default();
        stat.rsplit(|byte| *byte == b')').next().is_some_and(|after_name| after_name.starts_with(b" R"))
    }
}
