//! Reduction: each warp folds its share of the input, and the last block to start folds the blocks'
//! totals.
//!
//! The grouping depends on the types and the length alone. So a sum of floats has the same bits on
//! every run, at every alignment, on every GPU and in the simulator.

use super::mailbox::Mailbox;
use super::tuning::{self, with_sizes};
use super::{Done, Grid, Plan, Resources, Scope, Shape, nested};
use crate::arch::{self, unroll};
use crate::block::{Layout, Storage};
use crate::fault::{Fault, or_raise};
use crate::iter::{Batch, Extent, Rows, Source, item_at};
use crate::op::{Reducer, check_size, merge};
use crate::warp::{LANES, Warp};

const THREADS: u32 = 256;
const WARPS: u64 = (THREADS / LANES) as u64;
/// So many blocks fit on a large GPU together.
const FULL_GRID: u64 = 256;
/// There are more only if each warp is left with this many batches.
const MIN_TURNS: u64 = 8;
/// An input that is too small for full batches is spread over up to this many blocks.
const SPREAD_BLOCKS: u64 = 128;
/// The loads that one thread has in flight.
const BYTES_IN_FLIGHT: usize = 128;
/// Keeping the order takes a warp reduction for each chunk, so chunks are longer.
const ORDERED_CHUNK_BYTES: usize = 32;

/// The plan of every [reduction](crate::plan::Reductions).
pub(crate) struct Reduce<S, R> {
    pub(crate) source: S,
    pub(crate) reducer: R,
}

impl<S: Source, R: Reducer<S::Item>> Reduce<S, R> {
    const CHUNK_LEN: usize = tuning::max(
        tuning::chunk_len(S::FOOTPRINT),
        match S::FOOTPRINT.loaded {
            _ if R::COMMUTES => 1,
            bytes @ 17..=64 => tuning::how_many(bytes, BYTES_IN_FLIGHT),
            bytes => tuning::how_many(bytes, ORDERED_CHUNK_BYTES),
        },
    );
    /// Whether a warp's total reaches all its lanes as cheaply as its last.
    const IS_SMALL: bool = size_of::<R::Acc>() <= 8;
    /// Whether the lanes can tell that a row would not change the total, and spare its shuffles.
    const SKIPS_ROWS: bool = !R::COMMUTES && R::SELDOM_CHANGES && Self::IS_SMALL;
    /// Keeping the order of double words takes so many shuffles that a thread loads twice as much at once.
    const BATCH_BYTES: usize = BYTES_IN_FLIGHT
        * if !R::COMMUTES && S::FOOTPRINT.loaded == 8 && Self::IS_SMALL { 2 } else { 1 };
    /// The rows of a batch that is not full, which is all that a small input has.
    const REST_ROWS: usize =
        tuning::rows_in_flight(S::FOOTPRINT, Self::CHUNK_LEN, Self::BATCH_BYTES);
    const ROWS: usize =
        Self::REST_ROWS * if R::COMMUTES { tuning::byte_factor(S::FOOTPRINT) } else { 1 };
    pub(super) const ROW_LEN: u64 = LANES as u64 * Self::CHUNK_LEN as u64;
    /// The items that a warp loads at once.
    pub(super) const BATCH_LEN: u64 = Self::ROW_LEN * Self::ROWS as u64;
    /// The items that a full grid loads at once.
    const GRID_LEN: u64 = FULL_GRID * WARPS * Self::BATCH_LEN;
    /// Twice or four times the blocks even out the multiprocessors' speeds, if the last few of them
    /// still have enough loads in flight.
    const MAX_DOUBLINGS: u32 = match Self::BATCH_LEN as usize * S::FOOTPRINT.loaded {
        _ if (Mailbox::max_gathered::<R::Acc>(THREADS) as u64) < 4 * FULL_GRID => 0,
        bytes if bytes < LANES as usize * BYTES_IN_FLIGHT => 1,
        _ => 2,
    };

    const SHARED: (Storage<R::Acc>, Layout) = {
        check_size::<R::Acc>();
        let (_, mut layout) = Grid::shared_header();
        // SAFETY: these are the plan's resources.
        (unsafe { Storage::new(&mut layout, THREADS) }, layout)
    };

    #[inline(always)]
    pub(super) fn extent(&self) -> Result<Extent, Fault> {
        Some(self.source.extent()?)
            .filter(|extent| extent.len <= i64::MAX as u64)
            .ok_or(Fault::TooLong)
    }

    /// The most blocks for `len` items, as a number of doublings.
    #[inline(always)]
    fn doublings(len: u64) -> u32 {
        let pays = |doublings: u32| {
            doublings <= Self::MAX_DOUBLINGS && len >= (MIN_TURNS * Self::GRID_LEN) << doublings
        };
        u32::from(pays(1)) + u32::from(pays(2))
    }

