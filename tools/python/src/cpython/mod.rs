//! CPython's private structures, read without the interpreter's help, from any thread.
//!
//! Their layouts come from the headers through `layout.c`, which dereferences nothing but through [`Memory`].
//! So any address is safe to pass. What comes back is true only if the object was alive and stood still.

#![allow(unsafe_code)]

mod constants;
mod locations;
mod memory;
mod own;

use std::ops::Range;
use std::sync::OnceLock;

pub use locations::locations;
pub use memory::Memory;
pub use own::{OwnFrame, access_live_code, own_state};
use pyo3::{Python, ffi};

/// Where something lies in this process. It may dangle.
pub type Address = usize;

/// One opcode of this interpreter.
pub struct Opcode {
    /// Its own name; that of the plain opcode if it is only an instrumented one.
    pub name: &'static str,
    /// The opcode that it specialises, or else its own name.
    pub base: &'static str,
    /// In code units, with its inline cache.
    pub size: u32,
    /// Whether its argument is a distance to jump.
    pub jumps: bool,
}

/// By number.
pub static OPCODES: [Opcode; 256] = include!(concat!(env!("OUT_DIR"), "/opcodes.rs"));

/// The bytes of a code unit, which is what a pc counts in.
pub const UNIT: usize = 2;

/// A `PyThreadState`.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Thread {
    next: Address,
    /// Its innermost frame, or 0.
    pub frame: Address,
    /// The kernel's id of its thread; 0 until that has started.
    pub os_thread: u64,
    /// Whether it may run Python code now. It may not while it makes a blocking call.
    pub attached: bool,
}

/// A `_PyInterpreterFrame`.
#[derive(Clone, Copy, Default, PartialEq)]
#[repr(C)]
pub struct Frame {
    /// Its caller, or 0.
    pub previous: Address,
    pub code: Address,
    /// The function object that it runs.
    pub function: Address,
    /// Within the instruction that it runs.
    pub instruction: Address,
    /// Which copy of the bytecode it runs: free-threaded builds specialise one for each thread.
    pub copy: i32,
    /// Whether it only marks a call from C, and has no code.
    pub entry: bool,
}

/// An array of `len` items of `width` bytes.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Span {
    pub data: Address,
    pub len: usize,
    width: usize,
}

/// A `PyCodeObject`.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Code {
    pub qualified_name: Span,
    pub file: Span,
    /// Its name; empty if there is none.
    pub first_argument: Span,
    pub locations: Span,
    pub bytecode: Span,
    /// The tuples `co_consts` and `co_names`.
    pub constants: Address,
    pub names: Address,
    pub line: i32,
    /// The pc before which no event is raised.
    pub first_traceable: i32,
    /// Not the body of a module or a class.
    pub is_function: bool,
}

/// How to read a code object that is seen for the first time.
pub struct CodeAccess {
    pub memory: Memory,
    /// A function object with that code, or 0. It may have been freed.
    pub function: Address,
}

#[allow(improper_ctypes, reason = "C only passes the memory back")]
unsafe extern "C" {
    safe fn opscope_fits_interpreter() -> bool;
    safe fn opscope_thread(memory: &mut Memory, at: Address, out: &mut Thread) -> bool;
    safe fn opscope_frame(memory: &mut Memory, at: Address, out: &mut Frame) -> bool;
    safe fn opscope_code(memory: &mut Memory, at: Address, out: &mut Code) -> bool;
    safe fn opscope_function_name(memory: &mut Memory, at: Address, code: Address, out: &mut Span) -> bool;
    safe fn opscope_bytecode_copy(memory: &mut Memory, code: Address, copy: i32, out: &mut Address) -> bool;
    safe fn opscope_uncover(memory: &mut Memory, code: Address, pc: usize, unit: &mut [u8; UNIT]) -> bool;
    fn opscope_gil(interpreter: Address) -> Span;
    fn opscope_newest_thread(interpreter: Address) -> Address;
    fn opscope_threads_started(interpreter: Address) -> u64;
}

/// Whether the running interpreter has the layouts that this was built with.
pub fn fits_interpreter() -> bool {
    opscope_fits_interpreter()
}

fn filled<T: Default>(fill: impl FnOnce(&mut T) -> bool) -> Option<T> {
    let mut out = T::default();
    fill(&mut out).then_some(out)
}

