//! Histograms: each block counts in shared memory, and adds its counts to the output at the end.
//! More bins than fit there are counted in the output itself, which a first launch clears.

use core::mem::transmute_copy;

use super::tuning::{self, with_sizes};
use super::{Grid, Passes, Plan, Resources, Shape};
use crate::arch::{self, AtomicWord, unroll};
use crate::block::tile::Part;
use crate::block::{Array, Block, Layout};
use crate::fault::{Fault, or_raise};
use crate::iter::{Batch, Out, Rows, Source, item_at};
use crate::thread;
use crate::warp::LANES;

const THREADS: u32 = 512;
/// The counters in shared memory. Few bins get several each, so that lanes seldom meet in a bank.
pub(super) const COUNTERS: u32 = 8192;
const MAX_BLOCKS: u64 = 256;
/// A block counts at least this many items, to pay for clearing and adding up its counters.
const MIN_BLOCK_LEN: u64 = 8192;
/// And at most this many, so that a 32-bit counter cannot overflow.
const MAX_BLOCK_LEN: u64 = 1 << 31;
/// The loads that one thread has in flight. Narrow items take more registers, and get half.
const BYTES_IN_FLIGHT: usize = 64;

/// The blocks that count `len` items.
#[inline(always)]
pub(super) fn blocks(len: u64) -> u64 {
    len.div_ceil(MIN_BLOCK_LEN).clamp(1, MAX_BLOCKS).max(len.div_ceil(MAX_BLOCK_LEN))
}

/// Calls `visit` with each item that is this thread's, when the whole grid takes turns. Only if `IN_FLIGHT`
/// does a thread load several chunks at once. It calls `while_loading` before it waits for them.
///
/// # Safety
///
/// Every thread of the grid calls this, with the source's length.
#[inline(always)]
unsafe fn each_item<S: Source, const IN_FLIGHT: bool>(
    block: Block,
    source: &S,
    len: u64,
    mut while_loading: impl FnMut(),
    mut visit: impl FnMut(S::Item),
) {
    let thread =
        u64::from(arch::block_index()) * u64::from(block.threads()) + u64::from(block.thread());
    let threads = u64::from(arch::block_count()) * u64::from(block.threads());
    // SAFETY: threads take different whole chunks, then different items of the rest.
    unsafe {
        with_sizes!(
            N = tuning::chunk_len(S::FOOTPRINT),
            ROWS = tuning::rows_in_flight(
                S::FOOTPRINT,
                tuning::chunk_len(S::FOOTPRINT),
                match S::FOOTPRINT.loaded {
                    _ if !IN_FLIGHT => 0,
                    ..4 => BYTES_IN_FLIGHT / 2,
                    _ => BYTES_IN_FLIGHT,
                }
            ),
            {
                let (chunks_end, stride) = (len - len % N as u64, threads * N as u64);
                let mut first = thread * N as u64;
                while first < chunks_end {
                    arch::keep_loop_rolled();
                    let mut rows = Rows { first, stride: stride as i64, count: 0 };
                    unroll!(ROWS, |row| rows.count += u32::from(rows.first_of(row) < chunks_end));
                    let batch = Batch::<S, N, ROWS>::load(source, rows);
                    while_loading();
                    unroll!(ROWS, |row| if batch.has(row) {
                        let items = batch.items(row);
                        unroll!(N, |item| visit(items[item]));
                    });
                    first = rows.first_of(ROWS);
                }
                if thread < len - chunks_end {
                    visit(item_at(source, chunks_end + thread));
                }
            }
        );
    }
}

/// A block's counters, as one thread sees them.
#[derive(Clone, Copy)]
pub(super) struct Counters {
    memory: Array<u32>,
    copies: u32,
    /// The bytes from bin to bin. To multiply by it is one instruction, and to shift and add is two.
    stride: u32,
}

