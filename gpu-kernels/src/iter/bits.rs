//! Packed bit masks as sources.

use super::{Extent, Footprint, In, Pure, Rows, Source};
use crate::arch::{self, unroll};
use crate::fault::Fault;
use crate::op::Integer;
use crate::thread;

impl<'a, T: Integer> In<'a, T> {
    /// The first `count` bits, least significant first, as in Arrow. Any further bits are ignored;
    /// too few are an error.
    ///
    /// ```
    /// use warpfold_kernels::prelude::*;
    ///
    /// fn valid_sum(x: In<f32>, validity: In<u8>) -> impl Plan<Output = f32> {
    ///     x.zip(validity.bits(x.len())).filter_map(|(x, valid)| valid.then_some(x)).sum()
    /// }
    /// ```
    #[inline(always)]
    pub fn bits(self, count: u64) -> Bits<'a, T> {
        Bits { words: self, count }
    }
}

/// See [`In::bits`].
#[derive(Clone, Copy)]
pub struct Bits<'a, T> {
    words: In<'a, T>,
    count: u64,
}

// SAFETY: reads only bytes that hold a bit of the rows, and the extent is checked against the buffer.
unsafe impl<T: Integer> Source for Bits<'_, T> {
    type Item = bool;
    /// The bytes that a chunk of up to 16 bits can touch.
    type Loaded<const N: usize, const R: usize> = [[u8; 3]; R];
    const FOOTPRINT: Footprint = Footprint::load::<u8>();

    #[inline(always)]
    fn extent(&self) -> Result<Extent, Fault> {
        let available = self.words.len().saturating_mul(8 * size_of::<T>() as u64);
        if self.count > available {
            return Err(Fault::LengthMismatch { left: self.count, right: available });
        }
        Ok(Extent::exactly(self.count))
    }

    #[inline(always)]
    unsafe fn load<const N: usize, const R: usize>(&self, rows: Rows) -> Self::Loaded<N, R> {
        const { assert!(N <= 16) }
        let mut loaded = [[0; 3]; R];
        unroll!(R, |row| if rows.has(row) {
            let first = rows.first_of(row);
            let bytes = self.words.0.first.cast::<u8>().wrapping_add((first / 8) as usize);
            unroll!((N + 14) / 8, |byte| if 8 * byte < first as usize % 8 + N {
                // SAFETY: the byte holds a bit of this row.
                loaded[row][byte] = unsafe { arch::load_global::<u8, false>(bytes.add(byte)) };
            });
        });
        loaded
    }

    #[inline(always)]
    unsafe fn items<const N: usize, const R: usize>(
        &self,
        loaded: &Self::Loaded<N, R>,
        row: usize,
        first: u64,
    ) -> [bool; N] {
        let [low, middle, high] = loaded[row];
        let bits = u32::from_le_bytes([low, middle, high, 0]) >> (first % 8);
        thread::array(|index| bits >> index & 1 != 0)
    }
}

// SAFETY: as the buffer.
unsafe impl<T: Integer> Pure for Bits<'_, T> {}
