//! The lines of a source file's top-level definitions. Stak's bytecode has no positions.

use foldhash::HashMap;

/// For each name, the lines that define it, in order.
pub(crate) type Definitions = HashMap<String, Vec<u32>>;

/// Finds every `(define name` and `(define (name` that starts a line, as a top-level form does by custom.
pub(crate) fn scan(text: &str) -> Definitions {
    let mut definitions = Definitions::default();
    for (number, line) in (1..).zip(text.trim_start_matches('\u{feff}').lines()) {
        let ends_name = |letter: char| letter.is_whitespace() || matches!(letter, '(' | ')' | ';');
        let name = (line.strip_prefix("(define").filter(|rest| rest.starts_with(ends_name)))
            .and_then(|rest| rest.split(ends_name).find(|word| !word.is_empty()));
        if let Some(name) = name {
            definitions.entry(name.into()).or_default().push(number);
        }
    }
    definitions
}
