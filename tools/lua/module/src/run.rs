//! The process's one recording. The first state to start begins it, and the last to stop finishes it.

use std::error::Error;
use std::ffi::c_void;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use opscope_lifecycle::{HostHooks, Recording, delay_fork, set_host_hooks};
use opscope_lua_hook::{Attach, Attachment};

use crate::request::Request;

struct Run {
    recording: Arc<Recording>,
    states: Vec<AttachedState>,
}

struct AttachedState {
    id: usize,
    thread: libc::pthread_t,
    _attachment: Attachment,
}

// SAFETY: an attachment is dropped only by a thread that is free to use its state, which is all that it requires.
unsafe impl Send for AttachedState {}

fn get_current_thread() -> libc::pthread_t {
    // SAFETY: this cannot fail.
    unsafe { libc::pthread_self() }
}

fn with_run<T>(work: impl FnOnce(&mut Option<Run>) -> T) -> T {
    static RUN: Mutex<Option<Run>> = Mutex::new(None);
    let _fork_guard = delay_fork();
    work(&mut RUN.lock().unwrap_or_else(PoisonError::into_inner))
}

/// Ends the open calls of the thread that calls `os.exit`, which does not close its state. The states of other
/// threads are still running, so they stay attached.
fn detach_exiting_thread() {
    with_run(|run| {
        if let Some(run) = run {
            run.states.retain(|state| state.thread != get_current_thread());
        }
    });
}

pub fn is_attached(id: usize) -> bool {
    with_run(|run| run.iter().flat_map(|run| &run.states).any(|state| state.id == id))
}

/// Attaches a state, and returns the profile's path.
///
/// # Safety
/// `state` must be running on this thread, and must [`detach`] before it is closed.
pub unsafe fn attach(id: usize, state: *mut c_void, request: &Request) -> Result<PathBuf, Box<dyn Error>> {
    set_host_hooks(HostHooks { before_exit: Some(detach_exiting_thread), ..HostHooks::default() });
    let heap = request.heap()?;
    with_run(|slot| {
        let run = match slot {
            Some(run) => run,
            None => {
                let recording = Recording::start(&request.options()?, &request.program(), false)?;
                slot.insert(Run { recording, states: Vec::new() })
            }
        };
        // SAFETY: the caller vouches for the state.
        match unsafe { Attach::to(run.recording.get_profiler()).heap(heap).raw(state) } {
            Ok(attachment) => {
                run.states.push(AttachedState { id, thread: get_current_thread(), _attachment: attachment });
                Ok(run.recording.get_output_path().into())
            }
            Err(error) => {
                slot.take_if(|run| run.states.is_empty()).map(|run| run.recording.discard());
                Err(error.into())
            }
        }
    })
}

/// Detaches a state, and returns the profile's path. With `is_explicit_stop` the script gets the result of
/// finishing; otherwise that is printed.
pub fn detach(id: usize, is_explicit_stop: bool) -> Result<PathBuf, Box<dyn Error>> {
    with_run(|slot| {
        let run = slot.as_mut().filter(|run| run.states.iter().any(|state| state.id == id));
        let run = run.ok_or("the profiler is not running")?;
        run.states.retain(|state| state.id != id);
        let output_path = run.recording.get_output_path().into();
        match slot.take_if(|run| run.states.is_empty()) {
            Some(run) if is_explicit_stop => _ = run.recording.finish()?,
            Some(run) => _ = run.recording.finish_program(false),
            None => {}
        }
        Ok(output_path)
    })
}
