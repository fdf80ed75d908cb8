//! The thread that keeps another's samples fair: it keeps the pulse, or else it is the auditor.

use std::ffi::c_int;
use std::sync::mpsc::{Sender, channel};
use std::sync::{Arc, OnceLock};

use opscope::os::{BackgroundThread, ThreadPanic, spawn_background_thread};

use super::audit::Audit;
use super::post::Post;
use super::pulse::Pulse;

/// Opening a machine's first event takes about 15 ms. So that happens aside, and not for a brief script.
const DELAY_NS: u64 = 20_000_000;

/// Works from soon after its start until it is dropped.
pub(super) struct Aide {
    /// Dropping the sender stops the thread.
    thread: Option<(Sender<()>, BackgroundThread<()>)>,
    panic: Arc<OnceLock<ThreadPanic>>,
}

impl Aide {
    /// For the calling thread, whose id is `guest`.
    pub(super) fn start(guest: c_int, audit: Arc<Audit>) -> Aide {
        let (signal, (cancel, cancelled), panic) = (Pulse::prepare(), channel(), Arc::new(OnceLock::new()));
        let work = move || {
            let post = Post { guest, cancelled };
            if post.wait(DELAY_NS).is_some() {
                match signal.and_then(|signal| Pulse::open(&post, signal)) {
                    Some(pulse) => _ = pulse.keep_changing(&post),
                    None => audit.run(&post),
                }
            }
        };
        let thread_panic = panic.clone();
        let run = move || _ = ThreadPanic::catch(work).map_err(|panic| thread_panic.set(panic));
        Aide {
            thread: spawn_background_thread("opscope-aide", run).ok().map(|thread| (cancel, thread)),
            panic,
        }
    }

    /// False if its thread could not be started.
    pub(super) fn is_running(&self) -> bool {
        self.thread.is_some()
    }

    pub(super) fn get_panic(&self) -> Option<ThreadPanic> {
        self.panic.get().cloned()
    }
}

impl Drop for Aide {
    fn drop(&mut self) {
        if let Some((cancel, thread)) = self.thread.take() {
            drop(cancel);
            drop(thread.join());
        }
    }
}
