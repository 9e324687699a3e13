//! Histograms: each block counts in shared memory, and adds its counts to the output at the end.
//! More bins than fit there are counted in the output itself, which a first launch clears.

use super::tuning::{self, with_sizes};
use super::{Grid, Passes, Plan, Resources, Shape};
use crate::arch::{self, AtomicWord, unroll};
use crate::block::{Array, Layout};
use crate::fault::{Fault, or_raise};
use crate::iter::{Batch, Out, Rows, Source, item_at};
use crate::warp::LANES;

pub(super) const THREADS: u32 = 512;
/// The counters in shared memory. Few bins get several each, so that lanes seldom meet in a bank.
pub(super) const COUNTERS: u32 = 8192;
const MAX_BLOCKS: u64 = 512;
/// A block counts at least this many items, to pay for clearing and adding up its counters.
const MIN_BLOCK_LEN: u64 = 8192;
/// And at most this many, so that a 32-bit counter cannot overflow.
const MAX_BLOCK_LEN: u64 = 1 << 31;
/// The loads that one thread has in flight.
const BYTES_IN_FLIGHT: usize = 32;

/// The blocks that count `len` items.
#[inline(always)]
pub(super) fn blocks(len: u64) -> u64 {
    len.div_ceil(MIN_BLOCK_LEN).clamp(1, MAX_BLOCKS).max(len.div_ceil(MAX_BLOCK_LEN))
}

