//! Select and partition in one pass: each warp packs the items that it keeps in shared memory, and
//! writes them out once its block knows how many the tiles before have kept.

use super::staging::{Stage, each_lane, row_index, stage};
use super::tiling::Tiling;
use super::tuning::{self, with_sizes};
use super::{Grid, Plan, Resources, Shape};
use crate::arch::unroll;
use crate::block::Array;
use crate::block::tile::{Part, Tile};
use crate::fault::{Fault, or_raise};
use crate::iter::{Batch, Footprint, Sink, Source};
use crate::op::{Item, zeroed};
use crate::warp::{LANES, Warp};

/// An item, and whether it is kept: an `Option`, or a `Result` whose rejects are written too.
pub(crate) trait Verdict: Copy {
    type Item: Item;
    const HAS_REJECTS: bool;

    fn is_kept(&self) -> bool;

    fn item(self) -> Option<Self::Item>;
}

impl<T: Item> Verdict for Option<T> {
    type Item = T;
    const HAS_REJECTS: bool = false;

    #[inline(always)]
    fn is_kept(&self) -> bool {
        self.is_some()
    }

    #[inline(always)]
    fn item(self) -> Self {
        self
    }
}

impl<T: Item> Verdict for Result<T, T> {
    type Item = T;
    const HAS_REJECTS: bool = true;

    #[inline(always)]
    fn is_kept(&self) -> bool {
        self.is_ok()
    }

    #[inline(always)]
    fn item(self) -> Option<T> {
        let (Ok(item) | Err(item)) = self;
        Some(item)
    }
}

/// Packs a warp's kept items at the start of its part of a tile, and any rejects backwards at the end.
pub(super) struct Packer<T> {
    warp: Warp,
    tile: Tile<T, 1>,
    part: Part,
    /// In all lanes together, so far.
    pub(super) kept: u32,
}

impl<T: Copy> Packer<T> {
    #[inline(always)]
    pub(super) fn new(warp: Warp, memory: Array<u8>, part: Part) -> Self {
        Self { warp, tile: Tile::without_gaps(memory), part, kept: 0 }
    }

    /// # Safety
    ///
    /// So many were kept, and a warp barrier has passed since.
    #[inline(always)]
    pub(super) unsafe fn kept_item(&self, rank: u32) -> T {
        // SAFETY: the caller's promise.
        unsafe { self.tile.place::<1>(self.part.start + rank).get()[0] }
    }
}

impl<V: Verdict> Stage<V> for Packer<V::Item> {
    #[inline(always)]
    unsafe fn put<S: Source<Item = V>, const M: usize, const ROWS: usize>(
        &mut self,
        index: u32,
        batch: &Batch<'_, S, M, ROWS>,
    ) {
        // SAFETY: the caller's promise.
        unsafe {
            with_sizes!(G = tuning::min(ROWS, tuning::min(4, 16 / M)), {
                unroll!(ROWS / G, |group| self.put_rows::<S, V, M, ROWS, G>(
                    index,
                    batch,
                    group * G
                ));
            });
        }
    }
}

impl<T: Item> Packer<T> {
    /// Takes `G` rows from row `first`. Their counts share a word, and so one scan over the warp.
    ///
    /// # Safety
    ///
    /// As for [`Stage::put`].
    #[inline(always)]
    unsafe fn put_rows<S, V, const M: usize, const ROWS: usize, const G: usize>(
        &mut self,
        index: u32,
        batch: &Batch<'_, S, M, ROWS>,
        first: usize,
    ) where
        S: Source<Item = V>,
        V: Verdict<Item = T>,
    {
        let field = |word: u32, row: usize| word >> (32 / G * row) & (u32::MAX >> (32 - 32 / G));
        let mut rows = [[(false, T::from_wire(zeroed())); M]; G];
        let mut counts = 0;
        unroll!(G, |row| if batch.has(first + row) {
            // SAFETY: the batch has the row.
            let verdicts = unsafe { batch.items(first + row) };
            unroll!(M, |item| {
                let is_kept = verdicts[item].is_kept();
                rows[row][item] = (is_kept, verdicts[item].item().unwrap_or(rows[row][item].1));
                counts += u32::from(is_kept) << (32 / G * row);
            });
        });
        // A lane that has failed would give garbage for its counts, which become addresses.
        self.warp.sync_or_exit();
        let through_this_lane = self.warp.inclusive_scan(counts, |a, b| a + b);
        let totals = self.warp.shuffle(through_this_lane, LANES - 1);
        unroll!(G, |row| {
            let mut front = self.part.start + self.kept + field(through_this_lane - counts, row);
            unroll!(M, |item| {
                let (is_kept, value) = rows[row][item];
                let rejects_before = row_index::<M>(index, first + row) + item as u32 - front;
                if is_kept || (V::HAS_REJECTS && batch.has(first + row)) {
                    let to = if is_kept { front } else { self.part.end - 1 - rejects_before };
                    // SAFETY: each item has its own place in the warp's part.
                    unsafe { self.tile.place(to).set([value]) }
                }
                front += u32::from(is_kept);
            });
            self.kept += field(totals, row);
        });
    }
}

