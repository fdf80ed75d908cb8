//! What totals are kept by. Every key names its thread.

use serde::{Deserialize, Serialize};

use crate::symbols::{Frame, FunctionId, HasIds, NameId, Space, StackId, ThreadId, has_ids};

/// What a thread was doing when it was sampled.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Signature {
    /// The thread.
    pub thread: ThreadId,
    /// Its stack. Without guest frames it is the [`Marker::Host`](crate::symbols::Marker) frame alone.
    pub stack: StackId,
    /// The position within the leaf, when the position that was noted belongs to the leaf.
    pub pc: Option<u32>,
    /// The host's innermost phase; `None` while it just runs the guest.
    pub phase: Option<NameId>,
    /// The innermost named task.
    pub task: Option<NameId>,
}

has_ids!(Signature: thread, stack, phase, task);

/// An instruction on a thread.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Site {
    /// The thread.
    pub thread: ThreadId,
    /// The function and its receiver.
    pub frame: Frame,
    /// The pc of one of the function's instructions.
    pub pc: u32,
    /// The opcode at the time, which differs from the registered one after quickening.
    pub opcode: NameId,
}

has_ids!(Site: thread, frame, opcode);

/// A branch from an instruction to one of its targets.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Branch {
    /// The thread.
    pub thread: ThreadId,
    /// The function that has both instructions.
    pub function: FunctionId,
    /// The pc of the branch.
    pub from: u32,
    /// The pc of the target.
    pub to: u32,
}

has_ids!(Branch: thread, function);

/// How control got to a callee.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[repr(u32)]
pub enum Transfer {
    /// A call.
    Call,
    /// A call that replaced its caller's frame.
    TailCall,
    /// The resumption of a generator, which is not a call of it.
    Resume,
}

/// An edge of the call graph.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Call {
    /// The thread.
    pub thread: ThreadId,
    /// The caller; the [`Marker::Host`](crate::symbols::Marker) frame for a call from outside the guest.
    pub caller: Frame,
    /// The call site in the caller, if the host publishes positions.
    pub pc: Option<u32>,
    /// The callee and its receiver.
    pub callee: Frame,
    /// How control got there.
    pub transfer: Transfer,
}

has_ids!(Call: thread, caller, callee);

/// Anything, on one thread.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct On<T> {
    /// The thread.
    pub thread: ThreadId,
    /// What is counted there.
    pub item: T,
}

impl<T: HasIds> HasIds for On<T> {
    fn visit_ids(&mut self, visit: &mut impl FnMut(Space, &mut u32)) {
        self.thread.visit_ids(visit);
        self.item.visit_ids(visit);
    }
}

/// What was timed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Activity {
    /// A call of a function.
    Function(FunctionId),
    /// A stay in a phase.
    Phase(NameId),
}

impl HasIds for Activity {
    fn visit_ids(&mut self, visit: &mut impl FnMut(Space, &mut u32)) {
        match self {
            Activity::Function(function) => function.visit_ids(visit),
            Activity::Phase(phase) => phase.visit_ids(visit),
        }
    }
}

/// A watermark of one thread, or of all.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Gauge {
    /// The thread; `None` for a watermark that all threads share.
    pub thread: Option<ThreadId>,
    /// `stack` (in frames), `heap` (in bytes), or one of the host's own.
    pub name: NameId,
}

has_ids!(Gauge: thread, name);
