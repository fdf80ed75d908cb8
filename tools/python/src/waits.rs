//! What a blocked thread is waiting for, as a phase.

use std::io::Read;
use std::ops::Range;

use opscope::{Phase, Profiler};

use crate::cpython::Address;

pub struct Waits {
    gil_addresses: Range<Address>,
    gil: Phase,
    lock: Phase,
    sleep: Phase,
    process: Phase,
    io: Phase,
}

impl Waits {
    pub fn new(profiler: &Profiler, gil_addresses: Range<Address>) -> Self {
        let [gil, lock, sleep, process, io] =
            ["GIL wait", "lock wait", "sleep", "process wait", "I/O wait"].map(|name| profiler.phase(name));
        Waits { gil_addresses, gil, lock, sleep, process, io }
    }

    /// `None` if the thread is not blocked in a system call, or if opening a file would race with the program.
    pub fn of(&self, os_thread: u64) -> Option<Phase> {
        opscope::os::has_private_descriptors().then_some(())?;
        // Either "running", or the call's number and then its arguments in hexadecimal.
        let mut line = [0; 64];
        let mut file = std::fs::File::open(format!("/proc/self/task/{os_thread}/syscall")).ok()?;
        let len = file.read(&mut line).ok()?;
        let mut words = str::from_utf8(&line[..len]).ok()?.split(' ');
        let call = words.next()?.parse().ok()?;
        let first = Address::from_str_radix(words.next()?.strip_prefix("0x")?, 16).ok()?;
        Some(match call {
            libc::SYS_futex if self.gil_addresses.contains(&first) => self.gil,
            libc::SYS_futex => self.lock,
            libc::SYS_clock_nanosleep | libc::SYS_nanosleep => self.sleep,
            libc::SYS_wait4 | libc::SYS_waitid => self.process,
            _ => self.io,
        })
    }
}
