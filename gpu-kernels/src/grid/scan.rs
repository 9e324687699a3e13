//! Scan in one pass: each block stages a tile in shared memory, folds it, learns the total of the
//! tiles before it by [looking back](super::look_back), scans it and writes it out.

use super::carry::Carry;
use super::look_back::LookBack;
use super::staging::{drain, stage};
use super::tuning::{self, with_sizes};
use super::{Done, Grid, Plan, Resources, Scope, Shape, nested};
use crate::arch;
use crate::block::tile::{Part, Run, Tile};
use crate::block::{Array, Storage};
use crate::fault::{Fault, or_raise};
use crate::iter::{Footprint, Map, Sink, Source, Val};
use crate::op::{Item, Scanner, check_size, merge};
use crate::warp::LANES;

/// The warps of a block, unless its items are longer than a run.
const WARPS: usize = 4;
/// The most that each thread scans on its own: its run.
const MAX_RUN_BYTES: usize = 256;
/// Runs shrink as far as this to spread a small input over [`SPREAD_TILES`] tiles.
const MIN_RUN_BYTES: usize = 64;
const SPREAD_TILES: u64 = 256;
/// The loads that one thread has in flight.
const BYTES_IN_FLIGHT: usize = 128;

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

/// Where a block keeps what, for partial results of type `A`.
struct SharedMemory<A> {
    storage: Storage<A>,
    look_back: LookBack<A>,
    tile: Array<u8>,
    bytes: u32,
}

