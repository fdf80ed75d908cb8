//! A record of the flight recorder or of a trace, in words.

use opscope::Kind;
use opscope::profile::{Event, Record};
use opscope::symbols::{Frame, NameId, Symbols};

use crate::report::line_of;
use crate::routine::{Routine, Routines};
use crate::table::row;
use crate::text::{bytes, counted};

row! {
    /// One thing that a thread did.
    RecordRow {
        /// `bytecode`, `call`, `tail call`, `resumed`, `restore`, `return`, `unwind`, `resume`, `suspend`,
        /// `moved`, `enter phase`, `leave phase`, `collection`, `note`, `log` or `gap`.
        event: &'static str,
        /// How many bytecodes the thread had recorded by then, this one included.
        bytecodes: u64,
        /// The function, with its defining class.
        function: Option<String>,
        /// The class of its receiver.
        receiver: Option<String>,
        /// Whether it is a block.
        block: Option<bool>,
        /// The pc of a bytecode.
        pc: Option<u32>,
        /// Its opcode, as it was registered.
        opcode: Option<String>,
        /// The file of the function.
        file: Option<String>,
        /// The line of the bytecode, or of the function's definition.
        line: Option<u32>,
        /// The host's first free word; for a collection, the heap's bytes before.
        word0: Option<u64>,
        /// The host's second free word; for a collection, the heap's bytes after.
        word1: Option<u64>,
        /// What else the event says, such as the name of its task, phase or note.
        detail: Option<String>,
    }
}

/// The frame that an event is about.
pub(super) fn frame_of(event: Event) -> Option<Frame> {
    use Event::*;
    match event {
        Bytecode { frame, .. }
        | Call { frame }
        | TailCall { frame }
        | Resumed { frame }
        | Restore { frame } => Some(frame),
        _ => None,
    }
}

impl RecordRow {
    pub(super) fn new(
        routines: &Routines,
        symbols: &Symbols,
        Record { event, bytecodes, .. }: Record,
    ) -> Self {
        let (name, detail) = describe(symbols, event);
        let (pc, words) = match event {
            Event::Bytecode { pc, words, .. } => (Some(pc), words),
            Event::Note { words, .. } => (None, Some(words)),
            Event::Collection { before, after } => (None, Some([before, after])),
            _ => (None, None),
        };
        let frame = frame_of(event);
        let function = frame.map(|frame| &symbols[frame.function]);
        let instruction = function.zip(pc).and_then(|(function, pc)| function.instruction(pc));
        let defined = function.map(|function| function.line).filter(|&line| line > 0 && pc.is_none());
        let routine = frame.and_then(|frame| routines.find(frame.function));
        RecordRow {
            event: name,
            bytecodes,
            function: frame.map(|frame| {
                symbols.signature(frame.function.into()) + routine.map_or("", Routine::get_suffix)
            }),
            receiver: frame.and_then(|frame| frame.receiver).map(|class| symbols[class].into()),
            block: function.map(|function| function.kind == Kind::Block),
            pc,
            opcode: instruction.map(|instruction| symbols[instruction.opcode].into()),
            file: function.and_then(|function| function.source).map(|source| symbols[source].path.clone()),
            line: instruction.and_then(line_of).or(defined),
            word0: words.map(|words| words[0]),
            word1: words.map(|words| words[1]),
            detail,
        }
    }
}

fn describe(symbols: &Symbols, event: Event) -> (&'static str, Option<String>) {
    let task = |task: Option<NameId>| task.map_or("a task", |name| &symbols[name]);
    let left = |depth: u32| format!("{} left", counted(depth.into(), "frame"));
    match event {
        Event::Bytecode { .. } => ("bytecode", None),
        Event::Call { .. } => ("call", None),
        Event::TailCall { .. } => ("tail call", None),
        Event::Resumed { .. } => ("resumed", None),
        Event::Restore { .. } => ("restore", None),
        Event::Return => ("return", None),
        Event::Unwind { depth } => ("unwind", Some(left(depth))),
        Event::Resume { task: name } => ("resume", Some(task(name).into())),
        Event::Suspend { task: name, depth } => ("suspend", Some(format!("{}, {}", task(name), left(depth)))),
        Event::Moved { task: name, from } => {
            ("moved", Some(format!("{}, from {}", task(name), symbols[from].name)))
        }
        Event::PhaseEnter { phase } => ("enter phase", Some(symbols[phase].into())),
        Event::PhaseLeave { phase } => ("leave phase", Some(symbols[phase].into())),
        Event::Collection { before, after } => {
            ("collection", Some(format!("{} to {}", bytes(before), bytes(after))))
        }
        Event::Note { name, .. } => ("note", Some(symbols[name].into())),
        Event::Log { ordinal } => ("log", Some(format!("ordinal {ordinal}"))),
        Event::Gap { records } => ("gap", Some(format!("{} dropped", counted(records, "record")))),
    }
}
