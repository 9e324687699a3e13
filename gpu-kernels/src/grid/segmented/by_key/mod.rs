//! Segments that are runs of equal keys. Their scan and their reduction stage a tile alike.

mod reduce;
mod scan;

pub(crate) use self::reduce::ReduceByKey;
pub(crate) use self::scan::ScanByKey;
use super::{Flagged, MIN_STAGED_BYTES, Stretch};
use crate::block::Array;
use crate::fault::or_raise;
use crate::grid::Grid;
use crate::grid::claim::Claim;
use crate::grid::staging::stage;
use crate::grid::tiling::{Tiling, WARPS};
use crate::grid::tuning::max;
use crate::iter::{Footprint, Source};
use crate::op::Item;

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
