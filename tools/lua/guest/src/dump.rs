//! Reading what `lua_dump` writes. That is the one view of a function's code that Lua's public API gives.

use crate::opcode::Code;

/// A function as the compiler made it.
pub struct Proto<'a> {
    /// The name of its chunk; given only where it differs from its parent's.
    pub source: Option<&'a [u8]>,
    /// 0 for a main chunk.
    pub line: u32,
    pub code: Vec<Code>,
    /// The line of each instruction; empty if the chunk was stripped.
    pub lines: Vec<u32>,
    /// Its constants, as far as they are strings.
    pub strings: Vec<Option<&'a [u8]>>,
    /// All its constants, as they were dumped.
    pub constants: &'a [u8],
    pub children: Vec<Proto<'a>>,
    /// In the order in which they come into scope.
    pub locals: Vec<Local<'a>>,
    pub upvalues: Vec<Option<&'a [u8]>>,
}

impl<'a> Proto<'a> {
    /// The name of the chunk of a dump's outermost function, as `lua_getinfo` gives it.
    pub fn chunk_name(&self) -> &'a [u8] {
        self.source.unwrap_or(b"=?")
    }
}

pub struct Local<'a> {
    pub name: Option<&'a [u8]>,
    pub start: usize,
    pub end: usize,
}

/// The function in a dump from Lua 5.4 on this machine.
pub fn parse(dump: &[u8]) -> Option<Proto<'_>> {
    let mut reader =
        Reader { rest: dump.strip_prefix(b"\x1bLua\x54\0\x19\x93\r\n\x1a\n\x04")?, integer: 0, float: 0 };
    (reader.integer, reader.float) = (reader.byte()?.into(), reader.byte()?.into());
    reader.take(reader.integer + reader.float + 1)?;
    reader.proto()
}

struct Reader<'a> {
    rest: &'a [u8],
    /// The sizes of Lua's two kinds of number.
    integer: usize,
    float: usize,
}

impl<'a> Reader<'a> {
    fn take(&mut self, len: usize) -> Option<&'a [u8]> {
        self.rest.split_off(..len)
    }

    fn byte(&mut self) -> Option<u8> {
        self.rest.split_off_first().copied()
    }

    /// Seven bits a byte, highest first. The last byte has its top bit set.
    fn size(&mut self) -> Option<usize> {
        let len = self.rest.iter().position(|byte| byte & 0x80 != 0)? + 1;
        Some(self.take(len)?.iter().fold(0, |size, byte| size << 7 | usize::from(byte & 0x7f)))
    }

    fn string(&mut self) -> Option<Option<&'a [u8]>> {
        self.size()?.checked_sub(1).map_or(Some(None), |len| self.take(len).map(Some))
    }

    fn list<T>(&mut self, mut item: impl FnMut(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        (0..self.size()?).map(|_| item(self)).collect()
    }

    fn constant(&mut self) -> Option<Option<&'a [u8]>> {
        match self.byte()? {
            0x03 => self.take(self.integer).map(|_| None),
            0x13 => self.take(self.float).map(|_| None),
            0x04 | 0x14 => self.string(),
            _ => Some(None),
        }
    }

    fn proto(&mut self) -> Option<Proto<'a>> {
        let (source, line, _last_line) = (self.string()?, self.size()? as u32, self.size()?);
        self.take(3)?;
        let code = self.list(|reader| Some(Code(u32::from_ne_bytes(reader.take(4)?.try_into().ok()?))))?;
        let before = self.rest;
        let strings = self.list(Self::constant)?;
        let constants = &before[..before.len() - self.rest.len()];
        self.list(|upvalue| upvalue.take(3))?;
        let children = self.list(Self::proto)?;

        // Each line is a step from the one before, unless the step is -128 and the line is listed apart.
        let steps = self.list(|reader| Some(reader.byte()? as i8))?;
        let mut listed = self.list(|reader| reader.size().and_then(|_pc| reader.size()))?.into_iter();
        let next_line = |line: &mut u32, step: i8| {
            *line =
                if step == i8::MIN { listed.next()? as u32 } else { line.wrapping_add_signed(step.into()) };
            Some(*line)
        };
        let lines = steps.into_iter().scan(line, next_line).collect();
        let locals = self.list(|reader| {
            Some(Local { name: reader.string()?, start: reader.size()?, end: reader.size()? })
        })?;
        Some(Proto {
            source,
            line,
            code,
            lines,
            strings,
            constants,
            children,
            locals,
            upvalues: self.list(Self::string)?,
        })
    }
}