/// The shape of a plan with a [`Packer`]. Left alone, one of whole words takes a few registers too
/// many for the six blocks that Hopper has shared memory for.
#[inline(always)]
pub(super) fn packing(shape: Shape, source: Footprint) -> Shape {
    Shape {
        resident_blocks: if source.widest >= 4 && source.loaded <= 16 { 6 } else { 1 },
        ..shape
    }
}

/// The plan of every select and partition. Its result is the number of items kept.
pub(crate) struct Select<S, K, J> {
    pub(crate) source: S,
    pub(crate) kept: K,
    pub(crate) rejected: J,
}

impl<V: Verdict, S: Source<Item = V>, K: Sink<V::Item>, J: Sink<V::Item>> Select<S, K, J> {
    const SHARED: (Tiling<u32, u64>, Array<u8>) = {
        let mut tiling = Tiling::new(S::FOOTPRINT.staging::<V::Item>(), size_of::<V::Item>());
        let memory = tiling.add_tile::<V::Item>();
        (tiling, memory)
    };

    /// # Safety
    ///
    /// As for [`Plan::execute`].
    #[inline(always)]
    unsafe fn select_tile<const N: usize, const ROWS: usize>(&self, grid: &Grid) -> Option<u64> {
        let (mut tiling, memory) = Self::SHARED;
        let (block, warp) = (grid.block, grid.block.warp());
        let len = or_raise(self.source.extent()).len;
        // SAFETY: each tile is one block's, and each part of it one warp's. The counts give each item
        // its own place in a sink, and that is checked against the sink's capacity.
        unsafe {
            let prefetch = |first, count| self.source.prefetch(first, count);
            let claim = tiling.claim(grid, len, prefetch)?;
            let part = claim.part();
            let mut packer = Packer::new(warp, memory, part);
            stage::<S, N, ROWS>(warp, &self.source, (claim.first, part), &mut packer);

            let own = if warp.lane() == LANES - 1 { packer.kept } else { 0 };
            let ([before_warp], in_tile) =
                block.exclusive_scan(&mut tiling.storage, 0, [own], |a, b| a + b);
            // In place, this tile overwrites what the tiles before have read.
            let before_tile = if const { S::FOOTPRINT.is_overwritten } {
                claim.send::<true>(Some(in_tile.into())).wait(|a, b| a + b)
            } else {
                claim.send::<false>(Some(in_tile.into())).wait(|a, b| a + b)
            };
            let before_tile = before_tile.unwrap_or(0);

            let to = before_tile + u64::from(before_warp);
            write_packed(warp, &self.kept, to, packer.kept, |rank| packer.kept_item(rank));
            if const { V::HAS_REJECTS } {
                let (to, count) = (claim.first + u64::from(part.start) - to, part.end - part.start);
                let reject = |rank| packer.kept_item(count - 1 - rank);
                write_packed(warp, &self.rejected, to, count - packer.kept, reject);
            }

            let kept = (claim.is_last && block.thread() == 0)
                .then_some(before_tile + u64::from(in_tile))?;
            or_raise(self.kept.holds(kept));
            if const { V::HAS_REJECTS } {
                or_raise(self.rejected.holds(len - kept));
            }
            Some(kept)
        }
    }
}

/// How many of `count` items from index `to` on the sink takes.
#[inline(always)]
pub(super) fn room<T: Copy>(sink: &impl Sink<T>, to: u64, count: u32) -> u32 {
    sink.capacity().saturating_sub(to).min(count.into()) as u32
}

/// Writes `count` items from index `to` on, as far as the sink reaches.
///
/// # Safety
///
/// The whole warp calls this, and those indices are its own.
#[inline(always)]
pub(super) unsafe fn write_packed<T: Copy>(
    warp: Warp,
    sink: &impl Sink<T>,
    to: u64,
    count: u32,
    item: impl Fn(u32) -> T,
) {
    // SAFETY: the caller's promise, and within the capacity.
    each_lane(warp, Part { start: 0, end: room(sink, to, count) }, 1, |rank| unsafe {
        sink.store::<1, false>(to + u64::from(rank), [item(rank)]);
    });
}

// SAFETY: see `select_tile`.
unsafe impl<V: Verdict, S: Source<Item = V>, K: Sink<V::Item>, J: Sink<V::Item>> Plan
    for Select<S, K, J>
{
    type Output = u64;
    const RESOURCES: Resources = Self::SHARED.0.resources(true);

    #[inline(always)]
    fn shape(&self) -> Result<Shape, Fault> {
        Ok(packing(Self::SHARED.0.shape(self.source.extent()?.len)?, S::FOOTPRINT))
    }

    #[inline(always)]
    unsafe fn execute(self, grid: &Grid) -> Option<u64> {
        // SAFETY: the caller's promise.
        unsafe {
            with_sizes!(N = Self::SHARED.0.chunk_len, ROWS = Self::SHARED.0.rows, {
                self.select_tile::<N, ROWS>(grid)
            })
        }
    }
}
