//! Segments that lie between offsets.

use super::merge_path::{Path, Point};
use super::{Flagged, Scanner, Stretch, join};
use crate::arch::{self, unroll};
use crate::block::tile::Part;
use crate::block::{Array, Block};
use crate::fault::{Fault, or_raise};
use crate::grid::staging::{drain, stage};
use crate::grid::tiling::Tiling;
use crate::grid::tuning::with_sizes;
use crate::grid::{Grid, Plan, Resources, Shape};
use crate::iter::{Batch, Extent, Footprint, Pure, Rows, Sink, Source, Val};
use crate::op::{Integer, Item, Reducer, merge};

/// The offsets that one thread has in flight.
const OFFSET_ROWS: usize = 4;

/// The shared memory of a block: its tiling, the tiles of heads and values, and the tile's two ends.
struct Memory<A> {
    /// A tile of empty segments has no total. Only whether there is a head matters, not how many.
    tiling: Tiling<Stretch<u32, A>, Option<(bool, A)>>,
    heads: Array<u8>,
    values: Array<u8>,
    points: Array<Point>,
}

/// A tile that has been scanned.
struct Scanned<A, const N: usize> {
    tile: Flagged<A, N>,
    start: Point,
    end: Point,
    /// The items of this thread's warp.
    part: Part,
    /// The total of the segment that is open at the tile's start.
    reaching: Option<A>,
}

#[inline(always)]
fn path(items: Extent, offsets: &impl Source) -> Result<Path, Fault> {
    Ok(Path { items: items.len, segments: offsets.extent()?.len.saturating_sub(1) })
}

/// Calls `visit` with each index from `start` to `end`, the offset before it, and its own.
///
/// # Safety
///
/// Those offsets exist.
#[inline(always)]
unsafe fn each_offset<O: Pure<Item: Integer>>(
    block: Block,
    offsets: &O,
    (start, end): (u64, u64),
    visit: impl Fn(u64, Option<u64>, u64),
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
                visit(rows.first_of(row), previous, offset);
            });
        }
        next = rows.first_of(OFFSET_ROWS);
    }
}

impl<A: Item> Memory<A> {
    const fn new(footprint: Footprint) -> Self {
        let mut tiling = Tiling::new(footprint.and(Footprint::store::<A>()), size_of::<A>());
        let (heads, values) = (tiling.add_tile::<u8>(), tiling.add_tile::<A>());
        Self { heads, values, points: tiling.add(2), tiling }
    }

