//! Select and partition in one pass: each warp packs the items that it keeps in shared memory, and
//! writes them out once its block knows how many the tiles before have kept.

use super::packer::{Packer, packing, write_packed};
use super::staging::stage;
use super::tiling::{Tiling, WARPS};
use super::tuning::with_sizes;
use super::verdict::Verdict;
use super::{Grid, Plan, Resources, Shape};
use crate::block::Array;
use crate::fault::{Fault, or_raise};
use crate::iter::{Sink, Source};
use crate::warp::LANES;

/// The plan of every select and partition. Its result is the number of items kept.
pub(crate) struct Select<S, K, J> {
    pub(crate) source: S,
    pub(crate) kept: K,
    pub(crate) rejected: J,
}

impl<V: Verdict, S: Source<Item = V>, K: Sink<V::Item>, J: Sink<V::Item>> Select<S, K, J> {
    const SHARED: (Tiling<u32, u64>, Array<u8>) = {
        let mut tiling =
            Tiling::new(S::FOOTPRINT.staging::<V::Item>(), size_of::<V::Item>(), WARPS);
        let memory = tiling.add_tile::<V::Item>();
        (tiling, memory)
    };

    /// # Safety
    ///
    /// As for [`Plan::execute`].
    #[inline(always)]
    unsafe fn select_tile<const N: usize, const ROWS: usize>(&self, grid: &Grid) -> Option<u64> {
        let (mut tiling, memory) = Self::SHARED;
        let (block, warp) = (grid.block, grid.block.warp());
        let len = or_raise(self.source.extent()).len;
        // SAFETY: each tile is one block's, and each part of it one warp's. The counts give each item
        // its own place in a sink, and that is checked against the sink's capacity.
        unsafe {
            let claim = tiling.claim(grid, len)?;
            let part = claim.part();
            let mut packer = Packer::new(warp, memory, part);
            stage::<S, N, ROWS>(warp, &self.source, (claim.first, part), &mut packer);

            let own = if warp.lane() == LANES - 1 { packer.kept } else { 0 };
            let ([before_warp], in_tile) =
                block.exclusive_scan(&mut tiling.storage, 0, [own], |a, b| a + b);
            // In place, this tile overwrites what the tiles before have read.
            let before_tile = if const { S::FOOTPRINT.is_overwritten } {
                claim.send::<true>(Some(in_tile.into())).wait(|a, b| a + b)
            } else {
                claim.send::<false>(Some(in_tile.into())).wait(|a, b| a + b)
            };
            let before_tile = before_tile.unwrap_or(0);

            let to = before_tile + u64::from(before_warp);
            packer.write_kept(&self.kept, to);
            if const { V::HAS_REJECTS } {
                let (to, count) = (claim.first + u64::from(part.start) - to, part.end - part.start);
                let reject = |rank| packer.kept_item(count - 1 - rank);
                write_packed(warp, &self.rejected, to, count - packer.kept, reject);
            }

            let kept = (claim.is_last && block.thread() == 0)
                .then_some(before_tile + u64::from(in_tile))?;
            or_raise(self.kept.holds(kept));
            if const { V::HAS_REJECTS } {
                or_raise(self.rejected.holds(len - kept));
            }
            Some(kept)
        }
    }
}

// SAFETY: see `select_tile`.
unsafe impl<V: Verdict, S: Source<Item = V>, K: Sink<V::Item>, J: Sink<V::Item>> Plan
    for Select<S, K, J>
{
    type Output = u64;
    const RESOURCES: Resources = Self::SHARED.0.resources(true);

    #[inline(always)]
    fn shape(&self) -> Result<Shape, Fault> {
        Ok(packing(Self::SHARED.0.shape(self.source.extent()?.len)?, S::FOOTPRINT))
    }

    #[inline(always)]
    unsafe fn execute(self, grid: &Grid) -> Option<u64> {
        // SAFETY: the caller's promise.
        unsafe {
            with_sizes!(N = Self::SHARED.0.chunk_len, ROWS = Self::SHARED.0.rows, {
                self.select_tile::<N, ROWS>(grid)
            })
        }
    }
}
