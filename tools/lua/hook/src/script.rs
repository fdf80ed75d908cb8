//! What the table for scripts asks of this host: the `opscope_visitor` of `script.h`.

use std::ffi::c_void;
use std::ptr::null;

use opscope::Function;

use crate::hub::with_recorder;
use crate::layout::Thread;

/// An `opscope_script`.
#[repr(C)]
pub(crate) struct Script {
    profiler: *const c_void,
    probe: *const c_void,
    index: usize,
    count: usize,
    task_of: *const c_void,
    /// C writes it, and only this thread's signal handler reads it.
    is_probe_in_use: bool,
}

impl Script {
    pub(crate) const fn new(index: usize, count: usize) -> Self {
        Script { profiler: null(), probe: null(), index, count, task_of: null(), is_probe_in_use: false }
    }

    /// Whether a signal has interrupted a call that the table for scripts makes on the probe.
    pub(crate) fn is_probe_in_use(&self) -> bool {
        self.is_probe_in_use
    }
}

#[unsafe(no_mangle)]
extern "C" fn opscope_hook_find(thread: Thread) -> *const Script {
    const NOBODY: &Script = &Script::new(0, 1);
    let found = with_recorder(thread.global(), |recorder| {
        recorder.finder.hint = Some(thread);
        let script = &mut recorder.states.get_mut(&thread.global())?.script;
        script.profiler = std::sync::Arc::as_ptr(&recorder.profiler).cast();
        script.probe = opscope_c::lend(&mut recorder.probe).cast();
        Some((&raw mut *script).cast_const())
    });
    found.flatten().unwrap_or(NOBODY)
}

#[unsafe(no_mangle)]
extern "C" fn opscope_hook_visit(thread: Thread) -> u32 {
    let global = thread.global();
    with_recorder(global, |recorder| recorder.states.get(&global).map(|state| state.visit))
        .flatten()
        .unwrap_or(0)
}

#[unsafe(no_mangle)]
extern "C" fn opscope_hook_enter_zone(thread: Thread, zone: Function) {
    // A sample finds the zone on Lua's own stack instead.
    with_recorder(thread.global(), |recorder| recorder.is_following.then(|| recorder.probe.tail_call(zone)));
}

#[unsafe(no_mangle)]
extern "C" fn opscope_hook_is_inside(thread: Thread, zone: Function) -> bool {
    with_recorder(thread.global(), |recorder| recorder.is_inside(thread, zone)).unwrap_or(false)
}
