//! Segments that are runs of equal keys.

use super::{Flagged, MIN_STAGED_BYTES, Scanner, Stretch, join};
use crate::arch;
use crate::block::Array;
use crate::fault::{Fault, or_raise};
use crate::grid::early::Early;
use crate::grid::staging::{drain, stage};
use crate::grid::tiling::{Claim, Tiling, WARPS};
use crate::grid::tuning::{max, with_sizes};
use crate::grid::{Grid, Plan, Resources, Shape};
use crate::iter::{Footprint, Pure, Sink, Source, Val, item_at};
use crate::op::{Item, Reducer, merge};

/// The shared memory of a block: its tiling, and the tiles of heads and values.
struct Memory<A, Count> {
    tiling: Tiling<Stretch<u32, A>, Stretch<Count, A>>,
    heads: Array<u8>,
    values: Array<u8>,
}

type Staged<A, Count, const N: usize> = (Claim<Stretch<Count, A>>, Flagged<A, N>);

impl<A: Item, Count: Item> Memory<A, Count> {
    /// Whether keys and totals are single words. A block then has room for twice the usual tile.
    const fn is_small(footprint: Footprint) -> bool {
        footprint.widest == 4 && size_of::<A>() == 4
    }

    /// The heads get the room of a tile of `H`s.
    const fn new<H>(footprint: Footprint) -> Self {
        let mut tiling = Tiling::new(
            footprint.staging::<A>(),
            max(size_of::<A>() + size_of::<H>(), MIN_STAGED_BYTES),
            if Self::is_small(footprint) { 2 * WARPS } else { WARPS },
        );
        Self { heads: tiling.add_tile::<H>(), values: tiling.add_tile::<A>(), tiling }
    }

    /// Claims this block's tile of `source`, and stages it.
    ///
    /// # Safety
    ///
    /// As for [`Plan::execute`], with this tiling's shape for the source.
    #[inline(always)]
    unsafe fn stage_tile<const N: usize, const ROWS: usize>(
        &self,
        grid: &Grid,
        source: &impl Source<Item = (bool, A)>,
    ) -> Option<Staged<A, Count, N>> {
        let (warp, len) = (grid.block.warp(), or_raise(source.extent()).len);
        // SAFETY: each tile is one block's. In it, a warp barrier lies between a warp's part and its
        // lanes' runs.
        unsafe {
            let claim = self.tiling.claim(grid, len)?;
            let mut tile =
                Flagged { heads: claim.tile(self.heads), values: claim.tile(self.values) };
            stage::<_, N, ROWS>(warp, source, (claim.first, claim.part()), &mut tile);
            warp.sync_or_exit();
            Some((claim, tile))
        }
    }
}

/// The plan of a scan by key.
pub(crate) struct ScanByKey<Keys, S: Source, F, K, const EXCLUSIVE: bool> {
    pub(crate) keys: Keys,
    pub(crate) values: S,
    pub(crate) init: Option<Val<S::Item>>,
    pub(crate) op: F,
    pub(crate) sink: K,
}

impl<Keys: Source, S: Source<Item: Item>, F, K: Sink<S::Item>, const EXCLUSIVE: bool>
    ScanByKey<Keys, S, F, K, EXCLUSIVE>
{
    const MEMORY: Memory<S::Item, u32> =
        Memory::new::<u8>(Keys::FOOTPRINT.and(S::FOOTPRINT).and(K::FOOTPRINT));
}

// SAFETY: see `stage_tile`. A warp reads its part of the values before it writes that of the sink.
unsafe impl<T: Item, Keys, S, F, K, const EXCLUSIVE: bool> Plan
    for ScanByKey<Keys, S, F, K, EXCLUSIVE>
