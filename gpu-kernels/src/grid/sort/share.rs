//! Which items of a tile are one thread's.

use core::hint::select_unpredictable;

use crate::arch::{self, unroll};
use crate::block::Block;
use crate::iter::Rows;
use crate::thread;
use crate::warp::LANES;

/// The length of the arrays that have an element for each row.
pub(super) const MAX_ROWS: usize = 32;
/// The most rows that a warp works on with no test between them.
const BAND: u32 = 4;

/// A value for each row of a band. A step that is slow to finish overlaps with the other rows'.
pub(super) struct Band<V> {
    first: usize,
    values: [Option<V>; BAND as usize],
}

impl<V: Copy> Band<V> {
    /// Takes one step in every row, in order.
    #[inline(always)]
    pub(super) fn map<U: Copy>(self, mut step: impl FnMut(usize, V) -> U) -> Band<U> {
        let mut values = [None; BAND as usize];
        unroll!(BAND as usize, |row| if let Some(value) = self.values[row] {
            values[row] = Some(step(self.first + row, value));
        });
        Band { first: self.first, values }
    }
}

/// One thread's items. A warp's rows are consecutive, and so are the lanes' items in a row.
///
/// A warp takes part in whole *bands* of rows, so the last band of a tile can have places with no item.
#[derive(Clone, Copy)]
pub(super) struct Share {
    first: u32,
    /// The rows in which this thread has an item, and those in which its warp has.
    count: u32,
    warp_count: u32,
    /// The rows of the bands in which all its warp's places have items.
    whole_count: u32,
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
        let whole_count = (filled.saturating_sub(start) / (LANES * Self::band(limit))
            * Self::band(limit))
        .min(rows);
        Self {
            first,
            whole_count,
            count: count(first),
            warp_count: count(start),
            limit,
            filled,
            places,
        }
    }

    /// The same for a `zero` that the compilers cannot know.
    #[inline(always)]
    pub(super) fn moved_by(self, zero: u32) -> Self {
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

    /// Calls `visit` with the rows of each of the warp's bands.
    #[inline(always)]
    pub(super) fn each_band(self, mut visit: impl FnMut(Band<()>)) {
        // One jump skips all later bands. Code that has not run yet is slow to reach.
        macro_rules! bands {
            ($($band:literal)*) => {$(
                let first = $band * BAND;
                if first >= self.limit || first >= self.warp_count {
                    return;
                }
                let values = thread::array(|row| (first + (row as u32) < self.limit).then_some(()));
                visit(Band { first: first as usize, values });
            )*};
        }
        const { assert!(MAX_ROWS == 8 * BAND as usize) }
        bands!(0 1 2 3 4 5 6 7);
    }

    /// Calls `load` with each row of the warp's bands, and `visit` with it and the result. A band's
    /// loads all come before its visits.
    #[inline(always)]
    pub(super) fn each_place<U: Copy>(
        self,
        mut load: impl FnMut(usize) -> U,
        mut visit: impl FnMut(usize, U),
    ) {
        self.each_band(
            #[inline(always)]
            |band| {
                let loaded = band.map(
                    #[inline(always)]
                    |row, ()| load(row),
                );
                loaded.map(
                    #[inline(always)]
                    #[expect(
                        clippy::redundant_closure,
                        reason = "a reference to a closure is not inlined"
                    )]
                    |row, loaded| visit(row, loaded),
                );
            },
        );
    }

    /// The same for the rows in which this thread has an item, given a value of each. Only a band
    /// that lacks items tests each row.
    #[inline(always)]
    pub(super) fn each_item<V: Copy, U: Copy>(
        self,
        values: &[V; MAX_ROWS],
        load: impl Fn(V) -> U,
        visit: impl Fn(usize, U),
    ) {
        let whole_bands = Self { warp_count: self.whole_count, ..self };
        whole_bands.each_place(
            #[inline(always)]
            |row| load(values[row]),
            #[inline(always)]
            #[expect(
                clippy::redundant_closure,
                reason = "a reference to a closure is not inlined"
            )]
            |row, loaded| visit(row, loaded),
        );
        for row in self.whole_count as usize..self.count as usize {
            arch::keep_loop_rolled();
            let mut value = values[0];
            each_row(
                self.limit,
                #[inline(always)]
                |other| value = select_unpredictable(other == row, values[other], value),
            );
            visit(row, load(value));
        }
    }
}

/// Calls `visit` with each row below a constant.
#[inline(always)]
pub(super) fn each_row(limit: u32, mut visit: impl FnMut(usize)) {
    unroll!(MAX_ROWS / 16, |half| unroll!(16, |row| if ((16 * half + row) as u32) < limit {
        visit(16 * half + row);
    }));
}
