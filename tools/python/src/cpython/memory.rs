//! Reading this process's memory through the kernel, which turns a dangling pointer into a plain failure.

use std::cell::LazyCell;
use std::fs::File;
use std::os::unix::fs::FileExt;

use libc::iovec;
use opscope::os::{SystemCall, has_private_descriptors, has_seccomp_filter};

use super::Address;

/// The sizes of a block. They divide the size of a page, so a block can be read either whole or not at all.
const SMALL: usize = 1024;
const LARGE: usize = 4096;
/// How many small blocks are kept: enough for the frames that are read while a thread stands still.
const SMALL_BLOCKS: usize = 256;
const LARGE_BLOCKS: usize = 4;

/// Some blocks of memory, as they were when each was fetched.
pub struct Memory {
    /// `None` if addresses are known to be valid, and so are read in place.
    process: Option<libc::pid_t>,
    block: usize,
    most_blocks: usize,
    /// By slot: the block's address, and whether it was read since the last refresh.
    slots: Vec<(Address, bool)>,
    bytes: Vec<u8>,
    /// The slot that was read last.
    recent: usize,
    sources: Vec<(Address, usize)>,
}

impl Memory {
    pub fn new() -> Self {
        Memory::with(Some(std::process::id() as libc::pid_t), SMALL, SMALL_BLOCKS)
    }

    /// For one pass over much memory.
    pub fn for_scan() -> Self {
        Memory { block: LARGE, most_blocks: LARGE_BLOCKS, ..Memory::new() }
    }

    /// # Safety
    /// All that is read through it must be valid.
    pub(super) unsafe fn unchecked() -> Self {
        Memory::with(None, 0, 0)
    }

    fn with(process: Option<libc::pid_t>, block: usize, most_blocks: usize) -> Self {
        let (slots, bytes, sources) = Default::default();
        Memory { process, block, most_blocks, slots, bytes, recent: 0, sources }
    }

    /// Forgets what was fetched. The blocks in use are likely to be wanted again, so one system call fetches
    /// them all anew.
    pub fn refresh(&mut self) {
        let Some(process) = self.process else { return };
        self.slots.retain_mut(|(_, used)| std::mem::take(used));
        // Stacks are walked downwards, and the kernel copies neighbours faster as one piece.
        self.slots.sort_unstable();
        self.sources.clear();
        for &(block, _) in &self.slots {
            match self.sources.last_mut() {
                Some((start, len)) if *start + *len == block => *len += self.block,
                _ => self.sources.push((block, self.block)),
            }
        }
        let fetched = fetch(process, &self.sources, &mut self.bytes[..self.slots.len() * self.block]);
        self.slots.truncate(fetched / self.block);
    }

    /// Fills `to` from `from` on, and says whether all of that could be read.
    #[inline]
    pub fn copy(&mut self, mut from: Address, mut to: &mut [u8]) -> bool {
        let Some(process) = self.process else {
            // SAFETY: whoever made this an unchecked memory vouches for the source.
            unsafe { to.as_mut_ptr().copy_from(from as *const u8, if from == 0 { 0 } else { to.len() }) };
            return from != 0 || to.is_empty();
        };
        if to.len() > self.block {
            return fetch(process, &[(from, to.len())], to) == to.len();
        }
        while !to.is_empty() {
            let offset = from & (self.block - 1);
            let Some(slot) = self.find(from - offset).or_else(|| self.add(process, from - offset)) else {
                return false;
            };
            (self.recent, self.slots[slot].1) = (slot, true);
            let (now, later) = to.split_at_mut(to.len().min(self.block - offset));
            now.copy_from_slice(&self.bytes[slot * self.block + offset..][..now.len()]);
            (from, to) = (from + now.len(), later);
        }
        true
    }

    /// It is most likely the recent slot, or the one below.
    fn find(&self, block: Address) -> Option<usize> {
        let (below, above) = self.slots.split_at(self.slots.len().min(self.recent + 1));
        let is_it = |(held, _): &(Address, bool)| *held == block;
        below.iter().rposition(is_it).or_else(|| Some(below.len() + above.iter().position(is_it)?))
    }

    fn add(&mut self, process: libc::pid_t, block: Address) -> Option<usize> {
        if self.slots.len() == self.most_blocks {
            self.slots.pop();
        }
        let (slot, end) = (self.slots.len(), (self.slots.len() + 1) * self.block);
        self.bytes.resize(end.max(self.bytes.len()), 0);
        (fetch(process, &[(block, self.block)], &mut self.bytes[end - self.block..end]) == self.block).then(
            || {
                self.slots.push((block, true));
                slot
            },
        )
    }
}

/// How a thread with a seccomp filter reads memory.
enum FilteredAccess {
    /// `/proc/self/mem`. It is slower, but a filter that the program adds later cannot make it fatal.
    File(File),
    SystemCall,
    Denied,
}

thread_local! {
    static FILTERED_ACCESS: LazyCell<FilteredAccess> = const {
        LazyCell::new(|| match has_private_descriptors().then(|| File::open("/proc/self/mem")) {
            Some(Ok(file)) => FilteredAccess::File(file),
            _ if SystemCall::ProcessVmReadv.is_allowed() => FilteredAccess::SystemCall,
            _ => FilteredAccess::Denied,
        })
    };
}

/// Copies each of `from` in turn until one fails, and returns how many bytes that made.
fn fetch(process: libc::pid_t, from: &[(Address, usize)], to: &mut [u8]) -> usize {
    if !has_seccomp_filter() {
        return fetch_by_system_call(process, from, to);
    }
    FILTERED_ACCESS.with(|access| match &**access {
        FilteredAccess::File(file) => fetch_from_file(file, from, to),
        FilteredAccess::SystemCall => fetch_by_system_call(process, from, to),
        FilteredAccess::Denied => 0,
    })
}

fn fetch_from_file(file: &File, from: &[(Address, usize)], to: &mut [u8]) -> usize {
    let mut copied = 0;
    for &(address, len) in from {
        if file.read_exact_at(&mut to[copied..][..len], address as u64).is_err() {
            break;
        }
        copied += len;
    }
    copied
}

fn fetch_by_system_call(process: libc::pid_t, from: &[(Address, usize)], to: &mut [u8]) -> usize {
    let from = Vec::from_iter(from.iter().map(|&(at, len)| iovec { iov_base: at as *mut _, iov_len: len }));
    let to = iovec { iov_base: to.as_mut_ptr().cast(), iov_len: to.len() };
    // SAFETY: only `to` is written, and the kernel checks the sources.
    let copied = unsafe { libc::process_vm_readv(process, &to, 1, from.as_ptr(), from.len() as _, 0) };
    copied.try_into().unwrap_or(0)
}

/// [`Memory::copy`], for `layout.c`.
#[unsafe(no_mangle)]
unsafe extern "C" fn opscope_copy(memory: &mut Memory, from: Address, to: *mut u8, len: usize) -> bool {
    // SAFETY: the caller passes a variable of its own, of at least `len` bytes, which is initialised first.
    let to = unsafe {
        to.write_bytes(0, len);
        std::slice::from_raw_parts_mut(to, len)
    };
    memory.copy(from, to)
}
