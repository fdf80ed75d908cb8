//! Registration. Any thread may call these; they take a lock, so keep them out of the dispatch loop.

use std::ffi::{c_char, c_void};

use opscope::{Definition, Function, Instruction, Kind, Next, Profiler, Role, Source, raw};

use crate::boundary::{slice, text, variant, with_profiler};

/// Where control goes after an instruction, unless the host reports a taken branch.
#[repr(C)]
#[expect(dead_code, reason = "it is for the header; what C passes may be any number")]
pub enum Flow {
    /// To the following instruction.
    Following,
    /// To the pc in `jump`.
    Jump,
    /// Out of the function.
    Leave,
}

/// One instruction. Every field but `pc` and `opcode` may be left 0.
#[repr(C)]
pub struct CInstruction {
    /// Its offset in the function, in the unit that the host steps by.
    pub pc: u32,
    /// The source line, from 1.
    pub line: u32,
    /// The opcode's name.
    pub opcode: *const c_char,
    /// The source column, from 1.
    pub column: u32,
    /// An `opscope_flow`.
    pub flow: u32,
    /// Where an `OPSCOPE_FLOW_JUMP` goes.
    pub jump: u32,
    /// An `opscope_role`.
    pub role: u32,
    /// The pcs where a taken branch can go.
    pub targets: *const u32,
    /// How many targets there are.
    pub target_count: usize,
}

/// A function. Every field but `name` may be left 0. Nothing is kept, so all of it may be temporary.
#[repr(C)]
pub struct CDefinition {
    /// The name; for a method, the selector without its class.
    pub name: *const c_char,
    /// The file that defines it.
    pub file: *const c_char,
    /// The line of its definition, from 1.
    pub line: u32,
    /// An `opscope_kind`.
    pub kind: u32,
    /// Its instructions.
    pub instructions: *const CInstruction,
    /// How many instructions there are.
    pub instruction_count: usize,
    /// The class that defines it.
    pub class_name: *const c_char,
    /// The `opscope_source_hash` of the file. Without it, reports do not show the source.
    pub file_hash: u64,
}

/// Registers a function, and returns its id. The same definition always gets the same id.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn opscope_register(profiler: *const Profiler, definition: *const CDefinition) -> u32 {
    let Some(given) = definition.as_ref() else { return raw::UNKNOWN_FUNCTION };
    with_profiler(profiler, |profiler| {
        let (name, class) = (text(given.name).unwrap_or("?".into()), text(given.class_name));
        let hash = (given.file_hash != 0).then_some(given.file_hash);
        let source = text(given.file).map(|path| Source { path: path.into(), hash });
        let code = slice(given.instructions, given.instruction_count);
        let opcodes: Vec<_> = code.iter().map(|given| text(given.opcode).unwrap_or("?".into())).collect();
        let instructions = code.iter().zip(&opcodes).map(|(given, opcode)| Instruction {
            column: given.column,
            next: variant(given.flow, [Next::Following, Next::Jump(given.jump), Next::Leave]),
            targets: slice(given.targets, given.target_count).into(),
            role: variant(given.role, [Role::Plain, Role::Branch, Role::Fused]),
            ..Instruction::new(given.pc, &**opcode, given.line)
        });
        let kind = variant(given.kind, [Kind::Guest, Kind::Block, Kind::Native, Kind::Zone]);
        let (class, source, line) = (class.as_deref(), source.as_ref(), given.line);
        profiler
            .register(Definition {
                fingerprint: None,
                name: &name,
                class,
                kind,
                source,
                line,
                instructions: instructions.collect(),
            })
            .0
    })
}

/// The hash of a source file's bytes, for a definition.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn opscope_source_hash(bytes: *const c_void, size: usize) -> u64 {
    Source::hash_of(slice(bytes.cast(), size))
}

/// Says where a copy of a function's code lies: `count` pcs, `stride` bytes apart. A cursor needs this.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn opscope_place(
    profiler: *const Profiler,
    function: u32,
    code: *const c_void,
    count: usize,
    stride: usize,
) {
    with_profiler(profiler, |profiler| raw::place(profiler, Function(function), code.addr(), count, stride));
}

/// Says that placed code has been freed. What was measured in it stays in the profile.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn opscope_retire(profiler: *const Profiler, code: *const c_void) {
    with_profiler(profiler, |profiler| raw::retire(profiler, code.addr()));
}

/// Changes the opcode of an instruction, as quickening does. Counts so far stay with the old opcode.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn opscope_revise(
    profiler: *const Profiler,
    function: u32,
    pc: u32,
    opcode: *const c_char,
) {
    named(profiler, opcode, |profiler, opcode| profiler.revise(Function(function), pc, opcode));
}

/// Runs `add` on a profiler and a name, which is `?` if it is null.
unsafe fn named<T: Default>(
    profiler: *const Profiler,
    name: *const c_char,
    add: impl FnOnce(&Profiler, &str) -> T,
) -> T {
    with_profiler(profiler, |profiler| add(profiler, &text(name).unwrap_or("?".into())))
}

/// Interns the name of a class, a task, an event or an opcode. Its id is never 0, which means none.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn opscope_name(profiler: *const Profiler, name: *const c_char) -> u32 {
    named(profiler, name, |profiler, name| profiler.name(name).0)
}

/// Registers a phase. Its id is never 0, which means that the host just runs the guest.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn opscope_phase(profiler: *const Profiler, name: *const c_char) -> u32 {
    named(profiler, name, |profiler, name| profiler.phase(name).0)
}

/// Registers a counter.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn opscope_counter(profiler: *const Profiler, name: *const c_char) -> u32 {
    named(profiler, name, |profiler, name| profiler.counter(name).0)
}

/// Registers a watermark of each thread. Say `sampled` if the host only looks at it now and then.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn opscope_watermark(
    profiler: *const Profiler,
    name: *const c_char,
    sampled: bool,
) -> u32 {
    let register = if sampled { Profiler::sampled_watermark } else { Profiler::watermark };
    named(profiler, name, |profiler, name| register(profiler, name).0)
}

/// Registers a watermark that all threads move together. Its peak is right to within `batch` for each thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn opscope_shared_watermark(
    profiler: *const Profiler,
    name: *const c_char,
    batch: u64,
) -> u32 {
    named(profiler, name, |profiler, name| profiler.shared_watermark(name, batch).0)
}
