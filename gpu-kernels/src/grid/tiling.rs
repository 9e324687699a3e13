//! How the algorithms that look back cut their input into tiles.

use super::look_back::LookBack;
use super::{Grid, Resources, Shape, tuning};
use crate::block::{Array, Layout, Storage};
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
/// Larger totals are so slow to look back at that fewer tiles are quicker.
const SPREAD_TOTAL_BYTES: usize = 32;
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
    pub(super) max_run: u32,
    /// In global memory.
    pub(super) bytes_per_item: u32,
    pub(super) storage: Storage<B>,
    pub(super) look_back: LookBack<A>,
    layout: Layout,
}

impl<B: Item, A: Item> Tiling<B, A> {
    /// For up to so many `warps`, and items that take `staged_bytes` of shared memory each.
    pub(super) const fn new(footprint: Footprint, staged_bytes: usize, warps: usize) -> Self {
        check_size::<A>();
        let chunk_len = tuning::chunk_len(footprint);
        let chunk_bytes = chunk_len * staged_bytes;
        let max_chunks = tuning::how_many(chunk_bytes, MAX_RUN_BYTES);
        let max_run = (chunk_len * max_chunks) as u32;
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
            spread_run: if size_of::<A>() > SPREAD_TOTAL_BYTES {
                max_run
            } else {
                spread_run as u32
            },
            max_run,
            bytes_per_item: (footprint.loaded + footprint.stored) as u32,
            // SAFETY: a plan's resources are those of its tiling.
            storage: unsafe { Storage::new(&mut layout, threads) },
            look_back: LookBack::new(&mut layout, threads),
            layout,
        }
    }

    /// Adds the shared memory for a [`Tile`](crate::block::tile::Tile) of `T`s.
    pub(super) const fn add_tile<T>(&mut self) -> Array<u8> {
        check_size::<T>();
        let gap = tuning::min(self.chunk_len * size_of::<T>(), 16) as u32;
        self.add(self.threads * (self.max_run * size_of::<T>() as u32 + gap))
    }

    pub(super) const fn add<T>(&mut self, len: u32) -> Array<T> {
        self.layout.array(len)
    }

    /// Takes at least so much shared memory.
    pub(super) const fn pad_to(&mut self, bytes: u32) {
        self.add::<u8>(bytes.saturating_sub(self.layout.bytes()));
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
    pub(super) fn run_len(&self, len: u64) -> u32 {
        let per_thread = len.div_ceil(self.threads.into());
        let run = if self.is_short(len) {
            per_thread.div_ceil(self.threads.into()).max(self.short_run.into())
        } else {
            per_thread.div_ceil(self.spread_tiles()).max(self.spread_run.into())
        };
        (run.min(self.max_run.into()) as u32).next_power_of_two()
    }
}
