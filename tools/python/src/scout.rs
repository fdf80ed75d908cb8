//! The thread that looks for Python threads that do not announce themselves.

use std::collections::HashSet;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::time::Duration;

use opscope::os::{BackgroundThread, spawn_background_thread};

use crate::cpython;
use crate::session::Session;
use crate::threads::NAMELESS;

const PAUSE: Duration = Duration::from_millis(10);
/// How often the threads are surveyed though none has started, to give up the seats of those that have ended.
const ROUNDS_PER_SURVEY: u64 = 100;

/// Dropping the sender ends the thread.
pub struct Scout(Sender<()>, BackgroundThread<()>);

impl Scout {
    pub fn start(session: Arc<Session>) -> std::io::Result<Self> {
        let (stop, stopped) = channel();
        Ok(Scout(stop, spawn_background_thread("opscope-scout", move || run(&session, &stopped))?))
    }

    /// Returns the thread, to wait for.
    pub fn stop(self) -> BackgroundThread<()> {
        drop(self.0);
        self.1
    }
}

fn run(session: &Session, stopped: &Receiver<()>) {
    let (mut started, mut newcomers) = (0, HashSet::new());
    for round in (0u64..).take_while(|_| stopped.recv_timeout(PAUSE) == Err(RecvTimeoutError::Timeout)) {
        let changed = std::mem::replace(&mut started, cpython::threads_started()) != started;
        if changed || !newcomers.is_empty() || round % ROUNDS_PER_SURVEY == 0 {
            // A thread gets one round with frames in which to announce itself under its own name.
            let waited = std::mem::take(&mut newcomers);
            session.threads.survey(|os_thread, has_frames| {
                newcomers.insert((os_thread, has_frames));
                (has_frames && waited.contains(&(os_thread, true))).then_some(NAMELESS)
            });
        }
    }
}
