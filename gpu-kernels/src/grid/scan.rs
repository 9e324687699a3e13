//! Scan in one pass: each block stages a tile in shared memory, folds it, learns the total of the
//! tiles before it by [looking back](super::look_back), scans it and writes it out.

use super::carry::Carry;
use super::staging::{drain, stage};
use super::tiling::{Tiling, WARPS};
use super::tuning::{self, with_sizes};
use super::{Done, Grid, Plan, Resources, Scope, Shape, nested};
use crate::block::Array;
use crate::block::tile::Run;
use crate::fault::{Fault, or_raise};
use crate::iter::{Map, Sink, Source, Val};
use crate::op::{Item, Scanner, merge};

/// A [scan](crate::plan::Scans) that has yet to be [written](Self::write).
#[must_use = "a scan does nothing until it is written"]
pub struct Scan<S: Source, O, F, const EXCLUSIVE: bool> {
    pub(crate) source: S,
    pub(crate) op: O,
    /// An exclusive scan always has one.
    pub(crate) init: Option<Val<S::Item>>,
    pub(crate) finish: F,
}

impl<S: Source, O, U: Copy, F: Fn(S::Item) -> U, const EXCLUSIVE: bool> Scan<S, O, F, EXCLUSIVE> {
    /// Starts from `init`, a plain value or one from the device. It is applied once, on the left.
    #[inline(always)]
    pub fn init(self, init: impl Into<Val<S::Item>>) -> Self {
        Self { init: Some(init.into()), ..self }
    }

    /// Calls a closure on each prefix on its way out.
    #[inline(always)]
    pub fn map<V: Copy>(self, f: impl Fn(U) -> V) -> Scan<S, O, impl Fn(S::Item) -> V, EXCLUSIVE> {
        let Self { source, op, init, finish } = self;
        Scan { source, op, init, finish: move |prefix| f(finish(prefix)) }
    }

    /// Writes the prefixes. Unequal lengths are an error.
    #[inline(always)]
    pub fn write<K: Sink<U>>(self, sink: K) -> ScanInto<S, O, Map<K, F>, EXCLUSIVE> {
        let Self { source, op, init, finish } = self;
        ScanInto { source, op, init, sink: Map { inner: sink, f: finish } }
    }
}

/// The plan of every scan.
pub struct ScanInto<S: Source, O, K, const EXCLUSIVE: bool> {
    source: S,
    op: O,
    init: Option<Val<S::Item>>,
    sink: K,
}

impl<T: Item, S: Source<Item = T>, O: Scanner<T>, K: Sink<T>, const EXCLUSIVE: bool>
    ScanInto<S, O, K, EXCLUSIVE>
{
    const SHARED: (Tiling<O::Acc, O::Acc>, Array<u8>) = {
        let footprint = S::FOOTPRINT.and(K::FOOTPRINT).staging::<T>();
        let mut tiling = Tiling::new(footprint, size_of::<T>(), WARPS);
        tiling.rows *= tuning::byte_factor(footprint);
        let memory = tiling.add_tile::<T>();
        (tiling, memory)
    };

    #[inline(always)]
    fn len(&self) -> Result<u64, Fault> {
        Ok(self.sink.fit(self.source.extent()?)?.len)
    }

    /// # Safety
    ///
    /// The run is this thread's, and staged.
    #[inline(always)]
    unsafe fn fold_run<const N: usize>(&self, run: Run<T, N>) -> Option<O::Acc> {
        let mut acc = None;
        // SAFETY: the caller's promise.
        unsafe {
            run.each_chunk(|at| acc = Some(self.op.fold(acc, run.place::<N>(at).get())));
            run.each_leftover(|at| acc = Some(self.op.fold(acc, run.place::<1>(at).get())));
        }
        acc
    }

    /// Replaces a run's items by their prefixes, and fails the job if one does not fit.
    ///
    /// # Safety
    ///
    /// The run is this thread's, and staged.
    #[inline(always)]
    unsafe fn scan_run<const N: usize>(
        &self,
        run: Run<T, N>,
        prefix: Option<O::Acc>,
        ends_input: bool,
    ) {
        let mut carry = Carry::<_, EXCLUSIVE>::new(&self.op, prefix);
        // SAFETY: the caller's promise.
        unsafe {
            run.each_chunk(|at| run.place::<N>(at).set(carry.scan(&self.op, run.place(at).get())));
            run.each_leftover(|at| {
                run.place::<1>(at).set(carry.scan(&self.op, run.place(at).get()))
            });
        }
        if !carry.fits(ends_input) {
            Fault::Overflow.raise();
        }
    }

    #[inline(always)]
    fn init(&self) -> Option<O::Acc> {
        Some(self.op.lift(self.init?.get()))
    }

    /// # Safety
    ///
    /// As for [`Plan::execute`].
    #[inline(always)]
    unsafe fn scan_tile<const N: usize, const ROWS: usize>(&self, grid: &Grid) -> Option<()> {
        let (block, (mut tiling, memory)) = (grid.block, Self::SHARED);
        let op = |left, right| self.op.combine(left, right);
        // SAFETY: each tile is one block's. In it, a warp barrier lies between a warp's part and its
        // lanes' runs.
        unsafe {
            let prefetch = |first, count| self.source.prefetch(first, count);
            let claim = tiling.claim_prefetching(grid, or_raise(self.len()), prefetch)?;
            let (part, mut tile) = ((claim.first, claim.part()), claim.tile::<T, N>(memory));
            let run = tile.run(claim.run());

            stage::<S, N, ROWS>(block.warp(), &self.source, part, &mut tile);
            block.warp().sync_or_exit();
            let (before_run, total) =
                block.exclusive_scan_some(&mut tiling.storage, self.fold_run(run), op);
            let before_tile = claim.send::<false>(total).wait(op);
            let prefix = merge(merge(self.init(), before_tile, op), before_run, op);
            self.scan_run(run, prefix, claim.is_last && claim.run().end == claim.filled);
            block.warp().sync_or_exit();
            drain(block.warp(), &self.sink, part, tile);
        }
        None
    }
}

// SAFETY: see `scan_tile`. A warp reads its part of the source before it writes that of the sink.
unsafe impl<T: Item, S: Source<Item = T>, O: Scanner<T>, K: Sink<T>, const EXCLUSIVE: bool> Plan
    for ScanInto<S, O, K, EXCLUSIVE>
{
    type Output = ();
    const RESOURCES: Resources = Self::SHARED.0.resources(false);

    #[inline(always)]
    fn shape(&self) -> Result<Shape, Fault> {
        Self::SHARED.0.shape(self.len()?)
    }

    #[inline(always)]
    unsafe fn execute(self, grid: &Grid) -> Option<()> {
        // SAFETY: the caller's promise.
        unsafe {
            with_sizes!(N = Self::SHARED.0.chunk_len, ROWS = Self::SHARED.0.rows, {
                self.scan_tile::<N, ROWS>(grid)
            })
        }
    }

    #[inline(always)]
    fn run_by(self, scope: impl Scope) -> Result<Done<()>, Fault> {
        nested::scan::<_, _, _, EXCLUSIVE>(scope, &self.source, (&self.op, self.init()), &self.sink)
    }
}
