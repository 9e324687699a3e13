//! Whole tuples in memory, which a sort moves faster than their fields: tiles share fewer sectors.

use core::hint::select_unpredictable;

/// Pieces start at multiples of this, so that a warp's loads take whole cache lines.
const LINE_BYTES: u64 = 128;

/// An array of tuples, in one piece or in three. Each tile lies within one.
#[derive(Clone, Copy)]
pub(super) struct Tuples<T> {
    /// For each piece, where index 0 would be.
    origins: [*mut T; 3],
    /// The length of the first piece, and of the second.
    half: u64,
}

impl<T> Tuples<T> {
    #[inline(always)]
    pub(super) fn within(memory: *mut u8) -> Self {
        Self { origins: [memory.cast(); 3], half: 0 }
    }

    /// Borrows the two arrays in which `len` pairs of equally large fields are to end up. Each takes the
    /// tiles that it has room for, and `rest` takes the others.
    #[inline(always)]
    pub(super) fn across(arrays: [*mut u8; 2], rest: *mut u8, len: u64, tile_len: u64) -> Self {
        let half =
            (len / 2).saturating_sub(LINE_BYTES / size_of::<T>() as u64) / tile_len * tile_len;
        let [first, second] = arrays.map(|array| {
            array.wrapping_add(array.addr().wrapping_neg() % LINE_BYTES as usize).cast::<T>()
        });
        let before = |piece: *mut T, halves: u64| piece.wrapping_sub((halves * half) as usize);
        Self { origins: [first, before(second, 1), before(rest.cast(), 2)], half }
    }

    /// The most that [`across`](Self::across) leaves for the rest.
    pub(super) const fn rest_bytes(tile_len: u64) -> u64 {
        2 * (tile_len * size_of::<T>() as u64 + LINE_BYTES)
    }

    /// Where index 0 would be, for the piece that has `index`. It is aligned to the size of a tuple.
    #[inline(always)]
    pub(super) fn origin(self, index: u64) -> *mut T {
        let [first, second, rest] = self.origins;
        let later = select_unpredictable(index < 2 * self.half, second, rest);
        select_unpredictable(index < self.half, first, later)
    }
}
