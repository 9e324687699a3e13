//! Packs the items that a warp keeps side by side in shared memory, and writes them out.

use core::mem::MaybeUninit;

use super::Shape;
use super::flags::Flags;
use super::staging::{Stage, each_lane, row_index, write_singly};
use super::tuning::{self, with_sizes};
use super::verdict::Verdict;
use crate::arch::{self, unroll};
use crate::block::Array;
use crate::block::tile::{Part, Place, Tile};
use crate::iter::{Batch, Footprint, Sink, Source};
use crate::op::Item;
use crate::warp::{LANES, Warp};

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
        let first_lane = index - self.warp.lane() * M as u32;
        with_sizes!(G = tuning::min(ROWS, if M < 8 { 4 } else { 2 }), {
            unroll!(ROWS / G, |group| {
                // The first test is known when every lane has every row.
                if batch.has(ROWS - 1) | (row_index::<M>(first_lane, group * G) < self.part.end) {
                    // SAFETY: the caller's promise, and all lanes agree.
                    unsafe { self.put_rows::<S, V, M, ROWS, G>(index, batch, group * G) }
                }
            });
        });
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
        let mut values = [[MaybeUninit::uninit(); M]; G];
        let (mut flags, mut counts) = ([Flags::NONE; G], 0);
        unroll!(G, |row| if batch.has(first + row) {
            // SAFETY: the batch has the row.
            let verdicts = unsafe { batch.items(first + row) };
            flags[row] = Flags::of::<M>(|item| verdicts[item].is_kept());
            counts += flags[row].count(M, 1, 0) << (32 / G * row);
            unroll!(M, |item| {
                values[row][item] =
                    verdicts[item].item().map_or(MaybeUninit::uninit(), MaybeUninit::new);
            });
        });
        // A lane that has failed would give garbage for its counts, which become addresses.
        self.warp.sync_or_exit();
        // With the lane's number known to be the same, its tests would hold most of the predicates throughout.
        let warp = self.warp.moved_by(counts >> 31);
        let through_this_lane = warp.inclusive_scan(counts, |a, b| a + b);
        let totals = self.warp.shuffle(through_this_lane, LANES - 1);
        unroll!(G, |row| {
            let kept_before = self.kept + field(through_this_lane - counts, row);
            let (size, front) =
                (size_of::<T>() as u32, self.tile.address(self.part.start + kept_before));
            // How far after its place if kept the row's first item goes if rejected.
            let mirror = (self.part.end - 1).wrapping_sub(row_index::<M>(index, first + row));
            // SAFETY: each item has its own place in the warp's part, and a value if it is written.
            unroll!(M, |item| unsafe {
                let is_kept = flags[row].has(item);
                let mut address = flags[row].count(item, size as u8, front);
                if V::HAS_REJECTS && !is_kept {
                    address =
                        address.wrapping_add(mirror.wrapping_sub(item as u32).wrapping_mul(size));
                }
                // Computed outside the branch, which leaves one predicated store.
                let place = Place::at(arch::opaque(address));
                if is_kept || (V::HAS_REJECTS && batch.has(first + row)) {
                    place.set([values[row][item].assume_init()]);
                }
            });
            self.kept += field(totals, row);
        });
    }

    /// Writes the kept items from index `to` on, as far as the sink reaches. Many narrow ones go in words.
    ///
    /// # Safety
    ///
    /// The whole warp calls this after a barrier, and those indices are its own.
    #[inline(always)]
    pub(super) unsafe fn write_kept(&self, sink: &impl Sink<T>, to: u64) {
        let (warp, mut rest) = (self.warp, Part { start: 0, end: sink.room(to, self.kept) });
        // SAFETY: lanes take different items before the first word, then words, then items of the rest.
        unsafe {
            if const { matches!(size_of::<T>(), 1 | 2) } && rest.end >= 4 * LANES {
                with_sizes!(N = tuning::how_many(size_of::<T>(), 4), {
                    let is_aligned = |&rank: &u32| sink.is_aligned::<N>(to + u64::from(rank));
                    if let Some(start) = (0..N as u32).find(is_aligned) {
                        if warp.lane() < start {
                            sink.store::<1, false>(
                                to + u64::from(warp.lane()),
                                [self.kept_item(warp.lane())],
                            );
                        }
                        rest.start = Part { start, ..rest }.chunks_end::<N>();
                        each_lane(warp, Part { start, end: rest.start }, N as u32, |rank| {
                            let place = self.tile.place::<1>(self.part.start + rank);
                            sink.store::<N, true>(to + u64::from(rank), place.get_word());
                        });
                    }
                });
            }
            write_singly(warp, sink, (to, rest), |rank| self.kept_item(rank));
        }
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
    unsafe { write_singly(warp, sink, (to, Part { start: 0, end: sink.room(to, count) }), item) }
}
