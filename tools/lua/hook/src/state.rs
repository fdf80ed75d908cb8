//! One attached Lua state.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError};

use indexmap::IndexMap;
use opscope::{Name, Probe, Watermark};

use crate::ffi::{self, CFunction};
use crate::functions::Functions;
use crate::heap::{self, Heap};
use crate::keeper::Keeper;
use crate::layout::{Code, Frame, Thread};
use crate::script::Script;

/// By the address that all threads of a state share.
pub(crate) type States = IndexMap<usize, State, foldhash::fast::RandomState>;

/// A state's main thread, for as long as the state is attached. The loadable module may detach it from any thread.
#[derive(Debug)]
pub(crate) struct Tie {
    pub(crate) main: Thread,
    is_cut: AtomicBool,
    /// Held while an idle state is looked at, so that it cannot be closed meanwhile.
    gate: Mutex<()>,
}

// SAFETY: the main thread is only an address, and those who use it say why they may.
unsafe impl Send for Tie {}
// SAFETY: likewise.
unsafe impl Sync for Tie {}

impl Tie {
    pub(crate) fn new(main: Thread) -> Self {
        Tie { main, is_cut: AtomicBool::new(false), gate: Mutex::default() }
    }

    pub(crate) fn cut(&self) {
        let _held = self.gate.lock().unwrap_or_else(PoisonError::into_inner);
        self.is_cut.store(true, Relaxed);
    }

    #[inline]
    pub(crate) fn is_attached(&self) -> bool {
        !self.is_cut.load(Relaxed)
    }

    /// Lends the main thread of a state that may not be running. It never waits.
    pub(crate) fn with_main(&self, work: impl FnOnce(Thread)) {
        if let Ok(_held) = self.gate.try_lock()
            && self.is_attached()
        {
            work(self.main);
        }
    }
}

pub(crate) struct State {
    pub(crate) main: Thread,
    pub(crate) functions: Functions,
    pub(crate) script: Script,
    /// Differs between any two attachments.
    pub(crate) visit: u32,
    keeper: Keeper,
    pub(crate) tie: Arc<Tie>,
    /// The C function that the application runs its scripts from, as `lua5.4` does. It gets no frame.
    runner: Option<CFunction>,
    heap: Heap,
    /// Its share of the thread's `heap` watermark.
    heap_bytes: i64,
}

impl State {
    pub(crate) fn new(keeper: Keeper, tie: Arc<Tie>, heap: Heap, script: Script) -> Self {
        static VISITS: std::sync::atomic::AtomicU32 = std::sync::atomic::AtomicU32::new(1);
        let main = tie.main;
        let runner = match main.top().and_callers().last().map(Frame::code) {
            Some(Code::Light(function)) => Some(function),
            _ => None,
        };
        let (functions, visit) = (Functions::new(keeper), VISITS.fetch_add(1, Relaxed));
        State { main, functions, script, visit, keeper, tie, runner, heap, heap_bytes: 0 }
    }

    #[inline]
    pub(crate) fn is_attached(&self) -> bool {
        self.tie.is_attached()
    }

    /// The frames that count, from `leaf` to the root of its thread.
    pub(crate) fn frames(&self, leaf: Frame) -> impl Iterator<Item = Frame> + use<> {
        let runner = self.runner;
        let is_runner = move |frame: &Frame| {
            frame.caller().is_base()
                && matches!(frame.code(), Code::Light(function) if Some(function) == runner)
        };
        leaf.and_callers().filter(move |frame| !is_runner(frame))
    }

    /// The name that the script has given to one of its active coroutines.
    pub(crate) fn task_name(&self, thread: Thread) -> Name {
        // SAFETY: both stacks are ours to use, and have room.
        unsafe {
            if thread == self.main || ffi::lua_checkstack(thread.0, 1) == 0 {
                return Name::NONE;
            }
            ffi::lua_pushthread(thread.0);
            self.keeper.briefly(|keeper| {
                ffi::lua_xmove(thread.0, keeper, 1);
                ffi::lua_rawget(keeper, ffi::TASK_NAMES);
                Name(ffi::lua_tointegerx(keeper, -1, std::ptr::null_mut()) as u32)
            })
        }
    }

    #[inline]
    pub(crate) fn set_heap(&mut self, probe: &mut Probe, bytes: i64) {
        probe.adjust(Watermark::HEAP, bytes - std::mem::replace(&mut self.heap_bytes, bytes));
    }

    /// Reads the size of the heap, unless each allocation reports it.
    pub(crate) fn sample_heap(&mut self, probe: &mut Probe) {
        if let Some(bytes) = heap::size(self.keeper.0).filter(|_| self.heap == Heap::Sampled) {
            self.set_heap(probe, bytes);
        }
    }
}
