//! Identifies code by what it says, because the collector moves it and reuses its addresses.

use std::hash::{Hash, Hasher};

use foldhash::HashMap;
use stak_vm::{Cons, Heap, Type};
use xxhash_rust::xxh64::Xxh64;

use crate::ribs::{Instruction, Ribs, opcode};

/// A hash of an instruction and of all that can follow it in its procedure.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Fingerprint(u64);

impl Fingerprint {
    /// `None` for the default, which stands for unknown code.
    pub(crate) fn get(self) -> Option<u64> {
        (self != Fingerprint::default()).then_some(self.0)
    }
}

/// The fingerprints that were taken since the last collection, by address.
#[derive(Default)]
pub(crate) struct Fingerprints(HashMap<usize, Fingerprint>);

impl Fingerprints {
    pub(crate) fn forget_addresses(&mut self) {
        self.0.clear();
    }

    pub(crate) fn of<H: Heap>(&mut self, ribs: &Ribs<H>, code: Cons) -> Fingerprint {
        let (mut new, mut rest) = (Vec::new(), Fingerprint::default());
        for instruction in ribs.instructions(code) {
            if let Some(known) = self.0.get(&instruction.rib.index()) {
                rest = *known;
                break;
            }
            new.push(instruction);
        }
        // Going backwards, a branch soon joins code that is known, so this recurses only as the source nests.
        for instruction in new.into_iter().rev() {
            rest = self.prepend(ribs, instruction, rest);
            self.0.insert(instruction.rib.index(), rest);
        }
        rest
    }

    fn prepend<H: Heap>(
        &mut self,
        ribs: &Ribs<H>,
        instruction: Instruction,
        rest: Fingerprint,
    ) -> Fingerprint {
        let Instruction { opcode, operand, .. } = instruction;
        let inner = match opcode {
            opcode::CONSTANT => ribs.body(operand),
            opcode::IF => operand.to_cons(),
            _ => None,
        };
        let number = operand.to_number().map(|number| number.to_f64().to_bits());
        let mut hasher = Xxh64::new(0);
        (rest, opcode, number, inner.map(|inner| self.of(ribs, inner))).hash(&mut hasher);
        if let Some(symbol) = ribs.of_type(operand, Type::Symbol).filter(|_| opcode != opcode::IF) {
            ribs.name(symbol).for_each(|letter| letter.hash(&mut hasher));
        }
        if let Some(string) = ribs.of_type(operand, Type::String).filter(|_| opcode == opcode::CONSTANT) {
            ribs.get_characters(string).for_each(|character| character.hash(&mut hasher));
        }
        Fingerprint(hasher.finish())
    }
}
