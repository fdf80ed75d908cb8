//! The lookouts: a thread for each core, which takes a running thread off that core just by waking up.

use std::collections::hash_map::Entry;
use std::sync::Arc;
use std::sync::mpsc::{Sender, channel};

use foldhash::HashMap;

use crate::os::{self, BackgroundThread, ThreadPanic};
use crate::probe::Station;

/// Each is started when an observed thread is first found running on its core.
#[derive(Default)]
pub(super) struct Lookouts {
    by_core: HashMap<usize, (Sender<Arc<Station>>, BackgroundThread<()>)>,
    /// Each observed thread that has long been blocked holds a clone, so that they can be counted.
    pub(super) idlers: Arc<()>,
}

impl Lookouts {
    /// Has the lookout of `core` look at a thread; `None` if the system refuses one.
    pub(super) fn ask(&mut self, core: usize, station: &Arc<Station>) -> Option<()> {
        let (requests, _) = match self.by_core.entry(core) {
            Entry::Occupied(posted) => posted.into_mut(),
            Entry::Vacant(_) if !os::can_set_affinity() => return None,
            Entry::Vacant(post) => {
                let (requests, asked) = channel::<Arc<Station>>();
                let keep_watch = move || {
                    core_affinity::set_for_current(core_affinity::CoreId { id: core });
                    asked.iter().for_each(|station| station.answer_as_lookout());
                };
                post.insert((requests, os::spawn_background_thread("opscope-lookout", keep_watch).ok()?))
            }
        };
        requests.send(station.clone()).ok()
    }

    /// Waits for the pending reads, and joins every thread.
    pub(super) fn stop(&mut self) -> Result<(), ThreadPanic> {
        let threads = Vec::from_iter(self.by_core.drain().map(|(_, (_, thread))| thread));
        threads.into_iter().map(BackgroundThread::join).fold(Ok(()), Result::and)
    }
}
