//! The dictionary, and the words in it that act while the text is read.

use foldhash::HashMap;

use crate::memory::CELL;
use crate::op::{Op, Service};

/// What a word stands for.
#[derive(Clone, Copy)]
pub enum Meaning {
    /// An instruction. A constant or a variable is a literal, and a definition is a call.
    Op(Op),
    Text(Text),
    Control(&'static str, Control),
    Directive(&'static str, Directive),
}

/// A word that takes the text after it, inside a definition or outside.
#[derive(Clone, Copy)]
pub enum Text {
    LineComment,
    Comment,
    Print,
    Abort,
    /// `decimal`, which is the only base.
    Nothing,
}

/// A word of control flow, for inside a definition.
#[derive(Clone, Copy)]
pub enum Control {
    If,
    Else,
    Then,
    Begin,
    While,
    Until,
    Again,
    Repeat,
    Do,
    MaybeDo,
    Loop,
    PlusLoop,
    Leave,
    Recurse,
    Exit,
    End,
}

/// A word that adds to the dictionary, for outside a definition.
#[derive(Clone, Copy)]
pub enum Directive {
    Colon,
    Constant,
    Variable,
    Create,
    Include,
}

const TEXTS: [(&str, Text); 5] = [
    ("\\", Text::LineComment),
    ("(", Text::Comment),
    (".\"", Text::Print),
    ("abort\"", Text::Abort),
    ("decimal", Text::Nothing),
];

const CONTROLS: [(&str, Control); 16] = [
    ("if", Control::If),
    ("else", Control::Else),
    ("then", Control::Then),
    ("begin", Control::Begin),
    ("while", Control::While),
    ("until", Control::Until),
    ("again", Control::Again),
    ("repeat", Control::Repeat),
    ("do", Control::Do),
    ("?do", Control::MaybeDo),
    ("loop", Control::Loop),
    ("+loop", Control::PlusLoop),
    ("leave", Control::Leave),
    ("recurse", Control::Recurse),
    ("exit", Control::Exit),
    (";", Control::End),
];

const DIRECTIVES: [(&str, Directive); 5] = [
    (":", Directive::Colon),
    ("constant", Directive::Constant),
    ("variable", Directive::Variable),
    ("create", Directive::Create),
    ("include", Directive::Include),
];

const CONSTANTS: [(&str, i64); 3] = [("true", -1), ("false", 0), ("cell", CELL)];

/// Names match whatever their ASCII case. A new meaning hides the old one from later text.
pub struct Dictionary(HashMap<Vec<u8>, Meaning>);

impl Dictionary {
    pub fn new() -> Self {
        let ops = Op::WORDS.iter().copied().chain(Service::WORDS.iter().copied().map(Op::Service));
        let meanings = (ops.map(|op| (op.opcode(), Meaning::Op(op))))
            .chain(CONSTANTS.map(|(name, value)| (name, Meaning::Op(Op::Literal(value)))))
            .chain(TEXTS.map(|(name, text)| (name, Meaning::Text(text))))
            .chain(CONTROLS.map(|(name, control)| (name, Meaning::Control(name, control))))
            .chain(DIRECTIVES.map(|(name, directive)| (name, Meaning::Directive(name, directive))));
        Dictionary(meanings.map(|(name, meaning)| (name.into(), meaning)).collect())
    }

    pub fn find(&self, name: &[u8]) -> Option<Meaning> {
        self.0.get(&name.to_ascii_lowercase()).copied()
    }

    pub fn add(&mut self, name: &[u8], op: Op) {
        self.0.insert(name.to_ascii_lowercase(), Meaning::Op(op));
    }
}
