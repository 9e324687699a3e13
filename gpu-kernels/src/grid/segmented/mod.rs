//! Reductions and scans of many segments at once.
//!
//! All stage items in shared memory and scan them, so that each holds the total of its segment so far.
//! A scan writes that out; a reduction picks the last item of each segment. Those that take one tile a
//! block share what is here: a flag on each item that starts a segment, its *head*.

mod by_key;
mod merge_path;
mod reduce_chunks;
mod reduce_segments;
mod scan_segments;
mod team;

pub(crate) use self::by_key::{ReduceByKey, ScanByKey};
pub(crate) use self::reduce_chunks::ReduceChunks;
pub(crate) use self::reduce_segments::ReduceSegments;
pub(crate) use self::scan_segments::ScanSegments;
use super::staging::{Stage, row_index};
use crate::arch::unroll;
use crate::block::tile::{Part, Place, Tile};
use crate::iter::{Batch, Source};
use crate::op::merge;
use crate::thread;

/// Tiles are cut as if items had at least this size, so that a run has at most 64: one bit each.
const MIN_STAGED_BYTES: usize = 4;

/// Consecutive items: how many heads they have, and the total from the last of those on.
type Stretch<Count, A> = (Count, A);

#[inline(always)]
fn join<Count: Copy + Default + PartialEq + core::ops::Add<Output = Count>, A>(
    (left_heads, left): Stretch<Count, A>,
    (right_heads, right): Stretch<Count, A>,
    op: impl Fn(A, A) -> A,
) -> Stretch<Count, A> {
    (
        left_heads + right_heads,
        if right_heads == Count::default() { op(left, right) } else { right },
    )
}

/// A tile of values and their head flags.
#[derive(Clone, Copy)]
struct Flagged<A, const N: usize> {
    /// Zero or one: a byte of a word is tested in one instruction, and a `bool` in two.
    heads: Tile<u8, N>,
    values: Tile<A, N>,
}

impl<A: Copy, const N: usize> Stage<(bool, A)> for Flagged<A, N> {
    #[inline(always)]
    unsafe fn put<S: Source<Item = (bool, A)>, const M: usize, const ROWS: usize>(
        &mut self,
        index: u32,
        batch: &Batch<'_, S, M, ROWS>,
    ) {
        unroll!(ROWS, |row| if batch.has(row) {
            // SAFETY: the caller's promise.
            unsafe {
                let (index, items) = (row_index::<M>(index, row), batch.items(row));
                self.heads.place::<M>(index).set(thread::array(|item| items[item].0.into()));
                self.values.place::<M>(index).set(thread::array(|item| items[item].1));
            }
        });
    }
}

/// Flags of zero or one, as one bit each.
#[inline(always)]
fn pack<const M: usize>(heads: [u8; M]) -> u32 {
    let mut bits = 0;
    unroll!(M.div_ceil(4), |word| {
        let bytes = thread::array(|byte| heads.get(4 * word + byte).copied().unwrap_or(0));
        bits |= u32::from_le_bytes(bytes).wrapping_mul(0x1020_4080) >> 28 << (4 * word);
    });
    bits
}

/// Scans within segments. Each starts from `init`, which an `EXCLUSIVE` scan always has.
struct Scanner<A, F, const EXCLUSIVE: bool> {
    init: Option<A>,
    op: F,
}

impl<A: Copy, F: Fn(A, A) -> A, const EXCLUSIVE: bool> Scanner<A, F, EXCLUSIVE> {
    /// Advances `total` over some items, and returns what the scan gives each.
    #[inline(always)]
    fn step<const M: usize>(
        &self,
        total: &mut Option<A>,
        is_head: impl Fn(usize) -> bool,
        mut values: [A; M],
    ) -> [A; M] {
        unroll!(M, |item| {
            let before = if is_head(item) { self.init } else { *total };
            let after = before.map_or(values[item], |before| (self.op)(before, values[item]));
            values[item] = before.filter(|_| EXCLUSIVE).unwrap_or(after);
            *total = Some(after);
        });
        values
    }

    /// Goes through a run, on from the `total` of the items before it, and replaces its items by what the
    /// scan gives them if it `WRITES`. Returns a bit for each head, and the total after the last item.
    ///
    /// # Safety
    ///
    /// The run is this thread's, and staged.
    #[inline(always)]
    unsafe fn walk<const WRITES: bool, const N: usize>(
        &self,
        tile: Flagged<A, N>,
        run: Part,
        mut total: Option<A>,
    ) -> (u64, Option<A>) {
        let (heads, values, mut bits) = (tile.heads.run(run), tile.values.run(run), 0);
        // SAFETY: the caller's promise.
        unsafe {
            values.each_chunk(|at| {
                bits |=
                    self.advance::<WRITES, N>(&mut total, heads.place(at), values.place(at)) << at;
            });
            values.each_leftover(|at| {
                bits |=
                    self.advance::<WRITES, 1>(&mut total, heads.place(at), values.place(at)) << at;
            });
        }
        (bits, total)
    }

    #[inline(always)]
    unsafe fn advance<const WRITES: bool, const M: usize>(
        &self,
        total: &mut Option<A>,
        heads: Place<[u8; M]>,
        values: Place<[A; M]>,
    ) -> u64 {
        // SAFETY: the caller's promise.
        unsafe {
            let heads = heads.get();
            let scanned = self.step(total, |item| heads[item] != 0, values.get());
            if WRITES {
                values.set(scanned);
            }
            pack(heads).into()
        }
    }

    /// # Safety
    ///
    /// As for [`walk`](Self::walk).
    #[inline(always)]
    unsafe fn fold_run<const N: usize>(
        &self,
        tile: Flagged<A, N>,
        run: Part,
    ) -> Option<Stretch<u32, A>> {
        // SAFETY: the caller's promise.
        let (heads, total) = unsafe { self.walk::<false, N>(tile, run, None) };
        Some(((heads != 0).into(), total?))
    }

    /// Scans a run from the `total` of the items before it.
    ///
    /// # Safety
    ///
    /// As for [`walk`](Self::walk).
    #[inline(always)]
    unsafe fn scan_run<const N: usize>(&self, tile: Flagged<A, N>, run: Part, total: Option<A>) {
        // SAFETY: the caller's promise.
        unsafe { self.walk::<true, N>(tile, run, total) };
    }

    /// The total that reaches a run, from that which reaches its tile and the tile's earlier runs.
    #[inline(always)]
    fn reaching(&self, tile: Option<A>, earlier_runs: Option<Stretch<u32, A>>) -> Option<A> {
        let joined = merge(tile.map(|total| (0, total)), earlier_runs, |a, b| join(a, b, &self.op));
        Some(joined?.1)
    }
}
