//! An allocator that counts, and that can cap the heap. Its figures are the whole process's, so a test
//! binary that uses it runs one test at a time.

#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

struct Counting;

// Any thread writes these. They publish nothing but themselves.
static LIVE_BYTES: AtomicUsize = AtomicUsize::new(0);
static PEAK_BYTES: AtomicUsize = AtomicUsize::new(0);
static CAP_BYTES: AtomicUsize = AtomicUsize::new(usize::MAX);
thread_local!(pub static ALLOCATIONS: Cell<u64> = const { Cell::new(0) });

// SAFETY: it passes everything on to the system's allocator, or fails.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let live = LIVE_BYTES.fetch_add(layout.size(), Relaxed) + layout.size();
        PEAK_BYTES.fetch_max(live, Relaxed);
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: as the caller promises.
        if live > CAP_BYTES.load(Relaxed) { std::ptr::null_mut() } else { unsafe { System.alloc(layout) } }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        LIVE_BYTES.fetch_sub(layout.size(), Relaxed);
        // SAFETY: as the caller promises.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

pub fn live_bytes() -> usize {
    LIVE_BYTES.load(Relaxed)
}

/// The least that is allocated at a few moments, so that a batch on its way to the file does not count.
pub fn live_bytes_while(length: Duration) -> usize {
    let read = |_| (std::thread::sleep(length / 20), live_bytes()).1;
    (0..20).map(read).skip(12).min().unwrap()
}

/// Runs `work`, and returns by how many bytes the heap grew at most. Past either cap the process is aborted.
pub fn capped(name: &str, mib: usize, seconds: u64, work: impl FnOnce()) -> usize {
    let (before, start) = (live_bytes(), std::time::Instant::now());
    PEAK_BYTES.store(before, Relaxed);
    CAP_BYTES.store(before + (mib << 20), Relaxed);
    let (done, is_done) = std::sync::mpsc::channel::<()>();
    std::thread::scope(|scope| {
        scope.spawn(move || {
            if is_done.recv_timeout(Duration::from_secs(seconds))
                == Err(std::sync::mpsc::RecvTimeoutError::Timeout)
            {
                // The test harness would keep a printed message to itself.
                let _ = std::io::Write::write_all(
                    &mut std::io::stderr(),
                    format!("{name}: no end in {seconds} s\n").as_bytes(),
                );
                std::process::abort();
            }
        });
        let _done = done;
        work();
    });
    CAP_BYTES.store(usize::MAX, Relaxed);
    let grown = PEAK_BYTES.load(Relaxed) - before;
    println!("{name}: {:.1} MiB of {mib}, {:.1?} of {seconds} s", grown as f64 / 1048576.0, start.elapsed());
    grown
}
