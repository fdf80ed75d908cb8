//! What can go wrong in a Forth program, and where.

use std::path::PathBuf;
use std::{fmt, io};

use opscope::Source;

use crate::scanner::Place;

/// A [`Fault`] with its position. It prints as `file:line:column: fault`.
#[derive(Debug, thiserror::Error)]
pub struct Error {
    /// The file, or the name that was given with the text.
    pub file: String,
    /// The line, from 1; 0 if the fault is with the file as a whole.
    pub line: u32,
    /// The column in characters, from 1.
    pub column: u32,
    /// What went wrong.
    pub fault: Fault,
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Error { file, line, column, fault } = self;
        if *line == 0 { fault.fmt(f) } else { write!(f, "{file}:{line}:{column}: {fault}") }
    }
}

/// What went wrong.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "each message says it")]
pub enum Fault {
    #[error("unknown word `{}`", .0.escape_debug())]
    UnknownWord(String),
    #[error("`{0}` needs a name after it")]
    MissingName(&'static str),
    #[error("this text has no closing `{0}`")]
    Unterminated(char),
    #[error("`{0}` works only inside a definition")]
    OnlyInside(&'static str),
    #[error("`{0}` works only outside a definition")]
    OnlyOutside(&'static str),
    #[error("unbalanced control flow: `{word}` has no matching `{missing}`")]
    Unbalanced { word: &'static str, missing: &'static str },
    #[error(transparent)]
    Trap(#[from] Trap),
    #[error("cannot allot {0} bytes")]
    CannotAllot(i64),
    #[error("aborted: {0}")]
    Aborted(String),
    #[error("files include each other too deeply")]
    IncludedTooDeeply,
    #[error("cannot read {}: {cause}", path.display())]
    Input { path: PathBuf, cause: io::Error },
    #[error("cannot print: {0}")]
    Output(#[from] io::Error),
}

impl Fault {
    pub(crate) fn at(self, source: &Source, Place { line, column }: Place) -> Error {
        Error { file: source.path.clone(), line, column, fault: self }
    }
}

/// Why an instruction failed. It is one byte, because anything larger slows the whole dispatch loop.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[allow(missing_docs, reason = "each message says it")]
pub enum Trap {
    #[error("stack underflow")]
    StackUnderflow,
    #[error("stack overflow")]
    StackOverflow,
    #[error("return stack underflow")]
    ReturnStackUnderflow,
    #[error("return stack overflow")]
    ReturnStackOverflow,
    #[error("unbalanced return stack: match each `>r` with an `r>`, and `unloop` before `exit`")]
    UnbalancedReturnStack,
    #[error("bad address: it is outside the allotted data space")]
    BadAddress,
    #[error("division by zero")]
    DivisionByZero,
}
