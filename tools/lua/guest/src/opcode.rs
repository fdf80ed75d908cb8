//! The instructions of Lua 5.4.

macro_rules! opcodes {
    ($($opcode:ident)+) => {
        /// In Lua's own order, and under its own names.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        #[allow(clippy::upper_case_acronyms)]
        pub enum Opcode {
            $($opcode,)+
        }

        const OPCODES: &[(Opcode, &str)] = &[$((Opcode::$opcode, stringify!($opcode)),)+];
    };
}

opcodes! {
    MOVE LOADI LOADF LOADK LOADKX LOADFALSE LFALSESKIP LOADTRUE LOADNIL GETUPVAL SETUPVAL
    GETTABUP GETTABLE GETI GETFIELD SETTABUP SETTABLE SETI SETFIELD NEWTABLE SELF
    ADDI ADDK SUBK MULK MODK POWK DIVK IDIVK BANDK BORK BXORK SHRI SHLI
    ADD SUB MUL MOD POW DIV IDIV BAND BOR BXOR SHL SHR MMBIN MMBINI MMBINK
    UNM BNOT NOT LEN CONCAT CLOSE TBC JMP EQ LT LE EQK EQI LTI LEI GTI GEI TEST TESTSET
    CALL TAILCALL RETURN RETURN0 RETURN1 FORLOOP FORPREP TFORPREP TFORCALL TFORLOOP
    SETLIST CLOSURE VARARG VARARGPREP EXTRAARG
}

impl Opcode {
    pub fn name(self) -> &'static str {
        OPCODES[self as usize].1
    }

    /// An operator that skips the `MMBIN` after it unless it needs a metamethod.
    pub fn is_arithmetic(self) -> bool {
        (Opcode::ADDI..=Opcode::SHR).contains(&self)
    }

    pub fn is_metamethod_call(self) -> bool {
        (Opcode::MMBIN..=Opcode::MMBINK).contains(&self)
    }

    /// A test, which either skips the `JMP` after it or does that jump itself.
    pub fn is_test(self) -> bool {
        (Opcode::EQ..=Opcode::TESTSET).contains(&self)
    }
}

/// One instruction.
#[derive(Clone, Copy, Debug, Default, Hash)]
pub struct Code(pub u32);

impl Code {
    pub fn opcode(self) -> Opcode {
        OPCODES.get(self.0 as usize & 0x7f).map_or(Opcode::EXTRAARG, |(opcode, _)| *opcode)
    }

    pub fn a(self) -> usize {
        (self.0 >> 7) as u8 as usize
    }

    /// Whether `c` is a constant rather than a register; for `SETLIST`, whether an operand follows.
    pub fn k(self) -> bool {
        self.0 & 1 << 15 != 0
    }

    pub fn b(self) -> usize {
        (self.0 >> 16) as u8 as usize
    }

    pub fn c(self) -> usize {
        (self.0 >> 24) as usize
    }

    pub fn bx(self) -> u32 {
        self.0 >> 15
    }

    /// The distance of a `JMP`, from the instruction after it.
    pub fn jump(self) -> i32 {
        (self.0 >> 7) as i32 - 0xff_ffff
    }
}
