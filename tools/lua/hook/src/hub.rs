//! What one thread has attached, and the ways in: from Rust, from a hook, and from the timer's signal.

use std::cell::{Cell, RefCell};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr::null_mut;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed, Ordering::SeqCst, compiler_fence};

use opscope::{Probe, Profiler};

use crate::ffi::{Debug, Hook};
use crate::hooks;
use crate::layout::Thread;
use crate::os::Timer;
use crate::pace::{Errand, Pace};
use crate::recorder::Recorder;
use crate::running::Words;
use crate::state::State;

struct Hub {
    timer: Option<Rc<Timer>>,
    /// One for each profiler.
    #[allow(clippy::vec_box, reason = "the table for scripts holds a probe's address")]
    recorders: Vec<Box<Recorder>>,
}

/// It has no destructor, so that a signal handler can use it and a hook can outlive the thread's locals.
pub(crate) struct Door {
    hub: Cell<*mut Hub>,
    /// Keeps the signal handler out while the thread itself is inside.
    is_taken: AtomicBool,
    /// Only the signal handler uses it, also while it is kept out.
    pub(crate) pace: RefCell<Pace>,
}

thread_local! {
    static DOOR: Door = const {
        Door { hub: Cell::new(null_mut()), is_taken: AtomicBool::new(false), pace: RefCell::new(Pace::NEW) }
    };
}

/// This thread's door. Finding it may allocate after a `dlopen`, so a signal handler has another way.
#[inline(always)]
fn door<'thread>() -> &'thread Door {
    // SAFETY: the door lasts as long as its thread, which it cannot leave. Leaving `with` at once lets all
    // that follows be inlined.
    unsafe { &*DOOR.with(std::ptr::from_ref) }
}

impl Door {
    /// Runs `work`, unless it would interrupt other such work. A panic of ours goes no further than this.
    #[inline(always)]
    fn enter<T>(&self, work: impl FnOnce(&Cell<*mut Hub>) -> Option<T>) -> Option<T> {
        if self.is_taken.load(Relaxed) {
            return None;
        }
        self.is_taken.store(true, Relaxed);
        compiler_fence(SeqCst);
        let result = catch_unwind(AssertUnwindSafe(|| work(&self.hub)));
        compiler_fence(SeqCst);
        self.is_taken.store(false, Relaxed);
        result.ok()?
    }

    #[inline(always)]
    fn with_hub<T>(&self, work: impl FnOnce(&mut Hub) -> Option<T>) -> Option<T> {
        // SAFETY: the hub is this thread's, and `enter` makes this the only reference.
        self.enter(|hub| work(unsafe { hub.get().as_mut() }?))
    }

    /// Handles a timer signal. `words` and `stack_pointer` are those of the interrupted code.
    pub(crate) fn knock(&self, errand: Errand, words: Words, stack_pointer: usize) {
        self.with_hub(|hub| {
            for recorder in &mut hub.recorders {
                recorder.finder.interrupted_stack_pointer = Some(stack_pointer);
                recorder.knock(errand, words);
                recorder.finder.interrupted_stack_pointer = None;
            }
            Some(())
        });
    }
}

/// Runs `work` on the recorder of a state, if this thread has it attached.
#[inline]
pub(crate) fn with_recorder<T>(global: usize, work: impl FnOnce(&mut Recorder) -> T) -> Option<T> {
    let has_it = |recorder: &&mut Box<Recorder>| recorder.states.get(&global).is_some_and(State::is_attached);
    door().with_hub(|hub| hub.recorders.iter_mut().find(has_it).map(|recorder| work(recorder)))
}

/// Adds a state to this thread's recorder for `profiler`, which is made if need be.
pub(crate) fn add(
    profiler: &Arc<Profiler>,
    probe: Option<Probe>,
    state: impl FnOnce() -> State,
) -> Option<()> {
    purge();
    door().enter(|hub| {
        if hub.get().is_null() {
            let timer = Timer::start(door()).map(Rc::new);
            hub.set(Box::into_raw(Box::new(Hub { timer, recorders: Vec::new() })));
        }
        Some(())
    })?;
    door().with_hub(|Hub { timer, recorders }| {
        if !recorders.iter().any(|recorder| Arc::ptr_eq(&recorder.profiler, profiler)) {
            let probe = probe.unwrap_or_else(|| profiler.probe());
            recorders.push(Box::new(Recorder::new(profiler.clone(), probe, timer.clone())));
        }
        let recorder = recorders.iter_mut().find(|recorder| Arc::ptr_eq(&recorder.profiler, profiler))?;
        let state = state();
        timer.as_ref().inspect(|timer| timer.audit.add_state(&state.tie));
        recorder.states.insert(state.main.global(), state);
        Some(())
    })
}

/// Forgets the states that were detached. With the last one go the probe and the timer.
pub(crate) fn purge() {
    let is_empty = door().with_hub(|hub| {
        hub.recorders.iter_mut().for_each(|recorder| recorder.purge());
        hub.recorders.retain(|recorder| !recorder.states.is_empty());
        Some(hub.recorders.is_empty())
    });
    if is_empty == Some(true) {
        // SAFETY: the hub came from a box, and nothing refers to it.
        door().enter(|hub| Some(unsafe { Box::from_raw(hub.replace(null_mut())) }));
    }
}

#[unsafe(no_mangle)]
extern "C" fn opscope_hook_event(thread: Thread, about: &Debug, slot: usize) -> Hook {
    let theirs = hooks::forward(thread, about.event, slot);
    let in_step = |hub: &mut Hub| hub.recorders.first_mut()?.event_in_step(thread, about.event, about.frame);
    if door().with_hub(in_step).is_none() {
        any_event(thread, about);
    }
    theirs
}

#[inline(never)]
fn any_event(thread: Thread, about: &Debug) {
    if with_recorder(thread.global(), |recorder| recorder.event(thread, about.event, about.frame)).is_none() {
        hooks::disarm(thread);
    }
}

#[unsafe(no_mangle)]
extern "C" fn opscope_hook_disarm(thread: Thread) {
    with_recorder(thread.global(), |_| hooks::disarm(thread));
}

#[unsafe(no_mangle)]
extern "C" fn opscope_hook_refresh(thread: Thread) {
    with_recorder(thread.global(), |recorder| recorder.settle(Some(thread)));
}
