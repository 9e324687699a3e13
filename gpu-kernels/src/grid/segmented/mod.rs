//! Reductions and scans of many segments at once.
//!
//! All stage a tile with a flag on each item that starts a segment, its *head*, and scan it so that
//! each item holds the total of its segment so far. A scan writes that out; a reduction picks the
//! last item of each segment. They differ in where the heads come from.

mod by_key;
mod by_offsets;
mod merge_path;

pub(crate) use self::by_key::{ReduceByKey, ScanByKey};
pub(crate) use self::by_offsets::{ReduceSegments, ScanSegments};
use super::staging::{Stage, row_index};
use crate::arch::unroll;
use crate::block::tile::{Part, Place, Tile};
use crate::iter::{Batch, Source};
use crate::op::merge;
use crate::thread;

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

#[inline(always)]
fn count_heads<const M: usize>(heads: [u8; M]) -> u32 {
    let mut count = 0;
    unroll!(M.div_ceil(4), |word| {
        let bytes = thread::array(|byte| heads.get(4 * word + byte).copied().unwrap_or(0));
        count += u32::from_le_bytes(bytes).count_ones();
    });
    count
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
        heads: [u8; M],
        mut values: [A; M],
    ) -> [A; M] {
        unroll!(M, |item| {
            let before = if heads[item] != 0 { self.init } else { *total };
            let after = before.map_or(values[item], |before| (self.op)(before, values[item]));
            values[item] = before.filter(|_| EXCLUSIVE).unwrap_or(after);
            *total = Some(after);
        });
        values
    }

    /// # Safety
    ///
    /// The run is this thread's, and staged.
    #[inline(always)]
    unsafe fn fold_run<const N: usize>(
        &self,
        tile: Flagged<A, N>,
        run: Part,
    ) -> Option<Stretch<u32, A>> {
        let (heads, values) = (tile.heads.run(run), tile.values.run(run));
        let (mut count, mut total) = (0, None);
        // SAFETY: the caller's promise.
        unsafe {
            values.each_chunk(|at| {
                count += self.fold::<N>(&mut total, heads.place(at), values.place(at))
            });
            values.each_leftover(|at| {
                count += self.fold::<1>(&mut total, heads.place(at), values.place(at))
            });
        }
        Some((count, total?))
    }

    /// Scans a run from the `total` of the items before it, and tells `on_head` where its heads are.
    ///
    /// # Safety
    ///
    /// The run is this thread's, and staged.
    #[inline(always)]
    unsafe fn scan_run<const N: usize>(
        &self,
        tile: Flagged<A, N>,
        run: Part,
        mut total: Option<A>,
        mut on_head: impl FnMut(u32),
    ) {
        let (heads, values) = (tile.heads.run(run), tile.values.run(run));
        // SAFETY: the caller's promise.
        unsafe {
            values.each_chunk(|at| {
                self.scan::<N>(&mut total, heads.place(at), values.place(at), |item| {
                    on_head(run.start + at + item)
                });
            });
            values.each_leftover(|at| {
                self.scan::<1>(&mut total, heads.place(at), values.place(at), |item| {
                    on_head(run.start + at + item)
                });
            });
        }
    }

    /// Advances `total` over staged items, and counts their heads.
    #[inline(always)]
    unsafe fn fold<const M: usize>(
        &self,
        total: &mut Option<A>,
        heads: Place<[u8; M]>,
        values: Place<[A; M]>,
    ) -> u32 {
        // SAFETY: the caller's promise.
        let (heads, values) = unsafe { (heads.get(), values.get()) };
        self.step(total, heads, values);
        count_heads(heads)
    }

    /// Replaces staged items by their prefixes.
    #[inline(always)]
    unsafe fn scan<const M: usize>(
        &self,
        total: &mut Option<A>,
        heads: Place<[u8; M]>,
        values: Place<[A; M]>,
        mut on_head: impl FnMut(u32),
    ) {
        // SAFETY: the caller's promise.
        unsafe {
            let heads = heads.get();
            values.set(self.step(total, heads, values.get()));
            unroll!(M, |item| if heads[item] != 0 {
                on_head(item as u32);
            });
        }
    }

    /// The total that reaches a run, from that which reaches its tile and the tile's earlier runs.
    #[inline(always)]
    fn reaching(&self, tile: Option<A>, earlier_runs: Option<Stretch<u32, A>>) -> Option<A> {
        let joined = merge(tile.map(|total| (0, total)), earlier_runs, |a, b| join(a, b, &self.op));
        Some(joined?.1)
    }
}
