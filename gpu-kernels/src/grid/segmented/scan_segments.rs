//! Scans the segments that lie between offsets. Each block takes one tile of the
//! [path](super::merge_path).

use super::merge_path::{Path, Point};
use super::{Flagged, MIN_STAGED_BYTES, Scanner, Stretch, join};
use crate::arch::{self, unroll};
use crate::block::{Array, Block};
use crate::fault::{Fault, or_raise};
use crate::grid::staging::{drain, stage};
use crate::grid::tiling::{Tiling, WARPS};
use crate::grid::tuning::{max, with_sizes};
use crate::grid::{Grid, Plan, Resources, Shape};
use crate::iter::{Batch, Pure, Rows, Sink, Source, Val};
use crate::op::{Integer, Item, merge};

/// The offsets that one thread has in flight.
const OFFSET_ROWS: usize = 4;

/// The shared memory of a block: its tiling, the tiles of heads and values, and the tile's two ends.
struct Memory<A> {
    /// A tile of empty segments has no total.
    tiling: Tiling<Stretch<u32, A>, Stretch<u32, Option<A>>>,
    heads: Array<u8>,
    values: Array<u8>,
    points: Array<Point>,
}

/// Calls `visit` with each offset from index `start` to `end`, and the one before it.
///
/// # Safety
///
/// Those offsets exist.
#[inline(always)]
unsafe fn each_offset<O: Pure<Item: Integer>>(
    block: Block,
    offsets: &O,
    (start, end): (u64, u64),
    visit: impl Fn(Option<u64>, u64),
) {
    let offsets = offsets.map(Integer::to_index).with_previous();
    let mut next = start + u64::from(block.thread());
    while next < end {
        arch::keep_loop_rolled();
        let count = ((end - next) as u32).div_ceil(block.threads());
        let rows = Rows { first: next, stride: block.threads().into(), count };
        // SAFETY: the caller's promise.
        unsafe {
            let batch = Batch::<_, 1, OFFSET_ROWS>::load(&offsets, rows);
            unroll!(OFFSET_ROWS, |row| if batch.has(row) {
                let [(previous, offset)] = batch.items(row);
                visit(previous, offset);
            });
        }
        next = rows.first_of(OFFSET_ROWS);
    }
}

/// The plan of a scan of segments.
pub(crate) struct ScanSegments<O, S: Source, F, K, const EXCLUSIVE: bool> {
    pub(crate) offsets: O,
    pub(crate) values: S,
    pub(crate) init: Option<Val<S::Item>>,
    pub(crate) op: F,
    pub(crate) sink: K,
}

impl<T: Item, O, S, F, K, const EXCLUSIVE: bool> ScanSegments<O, S, F, K, EXCLUSIVE>
where
    O: Pure<Item: Integer>,
    S: Pure<Item = T>,
    F: Fn(T, T) -> T,
    K: Sink<T>,
{
    const MEMORY: Memory<T> = {
        let footprint = S::FOOTPRINT.and(K::FOOTPRINT).staging::<T>();
        let mut tiling = Tiling::new(footprint, max(size_of::<T>(), MIN_STAGED_BYTES), WARPS);
        let (heads, values) = (tiling.add_tile::<u8>(), tiling.add_tile::<T>());
        Memory { heads, values, points: tiling.add(2), tiling }
    };

    #[inline(always)]
    fn path(&self) -> Result<Path, Fault> {
        Path::new(self.sink.fit(self.values.extent()?)?, &self.offsets)
    }

    /// Scans this block's tile of the path, and fails the job if the offsets there are out of order.
    ///
    /// # Safety
    ///
    /// As for [`Plan::execute`].
    #[inline(always)]
    unsafe fn scan_tile<const N: usize, const ROWS: usize>(self, grid: &Grid) -> Option<()> {
        let (block, warp, path) = (grid.block, grid.block.warp(), or_raise(self.path()));
        let Memory { mut tiling, heads, values, points } = Self::MEMORY;
        let scanner = Scanner::<_, _, EXCLUSIVE> { init: self.init.map(Val::get), op: self.op };
        let (offsets, op) = (&self.offsets, &scanner.op);
        let source = self.values.enumerate().map(|(index, value)| (index == 0, value));
        // SAFETY: neighbouring tiles locate their common point alike, and fail unless their own two
        // are in order. So all offsets are checked, and the tiles that get past the look-back have
        // different items. Barriers separate the points, the staging, the marks and the runs.
        unsafe {
            let prefetch = |step, steps| {
                let (first, count) = path.guess_items(step, steps);
                source.prefetch(first, count);
            };
            let mut claim = tiling.claim_prefetching(grid, path.steps(), prefetch)?;
            for side in (block.warp_index()..2).step_by(block.warps() as usize) {
                let point =
                    path.locate(warp, offsets, claim.first + u64::from(side * claim.filled));
                if warp.lane() == 0 {
                    points.set(side, point);
                }
            }
            block.sync_or_exit();
            let (start, end) = (points.get(0), points.get(1));
            or_raise(start.precedes(end));
            (claim.first, claim.filled) = (start.items, (end.items - start.items) as u32);

            let mut tile = Flagged::<T, N> { heads: claim.tile(heads), values: claim.tile(values) };
            stage::<_, N, ROWS>(warp, &source, (claim.first, claim.part()), &mut tile);
            block.sync();
            // The tile before may have the offset of this one's first item.
            each_offset(
                block,
                offsets,
                (start.ends.saturating_sub(1), end.ends),
                |previous, offset| {
                    if offset > path.items || previous > Some(offset) {
                        Fault::BadOffsets.raise();
                    }
                    if (start.items..end.items).contains(&offset) {
                        tile.heads.place((offset - start.items) as u32).mark();
                    }
                },
            );
            block.sync_or_exit();

            let own = scanner.fold_run(tile, claim.run());
            let (earlier_runs, total) =
                block.exclusive_scan_some(&mut tiling.storage, own, |a, b| join(a, b, op));
            // A tile counts as one head at most, so that the sum fits.
            let total = total.map_or((0, None), |(heads, total)| (heads.min(1), Some(total)));
            let sent = claim.send::<false>(Some(total));
            let before = sent.wait(|a, b| join(a, b, |a, b| merge(a, b, op)));
            let reaching = scanner.reaching(before.and_then(|before| before.1), earlier_runs);
            scanner.scan_run(tile, claim.run(), reaching);
            warp.sync_or_exit();
            drain(warp, &self.sink, (claim.first, claim.part()), tile.values);
        }
        None
    }
}

// SAFETY: see `scan_tile`.
unsafe impl<T: Item, O, S, F, K, const EXCLUSIVE: bool> Plan for ScanSegments<O, S, F, K, EXCLUSIVE>
where
    O: Pure<Item: Integer>,
    S: Pure<Item = T>,
    F: Fn(T, T) -> T,
    K: Sink<T>,
{
    type Output = ();
    const RESOURCES: Resources = Self::MEMORY.tiling.resources(false);

    #[inline(always)]
    fn shape(&self) -> Result<Shape, Fault> {
        Self::MEMORY.tiling.shape(self.path()?.steps())
    }

    #[inline(always)]
    unsafe fn execute(self, grid: &Grid) -> Option<()> {
        // SAFETY: the caller's promise.
        unsafe {
            with_sizes!(N = Self::MEMORY.tiling.chunk_len, ROWS = Self::MEMORY.tiling.rows, {
                self.scan_tile::<N, ROWS>(grid)
            })
        }
    }
}
