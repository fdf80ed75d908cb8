//! The dispatch loop. It is written once, and compiled for each mode of the profiler and for none.

use opscope::{DispatchLoop, Hooks, Probe};

use crate::memory::{CELL, Memory};
use crate::op::{Op, Service, Word};
use crate::stack::{LIMIT, Stack};
use crate::{Trap, alignment};

/// A call in progress. Calls are kept apart from the return stack, so `>r` cannot forge one.
#[derive(Clone, Copy, Default)]
pub struct Frame {
    pub word: u32,
    /// The next instruction.
    pub pc: u32,
    /// The depth of the return stack when this frame made its call.
    returns: u32,
}

pub struct Machine {
    pub words: Vec<Word>,
    pub memory: Memory,
    pub running: Frame,
    callers: Vec<Frame>,
    pub data: Stack,
    returns: Stack,
}

/// Why the loop stopped.
pub enum Stop {
    Returned,
    /// It can go on once this is done.
    Needs(Service),
}

impl Machine {
    pub fn new() -> Self {
        Machine {
            words: Vec::new(),
            memory: Memory::default(),
            running: Frame::default(),
            callers: Vec::with_capacity(LIMIT),
            data: Stack::new(),
            returns: Stack::new(),
        }
    }

    /// Makes `word` the only call in progress.
    pub fn start(&mut self, word: u32) {
        self.callers.clear();
        self.returns.clear();
        self.running = Frame { word, ..Frame::default() };
    }

    /// Tells a profiler that was off for a while which calls are in progress.
    #[cold]
    fn resubmit(&self, probe: &mut Probe) {
        probe.clear_stack();
        for frame in self.callers.iter().chain([&self.running]) {
            probe.restore(self.words[frame.word as usize].function);
        }
    }
}

impl DispatchLoop for Machine {
    type Output = Result<Stop, Trap>;

    // Each copy of the loop gets the registers to itself.
    #[inline(never)]
    fn run(&mut self, mut hooks: impl Hooks) -> Option<Self::Output> {
        alignment::pad();
        if !hooks.with_probe(|probe| _ = probe.is_stack_lost().then(|| self.resubmit(probe))) {
            return None;
        }
        let mut pc = self.running.pc;
        let stop = self.execute(&mut pc, hooks);
        self.running.pc = pc;
        stop.transpose()
    }
}

