//! Code that is being compiled, and its control flow.

use crate::Fault;
use crate::op::Op;
use crate::scanner::Place;
use crate::syntax::Control;

#[derive(Default)]
pub struct Draft {
    pub code: Vec<Op>,
    pub places: Vec<Place>,
    /// The byte offset at which its source text starts.
    pub text_offset: usize,
    open: Vec<Open>,
    /// For each open `do`, the jumps to its end.
    loop_exits: Vec<Vec<u32>>,
}

/// A control structure that has not been closed.
#[derive(Clone, Copy)]
struct Open {
    kind: Kind,
    /// The forward jump to resolve, or where to jump back to.
    pc: u32,
    word: &'static str,
    place: Place,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Forward,
    Begin,
    Do,
}

/// The target of a forward jump, until it is known.
const LATER: u32 = 0;

impl Draft {
    pub fn starting_at(text_offset: usize) -> Self {
        Draft { text_offset, ..Draft::default() }
    }

    fn here(&self) -> u32 {
        self.code.len() as u32
    }

    /// Returns its pc.
    pub fn emit(&mut self, op: Op, place: Place) -> u32 {
        self.code.push(op);
        self.places.push(place);
        self.here() - 1
    }

    /// Lays down an instruction that runs only if the top of the stack is not zero.
    pub fn emit_guarded(&mut self, op: Op, place: Place) {
        self.emit(Op::If(self.here() + 2), place);
        self.emit(op, place);
    }

    /// Points the jump at `pc` to the next instruction.
    fn resolve(&mut self, pc: u32) {
        let here = self.here();
        if let Op::If(to) | Op::Else(to) | Op::MaybeDo(to) | Op::Leave(to) = &mut self.code[pc as usize] {
            *to = here;
        }
    }

    /// Takes the innermost structure, which `word` expects to be of this kind.
    fn close(&mut self, kind: Kind, word: &'static str, place: Place) -> Result<Open, (Fault, Place)> {
        if let Some(open) = self.open.pop_if(|open| open.kind == kind) {
            return Ok(open);
        }
        if self.open.iter().any(|open| open.kind == kind) {
            self.check_closed()?;
        }
        Err((Fault::Unbalanced { word, missing: ["if", "begin", "do"][kind as usize] }, place))
    }

    fn check_closed(&self) -> Result<(), (Fault, Place)> {
        let Some(&Open { kind, word, place, .. }) = self.open.last() else { return Ok(()) };
        Err((Fault::Unbalanced { word, missing: ["then", "until", "loop"][kind as usize] }, place))
    }

    /// Compiles a word of control flow in the definition that will have the index `this`.
    pub fn control(
        &mut self,
        control: Control,
        (word, place): (&'static str, Place),
        this: u32,
    ) -> Result<(), (Fault, Place)> {
        let open = |kind, pc| Open { kind, pc, word, place };
        match control {
            Control::If => {
                let jump = self.emit(Op::If(LATER), place);
                self.open.push(open(Kind::Forward, jump));
            }
            Control::Else => {
                let test = self.close(Kind::Forward, word, place)?;
                let jump = self.emit(Op::Else(LATER), place);
                self.open.push(open(Kind::Forward, jump));
                self.resolve(test.pc);
            }
            Control::Then => {
                let jump = self.close(Kind::Forward, word, place)?;
                self.resolve(jump.pc);
            }
            Control::Begin => self.open.push(open(Kind::Begin, self.here())),
            Control::While => {
                let begin = self.close(Kind::Begin, word, place)?;
                let jump = self.emit(Op::If(LATER), place);
                self.open.extend([open(Kind::Forward, jump), begin]);
            }
            Control::Until | Control::Again => {
                let start = self.close(Kind::Begin, word, place)?.pc;
                self.emit(
                    if let Control::Until = control { Op::Until(start) } else { Op::Again(start) },
                    place,
                );
            }
            Control::Repeat => {
                self.control(Control::Again, (word, place), this)?;
                let missing = |_| (Fault::Unbalanced { word, missing: "while" }, place);
                self.control(Control::Then, (word, place), this).map_err(missing)?;
            }
            Control::Do | Control::MaybeDo => {
                let skips = matches!(control, Control::MaybeDo);
                let pc = self.emit(if skips { Op::MaybeDo(LATER) } else { Op::Do }, place);
                self.loop_exits.push(Vec::from_iter(skips.then_some(pc)));
                self.open.push(open(Kind::Do, self.here()));
            }
            Control::Loop | Control::PlusLoop => {
                let start = self.close(Kind::Do, word, place)?.pc;
                self.emit(
                    if let Control::Loop = control { Op::Loop(start) } else { Op::PlusLoop(start) },
                    place,
                );
                self.loop_exits.pop().into_iter().flatten().for_each(|jump| self.resolve(jump));
            }
            Control::Leave => {
                let jump = self.emit(Op::Leave(LATER), place);
                self.loop_exits
                    .last_mut()
                    .ok_or((Fault::Unbalanced { word, missing: "do" }, place))?
                    .push(jump);
            }
            Control::Recurse => _ = self.emit(Op::Call(this), place),
            Control::Exit => _ = self.emit(Op::Exit, place),
            Control::End => {
                self.check_closed()?;
                self.emit(Op::Exit, place);
            }
        }
        Ok(())
    }
}