    /// The blocks that share `len` items. One batch a warp is quicker in one block than in several.
    #[inline(always)]
    fn blocks(len: u64) -> u64 {
        match len.div_ceil(WARPS * Self::BATCH_LEN) {
            0 | 1 => 1,
            full => full
                .min(FULL_GRID << Self::doublings(len))
                .max(len.div_ceil(WARPS * Self::ROW_LEN).min(SPREAD_BLOCKS)),
        }
    }

    /// How far apart the warps' first batches start, unless they have [shares](Self::share_start).
    #[inline(always)]
    fn warp_span(len: u64) -> u64 {
        let rows_in = |blocks| len.div_ceil(blocks * WARPS * Self::ROW_LEN);
        let rows = if Self::blocks(len) == 1 { rows_in(1) } else { rows_in(SPREAD_BLOCKS) };
        Self::BATCH_LEN.min(rows * Self::ROW_LEN)
    }

    /// Where a warp's consecutive batches start. Those left over are spread evenly, so that no
    /// multiprocessor has much more to do than another.
    #[inline(always)]
    fn share_start(len: u64, warp: u64) -> u64 {
        let shift = ((FULL_GRID * WARPS) as u32).ilog2() + Self::doublings(len);
        let batches = len.div_ceil(Self::BATCH_LEN);
        let (each, left_over) = (batches >> shift, batches % (1 << shift));
        len.min((warp * each + ((warp * left_over) >> shift)) * Self::BATCH_LEN)
    }

    /// Extends `acc` by the `count` rows that this lane has in the batch at `start`. In a `FULL`
    /// batch every lane has them all. To keep the order, the last lane holds the warp's `acc`;
    /// or all do, between full batches whose rows can be skipped.
    ///
    /// # Safety
    ///
    /// The whole warp calls this, and the rows are its own in the source.
    #[inline(always)]
    unsafe fn fold_batch<const N: usize, const ROWS: usize, const FULL: bool>(
        &self,
        warp: Warp,
        mut acc: Option<R::Acc>,
        start: u64,
        count: u32,
    ) -> Option<R::Acc> {
        let Self { source, reducer } = self;
        let op = |left, right| reducer.combine(left, right);
        let is_last_lane = warp.lane() == LANES - 1;
        let first = start + u64::from(warp.lane()) * N as u64;
        let rows = Rows { first, stride: i64::from(LANES) * N as i64, count };
        // SAFETY: the caller's promise, and each row is asked for once.
        unsafe {
            let batch = Batch::<S, N, ROWS>::load(source, rows);
            unroll!(ROWS, |row| if const { R::COMMUTES } {
                if batch.has(row) {
                    acc = Some(reducer.fold(acc, batch.items(row)));
                }
            } else if FULL {
                let items = batch.items(row);
                if !Self::SKIPS_ROWS || warp.any(acc.is_none_or(|acc| reducer.changes(acc, items)))
                {
                    let own = reducer.fold(None, items);
                    let total = if Self::IS_SMALL {
                        warp.reduce(own, op)
                    } else {
                        warp.inclusive_scan(own, op)
                    };
                    acc = merge(acc, Some(total).filter(|_| Self::SKIPS_ROWS || is_last_lane), op);
                }
            } else if warp.any(batch.has(row)) {
                let own =
                    if batch.has(row) { Some(reducer.fold(None, batch.items(row))) } else { None };
                acc = merge(acc, warp.inclusive_scan_some(own, op).filter(|_| is_last_lane), op);
            });
        }
        acc
    }

    /// Folds every batch that starts a multiple of `step` after `start`, up to `end`, or with no step
    /// all items between. The lanes' results, in order, make up the total.
    ///
    /// # Safety
    ///
    /// The whole warp calls this, and the batches are its own in the source.
    #[inline(always)]
    pub(super) unsafe fn fold_span(
        &self,
        warp: Warp,
        start: u64,
        end: u64,
        step: Option<u64>,
    ) -> Option<R::Acc> {
        with_sizes!(N = Self::CHUNK_LEN, ROWS = Self::ROWS, REST_ROWS = Self::REST_ROWS, {
            // SAFETY: the caller's promise.
            unsafe {
                self.fold_batches::<N, ROWS, REST_ROWS>(
                    warp,
                    start,
                    end,
                    step.unwrap_or(Self::BATCH_LEN),
                )
            }
        })
    }

