//! What a host gets for registering something, and passes to its probes.
//!
//! A handle is a small number, good on every thread of the profiler that issued it. Any number is safe
//! to pass: one that was never issued is counted as a misuse, or shows as `[unknown]`.

use xxhash_rust::xxh64::xxh64;

use crate::layout;
use crate::symbols::{Frame, FunctionId, Instruction, Kind, NameId, Source};

macro_rules! handles {
    ($($(#[$doc:meta])* $handle:ident;)+) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[repr(transparent)]
        pub struct $handle(pub u32);
    )+};
}

handles! {
    /// A registered function.
    Function;
    /// An interned name: of a class, a task, an event or an opcode. 0 means none.
    Name;
    /// A part of the host that time can go to, such as the collector or the compiler.
    Phase;
    /// A number that only grows.
    Counter;
    /// A value of each thread, whose peak is kept exactly.
    Watermark;
    /// A value that all threads move together, such as the size of a common heap.
    SharedWatermark;
}

impl Name {
    /// No name: a call without a receiver, or a task without a name.
    pub const NONE: Name = Name(0);

    pub(crate) fn id(self) -> Option<NameId> {
        self.0.checked_sub(1).map(NameId)
    }
}

impl From<NameId> for Name {
    fn from(id: NameId) -> Self {
        Name(id.0 + 1)
    }
}

impl Phase {
    /// No phase: the host is just running the guest.
    pub const NONE: Phase = Phase(0);
    pub(crate) const RING_FULL: Phase = Phase(1);
    pub(crate) const BUILT_IN: [&str; 2] = ["[none]", "[ring full]"];
}

impl Counter {
    pub(crate) const BUILT_IN: [&str; 6] =
        ["allocations", "bytes allocated", "memory reads", "bytes read", "memory writes", "bytes written"];
    pub(crate) const ALLOCATIONS: Counter = Counter(layout::ALLOCATIONS);
    pub(crate) const BYTES_ALLOCATED: Counter = Counter(layout::ALLOCATIONS + 1);
    pub(crate) const READS: Counter = Counter(layout::READS);
    pub(crate) const WRITES: Counter = Counter(layout::WRITES);
}

impl Watermark {
    /// `stack`, in frames. Entering and leaving frames keeps it.
    pub const STACK: Watermark = Watermark(layout::STACK);
    /// `heap`, in bytes.
    pub const HEAP: Watermark = Watermark(layout::HEAP);
}

/// A function with the class of its receiver, in one word: what a probe pushes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Callee(pub(crate) u64);

impl Function {
    /// This function, called on an object of class `receiver`.
    #[inline(always)]
    pub const fn on(self, receiver: Name) -> Callee {
        Callee((receiver.0 as u64) << 32 | self.0 as u64)
    }
}

impl From<Function> for Callee {
    #[inline(always)]
    fn from(function: Function) -> Self {
        function.on(Name::NONE)
    }
}

impl Callee {
    pub(crate) const fn marker(marker: crate::symbols::Marker) -> Callee {
        Function(marker.id().0).on(Name::NONE)
    }

    /// The ids are not checked.
    pub(crate) fn frame(self) -> Frame {
        Frame { function: FunctionId(self.0 as u32), receiver: Name((self.0 >> 32) as u32).id() }
    }
}

/// A function, as a host describes it to [`Profiler::register`](crate::Profiler::register).
#[derive(Clone, Debug, Default)]
pub struct Definition<'a> {
    /// The name; for a method, the selector without its class.
    pub name: &'a str,
    /// The class that defines it.
    pub class: Option<&'a str>,
    /// What sort of code it is.
    pub kind: Kind,
    /// The file that defines it.
    pub source: Option<&'a Source>,
    /// The line of its definition, from 1.
    pub line: u32,
    /// Its instructions. Without them it has samples, calls and durations, but no lines or opcodes.
    pub instructions: Vec<Instruction<&'a str>>,
    /// What [`code`](Self::code) sets. By default it is a hash of the instructions' opcodes and jumps.
    pub fingerprint: Option<u64>,
}

impl<'a> Definition<'a> {
    /// A guest function with only a name.
    pub fn new(name: &'a str) -> Self {
        Definition { name, ..Definition::default() }
    }

    /// Sets the source position.
    pub fn at(self, source: &'a Source, line: u32) -> Self {
        Definition { source: Some(source), line, ..self }
    }

    /// Sets the defining class.
    pub fn class(self, class: &'a str) -> Self {
        Definition { class: Some(class), ..self }
    }

    /// Sets what sort of code it is.
    pub fn kind(self, kind: Kind) -> Self {
        Definition { kind, ..self }
    }

    /// Sets the instructions.
    pub fn instructions(self, instructions: impl IntoIterator<Item = Instruction<&'a str>>) -> Self {
        Definition { instructions: instructions.into_iter().collect(), ..self }
    }

    /// Identifies the function by its bytecode with operands and constants, or by its source text. Functions of
    /// one name and position get separate rows if their `code` differs. It must be the same in every run.
    pub fn code(self, code: &[u8]) -> Self {
        Definition { fingerprint: Some(xxh64(code, 0)), ..self }
    }

    /// Sets the instructions to straight-line code with these opcodes, on the line of the definition.
    pub fn opcodes(self, opcodes: impl IntoIterator<Item = &'a str>) -> Self {
        let line = self.line;
        self.instructions((0..).zip(opcodes).map(|(pc, opcode)| Instruction::new(pc, opcode, line)))
    }
}
