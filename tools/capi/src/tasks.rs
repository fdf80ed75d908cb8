//! Coroutines. A task belongs to whichever thread runs it.

use opscope::raw::Hot;
use opscope::{Name, Probe, Task};

use crate::boundary::with_probe;

/// Makes the store for one coroutine's frames. `name` is from `opscope_name`, or 0.
#[unsafe(no_mangle)]
pub extern "C" fn opscope_task_new(name: u32) -> *mut Task {
    Box::into_raw(Box::new(Task::named(Name(name))))
}

/// Frees a task.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn opscope_task_free(task: *mut Task) {
    if !task.is_null() {
        drop(Box::from_raw(task));
    }
}

/// Sets a task's name from its next resume on, and returns the old one.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn opscope_task_rename(task: *mut Task, name: u32) -> u32 {
    task.as_mut().map_or(0, |task| task.rename(Name(name)).0)
}

/// Forgets a task's frames, so that the host can use it again or restore them.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn opscope_task_clear(task: *mut Task) {
    task.as_mut().map(Task::clear);
}

/// Runs `how` on a probe and a task, unless either is null.
#[inline(always)]
unsafe fn switch(probe: *mut Hot, task: *mut Task, how: impl FnOnce(&mut Probe, &mut Task)) {
    with_probe(probe, |probe| task.as_mut().map(|task| how(probe, task)));
}

/// A task starts or goes on. Its frames go on top of the current stack.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn opscope_resume(probe: *mut Hot, task: *mut Task) {
    switch(probe, task, Probe::resume);
}

/// A task yields. Its frames leave the stack and stop taking time.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn opscope_suspend(probe: *mut Hot, task: *mut Task) {
    switch(probe, task, Probe::suspend);
}

/// A task is over, and any frames that it still has are abandoned.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn opscope_end(probe: *mut Hot, task: *mut Task) {
    switch(probe, task, Probe::end);
}
