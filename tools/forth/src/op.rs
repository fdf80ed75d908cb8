//! The bytecode.

use std::rc::Rc;

use opscope::{Function, Source};

use crate::scanner::Place;

/// A compiled definition.
pub struct Word {
    /// It ends in [`Op::Exit`].
    pub code: Box<[Op]>,
    pub function: Function,
    /// Where each instruction came from.
    pub places: Box<[Place]>,
    pub source: Rc<Source>,
}

/// Declares an enum of instructions: those that the compiler lays down, then those that are simply words.
macro_rules! instructions {
    (
        $(#[$doc:meta])* $name:ident
        compiled { $($(#[$inner_doc:meta])* $compiled:ident $(($operand:ty))? $opcode:literal,)* }
        words { $($primitive:ident $word:literal,)* }
    ) => {
        $(#[$doc])*
        #[derive(Clone, Copy)]
        #[repr(u8)]
        pub enum $name {
            $($(#[$inner_doc])* $compiled $(($operand))?,)*
            $($primitive,)*
        }

        impl $name {
            pub const WORDS: &[$name] = &[$($name::$primitive),*];

            pub fn name(self) -> &'static str {
                match self {
                    $($name::$compiled { .. } => $opcode,)*
                    $($name::$primitive => $word,)*
                }
            }
        }
    };
}

instructions! {
    /// One instruction. The operand of a jump is a pc in the same word.
    Op
    compiled {
        Literal(i64) "literal",
        /// Calls the word with this index.
        Call(u32) "call",
        Exit "exit",
        /// Jumps forward on a zero.
        If(u32) "if",
        /// Jumps forward.
        Else(u32) "else",
        /// Jumps back on a zero.
        Until(u32) "until",
        /// Jumps back.
        Again(u32) "again",
        Do "do",
        /// Jumps past the loop if it would be empty.
        MaybeDo(u32) "?do",
        Loop(u32) "loop",
        PlusLoop(u32) "+loop",
        Leave(u32) "leave",
        Service(Service) "service",
    }
    words {
        Dup "dup", Drop "drop", Swap "swap", Over "over", Rot "rot", Unrot "-rot", Nip "nip", Tuck "tuck",
        TwoDup "2dup", TwoDrop "2drop", Depth "depth",
        ToR ">r", FromR "r>", RFetch "r@", I "i", J "j", Unloop "unloop",
        Add "+", Subtract "-", Multiply "*", Divide "/", Mod "mod", DivideMod "/mod",
        Increment "1+", Decrement "1-", Double "2*", Halve "2/", Negate "negate", Abs "abs", Min "min", Max "max",
        And "and", Or "or", Xor "xor", Invert "invert", ShiftLeft "lshift", ShiftRight "rshift",
        Equal "=", Unequal "<>", Less "<", Greater ">", AtMost "<=", AtLeast ">=", Below "u<",
        IsZero "0=", IsNegative "0<",
        Fetch "@", Store "!", AddStore "+!", ByteFetch "c@", ByteStore "c!", TwoFetch "2@", TwoStore "2!",
        Cells "cells", CellPlus "cell+",
    }
}

instructions! {
    /// An instruction that is slow anyway. The dispatch loop hands it to its caller, and so stays small.
    Service
    compiled {
        /// Prints the string with this index.
        Print(u32) ".\"",
        /// Fails with the string with this index.
        Abort(u32) "abort\"",
    }
    words {
        Dot ".", Emit "emit", Cr "cr", Space "space",
        Here "here", Allot "allot", Align "align", Comma ",", Fill "fill", Move "move",
        ThreadIndex "thread-index", ThreadCount "thread-count", Bye "bye",
    }
}

impl Op {
    /// Its name in a profile.
    pub fn opcode(self) -> &'static str {
        if let Op::Service(service) = self { service.name() } else { self.name() }
    }
}
