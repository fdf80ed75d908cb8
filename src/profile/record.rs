//! The records of a trace and of the flight recorder.

use serde::{Deserialize, Serialize};

use crate::symbols::{Frame, HasIds, NameId, Space, ThreadId, has_ids};

/// One thing that a thread did.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Record {
    /// What it did.
    pub event: Event,
    /// How many bytecodes the thread had recorded by then, this one included.
    pub bytecodes: u64,
    /// When, since the start of the run. Only a trace has times, and its bytecodes have none.
    pub time_ns: Option<u64>,
}

has_ids!(Record: event);

/// What a [`Record`] says.
///
/// In a trace, `Call`, `Resumed` and `Restore` each push a frame, `Return` pops one, `TailCall` replaces
/// the top one, and `Unwind` and `Suspend` pop down to a depth. The flight recorder leaves those out, bar
/// the calls of functions without bytecodes and the two that pop to a depth.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[allow(missing_docs, reason = "each variant explains its fields")]
pub enum Event {
    /// The instruction at `pc` of `frame` was dispatched, with the host's two free `words`.
    Bytecode { frame: Frame, pc: u32, words: Option<[u64; 2]> },
    /// `frame` was called.
    Call { frame: Frame },
    /// `frame` was called in place of the top frame.
    TailCall { frame: Frame },
    /// The generator `frame` went on.
    Resumed { frame: Frame },
    /// `frame` was put back without a call: its task was resumed, or the stack was submitted anew.
    Restore { frame: Frame },
    /// The top frame returned.
    Return,
    /// All but `depth` frames were abandoned.
    Unwind { depth: u32 },
    /// `task` went on, on top of the current stack.
    Resume { task: Option<NameId> },
    /// `task` was set aside, which left `depth` frames.
    Suspend { task: Option<NameId>, depth: u32 },
    /// `task`, which is about to be resumed, last ran on the thread `from`.
    Moved { task: Option<NameId>, from: ThreadId },
    /// The host entered `phase`.
    PhaseEnter { phase: NameId },
    /// The host left `phase`.
    PhaseLeave { phase: NameId },
    /// The collector ran; the heap held `before` and `after` bytes.
    Collection { before: u64, after: u64 },
    /// A free-form event of the host's, with a `name` and two `words`.
    Note { name: NameId, words: [u64; 2] },
    /// The thread logged the message that has this [`ordinal`](super::Log::ordinal).
    Log { ordinal: u64 },
    /// This many `records` are missing from the trace here. The stack is unknown until the next
    /// `Unwind` to depth 0, after which it is restored.
    Gap { records: u64 },
}

impl HasIds for Event {
    fn visit_ids(&mut self, visit: &mut impl FnMut(Space, &mut u32)) {
        use Event::*;
        match self {
            Bytecode { frame, .. }
            | Call { frame }
            | TailCall { frame }
            | Resumed { frame }
            | Restore { frame } => {
                frame.visit_ids(visit);
            }
            Resume { task } | Suspend { task, .. } => task.visit_ids(visit),
            Moved { task, from } => {
                task.visit_ids(visit);
                from.visit_ids(visit);
            }
            PhaseEnter { phase: name } | PhaseLeave { phase: name } | Note { name, .. } => {
                name.visit_ids(visit)
            }
            Return | Unwind { .. } | Collection { .. } | Log { .. } | Gap { .. } => {}
        }
    }
}
