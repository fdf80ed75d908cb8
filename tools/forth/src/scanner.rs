//! Splits source text into words. It works on bytes, so text in any encoding is printed as it came.

use std::rc::Rc;

use opscope::Source;

use crate::{Error, Fault};

/// A position in a file, from 1.
#[derive(Clone, Copy, Default)]
pub struct Place {
    pub line: u32,
    pub column: u32,
}

pub struct Scanner<'t> {
    pub source: Rc<Source>,
    /// Where the latest word starts.
    pub place: Place,
    text: &'t [u8],
    rest: &'t [u8],
    /// Where `rest` starts.
    cursor: Place,
}

fn is_blank(byte: u8) -> bool {
    byte <= b' '
}

fn ends_line(byte: u8) -> bool {
    matches!(byte, b'\n' | b'\r')
}

impl<'t> Scanner<'t> {
    pub fn new(name: &str, text: &'t [u8]) -> Self {
        let (source, start) = (Rc::new(Source::with_text(name, text)), Place { line: 1, column: 1 });
        let rest = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text);
        let mut scanner = Scanner { source, place: start, text, rest, cursor: start };
        if rest.starts_with(b"#!") {
            scanner.skip_line();
        }
        scanner
    }

    /// The byte offset of the text that has not been scanned yet.
    pub fn get_offset(&self) -> usize {
        self.text.len() - self.rest.len()
    }

    /// The words that were scanned from `offset` on, separated by single spaces.
    pub fn get_words_since(&self, offset: usize) -> Vec<u8> {
        let words = self.text[offset..self.get_offset()].split(|&byte| is_blank(byte));
        Vec::from_iter(words.filter(|word| !word.is_empty())).join(&b' ')
    }

    /// Places a fault at the latest word.
    pub fn error(&self, fault: Fault) -> Error {
        fault.at(&self.source, self.place)
    }

    pub fn word(&mut self) -> Option<&'t [u8]> {
        self.take_until(|byte| !is_blank(byte));
        self.place = if self.rest.is_empty() { return None } else { self.cursor };
        Some(self.take_until(is_blank))
    }

    /// The word that `parser` needs after it.
    pub fn name(&mut self, parser: &'static str) -> Result<&'t [u8], Error> {
        self.word().ok_or_else(|| self.error(Fault::MissingName(parser)))
    }

    pub fn skip_line(&mut self) {
        self.take_until(ends_line);
    }

    /// The text from after the blank that ended the latest word up to `closer`, which is consumed.
    pub fn text(&mut self, closer: u8) -> Result<&'t [u8], Error> {
        self.take(self.rest.len().min(1));
        let text = self.take_until(|byte| byte == closer || (closer == b'"' && ends_line(byte)));
        if self.take(self.rest.len().min(1)) != [closer] {
            return Err(self.error(Fault::Unterminated(closer.into())));
        }
        Ok(text)
    }

    fn take_until(&mut self, stop: impl Fn(u8) -> bool) -> &'t [u8] {
        self.take(self.rest.iter().position(|&byte| stop(byte)).unwrap_or(self.rest.len()))
    }

    fn take(&mut self, len: usize) -> &'t [u8] {
        let Place { line, column } = &mut self.cursor;
        for index in 0..len {
            match self.rest[index..] {
                // The first half of a CRLF, or the rest of a UTF-8 character.
                [b'\r', b'\n', ..] | [0x80..0xc0, ..] => {}
                [b'\n' | b'\r', ..] => (*line, *column) = (line.saturating_add(1), 1),
                _ => *column = column.saturating_add(1),
            }
        }
        self.rest.split_off(..len).unwrap_or_default()
    }
}

/// Reads `12`, `-12`, `$ff` or `'a'`. As in any Forth, a cell may be written signed or unsigned.
pub fn number(word: &[u8]) -> Option<i64> {
    let (digits, radix) = match word {
        [b'\'', character, b'\''] => return Some((*character).into()),
        [b'$', digits @ ..] => (digits, 16),
        digits => (digits, 10),
    };
    let digits = str::from_utf8(digits).ok()?;
    i64::from_str_radix(digits, radix)
        .or_else(|_| u64::from_str_radix(digits, radix).map(u64::cast_signed))
        .ok()
}
