//! Scans each run of equal keys.

use super::Memory;
use crate::fault::Fault;
use crate::grid::segmented::{Scanner, join};
use crate::grid::staging::drain;
use crate::grid::tuning::with_sizes;
use crate::grid::{Grid, Plan, Resources, Shape};
use crate::iter::{Pure, Sink, Source, Val};
use crate::op::Item;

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
