//! A code object's bytecode, as the instructions that a profiler registers.

use opscope::{Instruction, Next, Role};

use crate::cpython::{Address, Code, Memory, OPCODES, UNIT, locations};

/// The instructions as they were compiled, whatever has specialised or instrumented them since. Each one's
/// opcode and argument are appended to `code_bytes`.
pub fn instructions(
    memory: &mut Memory,
    at: Address,
    code: &Code,
    code_bytes: &mut Vec<u8>,
) -> Option<Vec<Instruction<&'static str>>> {
    let (bytes, table) = (memory.bytes(code.bytecode)?, memory.bytes(code.locations)?);
    let mut places = locations(&table, code.line).chain(std::iter::repeat((0, 0)));
    let (mut instructions, mut pc, mut extension) = (Vec::new(), 0, 0u32);
    while let Some(unit) = bytes.as_chunks::<UNIT>().0.get(pc as usize) {
        let (opcode, argument) = memory.uncover(at, pc, *unit)?;
        let (opcode, argument) = (&OPCODES[usize::from(opcode)], extension | u32::from(argument));
        extension = if opcode.base == "EXTENDED_ARG" { argument << 8 } else { 0 };
        code_bytes.extend(opcode.base.bytes().chain(argument.to_le_bytes()));
        let (line, column) = places.next()?;
        places.by_ref().take(opcode.size as usize - 1).for_each(drop);

        let (plain, after) = (Instruction::new(pc, opcode.base, line).column(column), pc + opcode.size);
        instructions.push(match opcode.base {
            "RETURN_VALUE" | "RETURN_CONST" | "RAISE_VARARGS" | "RERAISE" => plain.next(Next::Leave),
            "JUMP_FORWARD" => plain.next(Next::Jump(after.saturating_add(argument))),
            "JUMP_BACKWARD" | "JUMP_BACKWARD_NO_INTERRUPT" => {
                plain.next(Next::Jump(after.saturating_sub(argument)))
            }
            // Whether an awaited object yields is no decision of the program's.
            "SEND" => Instruction { targets: vec![after.saturating_add(argument)], ..plain },
            _ if opcode.jumps => plain.branch([after.saturating_add(argument)]),
            _ => plain,
        });
        pc = after;
    }
    skip_loop_ends(&mut instructions);
    Some(instructions)
}

/// An exhausted `FOR_ITER` does the work of the instructions that it names, and lands behind them.
fn skip_loop_ends(instructions: &mut [Instruction<&str>]) {
    let skipped = if cfg!(all(Py_3_13, not(Py_3_14))) { 2 } else { 1 };
    for index in 0..instructions.len() {
        let ("FOR_ITER", &[target]) = (instructions[index].opcode, &instructions[index].targets[..]) else {
            continue;
        };
        let end = instructions.partition_point(|instruction| instruction.pc < target);
        if let Some([ends @ .., landing]) = instructions.get_mut(end..=end + skipped) {
            ends.iter_mut().for_each(|end| end.role = Role::Fused);
            instructions[index].targets = vec![landing.pc];
        }
    }
}
