//! With no timer, hooks follow every call at every level. `linux` documents each item.

use std::ops::Range;
use std::sync::Arc;

use crate::hub::Door;
use crate::layout::Thread;
use crate::state::Tie;

pub(crate) struct Timer {
    pub(crate) stack: Range<usize>,
    pub(crate) audit: Audit,
}

impl Timer {
    pub(crate) fn start(_: &Door) -> Option<Timer> {
        None
    }

    pub(crate) fn keep_fair(&self) {}

    pub(crate) fn is_unusable(&self) -> bool {
        true
    }

    pub(crate) fn get_panic(&self) -> Option<opscope::os::ThreadPanic> {
        None
    }
}

pub(crate) struct Audit;

impl Audit {
    pub(crate) fn add_state(&self, _: &Arc<Tie>) {}

    pub(crate) fn note_signal(&self, _: Option<Thread>) {}
}

pub(crate) unsafe fn peek<T>(_address: usize) -> Option<T> {
    None
}
