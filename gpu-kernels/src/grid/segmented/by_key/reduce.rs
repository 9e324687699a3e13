//! Reduces each run of equal keys: scans a tile, lists its heads, and writes the item before each.

use super::Memory;
use crate::arch;
use crate::fault::{Fault, or_raise};
use crate::grid::early::Early;
use crate::grid::segmented::{Scanner, join};
use crate::grid::tuning::with_sizes;
use crate::grid::{Grid, Plan, Resources, Shape};
use crate::iter::{Pure, Sink, Source, item_at};
use crate::op::{Reducer, merge};

/// Three blocks of small items fit on a multiprocessor of Hopper. A fourth would take the room of the
/// cache, from which keys are read again.
const SMALL_SHARED_BYTES: u32 = 57 << 10;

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
    const IS_SMALL: bool = Memory::<R::Acc, u64>::is_small(Keys::FOOTPRINT.and(S::FOOTPRINT));
    const MEMORY: Memory<R::Acc, u64> = {
        let mut memory = Memory::new::<u16>(Keys::FOOTPRINT.and(S::FOOTPRINT));
        if Self::IS_SMALL {
            memory.tiling.pad_to(SMALL_SHARED_BYTES);
        }
        memory
    };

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
        let shape = Self::MEMORY.tiling.shape(len)?;
        Ok(Shape { resident_blocks: if Self::IS_SMALL { 3 } else { 1 }, ..shape })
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