    /// Scans this block's tile of the path, and fails the job if the offsets there are out of order.
    ///
    /// # Safety
    ///
    /// As for [`Plan::execute`], with this tiling's shape for the path's steps.
    #[inline(always)]
    unsafe fn scan_tile<const N: usize, const ROWS: usize, const EXCLUSIVE: bool>(
        mut self,
        grid: &Grid,
        values: impl Pure<Item = A>,
        offsets: &impl Pure<Item: Integer>,
        scanner: Scanner<A, impl Fn(A, A) -> A, EXCLUSIVE>,
    ) -> Option<Scanned<A, N>> {
        let (block, op) = (grid.block, &scanner.op);
        let path = or_raise(values.extent().and_then(|items| path(items, offsets)));
        let source = values.enumerate().map(|(index, value)| (index == 0, value));
        // SAFETY: neighbouring tiles locate their common point alike, and fail unless their own two
        // are in order. So all offsets are checked, and the tiles that get past the look-back have
        // different items. Barriers separate the points, the staging, the marks and the runs.
        unsafe {
            let prefetch = |step: u64, steps: u32| {
                let guess = |step: u64| step.saturating_sub(path.guess_ends(step)).min(path.items);
                let (first, last) = (guess(step), guess(step + u64::from(steps)));
                source.prefetch(first, last.saturating_sub(first) as u32);
            };
            let mut claim = self.tiling.claim(grid, path.steps(), prefetch)?;
            for side in (block.warp_index()..2).step_by(block.warps() as usize) {
                let point = path.locate(
                    block.warp(),
                    offsets,
                    claim.first + u64::from(side * claim.filled),
                );
                if block.warp().lane() == 0 {
                    self.points.set(side, point);
                }
            }
            block.sync_or_exit();
            let (start, end) = (self.points.get(0), self.points.get(1));
            if end.items < start.items || end.ends < start.ends {
                Fault::BadOffsets.raise();
            }
            (claim.first, claim.filled) = (start.items, (end.items - start.items) as u32);

            let mut tile =
                Flagged { heads: claim.tile(self.heads), values: claim.tile(self.values) };
            stage::<_, N, ROWS>(block.warp(), &source, (claim.first, claim.part()), &mut tile);
            block.sync();
            let checked = (start.ends, or_raise(offsets.extent()).len.min(end.ends + 1));
            each_offset(block, offsets, checked, |_, previous, offset| {
                if offset > path.items || previous > Some(offset) {
                    Fault::BadOffsets.raise();
                }
                if (start.items..end.items).contains(&offset) {
                    tile.heads.place((offset - start.items) as u32).mark();
                }
            });
            block.sync_or_exit();

            let own = scanner.fold_run(tile, claim.run());
            let (earlier_runs, total) =
                block.exclusive_scan_some(&mut self.tiling.storage, own, |a, b| join(a, b, op));
            let sent = total.map(|(heads, total)| (heads > 0, total));
            let before = claim.look_back::<false>(Some(sent), |left, right| {
                merge(left, right, |a, b| (a.0 | b.0, join((0, a.1), (u32::from(b.0), b.1), op).1))
            });
            let reaching = before.flatten().map(|before| before.1);
            scanner.scan_run(tile, claim.run(), scanner.reaching(reaching, earlier_runs), |_| ());
            Some(Scanned { tile, start, end, part: claim.part(), reaching })
        }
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

impl<O, S: Source<Item: Item>, F, K: Sink<S::Item>, const EXCLUSIVE: bool>
    ScanSegments<O, S, F, K, EXCLUSIVE>
{
    const MEMORY: Memory<S::Item> = Memory::new(S::FOOTPRINT.and(K::FOOTPRINT));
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
        Self::MEMORY
            .tiling
            .shape(path(self.sink.fit(self.values.extent()?)?, &self.offsets)?.steps())
    }

    #[inline(always)]
    unsafe fn execute(self, grid: &Grid) -> Option<()> {
        let warp = grid.block.warp();
        let scanner = Scanner::<_, _, EXCLUSIVE> { init: self.init.map(Val::get), op: self.op };
        // SAFETY: the caller's promise, and the sink fits.
        unsafe {
            with_sizes!(N = Self::MEMORY.tiling.chunk_len, ROWS = Self::MEMORY.tiling.rows, {
                let Scanned { tile, start, part, .. } = Self::MEMORY
                    .scan_tile::<N, ROWS, EXCLUSIVE>(grid, self.values, &self.offsets, scanner)?;
                warp.sync_or_exit();
                drain(warp, &self.sink, (start.items, part), tile.values);
            });
        }
        None
    }
}

/// The plan of a reduction of segments.
pub(crate) struct ReduceSegments<O, S, R, K> {
    pub(crate) offsets: O,
    pub(crate) values: S,
    pub(crate) reducer: R,
    pub(crate) sink: K,
}

impl<O: Pure<Item: Integer>, S: Pure, R: Reducer<S::Item>, K: Sink<R::Output>>
    ReduceSegments<O, S, R, K>
{
    const MEMORY: Memory<R::Acc> = Memory::new(S::FOOTPRINT);

    /// # Safety
    ///
    /// As for [`Plan::execute`].
    #[inline(always)]
    unsafe fn reduce_tile<const N: usize, const ROWS: usize>(self, grid: &Grid) -> Option<()> {
        let Self { offsets, values, reducer, sink } = self;
        let scanner = Scanner::<_, _, false> { init: None, op: |a, b| reducer.combine(a, b) };
        let lifted = values.map(|value| reducer.lift(value));
        // SAFETY: each segment ends in one tile, and the sink has an element for each. Its last item
        // is checked to be in the tile, or else to be the one before.
        unsafe {
            let Scanned { tile, start, end, reaching, .. } =
                Self::MEMORY.scan_tile::<N, ROWS, false>(grid, lifted, &offsets, scanner)?;
            grid.block.sync();
            each_offset(
                grid.block,
                &offsets,
                (start.ends + 1, end.ends + 1),
                |index, previous, offset| {
                    let total = if previous == Some(offset) {
                        None
                    } else if offset == start.items {
                        reaching
                    } else if offset > start.items && offset <= end.items {
                        Some(tile.values.place::<1>((offset - 1 - start.items) as u32).get()[0])
                    } else {
                        Fault::BadOffsets.raise()
                    };
                    sink.store::<1, false>(index - 1, [or_raise(reducer.finish(total))]);
                },
            );
        }
        None
    }
}

// SAFETY: see `reduce_tile`.
unsafe impl<O: Pure<Item: Integer>, S: Pure, R: Reducer<S::Item>, K: Sink<R::Output>> Plan
    for ReduceSegments<O, S, R, K>
{
    type Output = ();
    const RESOURCES: Resources = Self::MEMORY.tiling.resources(false);

    #[inline(always)]
    fn shape(&self) -> Result<Shape, Fault> {
        let path = path(self.values.extent()?, &self.offsets)?;
        self.sink.fit(Extent { len: path.segments, ..self.offsets.extent()? })?;
        Self::MEMORY.tiling.shape(path.steps())
    }

    #[inline(always)]
    unsafe fn execute(self, grid: &Grid) -> Option<()> {
        // SAFETY: the caller's promise.
        unsafe {
            with_sizes!(N = Self::MEMORY.tiling.chunk_len, ROWS = Self::MEMORY.tiling.rows, {
                self.reduce_tile::<N, ROWS>(grid)
            })
        }
    }
}
