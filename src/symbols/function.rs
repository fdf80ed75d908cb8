//! What is known about a function before it runs.

use serde::{Deserialize, Serialize};

use super::{NameId, SourceId, has_ids};

/// A source file, as it was when the program loaded it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Source {
    /// The path. A relative one starts at the working directory, and in a profile at
    /// [`Run::directory`](crate::profile::Run). A file with several paths keeps the one that was registered first.
    pub path: String,
    /// [`Source::hash_of`] the file's bytes, if the host had them.
    pub hash: Option<u64>,
}

impl Source {
    /// A file whose text is unknown. Reports will not show its source.
    pub fn new(path: impl Into<String>) -> Self {
        Source { path: path.into(), hash: None }
    }

    /// A file with these bytes. Reports show its source while the file on disk still has them.
    pub fn with_text(path: impl Into<String>, bytes: &[u8]) -> Self {
        Source { path: path.into(), hash: Some(Self::hash_of(bytes)) }
    }

    /// The length in the high half, the CRC-32 in the low half.
    pub fn hash_of(bytes: &[u8]) -> u64 {
        (bytes.len() as u64) << 32 | u64::from(crc32fast::hash(bytes))
    }
}

has_ids!(Source);

/// What sort of code a frame runs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[repr(u32)]
pub enum Kind {
    /// A function or method of the guest language.
    #[default]
    Guest,
    /// A block inside a method. Its signature ends in `[]`.
    Block,
    /// A function of the host, called by the guest.
    Native,
    /// A named stretch of work that is not a function.
    Zone,
    /// One of the profiler's own [`Marker`] frames.
    Marker,
}

/// A frame that stands for something other than a function.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Marker {
    /// `[host]`: no guest frame was on the stack.
    Host,
    /// `[unknown]`: frames entered while the profiler was off, or a function that was never registered.
    Unknown,
    /// `[other]`: detail that was folded because a limit was reached.
    Other,
    /// `[waiting]`: blocked time whose stack could not be read safely.
    Waiting,
    /// `[cut]`: the middle of a very deep stack.
    Cut,
    /// `[lost]`: time whose stack was dropped because the ring was full.
    Lost,
}

impl Marker {
    pub(crate) const ALL: [Marker; 6] =
        [Marker::Host, Marker::Unknown, Marker::Other, Marker::Waiting, Marker::Cut, Marker::Lost];

    /// The name that the frame has in a profile.
    pub const fn name(self) -> &'static str {
        ["[host]", "[unknown]", "[other]", "[waiting]", "[cut]", "[lost]"][self as usize]
    }

    /// A running profiler registers the markers first, in order.
    pub(crate) const fn id(self) -> super::FunctionId {
        super::FunctionId(self as u32)
    }
}

/// What an instruction is to a reader of the source.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[repr(u32)]
pub enum Role {
    /// An ordinary instruction. Any targets are the interpreter's own business, such as a slow path.
    #[default]
    Plain,
    /// A decision of the guest program: its successors are branches to cover.
    Branch,
    /// An operand, or an instruction that the one before it usually runs or skips without a dispatch.
    /// A count of zero does not mean that its line was missed.
    Fused,
}

/// One instruction: a site that can be sampled and counted.
///
/// A host registers `Instruction<&str>`; a profile holds the opcode's [`NameId`].
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Instruction<N = NameId> {
    /// Its offset in the function, in the unit that the host steps by.
    pub pc: u32,
    /// The opcode's name.
    pub opcode: N,
    /// The source line, from 1; 0 if unknown.
    pub line: u32,
    /// The source column, from 1; 0 if unknown.
    pub column: u32,
    /// Where control goes unless the host reports a taken branch.
    pub next: Next,
    /// Where a taken branch can go.
    pub targets: Vec<u32>,
    /// What it is to a reader of the source.
    pub role: Role,
}

/// Where control goes after an instruction, unless the host reports a taken branch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Next {
    /// To the following instruction.
    #[default]
    Following,
    /// To this pc: an unconditional jump, or a skip over operands.
    Jump(u32),
    /// Out of the function: a return, a tail call or a throw.
    Leave,
}

impl<N> Instruction<N> {
    /// An instruction that falls through to the following one.
    pub fn new(pc: u32, opcode: N, line: u32) -> Self {
        Instruction {
            pc,
            opcode,
            line,
            column: 0,
            next: Next::Following,
            targets: Vec::new(),
            role: Role::Plain,
        }
    }

    /// Sets the source column.
    pub fn column(self, column: u32) -> Self {
        Instruction { column, ..self }
    }

    /// Sets where control goes when no branch is taken.
    pub fn next(self, next: Next) -> Self {
        Instruction { next, ..self }
    }

    /// Makes it a conditional branch. The host reports each time that one of `targets` is taken.
    pub fn branch(self, targets: impl Into<Vec<u32>>) -> Self {
        Instruction { targets: targets.into(), role: Role::Branch, ..self }
    }

    pub(crate) fn with_opcode<M>(self, opcode: M) -> Instruction<M> {
        let Instruction { pc, line, column, next, targets, role, .. } = self;
        Instruction { pc, opcode, line, column, next, targets, role }
    }
}

has_ids!(Instruction: opcode);

/// A function in a profile.
///
/// Equal definitions are one function, however often and on however many threads they were registered.
/// Two versions of a function, at one name and source position but with other code, are two.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct FunctionInfo {
    /// The name; for a method, the selector without its class.
    pub name: String,
    /// The class that defines it.
    pub class: Option<NameId>,
    /// What sort of code it is.
    pub kind: Kind,
    /// The file that defines it.
    pub source: Option<SourceId>,
    /// The line of its definition, from 1; 0 if it has none.
    pub line: u32,
    /// Its instructions by ascending pc; empty if the host gave none.
    pub instructions: Vec<Instruction>,
    /// A hash of its code, which is the same in every run and at any position. It is `None` if the host gave
    /// neither code nor instructions, and in a file of version 1.
    #[serde(skip)]
    pub fingerprint: Option<u64>,
}

impl FunctionInfo {
    /// The position in [`instructions`](Self::instructions) of the one at `pc`.
    pub fn index_of(&self, pc: u32) -> Option<usize> {
        match self.instructions.get(pc as usize) {
            Some(dense) if dense.pc == pc => Some(pc as usize),
            _ => self.instructions.binary_search_by_key(&pc, |instruction| instruction.pc).ok(),
        }
    }

    /// The instruction at `pc`.
    pub fn instruction(&self, pc: u32) -> Option<&Instruction> {
        self.index_of(pc).map(|index| &self.instructions[index])
    }

    /// The pc that follows the instruction at `index` when no branch is taken.
    pub(crate) fn successor(&self, index: usize) -> Option<u32> {
        match self.instructions[index].next {
            Next::Following => self.instructions.get(index + 1).map(|following| following.pc),
            Next::Jump(pc) => Some(pc),
            Next::Leave => None,
        }
    }

    /// One more than the last pc.
    pub(crate) fn extent(&self) -> u32 {
        self.instructions.last().map_or(0, |last| last.pc.saturating_add(1))
    }
}

impl From<Marker> for FunctionInfo {
    fn from(marker: Marker) -> Self {
        FunctionInfo { name: marker.name().into(), kind: Kind::Marker, ..FunctionInfo::default() }
    }
}

has_ids!(FunctionInfo: class, source, instructions);

impl super::FunctionId {
    /// In a running profiler, every bytecode of `[other]` counts as its one instruction.
    pub(crate) fn clamp_pc(self, pc: u32) -> u32 {
        if self == Marker::Other.id() { 0 } else { pc }
    }
}
