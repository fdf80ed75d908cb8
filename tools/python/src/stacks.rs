//! Reading a thread's Python stack from outside, while the profiler has it standing still.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use opscope::{Function, Look, Name, limits};

use crate::codes::{Codes, Known, Shows};
use crate::cpython::{Address, CodeAccess, Frame, Memory, OPCODES, UNIT};
use crate::waits::Waits;

/// A thread cannot be kept standing for as long as it takes to read a very deep stack. This many frames
/// are read while it is. Those below them move only if it returns that far, which is checked afterwards.
const STILL_FRAMES: usize = 2 * limits::LEAF_FRAMES;
/// How many [`Bytecodes`] are kept before starting afresh.
const BYTECODES: usize = 4096;

/// What the readers of all threads have in common.
pub struct Vocabulary {
    pub codes: Codes,
    pub waits: Waits,
    /// By number.
    pub opcodes: [Name; OPCODES.len()],
}

pub struct Reader {
    vocabulary: Arc<Vocabulary>,
    os_thread: u64,
    /// The thread's `PyThreadState`. A thread of some C library gets a new one each time that it calls in.
    state: Arc<AtomicUsize>,
    memory: Memory,
    /// Leaf first.
    frames: Vec<(Address, Frame)>,
    bytecodes: Bytecodes,
}

/// Where each function's bytecode lay when this thread last ran it, which saves a look two system calls.
#[derive(Default)]
struct Bytecodes(foldhash::HashMap<(Function, Address, i32), Address>);

impl Reader {
    pub fn new(vocabulary: Arc<Vocabulary>, os_thread: u64, state: Arc<AtomicUsize>) -> Self {
        Reader {
            vocabulary,
            os_thread,
            state,
            memory: Memory::new(),
            frames: Vec::new(),
            bytecodes: Bytecodes::default(),
        }
    }

    /// Gives up if the thread moves, or stands in the middle of linking a frame.
    pub fn read(&mut self, look: &mut Look) -> Option<()> {
        let Reader { vocabulary, memory, frames, bytecodes, .. } = self;
        memory.refresh();
        let thread =
            memory.thread(self.state.load(Relaxed)).filter(|thread| thread.os_thread == self.os_thread);
        let thread = thread.or_else(|| (!is_listed(self.os_thread)).then(Default::default))?;
        let whole = look.wants_frames();
        frames.clear();
        frames.extend(memory.frames(thread.frame).take(if whole { STILL_FRAMES } else { 2 }));
        if !thread.attached {
            vocabulary.waits.of(self.os_thread).inspect(|phase| look.waiting(*phase));
        }

        // If the thread is still there now, its frames' code objects are alive, and from here on they stay so.
        let _alive = vocabulary.codes.keep_alive();
        let walk = look.confirm()?;
        if whole {
            if let Some(&(at, last)) = frames.get(STILL_FRAMES - 1) {
                frames.extend(Memory::for_scan().frames(last.previous).take(limits::DEPTH));
                (Memory::new().frame(at)? == last).then_some(())?;
            }
            let rooted = |(_, root): &(Address, Frame)| root.entry && root.previous == 0;
            frames.last().map_or(thread.frame == 0, rooted).then_some(())?;
        }

        let mut frames = frames.iter().map(|(_, frame)| frame).filter(|frame| !frame.entry).peekable();
        if let Some(leaf) = frames.peek() {
            let known = vocabulary.codes.get(leaf.code, || access_code(leaf))?;
            let (pc, bytecode) = bytecodes.find(memory, leaf, &known)?;
            if let Some(&(pc, _)) = known.sites_through(pc).last() {
                let mut unit = [0; UNIT];
                memory.copy(bytecode + pc as usize * UNIT, &mut unit).then_some(())?;
                let (opcode, _) = memory.uncover(leaf.code, pc, unit)?;
                walk.at(known.function, pc, vocabulary.opcodes[usize::from(opcode)]);
            }
        }
        for frame in frames.filter(|_| whole) {
            match vocabulary.codes.callee(frame.code, || access_code(frame))? {
                (_, Shows::Never) => {}
                (function, _) => walk.push(function),
            }
        }
        Some(())
    }
}

fn access_code(frame: &Frame) -> CodeAccess {
    CodeAccess { memory: Memory::new(), function: frame.function }
}

/// Whether the interpreter has any state for this thread. If not, it runs no Python code.
fn is_listed(os_thread: u64) -> bool {
    Memory::new().threads().any(|(_, thread)| thread.os_thread == os_thread)
}

impl Bytecodes {
    /// The pc that `frame` is at, which may be within an inline cache, and where its bytecode begins.
    fn find(&mut self, memory: &mut Memory, frame: &Frame, known: &Known) -> Option<(u32, Address)> {
        let within = |bytecode: Address| {
            // Before 3.13, a frame that has not begun points just before its bytecode.
            let pc = (frame.instruction.wrapping_add(UNIT).checked_sub(bytecode)? / UNIT).saturating_sub(1);
            (pc < known.units).then_some((pc as u32, bytecode))
        };
        let key = (known.function, frame.code, frame.copy);
        self.0.get(&key).copied().and_then(within).or_else(|| {
            if self.0.len() >= BYTECODES {
                self.0.clear();
            }
            let found = within(memory.bytecode_of(frame)?)?;
            self.0.insert(key, found.1);
            Some(found)
        })
    }
}