impl Memory {
    pub fn thread(&mut self, at: Address) -> Option<Thread> {
        filled(|out| opscope_thread(self, at, out))
    }

    pub fn frame(&mut self, at: Address) -> Option<Frame> {
        filled(|out| opscope_frame(self, at, out))
    }

    /// The frames from `leaf` to the root, with their addresses. It ends early at one that cannot be read.
    pub fn frames(&mut self, leaf: Address) -> impl Iterator<Item = (Address, Frame)> {
        let mut next = leaf;
        std::iter::from_fn(move || {
            let frame = (next != 0).then(|| self.frame(next))??;
            Some((std::mem::replace(&mut next, frame.previous), frame))
        })
    }

    /// The thread states of the main interpreter, newest first. While threads come and go it may miss some.
    pub fn threads(&mut self) -> impl Iterator<Item = (Address, Thread)> {
        // SAFETY: this only reads a word of the interpreter.
        let mut next = unsafe { opscope_newest_thread(interpreter()) };
        let threads = std::iter::from_fn(move || {
            let mut thread = Thread::default();
            // A thread's frames may be in flux, but its place in the list is filled in first.
            (next != 0).then(|| opscope_thread(self, next, &mut thread))?;
            Some((std::mem::replace(&mut next, thread.next), thread))
        });
        threads.take(1 << 20)
    }

    /// `None` also if this is some other kind of object.
    pub fn code(&mut self, at: Address) -> Option<Code> {
        filled(|out| opscope_code(self, at, out))
    }

    /// The `__qualname__` of `function`; `None` unless that is a function object whose code is `code`.
    pub fn read_function_name(&mut self, function: Address, code: Address) -> Option<String> {
        let name = filled(|out| opscope_function_name(self, function, code, out))?;
        self.text(name)
    }

    /// Where the bytecode that `frame` runs begins.
    pub fn bytecode_of(&mut self, frame: &Frame) -> Option<Address> {
        filled(|out| opscope_bytecode_copy(self, frame.code, frame.copy, out))
    }

    /// The opcode and argument at `pc`, given the unit there, which monitoring or the JIT may have replaced.
    pub fn uncover(&mut self, code: Address, pc: u32, mut unit: [u8; UNIT]) -> Option<(u8, u8)> {
        opscope_uncover(self, code, pc as usize, &mut unit).then_some(unit.into())
    }

    pub fn bytes(&mut self, span: Span) -> Option<Vec<u8>> {
        // No real array is this long, and garbage must not exhaust the memory.
        let mut bytes = vec![0; span.len.checked_mul(span.width).filter(|len| *len < 1 << 28)?];
        self.copy(span.data, &mut bytes).then_some(bytes)
    }

    /// The characters of a `str`. A lone surrogate becomes U+FFFD.
    pub fn text(&mut self, span: Span) -> Option<String> {
        let bytes = self.bytes(span)?;
        let character = |unit: &[u8]| match *unit {
            [byte] => Some(byte.into()),
            [a, b] => char::from_u32(u16::from_ne_bytes([a, b]).into()),
            _ => char::from_u32(u32::from_ne_bytes(unit.try_into().ok()?)),
        };
        Some(bytes.chunks(span.width.max(1)).map(|unit| character(unit).unwrap_or('\u{fffd}')).collect())
    }
}

/// The main interpreter. It is static, so it can be read even after finalization has disowned it.
fn interpreter() -> Address {
    static MAIN: OnceLock<Address> = OnceLock::new();
    // SAFETY: it only reads a pointer. The first call comes from `gil`, while the interpreter runs.
    *MAIN.get_or_init(|| unsafe { ffi::PyInterpreterState_Main() } as Address)
}

/// How many thread states have been made.
pub fn threads_started() -> u64 {
    // SAFETY: this only reads a word of the interpreter.
    unsafe { opscope_threads_started(interpreter()) }
}

/// The addresses that a thread sleeps on while it waits for the GIL.
pub fn gil(_attached: Python) -> Range<Address> {
    // SAFETY: the main interpreter is running.
    let gil = unsafe { opscope_gil(interpreter()) };
    gil.data..gil.data + gil.width
}
