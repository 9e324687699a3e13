//! Segments that are runs of equal keys.

use super::{Flagged, Scanner, Stretch, join};
use crate::block::Array;
use crate::fault::{Fault, or_raise};
use crate::grid::staging::{drain, stage};
use crate::grid::tiling::{Claim, Tiling};
use crate::grid::tuning::with_sizes;
use crate::grid::{Grid, Plan, Resources, Shape};
use crate::iter::{Footprint, Pure, Sink, Source, Val, item_at};
use crate::op::{Item, Reducer, merge};

/// The shared memory of a block: its tiling, and the tiles of heads and values.
struct Memory<A> {
    tiling: Tiling<Stretch<u32, A>, Stretch<u64, A>>,
    heads: Array<u8>,
    values: Array<u8>,
}

/// A tile that has been scanned, and the stretches before it and in it.
struct Scanned<A, const N: usize> {
    claim: Claim<Stretch<u64, A>>,
    tile: Flagged<A, N>,
    before: Option<Stretch<u64, A>>,
    heads: u32,
}

impl<A: Item> Memory<A> {
    const fn new(footprint: Footprint, more_bytes: usize) -> Self {
        let footprint = footprint.and(Footprint::store::<A>());
        let mut tiling = Tiling::new(footprint, size_of::<A>() + more_bytes);
        Self { heads: tiling.add_tile::<u8>(), values: tiling.add_tile::<A>(), tiling }
    }

    /// Scans this block's tile of `source`, and tells `on_head` each head's rank and index in it.
    ///
    /// # Safety
    ///
    /// As for [`Plan::execute`], with this tiling's shape for the source.
    #[inline(always)]
    unsafe fn scan_tile<const N: usize, const ROWS: usize, const EXCLUSIVE: bool>(
        mut self,
        grid: &Grid,
        source: &impl Source<Item = (bool, A)>,
        scanner: Scanner<A, impl Fn(A, A) -> A, EXCLUSIVE>,
        on_head: impl Fn(u32, u32),
    ) -> Option<Scanned<A, N>> {
        let (block, len, op) = (grid.block, or_raise(source.extent()).len, &scanner.op);
        // SAFETY: each tile is one block's. In it, a warp barrier lies between a warp's part and its
        // lanes' runs.
        unsafe {
            let prefetch = |first, count| source.prefetch(first, count);
            let claim = self.tiling.claim(grid, len, prefetch)?;
            let mut tile =
                Flagged { heads: claim.tile(self.heads), values: claim.tile(self.values) };
            stage::<_, N, ROWS>(block.warp(), source, (claim.first, claim.part()), &mut tile);
            block.warp().sync_or_exit();
            let own = scanner.fold_run(tile, claim.run());
            let (earlier_runs, total) =
                block.exclusive_scan_some(&mut self.tiling.storage, own, |a, b| join(a, b, op));
            let sent = total.map(|(heads, total)| (heads.into(), total));
            let before = claim.look_back::<false>(sent, |a, b| join(a, b, op));

            let reaching = scanner.reaching(before.map(|before| before.1), earlier_runs);
            let mut rank = earlier_runs.map_or(0, |earlier| earlier.0);
            scanner.scan_run(tile, claim.run(), reaching, |index| {
                on_head(rank, index);
                rank += 1;
            });
            Some(Scanned { claim, tile, before, heads: total.map_or(0, |total| total.0) })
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
    const MEMORY: Memory<S::Item> =
        Memory::new(Keys::FOOTPRINT.and(S::FOOTPRINT).and(K::FOOTPRINT), 1);
}

// SAFETY: see `scan_tile`. A warp reads its part of the values before it writes that of the sink.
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
        let (warp, source) = (grid.block.warp(), self.keys.heads().zip(self.values));
        let scanner = Scanner::<_, _, EXCLUSIVE> { init: self.init.map(Val::get), op: self.op };
        // SAFETY: the caller's promise, and the sink fits.
        unsafe {
            with_sizes!(N = Self::MEMORY.tiling.chunk_len, ROWS = Self::MEMORY.tiling.rows, {
                let Scanned { claim, tile, .. } = Self::MEMORY.scan_tile::<N, ROWS, EXCLUSIVE>(
                    grid,
                    &source,
                    scanner,
                    |_, _| (),
                )?;
                warp.sync_or_exit();
                drain(warp, &self.sink, (claim.first, claim.part()), tile.values);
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
    /// With a list of where the tile's heads are.
    const MEMORY: (Memory<R::Acc>, Array<u16>) = {
        let mut memory = Memory::new(Keys::FOOTPRINT.and(S::FOOTPRINT), 3);
        let starts = memory.tiling.add_tile::<u16>().view(0);
        (memory, starts)
    };

    /// # Safety
    ///
    /// As for [`Plan::execute`].
    #[inline(always)]
    unsafe fn reduce_tile<const N: usize, const ROWS: usize>(self, grid: &Grid) -> Option<u64> {
        let Self { keys, values, reducer, keys_out, totals_out } = self;
        let (block, (memory, starts)) = (grid.block, Self::MEMORY);
        let source = (&keys).heads().zip(values.map(|value| reducer.lift(value)));
        let scanner = Scanner::<_, _, false> { init: None, op: |a, b| reducer.combine(a, b) };
        // SAFETY: each head has its own rank in the list and its own index in the outputs, which is
        // checked against their capacity. A barrier follows the scan.
        unsafe {
            let list = |rank, index| starts.set(rank, index as u16);
            let Scanned { claim, tile, before, heads } =
                memory.scan_tile::<N, ROWS, false>(grid, &source, scanner, list)?;
            block.sync();
            let (runs_before, reaching) = (before.map_or(0, |it| it.0), before.map(|it| it.1));
            let write_total = |run: u64, end: u32| {
                let in_tile = (end > 0).then(|| tile.values.place::<1>(end - 1).get()[0]);
                let total = or_raise(reducer.finish(merge(reaching, in_tile, |_, later| later)));
                totals_out.store::<1, false>(run, [total]);
            };
            let capacity = keys_out.capacity().min(totals_out.capacity());
            let mut rank = block.thread();
            while rank < heads && runs_before + u64::from(rank) < capacity {
                crate::arch::keep_loop_rolled();
                let (run, start) = (runs_before + u64::from(rank), starts.get(rank));
                keys_out.store::<1, false>(run, [item_at(&keys, claim.first + u64::from(start))]);
                // Each head but the very first ends the run before it.
                if run > 0 {
                    write_total(run - 1, start.into());
                }
                rank += block.threads();
            }

            let runs =
                (claim.is_last && block.thread() == 0).then_some(runs_before + u64::from(heads))?;
            or_raise(keys_out.holds(runs).and(totals_out.holds(runs)));
            if runs > 0 {
                write_total(runs - 1, claim.filled);
            }
            Some(runs)
        }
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
    const RESOURCES: Resources = Self::MEMORY.0.tiling.resources(false);

    #[inline(always)]
    fn shape(&self) -> Result<Shape, Fault> {
        Self::MEMORY.0.tiling.shape(self.keys.extent()?.zip(self.values.extent()?)?.len)
    }

    #[inline(always)]
    unsafe fn execute(self, grid: &Grid) -> Option<u64> {
        // SAFETY: the caller's promise.
        unsafe {
            with_sizes!(N = Self::MEMORY.0.tiling.chunk_len, ROWS = Self::MEMORY.0.tiling.rows, {
                self.reduce_tile::<N, ROWS>(grid)
            })
        }
    }
}
