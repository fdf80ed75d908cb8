//! How a symbol is stored in a file.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{FunctionInfo, Source, Stack, Symbol, Thread};

/// A [`Symbol`], with a separate variant for a function that has a fingerprint, so that version 1 still decodes.
#[derive(Serialize, Deserialize)]
pub(super) enum StoredSymbol {
    Name(Arc<str>),
    Source(Source),
    Function(Arc<FunctionInfo>),
    Stack(Stack),
    Thread(Thread),
    /// Since version 2.
    FingerprintedFunction(Arc<FunctionInfo>, u64),
}

impl From<Symbol> for StoredSymbol {
    fn from(symbol: Symbol) -> Self {
        match symbol {
            Symbol::Name(name) => Self::Name(name),
            Symbol::Source(source) => Self::Source(source),
            Symbol::Function(function) => match function.fingerprint {
                Some(fingerprint) => Self::FingerprintedFunction(function, fingerprint),
                None => Self::Function(function),
            },
            Symbol::Stack(stack) => Self::Stack(stack),
            Symbol::Thread(thread) => Self::Thread(thread),
        }
    }
}

impl From<StoredSymbol> for Symbol {
    fn from(stored: StoredSymbol) -> Self {
        match stored {
            StoredSymbol::Name(name) => Self::Name(name),
            StoredSymbol::Source(source) => Self::Source(source),
            StoredSymbol::Function(function) => Self::Function(function),
            StoredSymbol::Stack(stack) => Self::Stack(stack),
            StoredSymbol::Thread(thread) => Self::Thread(thread),
            StoredSymbol::FingerprintedFunction(mut function, fingerprint) => {
                Arc::make_mut(&mut function).fingerprint = Some(fingerprint);
                Self::Function(function)
            }
        }
    }
}
