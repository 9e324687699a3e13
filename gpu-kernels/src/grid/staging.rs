//! Moves a warp's part of a tile from a source into shared memory, and from there to a sink.

use crate::arch::{self, unroll};
use crate::block::tile::{Part, Tile};
use crate::iter::{Batch, Rows, Sink, Source};
use crate::thread;
use crate::warp::{LANES, Warp};

/// What takes a warp's items, batch by batch.
pub(super) trait Stage<T: Copy> {
    /// # Safety
    ///
    /// The whole warp calls this. The batch is this lane's, with its first row at `index` in the
    /// tile and the others [`row_index`] on. Only the last lanes of the last row can lack items.
    unsafe fn put<S: Source<Item = T>, const M: usize, const ROWS: usize>(
        &mut self,
        index: u32,
        batch: &Batch<'_, S, M, ROWS>,
    );
}

#[inline(always)]
pub(super) fn row_index<const M: usize>(first: u32, row: usize) -> u32 {
    first + (row * M) as u32 * LANES
}

impl<T: Copy, const N: usize> Stage<T> for Tile<T, N> {
    #[inline(always)]
    unsafe fn put<S: Source<Item = T>, const M: usize, const ROWS: usize>(
        &mut self,
        index: u32,
        batch: &Batch<'_, S, M, ROWS>,
    ) {
        unroll!(ROWS, |row| if batch.has(row) {
            // SAFETY: the caller's promise.
            unsafe { self.place(row_index::<M>(index, row)).set(batch.items(row)) }
        });
    }
}

/// Passes a part of the tile that starts at item `first` of the source to `target`, in order.
///
/// # Safety
///
/// The whole warp calls this, and the part is its own in the tile and in the source.
#[inline(always)]
pub(super) unsafe fn stage<S: Source, const N: usize, const ROWS: usize>(
    warp: Warp,
    source: &S,
    (first, part): (u64, Part),
    target: &mut impl Stage<S::Item>,
) {
    let (chunks_end, row_len) = (part.chunks_end::<N>(), LANES * N as u32);
    let mut start = part.start;
    let mut put_batch = core::convert::identity(
        #[inline(always)]
        |start: u32, is_full: bool| {
            let own = start + warp.lane() * N as u32;
            let count = if is_full {
                ROWS as u32
            } else {
                chunks_end.saturating_sub(own).div_ceil(row_len)
            };
            let rows = Rows { first: first + u64::from(own), stride: row_len.into(), count };
            // SAFETY: lanes take different whole chunks of the part.
            unsafe {
                let batch = Batch::<S, N, ROWS>::load(source, rows);
                // Or ptxas saves registers, by waiting for the first rows before it loads the last.
                warp.sync();
                target.put(own, &batch);
            }
        },
    );
    while start + ROWS as u32 * row_len <= chunks_end {
        arch::keep_loop_rolled();
        put_batch(start, true);
        start += ROWS as u32 * row_len;
    }
    if start < chunks_end {
        put_batch(start, false);
    }
    // SAFETY: lanes take different items of the rest.
    unsafe {
        if chunks_end < part.end {
            let own = chunks_end + warp.lane();
            let rows =
                Rows { first: first + u64::from(own), stride: 0, count: (own < part.end).into() };
            target.put(own, &Batch::<S, 1, 1>::load(source, rows));
        }
    }
}

/// Writes a part of the tile that starts at item `first` of the sink. A misaligned sink gets single
/// items, since neighbouring lanes then still fill whole sectors.
///
/// # Safety
///
/// The whole warp calls this, and the part is its own in the tile and in the sink.
#[inline(always)]
pub(super) unsafe fn drain<T: Copy, K: Sink<T>, const N: usize>(
    warp: Warp,
    sink: &K,
    (first, part): (u64, Part),
    tile: Tile<T, N>,
) {
    let chunks_end = if sink.is_aligned::<N>(first) { part.chunks_end::<N>() } else { part.start };
    // SAFETY: lanes take different whole chunks of the part, then different items of the rest.
    unsafe {
        each_lane(warp, Part { end: chunks_end, ..part }, N as u32, |index| {
            sink.store::<N, true>(first + u64::from(index), tile.place(index).get());
        });
        write_singly(warp, sink, (first, Part { start: chunks_end, ..part }), |index| {
            tile.place::<1>(index).get()[0]
        });
    }
}

/// Writes the `item` of each index in a part, so far after item `first` of the sink.
///
/// # Safety
///
/// The whole warp calls this, and those elements are its own.
#[inline(always)]
pub(super) unsafe fn write_singly<T: Copy>(
    warp: Warp,
    sink: &impl Sink<T>,
    (first, mut part): (u64, Part),
    item: impl Fn(u32) -> T,
) {
    /// A lane fetches so many words or double words before it stores any.
    const AT_ONCE: usize = 4;
    const BATCH_LEN: usize = AT_ONCE * LANES as usize;
    // SAFETY: lanes take different indices of the part.
    let store = core::convert::identity(
        #[inline(always)]
        |index: u32, row: usize, item| unsafe {
            sink.store::<1, false>(
                first + u64::from(index) + u64::from(row_index::<1>(0, row)),
                [item],
            );
        },
    );
    if const { matches!(size_of::<T>(), 4..=8) } {
        let end = part.chunks_end::<BATCH_LEN>();
        Part { start: part.start + warp.lane(), end }.each(BATCH_LEN as u32, |index| {
            let items: [T; AT_ONCE] = thread::array(|row| item(row_index::<1>(index, row)));
            unroll!(AT_ONCE, |row| store(index, row, items[row]));
        });
        part.start = end;
    }
    each_lane(warp, part, 1, |index| store(index, 0, item(index)));
}

/// Deals every `step`th index of `part` out to the lanes, in turn.
#[inline(always)]
pub(super) fn each_lane(warp: Warp, part: Part, step: u32, visit: impl FnMut(u32)) {
    Part { start: part.start + warp.lane() * step, ..part }.each(LANES * step, visit);
}
