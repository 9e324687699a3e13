//! Run-length encoding: selects where each run starts, and takes the differences.

use super::early::Early;
use super::packer::{Packer, packing, write_packed};
use super::staging::stage;
use super::tiling::{Tiling, WARPS};
use super::tuning::with_sizes;
use super::{Grid, Plan, Resources, Shape};
use crate::block::Array;
use crate::fault::{Fault, or_raise};
use crate::iter::{Pure, Sink, Source, item_at};
use crate::warp::LANES;

/// The plan of [`run_lengths`](crate::plan::Selections::run_lengths).
pub(crate) struct RunLengths<S, K, L> {
    pub(crate) keys: S,
    pub(crate) keys_out: K,
    pub(crate) lengths_out: L,
}

/// A number of runs, and the index at which the last starts.
type Runs = (u64, u64);

#[inline(always)]
fn append(left: Runs, right: Runs) -> Runs {
    (left.0 + right.0, left.1.max(right.1))
}

impl<S: Pure<Item: PartialEq>, K: Sink<S::Item>, L: Sink<u64>> RunLengths<S, K, L> {
    /// A tile has at most 2^16 items, so the low half of an index says where in it a run starts.
    const SHARED: (Tiling<Runs, Runs>, Array<u8>) = {
        let mut tiling = Tiling::new(S::FOOTPRINT, size_of::<u16>(), WARPS);
        let memory = tiling.add_tile::<u16>();
        (tiling, memory)
    };

    /// # Safety
    ///
    /// As for [`Plan::execute`].
    #[inline(always)]
    unsafe fn encode_tile<const N: usize, const ROWS: usize>(&self, grid: &Grid) -> Option<u64> {
        let (mut tiling, memory) = Self::SHARED;
        let (block, warp) = (grid.block, grid.block.warp());
        let len = or_raise(self.keys.extent()).len;
        let heads =
            (&self.keys).heads().enumerate().map(|(index, head)| head.then_some(index as u16));
        // SAFETY: as for a select. Each start is an index of the keys, which are `Pure`.
        unsafe {
            let claim = tiling.claim(grid, len)?;
            let mut packer = Packer::new(warp, memory, claim.part());
            stage::<_, N, ROWS>(warp, &heads, (claim.first, claim.part()), &mut packer);
            warp.sync_or_exit();
            let start = |rank| {
                claim.first + u64::from(packer.kept_item(rank).wrapping_sub(claim.first as u16))
            };

            let has_total = warp.lane() == LANES - 1 && packer.kept > 0;
            let own = if has_total { (packer.kept.into(), start(packer.kept - 1)) } else { (0, 0) };
            let ([before_warp], in_tile) =
                block.exclusive_scan(&mut tiling.storage, (0, 0), [own], append);
            let sent = claim.send::<false>(Some(in_tile));
            let keys = Early::read(
                (warp.lane(), LANES),
                packer.kept,
                #[inline(always)]
                |rank| item_at(&self.keys, start(rank)),
            );
            let before_tile = sent.wait(append).unwrap_or((0, 0));
            let (to, open) = append(before_tile, before_warp);

            keys.each(
                self.keys_out.room(to, packer.kept),
                #[inline(always)]
                |rank, key| {
                    self.keys_out.store::<1, false>(to + u64::from(rank), [key]);
                },
            );
            // Each start but the very first ends the run before it.
            let skipped = u32::from(to == 0).min(packer.kept);
            let length = |rank| start(rank) - if rank == 0 { open } else { start(rank - 1) };
            let (to, count) = (to.saturating_sub(1), packer.kept - skipped);
            write_packed(warp, &self.lengths_out, to, count, |rank| length(rank + skipped));

            let (runs, open) =
                (claim.is_last && block.thread() == 0).then_some(append(before_tile, in_tile))?;
            or_raise(self.keys_out.holds(runs).and(self.lengths_out.holds(runs)));
            if runs > 0 {
                self.lengths_out.store::<1, false>(runs - 1, [len - open]);
            }
            Some(runs)
        }
    }
}

// SAFETY: see `encode_tile`.
unsafe impl<S: Pure<Item: PartialEq>, K: Sink<S::Item>, L: Sink<u64>> Plan for RunLengths<S, K, L> {
    type Output = u64;
    const RESOURCES: Resources = Self::SHARED.0.resources(false);

    #[inline(always)]
    fn shape(&self) -> Result<Shape, Fault> {
        Ok(packing(Self::SHARED.0.shape(self.keys.extent()?.len)?, S::FOOTPRINT))
    }

    #[inline(always)]
    unsafe fn execute(self, grid: &Grid) -> Option<u64> {
        // SAFETY: the caller's promise.
        unsafe {
            with_sizes!(N = Self::SHARED.0.chunk_len, ROWS = Self::SHARED.0.rows, {
                self.encode_tile::<N, ROWS>(grid)
            })
        }
    }
}
