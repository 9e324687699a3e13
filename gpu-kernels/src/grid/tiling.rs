//! How the algorithms that look back cut their input into tiles, and give each block one.

use super::look_back::LookBack;
use super::mailbox::Mailbox;
use super::{Grid, Resources, Shape, tuning};
use crate::arch;
use crate::block::tile::{Part, Tile};
use crate::block::{Array, Block, Layout, Storage};
use crate::fault::Fault;
use crate::iter::Footprint;
use crate::op::{Item, check_size};
use crate::warp::LANES;

/// The usual warps of a block, unless its items are longer than a run.
pub(super) const WARPS: usize = 4;
/// The most of a tile that is one thread's: its run.
const MAX_RUN_BYTES: usize = 256;
/// Runs shrink as far as this, to spread an input over more tiles.
const SPREAD_RUN_BYTES: usize = 64;
/// For a short input, to no more than so many items too.
const SHORT_RUN_LEN: usize = 16;
/// A middling input is spread over up to these threads.
const SPREAD_THREADS: u32 = 1 << 16;
/// Left alone, the blocks that start together would all load, then all wait for each other while memory
/// is idle, and stay in step for several rounds. So after these first ones, or twice as many short
/// ones, each waits its turn.
const EAGER_TILES: u32 = 128;
/// For no more tiles than these, it does not pay.
const PACED_TILES: u32 = 256;
/// Later blocks have started when an earlier one ended, on all but the largest GPUs.
const MAX_RESIDENT: u32 = 1280;
/// A little more than Hopper's memory moves in a cycle of a multiprocessor.
const BYTES_PER_CYCLE: u32 = 1600;
/// The loads that one thread has in flight.
const BYTES_IN_FLIGHT: usize = 128;

/// The sizes of an algorithm's tiles, and the shared memory that all such algorithms have: for a
/// scan of `B`s over the block, and for looking back at `A`s.
pub(super) struct Tiling<B, A> {
    pub(super) chunk_len: usize,
    pub(super) rows: usize,
    pub(super) threads: u32,
    /// The shortest runs of a short input and of any other, and the longest.
    short_run: u32,
    spread_run: u32,
    max_run: u32,
    /// In global memory.
    bytes_per_item: u32,
    pub(super) storage: Storage<B>,
    look_back: LookBack<A>,
    layout: Layout,
}

impl<B: Item, A: Item> Tiling<B, A> {
    /// For up to so many `warps`, and items that take `staged_bytes` of shared memory each.
    pub(super) const fn new(footprint: Footprint, staged_bytes: usize, warps: usize) -> Self {
        check_size::<A>();
        let chunk_len = tuning::chunk_len(footprint);
        let chunk_bytes = chunk_len * staged_bytes;
        let max_chunks = tuning::how_many(chunk_bytes, MAX_RUN_BYTES);
        let spread_run = chunk_len * tuning::how_many(chunk_bytes, SPREAD_RUN_BYTES);
        let warps = tuning::min(warps, tuning::how_many(chunk_bytes, WARPS * MAX_RUN_BYTES));
        let threads = LANES * warps as u32;
        let (_, mut layout) = Grid::shared_header();
        Self {
            chunk_len,
            rows: tuning::min(
                tuning::rows_in_flight(footprint, chunk_len, BYTES_IN_FLIGHT),
                max_chunks,
            ),
            threads,
            short_run: tuning::min(spread_run, SHORT_RUN_LEN) as u32,
            spread_run: spread_run as u32,
            max_run: (chunk_len * max_chunks) as u32,
            bytes_per_item: (footprint.loaded + footprint.stored) as u32,
            // SAFETY: a plan's resources are those of its tiling.
            storage: unsafe { Storage::new(&mut layout, threads) },
            look_back: LookBack::new(&mut layout, threads),
            layout,
        }
    }

    /// Adds the shared memory for a [`Tile`] of `T`s.
    pub(super) const fn add_tile<T>(&mut self) -> Array<u8> {
        check_size::<T>();
        let gap = tuning::min(self.chunk_len * size_of::<T>(), 16) as u32;
        self.add(self.threads * (self.max_run * size_of::<T>() as u32 + gap))
    }

    pub(super) const fn add<T>(&mut self, len: u32) -> Array<T> {
        self.layout.array(len)
    }

    pub(super) const fn resources(&self, result_is_last: bool) -> Resources {
        Resources {
            uses_mailbox: true,
            result_is_last,
            ..Resources::new(self.threads, &self.layout)
        }
    }

    #[inline(always)]
    pub(super) fn shape(&self, len: u64) -> Result<Shape, Fault> {
        let tiles = |run: u32| len.div_ceil(u64::from(self.threads * run));
        let short = tiles(self.short_run).clamp(1, self.threads.into());
        let spread =
            if self.is_short(len) { 0 } else { tiles(self.spread_run).min(self.spread_tiles()) };
        let blocks = tiles(self.max_run).max(spread).max(short);
        self.resources(false).shape(blocks, LookBack::<A>::mailbox_words(blocks))
    }

    #[inline(always)]
    fn spread_tiles(&self) -> u64 {
        (SPREAD_THREADS / self.threads.max(WARPS as u32 * LANES)).into()
    }

    /// With no more tiles than a block has threads, they look back in one step. That is worth longer runs.
    #[inline(always)]
    fn is_short(&self, len: u64) -> bool {
        len <= u64::from(self.threads * self.threads * (self.max_run / 2))
    }

