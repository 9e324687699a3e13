//! How the algorithms size their chunks, and how a size becomes a const parameter.

use crate::iter::Footprint;

/// The most items in a chunk, and the most rows that a thread loads at once.
const MAX_UNROLLED: usize = 16;

/// The fewest items that make the widest element's chunk a multiple of 16 bytes, if 64 bytes do.
pub(super) const fn chunk_len(footprint: Footprint) -> usize {
    if footprint.widest == 0 {
        return 4;
    }
    let whole_accesses = 16 >> (footprint.widest | 16).trailing_zeros();
    min(whole_accesses, how_many(footprint.widest, 64))
}

/// The rows of `chunk_len` items that put about `bytes` bytes in flight. Each row repeats the
/// plan's closures in the kernel, so there are at most 64 items in all.
pub(super) const fn rows_in_flight(footprint: Footprint, chunk_len: usize, bytes: usize) -> usize {
    if footprint.loaded == 0 {
        return 1;
    }
    min(how_many(footprint.loaded * chunk_len, bytes), 64 / chunk_len)
}

/// Single bytes need twice those rows to keep memory busy. That pays where little is done with each.
pub(super) const fn byte_factor(footprint: Footprint) -> usize {
    if footprint.loaded == 1 && footprint.widest == 1 { 2 } else { 1 }
}

/// How many things of `size` fit in `budget`, as a power of two from 1 to 16.
pub(super) const fn how_many(size: usize, budget: usize) -> usize {
    min(1 << max(budget / max(size, 1), 1).ilog2(), MAX_UNROLLED)
}

pub(super) const fn min(a: usize, b: usize) -> usize {
    if a < b { a } else { b }
}

pub(super) const fn max(a: usize, b: usize) -> usize {
    if a > b { a } else { b }
}

/// Evaluates `$body` with each name bound to its value, a power of two up to 16, as a constant that
/// can be a const argument. Stable Rust allows no expression of generics there. Dead arms make no code.
macro_rules! with_sizes {
    ($name:ident = $value:expr, $($rest:tt)*) => {
        with_sizes!(@arms $name, $value, { with_sizes!($($rest)*) }, 1 2 4 8)
    };
    (@arms $name:ident, $value:expr, $body:block, $($size:literal)*) => {
        $(if const { $value == $size } {
            const $name: usize = $size;
            $body
        } else)* {
            const $name: usize = 16;
            $body
        }
    };
    ($body:block) => {
        $body
    };
}

pub(super) use with_sizes;