impl<T: Item, S: Source<Item = T>, O: Scanner<T>, K: Sink<T>, const EXCLUSIVE: bool>
    ScanInto<S, O, K, EXCLUSIVE>
{
    const CHUNK_LEN: usize =
        tuning::chunk_len(S::FOOTPRINT.and(K::FOOTPRINT).and(Footprint::store::<T>()));
    const CHUNK_BYTES: usize = Self::CHUNK_LEN * size_of::<T>();
    const MAX_RUN: usize = Self::CHUNK_LEN * tuning::how_many(Self::CHUNK_BYTES, MAX_RUN_BYTES);
    const MIN_RUN: usize = Self::CHUNK_LEN * tuning::how_many(Self::CHUNK_BYTES, MIN_RUN_BYTES);
    const ROWS: usize = tuning::min(
        tuning::rows_in_flight(S::FOOTPRINT, Self::CHUNK_LEN, BYTES_IN_FLIGHT),
        Self::MAX_RUN / Self::CHUNK_LEN,
    );
    const THREADS: u32 = LANES
        * tuning::min(WARPS, tuning::how_many(Self::CHUNK_BYTES, WARPS * MAX_RUN_BYTES)) as u32;

    const SHARED: SharedMemory<O::Acc> = {
        check_size::<T>();
        check_size::<O::Acc>();
        let (_, mut layout) = Grid::shared_header();
        let tile_bytes = Self::THREADS * (Self::MAX_RUN * size_of::<T>() + 16) as u32;
        // SAFETY: these are the plan's resources.
        let storage = unsafe { Storage::new(&mut layout, Self::THREADS) };
        let (look_back, tile) = (LookBack::new(&mut layout), layout.array(tile_bytes));
        SharedMemory { storage, look_back, tile, bytes: layout.bytes() }
    };

    #[inline(always)]
    fn len(&self) -> Result<u64, Fault> {
        Ok(self.sink.fit(self.source.extent()?)?.len)
    }

    /// Starts to fetch a tile while the block waits for its ticket. Blocks start nearly in order, so
    /// the tile of this block's index is soon wanted by it or by a neighbour.
    #[inline(always)]
    fn prefetch(&self, len: u64, tile_len: u32) {
        let first = u64::from(arch::block_index()) * u64::from(tile_len);
        if first < len {
            // SAFETY: cut to the source's length.
            unsafe { self.source.prefetch(first, (len - first).min(tile_len.into()) as u32) }
        }
    }

    /// # Safety
    ///
    /// The run is this thread's, and staged.
    #[inline(always)]
    unsafe fn fold_run<const N: usize>(&self, run: Run<T, N>) -> Option<O::Acc> {
        let mut acc = None;
        // SAFETY: the caller's promise.
        unsafe {
            run.each_chunk(|chunk| acc = Some(self.op.fold(acc, chunk.get())));
            run.each_leftover(|item| acc = Some(self.op.fold(acc, item.get())));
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
            run.each_chunk(|chunk| chunk.set(carry.scan(&self.op, chunk.get())));
            run.each_leftover(|item| item.set(carry.scan(&self.op, item.get())));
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
    unsafe fn scan_tile<const N: usize, const ROWS: usize>(&self, grid: &Grid) {
        let (block, SharedMemory { mut storage, look_back, tile: memory, .. }) =
            (grid.block, Self::SHARED);
        let op = |left, right| self.op.combine(left, right);
        let len = or_raise(self.len());
        let spread = len.div_ceil(SPREAD_TILES * u64::from(Self::THREADS));
        let run_len =
            (spread.clamp(Self::MIN_RUN as u64, Self::MAX_RUN as u64) as u32).next_power_of_two();
        let tile_len = Self::THREADS * run_len;
        if block.thread() == 0 && !Grid::is_one_block() {
            self.prefetch(len, tile_len);
        }

        // SAFETY: each place is one block's, and so is its tile. In the tile, each warp has its
        // part and each of its lanes a run of that, with a warp barrier where one view follows the
        // other. The shape has the mailbox for every block.
        unsafe {
            let (place, mailbox) = grid.check_in();
            let first = u64::from(place) * u64::from(tile_len);
            if first >= len {
                return;
            }
            let filled = (len - first).min(tile_len.into()) as u32;
            let part = Part::of(filled, LANES * run_len, block.warp_index());
            let own = Part::of(filled, run_len, block.thread());
            let tile = Tile::<T, N>::new(memory, run_len.trailing_zeros());
            let run = tile.run(own);

            stage::<S, N, ROWS>(block.warp(), &self.source, first, tile, part);
            block.warp().sync();
            let (before_run, total) =
                block.exclusive_scan_some(&mut storage, self.fold_run(run), op);
            let before_tile = match total {
                Some(total) if !Grid::is_one_block() => {
                    look_back.prefix(block, mailbox, (place, arch::block_count()), total, op)
                }
                _ => None,
            };
            let prefix = merge(merge(self.init(), before_tile, op), before_run, op);
            self.scan_run(run, prefix, first + u64::from(own.end) == len);
            block.warp().sync();
            drain(block.warp(), &self.sink, first, tile, part);
        }
    }
}

// SAFETY: see `scan_tile`. A warp reads its part of the source before it writes that of the sink.
unsafe impl<T: Item, S: Source<Item = T>, O: Scanner<T>, K: Sink<T>, const EXCLUSIVE: bool> Plan
    for ScanInto<S, O, K, EXCLUSIVE>
{
    type Output = ();

    const RESOURCES: Resources = Resources {
        threads: Some(Self::THREADS),
        shared_bytes: Self::SHARED.bytes,
        uses_mailbox: true,
        result_is_last: false,
    };

    #[inline(always)]
    fn shape(&self) -> Result<Shape, Fault> {
        let len = self.len()?;
        let tiles = |run: usize| len.div_ceil(u64::from(Self::THREADS) * run as u64);
        let blocks = tiles(Self::MAX_RUN).max(tiles(Self::MIN_RUN).clamp(1, SPREAD_TILES));
        Self::RESOURCES.shape(blocks, LookBack::<O::Acc>::mailbox_words(blocks))
    }

    #[inline(always)]
    unsafe fn execute(self, grid: &Grid) -> Option<()> {
        // SAFETY: the caller's promise.
        unsafe {
            with_sizes!(N = Self::CHUNK_LEN, ROWS = Self::ROWS, {
                self.scan_tile::<N, ROWS>(grid)
            });
        }
        None
    }

    #[inline(always)]
    fn run_by(self, scope: impl Scope) -> Result<Done<()>, Fault> {
        nested::scan::<_, _, _, EXCLUSIVE>(scope, &self.source, (&self.op, self.init()), &self.sink)
    }
}
