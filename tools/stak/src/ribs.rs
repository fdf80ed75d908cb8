//! Reads code and frames from the heap of Stak's VM, where everything is a tagged pair: a rib.
//!
//! | rib | car | cdr |
//! |---|---|---|
//! | instruction | operand | the next one, tagged with this one's opcode |
//! | symbol | its value as a variable | its name |
//! | procedure | its body, or the number of a primitive | its environment |
//! | body | arity | the first instruction |
//! | frame | continuation | environment, tagged as a frame |
//! | continuation | the call instruction that made it | the caller's stack |
//!
//! A guest can damage any of these, so every read returns an `Option`.

use stak_vm::{Cons, Heap, Memory, StackSlot, Tag, Type, Value};

/// The opcodes, which `stak_vm` keeps private. Every one from `CALL` up is a call, and encodes its arity.
pub(crate) mod opcode {
    use stak_vm::Tag;

    pub(crate) const CONSTANT: Tag = 0;
    pub(crate) const SET: Tag = 2;
    pub(crate) const IF: Tag = 3;
    pub(crate) const CALL: Tag = 4;
}

/// The values that a rib takes in the heap.
const RIB_SIZE: usize = 2;

#[derive(Clone, Copy)]
pub(crate) struct Instruction {
    pub(crate) rib: Cons,
    pub(crate) opcode: Tag,
    pub(crate) operand: Value,
}

impl Instruction {
    /// The global variable that it gets, sets or calls.
    pub(crate) fn symbol(self) -> Option<Cons> {
        self.operand.to_cons().filter(|_| !matches!(self.opcode, opcode::CONSTANT | opcode::IF))
    }
}

pub(crate) struct Ribs<'m, H>(pub(crate) &'m Memory<H>);

impl<H: Heap> Ribs<'_, H> {
    #[inline]
    fn car(&self, rib: Cons) -> Option<Cons> {
        self.0.car(rib).ok()?.to_cons()
    }

    #[inline]
    fn cdr(&self, rib: Cons) -> Option<Cons> {
        self.0.cdr(rib).ok()?.to_cons()
    }

    fn unless_null(&self, rib: Cons) -> Option<Cons> {
        (Ok(rib) != self.0.null()).then_some(rib)
    }

    fn list(&self, first: Option<Cons>) -> impl Iterator<Item = Cons> {
        let first = first.and_then(|first| self.unless_null(first));
        std::iter::successors(first, |rib| self.unless_null(self.cdr(*rib)?))
    }

    /// The instructions from `first` to a return, with no branch taken.
    pub(crate) fn instructions(&self, first: Cons) -> impl Iterator<Item = Instruction> {
        self.list(Some(first)).map_while(|rib| {
            Some(Instruction { rib, opcode: self.cdr(rib)?.tag(), operand: self.0.car(rib).ok()? })
        })
    }

    pub(crate) fn of_type(&self, value: Value, kind: Type) -> Option<Cons> {
        value.to_cons().filter(|rib| self.cdr(*rib).is_some_and(|cdr| cdr.tag() == kind as Tag))
    }

    /// The body of a procedure that is not a primitive. It reads as code, whose first operand is its arity.
    #[inline]
    pub(crate) fn body(&self, value: Value) -> Option<Cons> {
        self.car(self.of_type(value, Type::Procedure)?)
    }

    /// The body of the procedure in a global variable or a stack slot.
    #[inline]
    pub(crate) fn body_in(&self, variable: Cons) -> Option<Cons> {
        self.body(self.0.car(variable).ok()?)
    }

    /// The body that the call instruction at `site` is about to enter.
    #[inline]
    pub(crate) fn callee(&self, site: Cons) -> Option<Cons> {
        let operand = self.0.car(site).ok()?;
        let local = || self.0.tail(self.0.stack(), operand.to_number()?.to_i64() as usize).ok();
        self.car(self.car(operand.to_cons().or_else(local)?)?)
    }

    /// The address that the continuation of the call at `site` will get, unless the heap is collected first.
    /// The VM allocates it right after a list of the arguments.
    #[inline]
    pub(crate) fn next_continuation(&self, site: Cons) -> Option<usize> {
        let arguments = self.cdr(site)?.tag().checked_sub(opcode::CALL)? / 2;
        Some(self.0.allocation_end() + RIB_SIZE * usize::from(arguments))
    }

    /// The continuation of the running procedure.
    #[inline]
    pub(crate) fn continuation(&self) -> Option<Cons> {
        self.continuation_of(self.0.stack())
    }

    #[inline]
    fn continuation_of(&self, mut stack: Cons) -> Option<Cons> {
        loop {
            let below = self.cdr(self.unless_null(stack)?)?;
            if below.tag() == StackSlot::Frame as Tag {
                return self.car(stack);
            }
            stack = below;
        }
    }

    /// The continuation of every frame with the call instruction that made it, leaf first.
    pub(crate) fn continuations(&self) -> impl Iterator<Item = (Cons, Cons)> {
        std::iter::successors(self.continuation(), |inner| self.continuation_of(self.cdr(*inner)?))
            .map_while(|continuation| Some((continuation, self.car(continuation)?)))
    }

    /// The name of a symbol. It is empty if the compiler dropped it.
    pub(crate) fn name(&self, symbol: Cons) -> impl Iterator<Item = char> {
        self.cdr(symbol).into_iter().flat_map(|string| self.get_characters(string))
    }

    pub(crate) fn get_characters(&self, string: Cons) -> impl Iterator<Item = char> {
        self.list(self.cdr(string)).map(|rib| {
            let code = self.0.car(rib).ok().and_then(Value::to_number);
            code.and_then(|code| char::from_u32(code.to_i64() as u32)).unwrap_or(char::REPLACEMENT_CHARACTER)
        })
    }

    /// The global variable that the call instruction at `site` goes through, if it has a name.
    pub(crate) fn called_variable(&self, site: Cons) -> Option<(Cons, String)> {
        let symbol = self.car(site)?;
        Some((symbol, self.name(symbol).collect::<String>())).filter(|(_, name)| !name.is_empty())
    }
}
