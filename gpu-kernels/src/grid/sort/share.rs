//! Which items of a tile are one thread's.

use crate::arch::{self, unroll};
use crate::block::Block;
use crate::iter::Rows;
use crate::thread;
use crate::warp::LANES;

/// The length of the arrays that have an element for each row.
pub(super) const MAX_ROWS: usize = 32;
/// The most rows that a warp works on with no test between them.
const BAND: u32 = 4;

/// One thread's items. A warp's rows are consecutive, and so are the lanes' items in a row.
///
/// A warp takes part in whole *bands* of rows, so the last band of a tile can have places with no item.
#[derive(Clone, Copy)]
pub(super) struct Share {
    first: u32,
    /// The rows in which this thread has an item, and those in which its warp has.
    count: u32,
    warp_count: u32,
    /// A constant bound on those, so that no code is made for more.
    limit: u32,
    /// The tile's items, and the places of all its bands.
    pub(super) filled: u32,
    pub(super) places: u32,
}

impl Share {
    #[inline(always)]
    pub(super) const fn band(limit: u32) -> u32 {
        if limit < BAND { limit } else { BAND }
    }

    /// Of a tile of `filled` items, in which each thread has `rows`: whole bands, and at most `limit`.
    #[inline(always)]
    pub(super) fn of(block: Block, filled: u32, rows: u32, limit: u32) -> Self {
        let start = block.warp_index() * LANES * rows;
        let count = |first| filled.saturating_sub(first).div_ceil(LANES).min(rows);
        let (first, places) =
            (start + block.warp().lane(), filled.next_multiple_of(LANES * Self::band(limit)));
        Self { first, count: count(first), warp_count: count(start), limit, filled, places }
    }

    /// The same, for one of the first 256 turns of a loop. If the compilers could tell, they would
    /// compute every row's addresses before the loop, and run out of registers.
    #[inline(always)]
    pub(super) fn in_turn(self, turn: u32) -> Self {
        let zero = arch::opaque(turn) >> 8;
        Self { first: self.first + zero, count: self.count + zero, ..self }
    }

    #[inline(always)]
    pub(super) fn has(self, row: usize) -> bool {
        (row as u32) < self.count
    }

    /// The place of a row's item in the tile.
    #[inline(always)]
    pub(super) fn index(self, row: usize) -> u32 {
        self.first + row as u32 * LANES
    }

    /// The rows from `row` on, in a tile that starts at item `tile`.
    #[inline(always)]
    pub(super) fn rows_from(self, tile: u64, row: usize) -> Rows {
        let count = self.count.saturating_sub(row as u32).min(self.limit - row as u32);
        Rows { first: tile.wrapping_add(self.index(row).into()), stride: LANES.into(), count }
    }

    /// Calls `load` with each row of the warp's bands, and `visit` with it and the result. A band's
    /// loads all come before its visits.
    #[inline(always)]
    pub(super) fn each_place<U: Copy>(
        self,
        mut load: impl FnMut(usize) -> U,
        mut visit: impl FnMut(usize, U),
    ) {
        // One jump skips all later bands. Code that has not run yet is slow to reach.
        macro_rules! bands {
            ($($band:literal)*) => {$(
                let first = $band * BAND;
                if first >= self.limit || first >= self.warp_count {
                    return;
                }
                let loaded: [_; BAND as usize] = thread::array(
                    #[inline(always)]
                    |row| if first + (row as u32) < self.limit { Some(load(first as usize + row)) } else { None },
                );
                unroll!(BAND as usize, |row| if let Some(loaded) = loaded[row] {
                    visit(first as usize + row, loaded);
                });
            )*};
        }
        const { assert!(MAX_ROWS == 8 * BAND as usize) }
        bands!(0 1 2 3 4 5 6 7);
    }

    /// Calls `visit` with each row in which this thread has an item.
    #[inline(always)]
    pub(super) fn each_item(self, mut visit: impl FnMut(usize)) {
        unroll!(MAX_ROWS / 16, |half| unroll!(16, |row| {
            let row = 16 * half + row;
            if (row as u32) < self.limit && self.has(row) {
                visit(row);
            }
        }));
    }
}