where
    Keys: Pure<Item: PartialEq>,
    S: Source<Item = T>,
    F: Fn(T, T) -> T,
    K: Sink<T>,
{
    type Output = ();
    const RESOURCES: Resources = Self::MEMORY.tiling.resources(false);

    #[inline(always)]
    fn shape(&self) -> Result<Shape, Fault> {
        Self::MEMORY
            .tiling
            .shape(self.sink.fit(self.keys.extent()?.zip(self.values.extent()?)?)?.len)
    }

    #[inline(always)]
    unsafe fn execute(self, grid: &Grid) -> Option<()> {
        let (block, source) = (grid.block, self.keys.heads().zip(self.values));
        let scanner = Scanner::<_, _, EXCLUSIVE> { init: self.init.map(Val::get), op: self.op };
        let op = |a, b| join(a, b, &scanner.op);
        // SAFETY: the caller's promise, and the sink fits.
        unsafe {
            with_sizes!(N = Self::MEMORY.tiling.chunk_len, ROWS = Self::MEMORY.tiling.rows, {
                let (claim, tile) = Self::MEMORY.stage_tile::<N, ROWS>(grid, &source)?;
                let (own, mut storage) =
                    (scanner.fold_run(tile, claim.run()), Self::MEMORY.tiling.storage);
                let (earlier_runs, total) = block.exclusive_scan_some(&mut storage, own, op);
                // A tile counts as one head at most, so that the sum fits.
                let total = total.map(|(heads, total)| (heads.min(1), total));
                let before = claim.send::<false>(total).wait(op).map(|before| before.1);
                scanner.scan_run(tile, claim.run(), scanner.reaching(before, earlier_runs));
                block.warp().sync_or_exit();
                drain(block.warp(), &self.sink, (claim.first, claim.part()), tile.values);
            });
        }
        None
    }
}

/// The plan of a reduction by key. Its result is the number of runs.
pub(crate) struct ReduceByKey<Keys, S, R, K, J> {
    pub(crate) keys: Keys,
    pub(crate) values: S,
    pub(crate) reducer: R,
    pub(crate) keys_out: K,
    pub(crate) totals_out: J,
}