impl Counters {
    /// # Safety
    ///
    /// The bin exists.
    #[inline(always)]
    pub(super) unsafe fn add(self, bin: u32) {
        let copy = arch::thread_x() & (self.copies - 1);
        // SAFETY: the caller's promise, and all accesses between the barriers are atomic.
        unsafe { arch::increment_shared(self.memory.address(copy) + bin * self.stride) }
    }

    /// Adds up a bin's copies, `N` at a time. Neighbouring bins start at different ones, and so in
    /// different banks.
    ///
    /// # Safety
    ///
    /// The bin exists, has at least `N` copies, and is not being added to.
    #[inline(always)]
    unsafe fn total<const N: usize>(self, bin: u32) -> u32 {
        let (groups, mut total) = (self.copies / N as u32, 0);
        let memory = self.memory.view::<[u32; N]>(bin * self.stride);
        unroll!(tuning::min(2 * N, LANES as usize / N), |turn| if (turn as u32) < groups {
            // SAFETY: the caller's promise.
            let copies = unsafe { memory.get((bin + turn as u32) & (groups - 1)) };
            total += thread::reduce(copies, |a, b| a + b);
        });
        total
    }
}

/// Calls `count` with each item, to add to some of `bins` bins. Then clears the `len` elements of
/// `counts`, and adds the count of each bin that has one to the element that `target` names.
///
/// # Safety
///
/// Every thread of a grid of at least [`blocks`] calls this, with a word of mailbox. `memory` has
/// [`COUNTERS`], no fewer than `bins`. The targets exist, and nothing else uses `counts`.
#[inline(always)]
pub(super) unsafe fn count_in_shared<S: Source>(
    grid: &Grid,
    (source, items): (&S, u64),
    (memory, bins): (Array<u32>, u32),
    count: impl Fn(Counters, S::Item),
    (counts, len): (*mut u64, u32),
    target: impl Fn(u32) -> Option<u32>,
) {
    let block = grid.block;
    let (own, step) = (|end| Part { start: block.thread(), end }, block.threads());
    let worth_copies = ((items / (MAX_BLOCKS * 4)).min(COUNTERS.into()) as u32) / bins;
    let copies = 1 << worth_copies.clamp(1, LANES).ilog2();
    let counters = Counters { memory, copies, stride: arch::opaque(4 * copies) };
    let fours = memory.view::<[u32; 4]>(0);
    // SAFETY: barriers separate clearing, counting and adding up. The first block to start clears the
    // output, and its message orders that before every block's additions.
    unsafe {
        own((bins * copies).div_ceil(4)).each(step, |four| fours.set(four, [0; 4]));
        let (place, mailbox) = grid.check_in();
        let cleared = mailbox.slot::<bool>(0u32);
        if place == 0 {
            own(len).each(step, |bin| arch::store_global::<_, false>(counts.add(bin as usize), 0));
            block.sync();
            if block.thread() == 0 && !Grid::is_one_block() {
                arch::fence();
                cleared.send(true);
            }
        }
        let mut awaits_clearing = block.thread() == 0 && place != 0;
        each_item::<_, true>(
            block,
            source,
            items,
            || awaits_clearing = awaits_clearing && !cleared.try_acquire(),
            #[inline(always)]
            |item| count(counters, item),
        );
        if awaits_clearing {
            grid.alarm.wait_for(|| cleared.try_acquire().then_some(()));
        }
        block.sync();
        own(bins).each(
            step,
            #[inline(always)]
            |bin| {
                let total =
                    if copies < 4 { counters.total::<1>(bin) } else { counters.total::<4>(bin) };
                if let Some(target) = (total > 0).then(|| target(bin)).flatten() {
                    u64::atomic_add(counts.add(target as usize), total.into());
                }
            },
        );
    }
}

/// The plan of every histogram.
pub(crate) struct Histogram<'a, S, F> {
    /// Its items have no padding.
    pub(crate) source: S,
    /// An item's bin, if it has one, which should exist. Equal items may share one call.
    pub(crate) bin: F,
    pub(crate) counts: Out<'a, u64>,
}