    #[inline(always)]
    unsafe fn fold_batches<const N: usize, const ROWS: usize, const REST_ROWS: usize>(
        &self,
        warp: Warp,
        start: u64,
        end: u64,
        step: u64,
    ) -> Option<R::Acc> {
        let (mut acc, mut next) = (None, start);
        // SAFETY: lanes take different whole chunks of a batch, then different items of the rest.
        unsafe {
            while next + Self::BATCH_LEN <= end {
                arch::keep_loop_rolled();
                acc = self.fold_batch::<N, ROWS, true>(warp, acc, next, ROWS as u32);
                next += step;
            }
            acc = acc.filter(|_| !Self::SKIPS_ROWS || warp.lane() == LANES - 1);
            if next < end {
                let left = (end - next) as u32;
                let rest_len = LANES * (N * REST_ROWS) as u32;
                let mut done = 0;
                loop {
                    arch::keep_loop_rolled();
                    let count = ((left - done) / N as u32 + (LANES - 1) - warp.lane()) / LANES;
                    acc = self.fold_batch::<N, REST_ROWS, false>(
                        warp,
                        acc,
                        next + u64::from(done),
                        count,
                    );
                    done += rest_len;
                    if REST_ROWS == ROWS || done >= left {
                        break;
                    }
                }
                if const { !R::COMMUTES } {
                    // The total so far goes before the items that the first lanes take.
                    acc = warp.shuffle(acc, LANES - 1).filter(|_| warp.lane() == 0);
                }
                let index = left - left % N as u32 + warp.lane();
                if index < left {
                    let item = item_at(&self.source, next + u64::from(index));
                    acc = Some(self.reducer.fold(acc, [item]));
                }
            }
        }
        acc
    }
}

// SAFETY: warps read different batches of the source, and each block has its own slot.
unsafe impl<S: Source, R: Reducer<S::Item>> Plan for Reduce<S, R> {
    type Output = R::Output;

    const RESOURCES: Resources = Resources {
        uses_mailbox: true,
        result_is_last: true,
        ..Resources::new(THREADS, &Self::SHARED.1)
    };

    #[inline(always)]
    fn shape(&self) -> Result<Shape, Fault> {
        let blocks = Self::blocks(self.extent()?.len);
        let shape = Self::RESOURCES.shape(blocks, Mailbox::words_for::<R::Acc>(blocks))?;
        // Left alone, these take a few registers too many for the full grid to fit.
        let is_tight = !R::COMMUTES && matches!(size_of::<R::Acc>(), 33..=64);
        Ok(Shape { resident_blocks: if is_tight { 2 } else { 1 }, ..shape })
    }

    #[inline(always)]
    unsafe fn execute(self, grid: &Grid) -> Option<R::Output> {
        let (block, (mut storage, _)) = (grid.block, Self::SHARED);
        let op = |left, right| self.reducer.combine(left, right);
        let len = or_raise(self.source.extent()).len;
        let warp_span = Self::warp_span(len);
        let warp_index = u64::from(arch::block_index()) * WARPS + u64::from(block.warp_index());
        let start = warp_index * warp_span;
        // To keep the order, a warp takes consecutive batches. Otherwise all warps take turns, and
        // memory is read front to back, which is 2% faster.
        let step = R::COMMUTES.then_some(Self::GRID_LEN << Self::doublings(len));
        // Where the device has cut the length, blocks are left over.
        let blocks = Self::blocks(len) as u32;
        let (start, end) = if len <= Self::GRID_LEN {
            (start, len.min(start + warp_span))
        } else if R::COMMUTES {
            (start, if arch::block_index() < blocks { len } else { 0 })
        } else {
            (Self::share_start(len, warp_index), Self::share_start(len, warp_index + 1))
        };
        // SAFETY: either way, each batch of the source is one warp's.
        let mut own = unsafe { self.fold_span(block.warp(), start, end, step) };
        // A loop, so that the kernel holds one copy of the block's reduction for both its uses.
        let mut is_final = Grid::is_one_block();
        let total = loop {
            arch::keep_loop_rolled();
            let total = block.reduce_some(&mut storage, own, op);
            if core::mem::replace(&mut is_final, true) {
                break total;
            }
            // SAFETY: the whole block is here, and the last to start knows that all others have. The
            // shape has a slot for each block that has items.
            own = unsafe {
                let (place, mailbox) = grid.check_in();
                if let (0, Some(total)) = (block.thread(), total) {
                    mailbox.slot(arch::block_index()).send(total);
                }
                if place != arch::block_count() - 1 {
                    return None;
                }
                let has_items = |rank| u64::from(rank) * WARPS * warp_span < len;
                mailbox.gather(block, 0..blocks, has_items, op)
            };
        };
        if block.thread() == 0 { Some(or_raise(self.reducer.finish(total))) } else { None }
    }

    #[inline(always)]
    fn run_by(self, scope: impl Scope) -> Result<Done<R::Output>, Fault> {
        nested::reduce(scope, &self.source, &self.reducer)
    }
}
