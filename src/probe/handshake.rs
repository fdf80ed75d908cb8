//! The sampling handshake: the sampler raises a flag, and the thread writes down its own stack.
//!
//! The flag is up while `request` differs from `answered`. The thread looks at it before each change of
//! its stack, so the stack that it writes is the one that the sampler interrupted. While the flag stays
//! up the stack stands still, and the sampler may read it instead.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use crate::layout::Hot;
use crate::ring::message::FrameBytes;

/// Requests start here, so that a gate of 0 is always closed.
pub(crate) const FIRST_REQUEST: u64 = 1;

impl Hot {
    /// Raises the flag, and returns the request's number. It publishes any change of control before it.
    pub(crate) fn raise(&self) -> u64 {
        self.request.fetch_add(1, Release) + 1
    }

    /// The last request that the thread has answered. Its answer is in the stream by now, or was dropped.
    pub(crate) fn answered(&self) -> u64 {
        self.answered.load(Acquire)
    }

    /// The sampler's copy of a stack that has not changed since `request` was raised, if it has not.
    pub(crate) fn copy_unanswered(&self, request: u64, into: &mut Vec<FrameBytes>) -> bool {
        self.stack.copy(into) && self.answered() < request
    }

    /// The request that the thread has yet to answer, if the flag is up.
    #[inline(always)]
    pub(crate) fn unanswered(&self) -> Option<u64> {
        let request = self.request.load(Acquire);
        (request != self.answered.load(Relaxed)).then_some(request)
    }

    /// Lowers the flag, once the answer to `request` is in the stream.
    pub(crate) fn lower(&self, request: u64) {
        self.answered.store(request, Release);
    }
}