impl<Keys, S, R, K, J> ReduceByKey<Keys, S, R, K, J>
where
    Keys: Pure<Item: PartialEq>,
    S: Source,
    R: Reducer<S::Item>,
    K: Sink<Keys::Item>,
    J: Sink<R::Output>,
{
    const MEMORY: Memory<R::Acc, u64> = Memory::new::<u16>(Keys::FOOTPRINT.and(S::FOOTPRINT));

    /// # Safety
    ///
    /// As for [`Plan::execute`].
    #[inline(always)]
    unsafe fn reduce_tile<const N: usize, const ROWS: usize>(self, grid: &Grid) -> Option<u64> {
        let Self { keys, values, reducer, keys_out, totals_out } = self;
        let (block, mut memory) = (grid.block, Self::MEMORY);
        // Where the tile's heads are. It replaces their flags, after the barrier of the block's scan.
        let starts = memory.heads.view::<u16>(0);
        let source = (&keys).heads().zip(values.map(|value| reducer.lift(value)));
        let op = |a, b| reducer.combine(a, b);
        // SAFETY: each head has its own rank in the list and its own index in the outputs, which is
        // checked against their capacity. Up to the barrier, a thread keeps to its run.
        unsafe {
            let (claim, tile) = memory.stage_tile::<N, ROWS>(grid, &source)?;
            let (run, scanner) = (claim.run(), Scanner::<_, _, false> { init: None, op });
            let (mut own_heads, own) = scanner.walk::<true, N>(tile, run, None);
            let own = own.map(|total| {
                ((own_heads as u32).count_ones() + ((own_heads >> 32) as u32).count_ones(), total)
            });
            let (earlier_runs, total) =
                block.exclusive_scan_some(&mut memory.tiling.storage, own, |a, b| join(a, b, op));
            // If a thread has failed in the operator, the counts are garbage.
            block.sync_or_exit();
            let sent = claim.send::<false>(total.map(|(heads, total)| (heads.into(), total)));

            // Of the items that earlier runs reach, only the last can be a total.
            let reached = trailing_zeros(own_heads).min(run.end - run.start);
            if let (Some((_, earlier)), 1..) = (earlier_runs, reached) {
                let last = tile.values.place::<1>(run.start + reached - 1);
                last.set([op(earlier, last.get()[0])]);
            }
            let mut rank = earlier_runs.map_or(0, |earlier| earlier.0);
            while own_heads != 0 {
                arch::keep_loop_rolled();
                starts.set(rank, (run.start + trailing_zeros(own_heads)) as u16);
                (rank, own_heads) = (rank + 1, own_heads & (own_heads - 1));
            }
            block.sync_or_exit();
            let heads = total.map_or(0, |total| total.0);
            let firsts = Early::read(
                (block.thread(), block.threads()),
                heads,
                #[inline(always)]
                |rank| item_at(&keys, claim.first + u64::from(starts.get(rank))),
            );

            let before = sent.wait(|a, b| join(a, b, op));
            let (runs_before, reaching) = (before.map_or(0, |it| it.0), before.map(|it| it.1));
            // Each head but the very first ends the run before it, and so does the end of the input.
            let end_run = core::convert::identity(
                #[inline(always)]
                |rank: u32, end: u32| {
                    let in_tile = (end > 0).then(|| tile.values.place::<1>(end - 1).get()[0]);
                    if let Some(run) = (runs_before + u64::from(rank)).checked_sub(1) {
                        let total = merge(reaching.filter(|_| rank == 0), in_tile, op);
                        totals_out.store::<1, false>(run, [or_raise(reducer.finish(total))]);
                    }
                },
            );
            let fitting = keys_out.room(runs_before, totals_out.room(runs_before, heads));
            firsts.each(
                fitting,
                #[inline(always)]
                |rank, key| {
                    keys_out.store::<1, false>(runs_before + u64::from(rank), [key]);
                },
            );
            let mut rank = block.thread();
            while rank < fitting {
                arch::keep_loop_rolled();
                end_run(rank, starts.get(rank).into());
                rank += block.threads();
            }

            let runs =
                (claim.is_last && block.thread() == 0).then_some(runs_before + u64::from(heads))?;
            or_raise(keys_out.holds(runs).and(totals_out.holds(runs)));
            end_run(heads, claim.filled);
            Some(runs)
        }
    }
}

/// By halves, since rust-cuda's back end gets it wrong for 64 bits.
#[inline(always)]
fn trailing_zeros(bits: u64) -> u32 {
    match bits as u32 {
        0 => 32 + ((bits >> 32) as u32).trailing_zeros(),
        low => low.trailing_zeros(),
    }
}

// SAFETY: see `reduce_tile`.
unsafe impl<Keys, S, R, K, J> Plan for ReduceByKey<Keys, S, R, K, J>
where
    Keys: Pure<Item: PartialEq>,
    S: Pure,
    R: Reducer<S::Item>,
    K: Sink<Keys::Item>,
    J: Sink<R::Output>,
{
    type Output = u64;
    const RESOURCES: Resources = Self::MEMORY.tiling.resources(false);

    #[inline(always)]
    fn shape(&self) -> Result<Shape, Fault> {
        let len = self.keys.extent()?.zip(self.values.extent()?)?.len;
        let is_small = Memory::<R::Acc, u64>::is_small(Keys::FOOTPRINT.and(S::FOOTPRINT));
        let shape = Self::MEMORY.tiling.shape(len)?;
        Ok(Shape { resident_blocks: if is_small { 3 } else { 1 }, ..shape })
    }

    #[inline(always)]
    unsafe fn execute(self, grid: &Grid) -> Option<u64> {
        // SAFETY: the caller's promise.
        unsafe {
            with_sizes!(N = Self::MEMORY.tiling.chunk_len, ROWS = Self::MEMORY.tiling.rows, {
                self.reduce_tile::<N, ROWS>(grid)
            })
        }
    }
}
