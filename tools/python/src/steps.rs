//! Counting bytecodes, and telling from two in a row whether the first one branched.

use std::sync::Arc;

use crate::codes::{Codes, Known, Shows};
use crate::cpython::{Address, OwnFrame};
use crate::local::Local;

#[derive(Default)]
pub struct Steps {
    /// The function that ran the last bytecode.
    known: Option<Arc<Known>>,
    /// By depth, since a loop's branch can call a generator: the frame's last instruction, if that was a branch.
    branches: Vec<Option<Branch>>,
}

#[derive(Clone, Copy)]
struct Branch {
    code: Address,
    from: u32,
    to: u32,
}

impl Steps {
    /// `None` for code that never shows.
    fn known(&mut self, codes: &Codes, frame: OwnFrame) -> Option<&Known> {
        let (code, access) = (frame.code(), || frame.access_code());
        let (function, _) = codes.callee(code, access).filter(|(_, shows)| *shows != Shows::Never)?;
        // Equal functions have equal instructions, whichever code object they came from.
        if self.known.as_ref().is_none_or(|known| known.function != function) {
            self.known = codes.get(code, access);
        }
        self.known.as_deref()
    }
}

impl Local {
    /// The innermost frame is about to run its instruction at `pc`.
    pub fn step(&mut self, frame: OwnFrame, pc: u32) {
        let (depth, code) = (self.depth_of(frame), frame.code());
        let Some(known) = self.steps.known(&self.session.vocabulary.codes, frame) else { return };
        let target = known.sites_through(pc).last().and_then(|(_, target)| *target);
        let branch = target.map(|to| Branch { code, from: pc, to });
        self.steps.branches.resize(depth + 1, None);
        if let Some(last) = std::mem::replace(&mut self.steps.branches[depth], branch)
            && (last.code, last.to) == (code, pc)
        {
            self.probe.taken(last.from);
        }
        self.probe.step(pc);
    }

    /// Counts the instructions that have no events: all of a call's up to its `RESUME`, which is at `pc`.
    pub fn step_prologue(&mut self, frame: OwnFrame, pc: u32) {
        if let Some(known) = self.steps.known(&self.session.vocabulary.codes, frame) {
            known.sites_through(pc).iter().for_each(|(pc, _)| self.probe.step(*pc));
        }
    }
}
