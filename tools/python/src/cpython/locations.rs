//! A code object's table of source positions, in the format that CPython has used since 3.11.

use std::iter::{from_fn, repeat_n};

/// The line and column of each code unit, both from 1; 0 where there is none.
pub fn locations(table: &[u8], mut line: i32) -> impl Iterator<Item = (u32, u32)> {
    let mut bytes = table.iter().map(|byte| u32::from(*byte));
    let entry = move || {
        let head = bytes.next()?;
        let (form, units) = (head >> 3 & 15, (head & 7) + 1);
        let column = match form {
            0..=9 => form * 8 + (bytes.next()? >> 4) + 1,
            10..=12 => {
                line = line.wrapping_add_unsigned(form - 10);
                [bytes.next()?, bytes.next()?][0] + 1
            }
            13 | 14 => {
                let delta = varint(&mut bytes)?;
                line = line.wrapping_add((delta >> 1) as i32 * if delta & 1 == 0 { 1 } else { -1 });
                // The long form goes on with the last line, the column and the last column.
                let mut next = || varint(&mut bytes);
                if form == 14 { [next()?, next()?, next()?][1] } else { 0 }
            }
            _ => return Some(repeat_n((0, 0), units as usize)),
        };
        Some(repeat_n((line.try_into().unwrap_or(0), column), units as usize))
    };
    from_fn(entry).flatten()
}

/// Six bits to a byte, lowest first; the seventh says that more follow.
fn varint(bytes: &mut impl Iterator<Item = u32>) -> Option<u32> {
    let mut value = 0;
    for shift in (0..32).step_by(6) {
        let byte = bytes.next()?;
        value |= (byte & 63) << shift;
        if byte & 64 == 0 {
            return Some(value);
        }
    }
    None
}
