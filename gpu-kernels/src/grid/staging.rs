//! Moves a warp's part of a tile from a source into shared memory, and from there to a sink.

use crate::arch::{self, unroll};
use crate::block::tile::{Part, Tile};
use crate::iter::{Batch, Rows, Sink, Source, item_at};
use crate::warp::{LANES, Warp};

/// Fills a part of the tile that starts at item `first` of the source.
///
/// # Safety
///
/// The whole warp calls this, and the part is its own in the tile and in the source.
#[inline(always)]
pub(super) unsafe fn stage<S: Source, const N: usize, const ROWS: usize>(
    warp: Warp,
    source: &S,
    first: u64,
    tile: Tile<S::Item, N>,
    part: Part,
) {
    let (chunks_end, row_len) = (part.chunks_end::<N>(), LANES * N as u32);
    let mut next = part.start + warp.lane() * N as u32;
    // SAFETY: lanes take different whole chunks of the part, then different items of the rest.
    unsafe {
        while next < chunks_end {
            let count = (chunks_end - next).div_ceil(row_len);
            let rows = Rows { first: first + u64::from(next), stride: row_len.into(), count };
            let batch = Batch::<S, N, ROWS>::load(source, rows);
            unroll!(ROWS, |row| {
                if batch.has(row) {
                    tile.place(next).set(batch.items(row));
                }
                next += row_len;
            });
        }
        let index = chunks_end + warp.lane();
        if index < part.end {
            tile.place(index).set([item_at(source, first + u64::from(index))]);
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
    first: u64,
    tile: Tile<T, N>,
    part: Part,
) {
    let chunks_end = if sink.is_aligned::<N>(first) { part.chunks_end::<N>() } else { part.start };
    // SAFETY: lanes take different whole chunks of the part, then different items of the rest.
    unsafe {
        let mut next = part.start + warp.lane() * N as u32;
        while next < chunks_end {
            arch::keep_loop_rolled();
            sink.store::<N, true>(first + u64::from(next), tile.place(next).get());
            next += LANES * N as u32;
        }
        let mut next = chunks_end + warp.lane();
        while next < part.end {
            arch::keep_loop_rolled();
            sink.store::<1, false>(first + u64::from(next), tile.place(next).get());
            next += LANES;
        }
    }
}
