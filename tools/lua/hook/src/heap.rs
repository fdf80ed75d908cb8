//! The `heap` watermark.

use std::ffi::c_void;
use std::ptr::{NonNull, null_mut};

use crate::ffi::{self, Alloc};
use crate::hub::with_recorder;
use crate::layout::Thread;

/// How the `heap` watermark is kept. A thread's is the sum over its attached states.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Heap {
    /// The heap's size is read at each sample, which costs nothing in between. The peak is marked as sampled.
    #[default]
    Sampled,
    /// The state's allocator is wrapped, which gives the exact peak and counts allocations. Any limit in the
    /// allocator still holds; see [`Attachment::with_own_allocator`](crate::Attachment::with_own_allocator).
    Exact,
}

/// The text names no [`Heap`].
#[derive(Debug, thiserror::Error)]
#[error("use sampled or exact")]
pub struct UnknownHeap;

impl std::str::FromStr for Heap {
    type Err = UnknownHeap;

    fn from_str(text: &str) -> Result<Self, UnknownHeap> {
        match text {
            "sampled" => Ok(Heap::Sampled),
            "exact" => Ok(Heap::Exact),
            _ => Err(UnknownHeap),
        }
    }
}

/// The bytes that a state has allocated. Lua will not say while a finalizer runs.
pub(crate) fn size(thread: Thread) -> Option<i64> {
    // SAFETY: these only read a counter.
    let [kilobytes, rest] =
        [ffi::GC_COUNT, ffi::GC_COUNT_BYTES].map(|what| unsafe { ffi::lua_gc(thread.0, what) });
    (kilobytes >= 0).then(|| i64::from(kilobytes) * 1024 + i64::from(rest))
}

struct Wrapper {
    alloc: Alloc,
    data: *mut c_void,
    /// The state that it reports to; 0 once it has been left behind.
    global: usize,
    bytes: i64,
}

impl Wrapper {
    #[inline]
    fn report(&self, allocated: usize) {
        let Wrapper { global, bytes, .. } = *self;
        with_recorder(global, |recorder| {
            if allocated > 0 {
                recorder.probe.allocated(allocated as u64);
            }
            recorder.states.get_mut(&global).map(|state| state.set_heap(&mut recorder.probe, bytes))
        });
    }
}

unsafe extern "C" fn allocate(
    wrapper: *mut c_void,
    block: *mut c_void,
    old: usize,
    new: usize,
) -> *mut c_void {
    // SAFETY: Lua passes the wrapper that this was installed with, from one thread at a time.
    let (wrapper, result) = unsafe {
        let wrapper = &mut *wrapper.cast::<Wrapper>();
        let result = (wrapper.alloc)(wrapper.data, block, old, new);
        (wrapper, result)
    };
    if new == 0 || !result.is_null() {
        // For a new block, `old` is the kind of object.
        let old = if block.is_null() { 0 } else { old };
        wrapper.bytes += new as i64 - old as i64;
        wrapper.report(new.saturating_sub(old));
    }
    result
}

/// Our allocator in front of a state's own, until it is dropped. The state must outlive it.
#[derive(Debug)]
pub(crate) struct Tap {
    main: Thread,
    wrapper: NonNull<Wrapper>,
}

impl Tap {
    pub(crate) fn new(main: Thread) -> Tap {
        let mut data = null_mut();
        // SAFETY: the state is ours to use, and the wrapper lives for as long as it is installed.
        unsafe {
            let alloc = ffi::lua_getallocf(main.0, &mut data);
            let wrapper = Box::leak(Box::new(Wrapper {
                alloc,
                data,
                global: main.global(),
                bytes: size(main).unwrap_or(0),
            }));
            wrapper.report(0);
            let wrapper = NonNull::from(wrapper);
            ffi::lua_setallocf(main.0, allocate, wrapper.as_ptr().cast());
            Tap { main, wrapper }
        }
    }
}

impl Drop for Tap {
    fn drop(&mut self) {
        let mut data = null_mut();
        // SAFETY: the state is ours to use, and the wrapper is freed only if nothing can call it any more.
        unsafe {
            ffi::lua_getallocf(self.main.0, &mut data);
            if data == self.wrapper.as_ptr().cast() {
                let wrapper = Box::from_raw(self.wrapper.as_ptr());
                ffi::lua_setallocf(self.main.0, wrapper.alloc, wrapper.data);
            } else {
                // The application has wrapped ours in turn, and goes on calling it.
                self.wrapper.as_mut().global = 0;
            }
        }
    }
}
