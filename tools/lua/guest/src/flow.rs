//! Where control goes from one dispatch to the next.
//!
//! Lua runs some instructions as part of the one before, without a dispatch: the jump after a test, and the
//! `TFORCALL` and `TFORLOOP` after a `TFORPREP`. Edges lead past those, to what is dispatched next.

use opscope::{Instruction, Next, Role};

use crate::dump::Proto;
use crate::opcode::{Code, Opcode::*};

pub fn instructions(proto: &Proto) -> Vec<Instruction<&'static str>> {
    let mut all: Vec<_> = (0..).zip(&proto.code).map(|(pc, code)| describe(proto, pc, *code)).collect();

    // What no edge leads to is an operand, or a return that the compiler adds after the last one.
    let (mut reached, mut pending) = (vec![false; all.len()], vec![0]);
    while let Some(pc) = pending.pop() {
        if reached.get_mut(pc as usize).is_some_and(|seen| !std::mem::replace(seen, true)) {
            let instruction = &all[pc as usize];
            pending.extend(&instruction.targets);
            pending.extend(match instruction.next {
                Next::Following => Some(pc + 1),
                Next::Jump(to) => Some(to),
                Next::Leave => None,
            });
        }
    }
    for ((instruction, code), reached) in all.iter_mut().zip(&proto.code).zip(reached) {
        if !reached || code.opcode().is_metamethod_call() {
            instruction.role = Role::Fused;
        }
    }
    all
}

fn describe(proto: &Proto, pc: u32, code: Code) -> Instruction<&'static str> {
    let at = |pc: u32| proto.code.get(pc as usize).copied().unwrap_or_default();
    let jump_from = |pc: u32| (pc + 1).wrapping_add_signed(at(pc).jump());
    let loop_body = |pc: u32| (pc + 1).wrapping_sub(at(pc).bx());
    let skip = Next::Jump(pc + 2);
    let plain =
        Instruction::new(pc, code.opcode().name(), proto.lines.get(pc as usize).copied().unwrap_or(0));
    match code.opcode() {
        opcode if opcode.is_arithmetic() => Instruction { targets: vec![pc + 1], ..plain.next(skip) },
        opcode if opcode.is_test() => plain.next(skip).branch([jump_from(pc + 1)]),
        LOADKX | LFALSESKIP | NEWTABLE => plain.next(skip),
        SETLIST if code.k() => plain.next(skip),
        JMP => plain.next(Next::Jump(jump_from(pc))),
        FORPREP => plain.branch([pc + 2 + code.bx()]),
        FORLOOP | TFORLOOP => plain.branch([loop_body(pc)]),
        TFORPREP => plain.next(Next::Jump(pc + 3 + code.bx())).branch([pc + 1]),
        TFORCALL => plain.next(skip).branch([loop_body(pc + 1)]),
        TAILCALL | RETURN | RETURN0 | RETURN1 => plain.next(Next::Leave),
        _ => plain,
    }
}
