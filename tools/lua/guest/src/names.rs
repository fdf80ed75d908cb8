//! Names for Lua functions, from where the code that makes each closure stores it.
//!
//! Lua's own names come from the call site, so one function has many and a tail call has none. These are
//! the names that the author wrote: `Queue.push` for `function Queue:push()`, `Queue.push = function` and
//! `local Queue = { push = function }` alike.

use crate::dump::Proto;
use crate::opcode::{Code, Opcode::*};

/// A name has at most this many parts, which also ends the search in tables that contain each other.
const PARTS: usize = 6;

/// What a register holds: an index into [`Scan::values`], if we know anything about it.
type Known = Option<usize>;

#[derive(Clone, Copy, Default)]
struct Value<'a> {
    /// Its variable, or its key in the table `owner`.
    name: Option<&'a [u8]>,
    owner: Known,
    /// The text, if it is a string constant.
    text: Option<&'a [u8]>,
}

struct Scan<'a, 'p> {
    proto: &'p Proto<'a>,
    /// The closures of the children come first, in their order.
    values: Vec<Value<'a>>,
    registers: [Known; 256],
    /// The indices of the locals that are in scope, by register.
    scope: Vec<usize>,
}

/// The name of each function that `proto` defines, where it has one.
pub fn of_children(proto: &Proto) -> Vec<Option<String>> {
    if proto.children.is_empty() {
        return Vec::new();
    }
    let values = vec![Value::default(); proto.children.len()];
    let mut scan = Scan { proto, values, registers: [None; 256], scope: Vec::new() };
    let mut locals = proto.locals.iter().enumerate().peekable();
    for (pc, code) in proto.code.iter().enumerate() {
        scan.scope.retain(|local| proto.locals[*local].end > pc);
        while let Some((index, local)) = locals.next_if(|(_, local)| local.start <= pc) {
            // One whose scope is empty has had its register all the same.
            scan.store(scan.registers.get(scan.scope.len()).copied().flatten(), None, local.name);
            scan.scope.push(index);
        }
        scan.scope.retain(|local| proto.locals[*local].end > pc);
        scan.step(*code);
    }
    (0..proto.children.len()).map(|closure| scan.path(closure)).collect()
}

impl<'a> Scan<'a, '_> {
    fn add(&mut self, value: Value<'a>) -> Known {
        self.values.push(value);
        Some(self.values.len() - 1)
    }

    fn field(&mut self, owner: Known, name: Option<&'a [u8]>) -> Known {
        self.add(Value { name: Some(name?), owner, text: None })
    }

    fn constant(&self, index: usize) -> Option<&'a [u8]> {
        *self.proto.strings.get(index)?
    }

    fn local(&self, register: usize) -> Option<&'a [u8]> {
        self.proto.locals[*self.scope.get(register)?].name
    }

    /// What a register is called here: a local goes by its own name, whatever was put into it.
    fn register(&mut self, register: usize) -> Known {
        self.field(None, self.local(register)).or(self.registers[register])
    }

    fn upvalue(&mut self, index: usize) -> Known {
        self.field(None, self.proto.upvalues.get(index).copied().flatten())
    }

    fn text(&self, register: usize) -> Option<&'a [u8]> {
        self.values[self.registers[register]?].text
    }

    /// The first place where a value is stored names it.
    fn store(&mut self, value: Known, owner: Known, name: Option<&'a [u8]>) {
        if let Some(value) = value.map(|value| &mut self.values[value]).filter(|value| value.name.is_none()) {
            (value.name, value.owner) = (name.filter(|name| !name.starts_with(b"(")), owner);
        }
    }

    fn step(&mut self, code: Code) {
        let (a, b, c) = (code.a(), code.b(), code.c());
        let stored = if code.k() { None } else { self.registers[c] };
        let loaded = match code.opcode() {
            SETTABUP | SETFIELD | SETTABLE => {
                let owner = if code.opcode() == SETTABUP { self.upvalue(a) } else { self.register(a) };
                let key = if code.opcode() == SETTABLE { self.text(b) } else { self.constant(b) };
                return self.store(stored, owner, key);
            }
            SETUPVAL => {
                return self.store(self.registers[a], None, self.proto.upvalues.get(b).copied().flatten());
            }
            SETI | SETLIST | JMP | CLOSE | TBC | EXTRAARG | VARARGPREP => return,
            opcode if opcode.is_test() || opcode.is_metamethod_call() => return,
            CLOSURE => Some(code.bx() as usize).filter(|child| *child < self.proto.children.len()),
            NEWTABLE => self.add(Value::default()),
            LOADK => self.add(Value { text: self.constant(code.bx() as usize), ..Value::default() }),
            MOVE => self.register(b),
            GETUPVAL => self.upvalue(b),
            GETTABUP | GETFIELD | GETTABLE => {
                let owner = if code.opcode() == GETTABUP { self.upvalue(b) } else { self.register(b) };
                self.field(owner, if code.opcode() == GETTABLE { self.text(c) } else { self.constant(c) })
            }
            CALL | LOADNIL | VARARG | FORPREP | TFORPREP => return self.registers[a..].fill(None),
            _ => None,
        };
        self.registers[a] = loaded;
        self.store(loaded, None, self.local(a));
    }

    fn path(&self, value: usize) -> Option<String> {
        let owners = std::iter::successors(Some(value), |value| self.values[*value].owner).take(PARTS);
        let names = owners.map_while(|value| self.values[value].name).take_while(|name| *name != b"_ENV");
        let mut parts: Vec<_> = names.map(String::from_utf8_lossy).collect();
        parts.reverse();
        (!parts.is_empty()).then(|| parts.join("."))
    }
}
