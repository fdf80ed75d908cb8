//! The constants of a code object, as bytes that are equal in every process if the constants are.

use super::{Address, Memory, Span, filled};

/// `code.replace` can make any object a constant, so both the nesting and the result are bounded.
const MAX_DEPTH: usize = 64;
const MAX_BYTES: usize = 1 << 20;

const CODE: u8 = b'c';
const FROZENSET: u8 = b'{';

/// At most one of the spans is not empty.
#[derive(Default)]
#[repr(C)]
struct Constant {
    bytes: Span,
    text: Span,
    /// Each item starts with an object's address, which is 0 in an empty slot of a set.
    items: Span,
    /// One character for each type.
    kind: u8,
}

#[allow(improper_ctypes, reason = "C only passes the memory back")]
unsafe extern "C" {
    safe fn opscope_constant(memory: &mut Memory, at: Address, out: &mut Constant) -> bool;
}

impl Memory {
    /// Appends the constant at `at` to `out`. A code object contributes only its type, and goes to `nested_code`.
    pub fn serialize_constant(
        &mut self,
        at: Address,
        out: &mut Vec<u8>,
        nested_code: &mut Vec<Address>,
    ) -> Option<()> {
        self.serialize_within(at, MAX_DEPTH, out, nested_code)
    }

    fn serialize_within(
        &mut self,
        at: Address,
        max_depth: usize,
        out: &mut Vec<u8>,
        nested_code: &mut Vec<Address>,
    ) -> Option<()> {
        let Constant { bytes, text, items, kind } = filled(|constant| opscope_constant(self, at, constant))?;
        nested_code.extend((kind == CODE).then_some(at));
        out.push(kind);
        if out.len() < MAX_BYTES && max_depth > 0 {
            out.extend(self.bytes(bytes)?);
            out.extend(self.text(text)?.bytes());
            let (start, mut item_lengths) = (out.len(), Vec::new());
            for item in self.bytes(items)?.chunks(items.width.max(1)) {
                let (address, item_start) = (Address::from_ne_bytes(*item.first_chunk()?), out.len());
                if address != 0 {
                    self.serialize_within(address, max_depth - 1, out, nested_code)?;
                    item_lengths.push(out.len() - item_start);
                }
            }
            if kind == FROZENSET {
                sort_items(&mut out[start..], &item_lengths);
            }
        }
        out.push(0);
        Some(())
    }
}

/// The order of a set's items depends on the process's hash seed.
fn sort_items(bytes: &mut [u8], item_lengths: &[usize]) {
    let mut rest = &*bytes;
    let mut items = Vec::from_iter(item_lengths.iter().filter_map(|length| rest.split_off(..*length)));
    items.sort_unstable();
    let sorted = items.concat();
    bytes.copy_from_slice(&sorted);
}
