//! What a thread tells the sampler through its stream.

use serde::{Deserialize, Serialize};

use super::words::Bookmark;
use crate::profile::{Activity, Priority};
use crate::symbols::NameId;

/// A [`Callee`](crate::Callee) as the bytes that follow a message. Stacks go root first.
pub(crate) type FrameBytes = [u8; 8];

/// Room for any [`Message`], without the bytes that follow it.
pub(crate) const MESSAGE_BYTES: usize = 64;

/// The phase and task that go with a stack.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Context {
    pub(crate) phase: u32,
    pub(crate) task: u32,
}

/// The instruction that a walked stack was at.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Walked {
    pub(crate) function: u32,
    pub(crate) pc: u32,
    pub(crate) opcode: Option<NameId>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) enum Message {
    /// The answer to every request up to this one. The stack follows.
    Stack {
        request: u64,
        context: Context,
        at: Option<Walked>,
    },
    /// A watermark has grown. The stack follows.
    Peak {
        slot: u32,
    },
    /// The same for a shared one. Other threads' rings may hold a higher `value`, or a lower one.
    SharedPeak {
        slot: u32,
        value: i64,
    },
    /// An allocation of `size` bytes stands for all that were allocated up to byte number `through`.
    /// The stack follows.
    Allocation {
        through: u64,
        size: u64,
    },
    Span {
        activity: Activity,
        depth: u32,
        start_ns: u64,
        duration_ns: u64,
    },
    /// The file's name follows, then the text.
    Log {
        ordinal: u64,
        time_ns: Option<u64>,
        priority: Priority,
        line: u32,
        file_bytes: u32,
    },
    /// Words of the tape follow, from this place on.
    Page(Bookmark),
}