impl Machine {
    /// Runs until it has to stop, or returns `None` because the profiler's mode has changed.
    #[inline(always)]
    fn execute(&mut self, pc: &mut u32, mut hooks: impl Hooks) -> Result<Option<Stop>, Trap> {
        // Hiding where `self` points stops the compiler from hoisting all its fields out of the loop. They
        // would crowd out of the registers what every instruction needs, which doubles the time.
        let Machine { words, memory, running, callers, data, returns } = std::hint::black_box(self);
        let mut data = data.open();
        let mut code = &*words[running.word as usize].code;
        loop {
            let at = *pc;
            let op = &code[at as usize];
            alignment::mark_head();
            *pc += 1;
            hooks.step(at);

            /// A stack effect on the data stack.
            macro_rules! effect {
                ($($taken:pat_param),* => $($given:expr),*) => { _ = data.apply(|[$($taken),*]| [$($given),*])? };
            }
            /// Goes on with these hooks only if `$hook` says that they are still the right ones.
            macro_rules! check {
                ($hook:expr) => {
                    if !$hook {
                        return Ok(None);
                    }
                };
            }
            /// Takes a conditional branch.
            macro_rules! branch {
                ($target:expr) => {{
                    *pc = $target;
                    hooks.taken(at);
                }};
            }

            match *op {
                Op::Literal(value) => data.push([value])?,
                Op::Call(word) => {
                    if callers.len() == callers.capacity() {
                        return Err(Trap::ReturnStackOverflow);
                    }
                    callers.push(Frame { word: running.word, pc: *pc, returns: returns.depth() as u32 });
                    let callee = &words[word as usize];
                    (running.word, code, *pc) = (word, &callee.code, 0);
                    check!(hooks.enter(callee.function));
                }
                Op::Exit => {
                    if returns.depth() as u32 != callers.last().map_or(0, |caller| caller.returns) {
                        return Err(Trap::UnbalancedReturnStack);
                    }
                    let Some(caller) = callers.pop() else { return Ok(Some(Stop::Returned)) };
                    (running.word, code, *pc) = (caller.word, &words[caller.word as usize].code, caller.pc);
                    check!(hooks.exit());
                }
                Op::Service(service) => return Ok(Some(Stop::Needs(service))),

                Op::If(target) => {
                    if data.pop()? == [0] {
                        branch!(target);
                    }
                }
                Op::Else(target) => *pc = target,
                Op::Until(target) => {
                    if data.pop()? == [0] {
                        branch!(target);
                        check!(hooks.poll());
                    }
                }
                Op::Again(target) => {
                    *pc = target;
                    check!(hooks.poll());
                }
                Op::Do => returns.push(data.pop::<2>()?)?,
                Op::MaybeDo(target) => match data.pop()? {
                    [limit, index] if limit == index => branch!(target),
                    bounds => returns.push(bounds)?,
                },
                Op::Loop(target) => {
                    let [limit, index] = returns.top()?;
                    *index = index.wrapping_add(1);
                    if index == limit {
                        returns.pop::<2>()?;
                    } else {
                        branch!(target);
                        check!(hooks.poll());
                    }
                }
                Op::PlusLoop(target) => {
                    let [step] = data.pop()?;
                    let [limit, index] = returns.top()?;
                    let distance = index.wrapping_sub(*limit);
                    *index = index.wrapping_add(step);
                    if crosses_zero(distance, step) {
                        returns.pop::<2>()?;
                    } else {
                        branch!(target);
                        check!(hooks.poll());
                    }
                }
                Op::Leave(target) => {
                    returns.pop::<2>()?;
                    *pc = target;
                }
                Op::Unloop => _ = returns.pop::<2>()?,
                Op::ToR => returns.push(data.pop::<1>()?)?,
                Op::FromR => data.push(returns.pop::<1>()?)?,
                Op::RFetch | Op::I => data.push(*returns.top::<1>()?)?,
                Op::J => data.push([returns.top::<3>()?[0]])?,

                Op::Dup => effect!(a => a, a),
                Op::Drop => effect!(_ =>),
                Op::Swap => effect!(a, b => b, a),
                Op::Over => effect!(a, b => a, b, a),
                Op::Rot => effect!(a, b, c => b, c, a),
                Op::Unrot => effect!(a, b, c => c, a, b),
                Op::Nip => effect!(_, b => b),
                Op::Tuck => effect!(a, b => b, a, b),
                Op::TwoDup => effect!(a, b => a, b, a, b),
                Op::TwoDrop => effect!(_, _ =>),
                Op::Depth => data.push([data.depth() as i64])?,

                Op::Add => effect!(a, b => a.wrapping_add(b)),
                Op::Subtract => effect!(a, b => a.wrapping_sub(b)),
                Op::Multiply => effect!(a, b => a.wrapping_mul(b)),
                Op::Divide => divide(data.pop()?).and_then(|[_, quotient]| data.push([quotient]))?,
                Op::Mod => divide(data.pop()?).and_then(|[remainder, _]| data.push([remainder]))?,
                Op::DivideMod => divide(data.pop()?).and_then(|both| data.push(both))?,
                Op::Increment => effect!(a => a.wrapping_add(1)),
                Op::Decrement => effect!(a => a.wrapping_sub(1)),
                Op::Double => effect!(a => a << 1),
                Op::Halve => effect!(a => a >> 1),
                Op::Negate => effect!(a => a.wrapping_neg()),
                Op::Abs => effect!(a => a.wrapping_abs()),
                Op::Min => effect!(a, b => a.min(b)),
                Op::Max => effect!(a, b => a.max(b)),
                Op::And => effect!(a, b => a & b),
                Op::Or => effect!(a, b => a | b),
                Op::Xor => effect!(a, b => a ^ b),
                Op::Invert => effect!(a => !a),
                Op::ShiftLeft => effect!(a, b => a.wrapping_shl(b as u32)),
                Op::ShiftRight => effect!(a, b => (a as u64).wrapping_shr(b as u32) as i64),
                Op::Equal => effect!(a, b => flag(a == b)),
                Op::Unequal => effect!(a, b => flag(a != b)),
                Op::Less => effect!(a, b => flag(a < b)),
                Op::Greater => effect!(a, b => flag(a > b)),
                Op::AtMost => effect!(a, b => flag(a <= b)),
                Op::AtLeast => effect!(a, b => flag(a >= b)),
                Op::Below => effect!(a, b => flag((a as u64) < b as u64)),
                Op::IsZero => effect!(a => flag(a == 0)),
                Op::IsNegative => effect!(a => flag(a < 0)),
                Op::Cells => effect!(a => a.wrapping_mul(CELL)),
                Op::CellPlus => effect!(a => a.wrapping_add(CELL)),

                Op::Fetch => {
                    let [value] = memory.fetch(data.top()?)?;
                    effect!(_ => value);
                    hooks.measure(|mut meter| meter.read(8));
                }
                Op::ByteFetch => {
                    let value = memory.bytes(data.top()?, 1)?[0];
                    effect!(_ => value.into());
                    hooks.measure(|mut meter| meter.read(1));
                }
                Op::TwoFetch => {
                    let [first, second] = memory.fetch(data.top()?)?;
                    effect!(_ => second, first);
                    hooks.measure(|mut meter| meter.read(16));
                }
                Op::Store => {
                    let [value, address] = data.pop()?;
                    memory.store(address, [value])?;
                    hooks.measure(|mut meter| meter.wrote(8));
                }
                Op::ByteStore => {
                    let [value, address] = data.pop()?;
                    memory.bytes(address, 1)?[0] = value as u8;
                    hooks.measure(|mut meter| meter.wrote(1));
                }
                Op::TwoStore => {
                    let [second, first, address] = data.pop()?;
                    memory.store(address, [first, second])?;
                    hooks.measure(|mut meter| meter.wrote(16));
                }
                Op::AddStore => {
                    let [more, address] = data.pop()?;
                    let [value] = memory.fetch(address)?;
                    memory.store(address, [value.wrapping_add(more)])?;
                    hooks.measure(|mut meter| meter.read(8));
                    hooks.measure(|mut meter| meter.wrote(8));
                }
            }
        }
    }
}

fn flag(truth: bool) -> i64 {
    -i64::from(truth)
}

/// Whether a step from `distance` passes between -1 and 0, in either direction. That ends a `+loop`.
fn crosses_zero(distance: i64, step: i64) -> bool {
    (distance ^ distance.wrapping_add(step)) & (distance ^ step) < 0
}

/// The remainder and the quotient, which is rounded down.
#[inline(always)]
fn divide([dividend, divisor]: [i64; 2]) -> Result<[i64; 2], Trap> {
    if divisor == 0 {
        return Err(Trap::DivisionByZero);
    }
    let (remainder, quotient) = (dividend.wrapping_rem(divisor), dividend.wrapping_div(divisor));
    let rounded_up = remainder != 0 && (remainder ^ divisor) < 0;
    Ok(if rounded_up { [remainder + divisor, quotient - 1] } else { [remainder, quotient] })
}
