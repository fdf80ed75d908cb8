//! The data space. Only what has been allotted has an address.

use crate::{Fault, Trap};

/// The bytes of a cell.
pub const CELL: i64 = 8;
/// The first address. Small numbers are mistakes, not addresses.
const ORIGIN: i64 = 0x10000;
const LIMIT: usize = 1 << 28;

#[derive(Default)]
pub struct Memory(Vec<u8>);

impl Memory {
    pub fn len(&self) -> i64 {
        self.0.len() as i64
    }

    pub fn here(&self) -> i64 {
        ORIGIN + self.len()
    }

    /// Grows by `bytes`, or shrinks if that is negative.
    pub fn allot(&mut self, bytes: i64) -> Result<(), Fault> {
        let len = usize::try_from(self.len().saturating_add(bytes)).ok().filter(|&len| len <= LIMIT);
        self.0.resize(len.ok_or(Fault::CannotAllot(bytes))?, 0);
        Ok(())
    }

    #[inline(always)]
    pub fn bytes(&mut self, address: i64, len: i64) -> Result<&mut [u8], Trap> {
        let range = || {
            let start = usize::try_from(address.wrapping_sub(ORIGIN) as u64).ok()?;
            Some(start..start.checked_add(usize::try_from(len).ok()?)?)
        };
        range().and_then(|range| self.0.get_mut(range)).ok_or(Trap::BadAddress)
    }

    #[inline(always)]
    pub fn fetch<const N: usize>(&mut self, address: i64) -> Result<[i64; N], Trap> {
        let (cells, _) = self.bytes(address, N as i64 * CELL)?.as_chunks();
        Ok(std::array::from_fn(|n| i64::from_le_bytes(cells[n])))
    }

    #[inline(always)]
    pub fn store<const N: usize>(&mut self, address: i64, values: [i64; N]) -> Result<(), Trap> {
        let (cells, _) = self.bytes(address, N as i64 * CELL)?.as_chunks_mut();
        cells.copy_from_slice(&values.map(i64::to_le_bytes));
        Ok(())
    }

    /// The ranges may overlap.
    pub fn copy(&mut self, from: i64, to: i64, len: i64) -> Result<(), Trap> {
        self.bytes(from, len)?;
        self.bytes(to, len)?;
        let [from, to] = [from, to].map(|address| (address - ORIGIN) as usize);
        self.0.copy_within(from..from + len as usize, to);
        Ok(())
    }
}
