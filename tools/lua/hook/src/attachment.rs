//! Attaching a state to a profiler, and detaching it.

use std::ffi::c_void;
use std::sync::Arc;

use opscope::{Options, Profiler, Worker};

use crate::heap::{Heap, Tap};
use crate::keeper::Keeper;
use crate::layout::Thread;
use crate::script::Script;
use crate::state::{State, Tie};
use crate::{ffi, hooks, hub};

/// Why a state could not be attached. It is left as it was.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A state has one profiler at a time.
    #[error("this Lua state is already being profiled")]
    AlreadyAttached,
    /// The pointer is null.
    #[error("the Lua state is null")]
    Null,
    /// It is an early release, or was built with changes to Lua's own structures.
    #[error("this Lua is not supported: it must be an unmodified PUC Lua 5.4, from 5.4.3 on")]
    Unsupported,
    /// Lua raised this error, as it does at a memory limit.
    #[error("cannot attach to the Lua state: {0}")]
    Lua(String),
}

/// Starts a profiler for Lua's hooks, which see no bytecodes.
///
/// # Errors
/// As for [`Profiler::start`].
pub fn start(options: impl Into<Options>) -> Result<Arc<Profiler>, opscope::Error> {
    Profiler::start(Options { counts_bytecodes: false, ..options.into() }).map(Arc::new)
}

/// Profiles what `lua` runs on this thread, until the result is dropped. [`Attach`] has more choices.
///
/// # Errors
/// If it is attached already, or is out of memory.
#[cfg(feature = "mlua")]
pub fn attach(lua: &mlua::Lua, profiler: &Arc<Profiler>) -> Result<Attachment, Error> {
    Attach::to(profiler).mlua(lua)
}

/// How to attach a state. All that one thread attaches to one profiler share that thread's record.
#[derive(Debug)]
#[must_use]
pub struct Attach<'p> {
    profiler: &'p Arc<Profiler>,
    heap: Heap,
    worker: Option<Worker>,
}

impl<'p> Attach<'p> {
    /// To a profiler from [`start`].
    pub fn to(profiler: &'p Arc<Profiler>) -> Self {
        Attach { profiler, heap: Heap::default(), worker: None }
    }

    /// Sets how the `heap` watermark is kept.
    pub fn heap(self, heap: Heap) -> Self {
        Attach { heap, ..self }
    }

    /// Records through a worker's probe, and tells the script the worker's index and their number.
    pub fn worker(self, worker: Worker) -> Self {
        Attach { worker: Some(worker), ..self }
    }

    /// Attaches an `mlua::Lua`, which is kept alive until the result is dropped.
    ///
    /// # Errors
    /// If it is attached already, or is out of memory.
    #[cfg(feature = "mlua")]
    pub fn mlua(self, lua: &mlua::Lua) -> Result<Attachment, Error> {
        // SAFETY: the attachment keeps the state alive, and takes mlua's lock whenever it uses it.
        let mut attachment = lua.exec_raw_lua(|raw| unsafe { self.raw(raw.state().cast()) })?;
        attachment.owner = Some(lua.clone());
        Ok(attachment)
    }

    /// Attaches the state that a `lua_State` belongs to, with all its coroutines.
    ///
    /// # Errors
    /// If it is attached already, is out of memory, or is not a Lua that is supported.
    ///
    /// # Safety
    /// `state` must be null, or a Lua 5.4 thread that is running or idle. The calling thread must be free to
    /// use Lua's API on that state now and whenever it uses or drops the result, and must drop the result
    /// before `lua_close` has run the finalizers.
    pub unsafe fn raw(self, state: *mut c_void) -> Result<Attachment, Error> {
        let here = Thread(state.cast());
        // SAFETY: the caller vouches for the state.
        let (main, keeper) = unsafe { open(here) }?;
        let tie = Arc::new(Tie::new(main));
        let mut attachment = Attachment {
            main,
            keeper,
            tie: tie.clone(),
            tap: None,
            #[cfg(feature = "mlua")]
            owner: None,
        };
        let script =
            self.worker.as_ref().map_or(Script::new(0, 1), |worker| Script::new(worker.index, worker.count));
        let probe = self.worker.map(|worker| worker.probe);
        hub::add(self.profiler, probe, || State::new(keeper, tie, self.heap, script))
            .ok_or_else(|| Error::Lua("the profiler is busy on this thread".into()))?;
        match self.heap {
            Heap::Sampled => drop(self.profiler.sampled_watermark("heap")),
            Heap::Exact => attachment.tap = Some(Tap::new(main)),
        }
        hub::with_recorder(main.global(), |recorder| {
            recorder.sample_heap(main);
            recorder.finder.hint = Some(here);
            recorder.settle(None);
        });
        Ok(attachment)
    }
}