    /// The items that each thread has of a tile.
    #[inline(always)]
    fn run_len(&self, len: u64) -> u32 {
        let per_thread = len.div_ceil(self.threads.into());
        let run = if self.is_short(len) {
            per_thread.div_ceil(self.threads.into()).max(self.short_run.into())
        } else {
            per_thread.div_ceil(self.spread_tiles()).max(self.spread_run.into())
        };
        (run.min(self.max_run.into()) as u32).next_power_of_two()
    }

    /// This block's tile of `len` items, if there is one left. An empty input has one, too.
    ///
    /// # Safety
    ///
    /// The whole block calls this once, in a launch with this tiling's shape for `len`.
    #[inline(always)]
    pub(super) unsafe fn claim(&self, grid: &Grid, len: u64) -> Option<Claim<A>> {
        // SAFETY: the caller's promise.
        unsafe { self.claim_prefetching(grid, len, |_, _| {}) }
    }

    /// The same, and while the block waits for its ticket it calls `prefetch` for the tile of its index.
    /// Blocks start nearly in order, so that tile is soon wanted, by it or by a neighbour. It then passes
    /// through the cache twice, which pays only for a plan that writes as much as it reads.
    ///
    /// # Safety
    ///
    /// As for [`claim`](Self::claim).
    #[inline(always)]
    pub(super) unsafe fn claim_prefetching(
        &self,
        grid: &Grid,
        len: u64,
        prefetch: impl FnOnce(u64, u32),
    ) -> Option<Claim<A>> {
        // Opaque, so that they are worked out while the ticket is on its way.
        let run_len = arch::opaque(self.run_len(len));
        let tile_len = u64::from(self.threads * run_len);
        let tiles = arch::opaque(((len + tile_len - 1) >> (self.threads * run_len).ilog2()) as u32);
        let cut = |tile: u32| {
            let first = u64::from(tile) * tile_len;
            (first, len.saturating_sub(first).min(tile_len) as u32)
        };
        let (started, (first, filled)) = (arch::clock(), cut(arch::block_index()));
        let is_long = tiles > PACED_TILES;
        let eager = if run_len < self.max_run { 2 * EAGER_TILES } else { EAGER_TILES };
        let may_wait = |tile| (eager..MAX_RESIDENT).contains(&tile) && is_long;
        if grid.block.thread() == 0
            && !Grid::is_one_block()
            && filled > 0
            && !may_wait(arch::block_index())
        {
            prefetch(first, filled);
        }
        // SAFETY: the caller's promise.
        let (place, mailbox) = unsafe { grid.check_in() };
        if may_wait(place) {
            // SAFETY: the slot of an earlier tile.
            let last_eager = unsafe { LookBack::<A>::slot(mailbox, eager - 1) };
            if grid.block.thread() == 0 && last_eager.peek().is_none() {
                let cycles = tile_len as u32 * self.bytes_per_item / BYTES_PER_CYCLE;
                arch::sleep(started, (place - eager) * cycles);
            }
            grid.block.sync();
        }
        let (block, look_back, (first, filled)) = (grid.block, self.look_back, cut(place));
        let is_last = first + u64::from(filled) == len;
        let claim =
            Claim { first, filled, is_last, run_len, block, place, tiles, mailbox, look_back };
        (filled > 0 || place == 0).then_some(claim)
    }
}

/// The tile that is one block's. Each warp has a part of it, and each lane a run of that.
#[derive(Clone, Copy)]
pub(super) struct Claim<A> {
    /// The index of its first item.
    pub(super) first: u64,
    pub(super) filled: u32,
    pub(super) is_last: bool,
    pub(super) block: Block,
    run_len: u32,
    place: u32,
    tiles: u32,
    mailbox: Mailbox,
    look_back: LookBack<A>,
}

impl<A: Item> Claim<A> {
    /// The items of this thread's warp.
    #[inline(always)]
    pub(super) fn part(self) -> Part {
        Part::of(self.filled, LANES * self.run_len, self.block.warp_index())
    }

    /// The items of this thread.
    #[inline(always)]
    pub(super) fn run(self) -> Part {
        Part::of(self.filled, self.run_len, self.block.thread())
    }

    /// The tile in `memory`, laid out for threads that walk their runs.
    #[inline(always)]
    pub(super) fn tile<T: Copy, const N: usize>(self, memory: Array<u8>) -> Tile<T, N> {
        Tile::new(memory, self.run_len.trailing_zeros())
    }

    /// Sends the tile's total, which only an empty input lacks. What the block does before it
    /// [waits](Sent::wait) costs no time, as a rule.
    ///
    /// # Safety
    ///
    /// The whole block calls this once and then waits, and so does every block with a claim.
    #[inline(always)]
    pub(super) unsafe fn send<const ORDERS: bool>(self, total: Option<A>) -> Sent<A, ORDERS> {
        let total = total.filter(|_| !Grid::is_one_block());
        if let Some(total) = total {
            // SAFETY: the caller's promise, and the shape has the mailbox for every block.
            unsafe { LookBack::send::<ORDERS>(self.block, self.mailbox, self.place, total) }
        }
        Sent { claim: self, total }
    }
}

/// A tile that has sent its total.
#[must_use]
pub(super) struct Sent<A, const ORDERS: bool> {
    claim: Claim<A>,
    total: Option<A>,
}

impl<A: Item, const ORDERS: bool> Sent<A, ORDERS> {
    /// The total of the tiles before. If `ORDERS`, what their blocks did before they sent theirs
    /// happens before what follows.
    #[inline(always)]
    pub(super) fn wait(self, op: impl Fn(A, A) -> A) -> Option<A> {
        let Claim { block, place, tiles, mailbox, look_back, .. } = self.claim;
        // SAFETY: the promise of `send`.
        unsafe { look_back.prefix::<ORDERS>(block, mailbox, (place, tiles), self.total?, op) }
    }
}
