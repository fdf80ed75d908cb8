//! The data stack and the return stack.

use crate::Trap;

/// How many cells a stack holds, and how deep calls go.
pub const LIMIT: usize = 1_000_000;

pub struct Stack {
    /// Item `n` from the bottom is at index `n`. Index 0 takes the top of an empty stack, to save a branch.
    cells: Box<[i64; LIMIT + 1]>,
    depth: usize,
}

impl Stack {
    pub fn new() -> Self {
        Stack { cells: vec![0; LIMIT + 1].try_into().expect("the lengths are the same"), depth: 0 }
    }

    #[inline(always)]
    pub fn depth(&self) -> usize {
        self.depth
    }

    pub fn clear(&mut self) {
        self.depth = 0;
    }

    /// The top items of the return stack.
    #[inline(always)]
    pub fn top<const N: usize>(&mut self) -> Result<&mut [i64; N], Trap> {
        let below = self.depth.wrapping_sub(N);
        if below > LIMIT - N {
            std::hint::cold_path();
            return Err(Trap::ReturnStackUnderflow);
        }
        self.cells[below + 1..].first_chunk_mut().ok_or(Trap::ReturnStackUnderflow)
    }

    #[inline(always)]
    pub fn push<const N: usize>(&mut self, items: [i64; N]) -> Result<(), Trap> {
        self.depth += N;
        *self.top().map_err(|_| Trap::ReturnStackOverflow)? = items;
        Ok(())
    }

    #[inline(always)]
    pub fn pop<const N: usize>(&mut self) -> Result<[i64; N], Trap> {
        let items = *self.top()?;
        self.depth -= N;
        Ok(items)
    }

    /// Opens it as the data stack.
    #[inline(always)]
    pub fn open(&mut self) -> Data<'_> {
        let Stack { cells, depth } = self;
        Data { top: cells[*depth], depth: *depth, cells, saved_depth: depth }
    }
}

/// The data stack in use. Its top item and its depth are copies, which can live in registers.
pub struct Data<'m> {
    top: i64,
    depth: usize,
    cells: &'m mut [i64; LIMIT + 1],
    saved_depth: &'m mut usize,
}

impl Data<'_> {
    #[inline(always)]
    pub fn depth(&self) -> usize {
        self.depth
    }

    /// Replaces the top items as a stack comment would say it: `swap` is `|[a, b]| [b, a]`. One comparison
    /// finds both underflow and overflow. Returns the items that were there.
    #[inline(always)]
    pub fn apply<const IN: usize, const OUT: usize>(
        &mut self,
        effect: impl FnOnce([i64; IN]) -> [i64; OUT],
    ) -> Result<[i64; IN], Trap> {
        let below = self.depth.wrapping_sub(IN);
        if below > LIMIT - IN.max(OUT) {
            std::hint::cold_path();
            return Err(if OUT <= IN || self.depth < IN {
                Trap::StackUnderflow
            } else {
                Trap::StackOverflow
            });
        }
        let taken = std::array::from_fn(|n| if n + 1 == IN { self.top } else { self.cells[below + n + 1] });
        let given = effect(taken);
        if IN == 0 {
            self.cells[below] = self.top;
        }
        #[allow(clippy::manual_memcpy, reason = "the range is backwards when nothing is given")]
        for n in 1..OUT {
            self.cells[below + n] = given[n - 1];
        }
        self.top = given.last().copied().unwrap_or(self.cells[below]);
        self.depth = below + OUT;
        Ok(taken)
    }

    #[inline(always)]
    pub fn push<const N: usize>(&mut self, items: [i64; N]) -> Result<(), Trap> {
        self.apply(|[]| items).map(drop)
    }

    #[inline(always)]
    pub fn pop<const N: usize>(&mut self) -> Result<[i64; N], Trap> {
        self.apply(|_| [])
    }

    #[inline(always)]
    pub fn top(&mut self) -> Result<i64, Trap> {
        self.apply(|[top]| [top]).map(|[top]| top)
    }
}

impl Drop for Data<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        self.cells[self.depth.min(LIMIT)] = self.top;
        *self.saved_depth = self.depth;
    }
}