/// Calls `visit` with each item that is this thread's, when the whole grid takes turns.
///
/// # Safety
///
/// Every thread of the grid calls this, with the source's length.
#[inline(always)]
unsafe fn each_item<S: Source>(source: &S, len: u64, mut visit: impl FnMut(S::Item)) {
    let thread = u64::from(arch::block_index()) * u64::from(THREADS) + u64::from(arch::thread_x());
    let threads = u64::from(arch::block_count()) * u64::from(THREADS);
    // SAFETY: threads take different whole chunks, then different items of the rest.
    unsafe {
        with_sizes!(
            N = tuning::chunk_len(S::FOOTPRINT),
            ROWS = tuning::rows_in_flight(
                S::FOOTPRINT,
                tuning::chunk_len(S::FOOTPRINT),
                BYTES_IN_FLIGHT
            ),
            {
                let (chunks_end, stride) = (len - len % N as u64, threads * N as u64);
                let mut first = thread * N as u64;
                while first < chunks_end {
                    arch::keep_loop_rolled();
                    let mut rows = Rows { first, stride: stride as i64, count: 0 };
                    unroll!(ROWS, |row| rows.count += u32::from(rows.first_of(row) < chunks_end));
                    let batch = Batch::<S, N, ROWS>::load(source, rows);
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
    copies_log2: u32,
}

impl Counters {
    /// # Safety
    ///
    /// The bin exists.
    #[inline(always)]
    pub(super) unsafe fn add(self, bin: u32) {
        let copy = arch::thread_x() & ((1 << self.copies_log2) - 1);
        // SAFETY: the caller's promise, and all accesses between the barriers are atomic.
        unsafe {
            arch::increment_shared(self.memory.address(copy) + (bin << (self.copies_log2 + 2)))
        }
    }
}

/// Sets `counts` to the number of times that `count` adds each of the `bins` bins, over all items.
///
/// # Safety
///
/// Every thread of a grid of at least [`blocks`] calls this, with a word of mailbox. `memory` has
/// [`COUNTERS`], no fewer than `bins`, and nothing else uses `counts`.
#[inline(always)]
pub(super) unsafe fn count_in_shared<S: Source>(
    grid: &Grid,
    (source, len): (&S, u64),
    memory: Array<u32>,
    (counts, bins): (*mut u64, u32),
    count: impl Fn(Counters, S::Item),
) {
    let block = grid.block;
    let each_index = |end: u32| (block.thread()..end).step_by(THREADS as usize);
    let worth_copies =
        (len / u64::from(bins.max(1)) / (MAX_BLOCKS * 4)).clamp(1, LANES.into()) as u32;
    let copies_log2 = (COUNTERS / bins.max(1)).min(worth_copies).ilog2();
    // SAFETY: barriers separate clearing, counting and adding up. The first block to start clears the
    // output, and its message orders that before every block's additions.
    unsafe {
        each_index(bins << copies_log2).for_each(|counter| memory.set(counter, 0));
        let (place, mailbox) = grid.check_in();
        let cleared = mailbox.slot::<bool>(0);
        if place == 0 {
            each_index(bins)
                .for_each(|bin| arch::store_global::<_, false>(counts.add(bin as usize), 0));
            block.sync();
            if block.thread() == 0 && !Grid::is_one_block() {
                arch::fence();
                cleared.send(true);
            }
        }
        each_item(
            source,
            len,
            #[inline(always)]
            |item| count(Counters { memory, copies_log2 }, item),
        );
        if block.thread() == 0 && place != 0 {
            cleared.receive();
            arch::fence();
        }
        block.sync();
        for bin in each_index(bins) {
            // Neighbouring threads start at different copies, and so in different banks.
            let copy = |turn: u32| {
                memory.get((bin << copies_log2) + ((bin + turn) & ((1 << copies_log2) - 1)))
            };
            let total: u32 = (0..1 << copies_log2).map(copy).sum();
            if total > 0 {
                u64::atomic_add(counts.add(bin as usize), total.into());
            }
        }
    }
}

/// The plan of every histogram. Its source gives each item's bin, if it has one, which should exist.
pub(crate) struct Histogram<'a, S> {
    pub(crate) bins: S,
    pub(crate) counts: Out<'a, u64>,
}

const SHARED: (Array<u32>, Layout) = {
    let (_, mut layout) = Grid::shared_header();
    (layout.array(COUNTERS), layout)
};

// SAFETY: each bin is cut to the output, which is cleared before any atomic addition.
unsafe impl<S: Source<Item = Option<u32>>> Plan for Histogram<'_, S> {
    type Output = ();
    const RESOURCES: Resources =
        Resources { uses_mailbox: true, has_passes: true, ..Resources::new(THREADS, &SHARED.1) };

    #[inline(always)]
    fn shape(&self) -> Result<Shape, Fault> {
        // A later pass would otherwise clear what the source has yet to read.
        const { assert!(!S::FOOTPRINT.is_overwritten, "a histogram cannot replace its own input") }
        let (len, bins) = (self.bins.extent()?.len, self.counts.len());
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
            (or_raise(self.bins.extent()).len, self.counts.0, self.counts.len());
        let last = bins.wrapping_sub(1) as u32;
        // SAFETY: the caller's promise, and each bin is cut to the output.
        unsafe {
            match (bins <= COUNTERS.into(), grid.pass) {
                (true, 0) if bins > 0 => {
                    let output = (counts.first, bins as u32);
                    count_in_shared(
                        grid,
                        (&self.bins, len),
                        SHARED.0,
                        output,
                        #[inline(always)]
                        |counters, bin| {
                            if let Some(bin) = bin {
                                counters.add(bin.min(last));
                            }
                        },
                    );
                }
                (false, 0) => {
                    let clear =
                        |bin| arch::store_global::<_, false>(counts.first.add(bin as usize), 0);
                    each_item(&crate::iter::range(0..bins), bins, clear);
                }
                (false, _) => {
                    // Additions to one address queue up, so a thread adds each run of one bin at once.
                    let (mut open, mut run) = (0, 0);
                    let add = |bin: u32, run| {
                        u64::atomic_add(counts.first.add(bin.min(last) as usize), run)
                    };
                    each_item(
                        &self.bins,
                        len,
                        #[inline(always)]
                        |bin| {
                            if let Some(bin) = bin {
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
                (true, _) => {}
            }
        }
        None
    }
}
