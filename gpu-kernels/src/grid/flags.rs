//! A flag for each item of a chunk, as a byte each. One instruction then counts four.

use crate::arch::{self, unroll};

/// The flags of up to 16 items.
#[derive(Clone, Copy)]
pub(super) struct Flags([u32; 4]);

impl Flags {
    pub(super) const NONE: Self = Self([0; 4]);

    #[inline(always)]
    pub(super) fn of<const N: usize>(is_set: impl Fn(usize) -> bool) -> Self {
        let mut words = [0; 4];
        unroll!(N, |item| if is_set(item) {
            words[item / 4] |= 1 << (8 * (item % 4));
        });
        // Or LLVM keeps each flag in a register of its own too.
        unroll!(N.div_ceil(4), |word| words[word] = arch::opaque(words[word]));
        Self(words)
    }

    #[inline(always)]
    pub(super) fn has(self, item: usize) -> bool {
        self.0[item / 4] & 1 << (8 * (item % 4)) != 0
    }

    /// Adds `step` to `start` for each flag before item `end`. The compiler shares all but the last
    /// addition with the calls for earlier items.
    #[inline(always)]
    pub(super) fn count(self, end: usize, step: u8, mut start: u32) -> u32 {
        unroll!(4, |word| if 4 * word < end {
            let steps = u32::from_le_bytes([step; 4]) >> (8 * (4 * word + 4).saturating_sub(end));
            start = arch::dot_bytes(self.0[word], steps, start);
        });
        start
    }
}