/// Finds a state's main thread and makes its keeper.
unsafe fn open(here: Thread) -> Result<(Thread, Keeper), Error> {
    if here.0.is_null() {
        return Err(Error::Null);
    }
    // SAFETY: the stack is ours to use, has room, and is left as it was.
    unsafe {
        if ffi::lua_checkstack(here.0, 2) == 0 {
            return Err(Error::Lua("its stack is full".into()));
        }
        let failure = (!ffi::opscope_hook_open(here.0)).then(|| ffi::text_on_top(here.0).unwrap_or_default());
        ffi::lua_rawgeti(here.0, ffi::REGISTRY, ffi::MAIN_THREAD);
        let [keeper, main] = [-2, -1].map(|index| Thread(ffi::lua_tothread(here.0, index)));
        ffi::lua_settop(here.0, -3);
        match failure {
            Some(message) => Err(Error::Lua(message)),
            None if keeper.0.is_null() => Err(Error::AlreadyAttached),
            None if !main.0.is_null() && keeper.is_as_expected() => Ok((main, Keeper(keeper))),
            None => {
                ffi::opscope_hook_close(keeper.0);
                Err(Error::Unsupported)
            }
        }
    }
}

/// A state that is being profiled. Dropping this gives it back its own hooks and allocator.
///
/// It stays on the thread that attached the state, and only what runs there is profiled.
#[derive(Debug)]
#[must_use = "dropping it detaches the state"]
pub struct Attachment {
    main: Thread,
    keeper: Keeper,
    tie: Arc<Tie>,
    tap: Option<Tap>,
    #[cfg(feature = "mlua")]
    owner: Option<mlua::Lua>,
}

impl Attachment {
    /// Takes effect now what would otherwise wait for the next sample or call: a change of level, a hook that
    /// the application has set from C or Rust, or the end of the calls that an error has left.
    pub fn refresh(&mut self) {
        self.exclusively(|this| hub::with_recorder(this.main.global(), |recorder| recorder.settle(None)));
    }

    /// Runs `work` with the state's own allocator in place of the one that [`Heap::Exact`] installs.
    /// mlua refuses `set_memory_limit` otherwise.
    pub fn with_own_allocator<T>(&mut self, work: impl FnOnce() -> T) -> T {
        self.exclusively(|this| {
            let was_tapped = this.tap.take().is_some();
            let result = work();
            this.tap = was_tapped.then(|| Tap::new(this.main));
            result
        })
    }

    fn exclusively<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        #[cfg(feature = "mlua")]
        if let Some(lua) = self.owner.clone() {
            return lua.exec_raw_lua(|_| work(self));
        }
        work(self)
    }
}

impl Drop for Attachment {
    fn drop(&mut self) {
        self.exclusively(|this| {
            hub::with_recorder(this.main.global(), |recorder| recorder.sample_heap(this.main));
            this.tap = None;
            this.tie.cut();
            hub::purge();
            // A coroutine that still has our hook gives it back at its next event.
            hooks::disarm(this.main);
            // SAFETY: the state is ours to use, and nothing refers to the keeper any more.
            unsafe { ffi::opscope_hook_close(this.keeper.state()) };
        });
    }
}