const SHARED: (Array<u32>, Layout) = {
    let (_, mut layout) = Grid::shared_header();
    (layout.array(COUNTERS), layout)
};

// SAFETY: each bin is cut to the output, which is cleared before any atomic addition.
unsafe impl<S: Source, F: Fn(S::Item) -> Option<u32>> Plan for Histogram<'_, S, F> {
    type Output = ();
    const RESOURCES: Resources =
        Resources { uses_mailbox: true, has_passes: true, ..Resources::new(THREADS, &SHARED.1) };

    #[inline(always)]
    fn shape(&self) -> Result<Shape, Fault> {
        // A later pass would otherwise clear what the source has yet to read.
        const { assert!(!S::FOOTPRINT.is_overwritten, "a histogram cannot replace its own input") }
        let (len, bins) = (self.source.extent()?.len, self.counts.len());
        if len > i64::MAX as u64 || bins > u32::MAX.into() {
            return Err(Fault::TooLong);
        }
        let count = if bins > COUNTERS.into() { 2 } else { 1 };
        let first_blocks = blocks(len).max(blocks(bins)) as u32;
        let passes = Passes { count, first_blocks, workspace_bytes: 0 };
        Ok(Shape { passes, resident_blocks: 2, ..Self::RESOURCES.shape(blocks(len), 1)? })
    }

    #[inline(always)]
    unsafe fn execute(self, grid: &Grid) -> Option<()> {
        let (len, counts, bins) =
            (or_raise(self.source.extent()).len, self.counts.0, self.counts.len());
        let bin_of = |item| Some((self.bin)(item)?.min(bins.wrapping_sub(1) as u32));
        // SAFETY: the caller's promise, and each bin is cut to the output. A byte that has a count is
        // that of an item.
        unsafe {
            let counts_in_shared = grid.pass == 0 && (1..=COUNTERS.into()).contains(&bins);
            if !counts_in_shared {
                grid.check_in();
            }
            match (counts_in_shared, grid.pass) {
                // There are only 256 bytes to find a bin for, once they have been counted.
                (true, _) if const { size_of::<S::Item>() == 1 } => count_in_shared(
                    grid,
                    (&self.source, len),
                    (SHARED.0, 256),
                    #[inline(always)]
                    |counters, item| counters.add(transmute_copy::<_, u8>(&item).into()),
                    (counts.first, bins as u32),
                    |byte| bin_of(transmute_copy(&(byte as u8))),
                ),
                (true, _) => count_in_shared(
                    grid,
                    (&self.source, len),
                    (SHARED.0, bins as u32),
                    #[inline(always)]
                    |counters, item| {
                        if let Some(bin) = bin_of(item) {
                            counters.add(bin);
                        }
                    },
                    (counts.first, bins as u32),
                    Some,
                ),
                _ if bins <= COUNTERS.into() => {}
                (false, 0) => {
                    let clear =
                        |bin| arch::store_global::<_, false>(counts.first.add(bin as usize), 0);
                    each_item::<_, false>(
                        grid.block,
                        &crate::iter::range(0..bins),
                        bins,
                        || (),
                        clear,
                    );
                }
                (false, _) => {
                    // Additions to one address queue up, so a thread adds each run of one bin at once.
                    let (mut open, mut run) = (0, 0);
                    let add = |bin: u32, run| u64::atomic_add(counts.first.add(bin as usize), run);
                    each_item::<_, false>(
                        grid.block,
                        &self.source,
                        len,
                        || (),
                        #[inline(always)]
                        |item| {
                            if let Some(bin) = bin_of(item) {
                                if bin != open && run > 0 {
                                    add(open, core::mem::take(&mut run));
                                }
                                (open, run) = (bin, run + 1);
                            }
                        },
                    );
                    if run > 0 {
                        add(open, run);
                    }
                }
            }
        }
        None
    }
}
