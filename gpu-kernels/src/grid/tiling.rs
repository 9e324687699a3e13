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

/// The warps of a block, unless its items are longer than a run.
const WARPS: usize = 4;
/// The most of a tile that is one thread's: its run.
const MAX_RUN_BYTES: usize = 256;
/// Runs shrink as far as this to spread a small input over [`SPREAD_TILES`] tiles.
const MIN_RUN_BYTES: usize = 64;
const SPREAD_TILES: u64 = 256;
/// The loads that one thread has in flight.
const BYTES_IN_FLIGHT: usize = 128;

/// The sizes of an algorithm's tiles, and the shared memory that all such algorithms have: for a
/// scan of `B`s over the block, and for looking back at `A`s.
pub(super) struct Tiling<B, A> {
    pub(super) chunk_len: usize,
    pub(super) rows: usize,
    pub(super) threads: u32,
    min_run: u32,
    max_run: u32,
    pub(super) storage: Storage<B>,
    look_back: LookBack<A>,
    layout: Layout,
}

impl<B: Item, A: Item> Tiling<B, A> {
    /// For items that take `staged_bytes` of shared memory each.
    pub(super) const fn new(footprint: Footprint, staged_bytes: usize) -> Self {
        check_size::<A>();
        let chunk_len = tuning::chunk_len(footprint);
        let chunk_bytes = chunk_len * staged_bytes;
        let max_chunks = tuning::how_many(chunk_bytes, MAX_RUN_BYTES);
        let warps = tuning::min(WARPS, tuning::how_many(chunk_bytes, WARPS * MAX_RUN_BYTES));
        let threads = LANES * warps as u32;
        let (_, mut layout) = Grid::shared_header();
        Self {
            chunk_len,
            rows: tuning::min(
                tuning::rows_in_flight(footprint, chunk_len, BYTES_IN_FLIGHT),
                max_chunks,
            ),
            threads,
            min_run: (chunk_len * tuning::how_many(chunk_bytes, MIN_RUN_BYTES)) as u32,
            max_run: (chunk_len * max_chunks) as u32,
            // SAFETY: a plan's resources are those of its tiling.
            storage: unsafe { Storage::new(&mut layout, threads) },
            look_back: LookBack::new(&mut layout),
            layout,
        }
    }

    /// Adds the shared memory for a [`Tile`] of `T`s.
    pub(super) const fn add_tile<T>(&mut self) -> Array<u8> {
        check_size::<T>();
        self.add(self.threads * (self.max_run * size_of::<T>() as u32 + 16))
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
        let blocks = tiles(self.max_run).max(tiles(self.min_run).clamp(1, SPREAD_TILES));
        self.resources(false).shape(blocks, LookBack::<A>::mailbox_words(blocks))
    }

    /// This block's tile of `len` items, if there is one left. An empty input has one, too.
    ///
    /// While the block waits for its ticket, it calls `prefetch` for the tile of its index. Blocks
    /// start nearly in order, so that tile is soon wanted, by it or by a neighbour.
    ///
    /// # Safety
    ///
    /// The whole block calls this once, in a launch with this tiling's shape for `len`.
    #[inline(always)]
    pub(super) unsafe fn claim(
        &self,
        grid: &Grid,
        len: u64,
        prefetch: impl FnOnce(u64, u32),
    ) -> Option<Claim<A>> {
        let spread = len.div_ceil(SPREAD_TILES * u64::from(self.threads));
        let run_len =
            (spread.clamp(self.min_run.into(), self.max_run.into()) as u32).next_power_of_two();
        let tile_len = u64::from(self.threads * run_len);
        let cut = |tile: u32| {
            let first = u64::from(tile) * tile_len;
            (first, len.saturating_sub(first).min(tile_len) as u32)
        };
        let (first, filled) = cut(arch::block_index());
        if grid.block.thread() == 0 && !Grid::is_one_block() && filled > 0 {
            prefetch(first, filled);
        }
        // SAFETY: the caller's promise.
        let (place, mailbox) = unsafe { grid.check_in() };
        let (block, look_back, (first, filled)) = (grid.block, self.look_back, cut(place));
        let is_last = first + u64::from(filled) == len;
        let claim = Claim { first, filled, is_last, run_len, block, place, mailbox, look_back };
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

    /// Sends the tile's total, which only an empty input lacks, and returns that of the tiles before.
    /// If `ORDERS`, what their blocks did before they sent theirs happens before what follows.
    ///
    /// # Safety
    ///
    /// The whole block calls this once, and so does every block with a claim.
    #[inline(always)]
    pub(super) unsafe fn look_back<const ORDERS: bool>(
        self,
        total: Option<A>,
        op: impl Fn(A, A) -> A,
    ) -> Option<A> {
        let total = total.filter(|_| !Grid::is_one_block())?;
        let place = (self.place, arch::block_count());
        // SAFETY: the caller's promise, and the shape has the mailbox for every block.
        unsafe { self.look_back.prefix::<ORDERS>(self.block, self.mailbox, place, total, op) }
    }
}
