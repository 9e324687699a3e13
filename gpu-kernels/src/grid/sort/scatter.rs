//! Finds where the bins of an ordered tile belong, and writes them there.

use super::bin_look_back::BinLookBack;
use super::buffer::Buffer;
use super::order::Tags;
use super::share::Share;
use super::tile::{Errand, SharedMemory};
use super::tuples::Tuples;
use super::{SPREAD_TILES, SortInto, Stride};
use crate::arch;
use crate::fault::Fault;
use crate::grid::Grid;
use crate::iter::{Rereadable, Source, item_at};
use crate::op::{Garbage, Item, RadixKey};

impl<T: Item, S: Source<Item = T>, F: Fn(&T) -> Key, Key: RadixKey, K: Rereadable<T>>
    SortInto<S, F, K>
{
    /// The output's two arrays, if they hold whole pairs between passes. That pays once tiles are full.
    #[inline(always)]
    pub(super) fn borrowed_arrays(&self, len: u64) -> Option<[*mut u8; 2]> {
        let is_even = Buffer::<T, K>::JOINS_FIELDS && size_of::<T>() == 2 * K::FOOTPRINT.widest;
        // A sort that fails leaves one field's bits in the other's array.
        let can_mix = matches!(T::GARBAGE, Garbage::Valid);
        self.sink
            .two_arrays()
            .filter(|_| is_even && can_mix && len >= SPREAD_TILES * Self::TILE_LEN)
    }

    /// Where the items are once they have been moved by so many digits. The last goes to the output, and
    /// the ones before it take turns between the copy and the output's memory.
    ///
    /// # Safety
    ///
    /// As for [`Plan::execute`](crate::grid::Plan::execute). The workspace has the copy if more than one
    /// digit is moved.
    #[inline(always)]
    pub(super) unsafe fn buffer(&self, grid: &Grid, len: u64, moves: u32) -> Buffer<T, K> {
        let (moves_left, copy) = (self.sort.digits() - moves, Self::workspace(grid, len).copy());
        // SAFETY: the caller's promise.
        unsafe {
            match (moves_left % 2 == 1, self.borrowed_arrays(len).filter(|_| moves_left > 0)) {
                (true, _) if Buffer::<T, K>::JOINS_FIELDS => Buffer::Tuples(Tuples::within(copy)),
                (true, _) => Buffer::Fields(self.sink.copy_in(copy, len)),
                (false, Some(arrays)) => {
                    let rest = copy.wrapping_add(K::copy_bytes(len) as usize);
                    Buffer::Tuples(Tuples::across(arrays, rest, len, Self::TILE_LEN))
                }
                (false, None) => Buffer::Fields(self.sink.alias(0)),
            }
        }
    }

    /// The items of this thread's bin in the whole input, unless the tile is alone.
    ///
    /// # Safety
    ///
    /// The first pass has counted them.
    #[inline(always)]
    pub(super) unsafe fn in_input(grid: &Grid, Errand { len, stride, .. }: Errand) -> Option<u64> {
        let count = Self::workspace(grid, len).count(stride.digit, grid.block.thread());
        // SAFETY: the caller's promise.
        (!Self::is_one_tile(len)).then(|| unsafe { arch::load_global::<_, false>(count) })
    }

    #[inline(always)]
    pub(super) fn look_back(grid: &Grid, Errand { len, place, .. }: Errand) -> BinLookBack {
        let board = Self::workspace(grid, len).board(grid.pass);
        BinLookBack { board, tile: place, bin: grid.block.thread() }
    }

    /// Moves this thread's bin past the items that earlier tiles have of it. Keys may change from call to
    /// call, so it is checked against its count. Then every index of the target is written once.
    ///
    /// # Safety
    ///
    /// The whole block calls this, with its ordered tile.
    #[inline(always)]
    pub(super) unsafe fn displace(grid: &Grid, errand: Errand, in_tile: u32) {
        let (Errand { len, stride: Stride { portion, .. }, place }, bin) =
            (errand, grid.block.thread());
        let (workspace, displacements) = (Self::workspace(grid, len), Self::SHARED.displacements);
        let carried = |portion| workspace.count_before(portion, bin);
        // SAFETY: each bin is one thread's, and only a portion's last tile writes for the next.
        unsafe {
            let Some(in_input) = Self::in_input(grid, errand) else { return };
            let mut before =
                if portion > 0 { arch::load_global::<u64, false>(carried(portion)) } else { 0 };
            before += u64::from(Self::look_back(grid, errand).count_before(in_tile, grid.alarm));
            if u64::from(place) == Self::PORTION_TILES - 1 {
                arch::store_global::<u64, false>(carried(portion + 1), before + u64::from(in_tile));
            }
            if before + u64::from(in_tile) > in_input {
                Fault::ChangedKey.raise();
            }
            displacements.set(bin, displacements.get(bin).wrapping_add(before));
        }
    }

    /// # Safety
    ///
    /// The whole block calls this with its tags, after a barrier that follows the displacing.
    #[inline(always)]
    pub(super) unsafe fn write_tile(&self, grid: &Grid, errand: Errand, tags: &Tags) {
        let Errand { len, stride: Stride { digit, portion }, place } = errand;
        let SharedMemory { displacements, items: staged, .. } = Self::SHARED;
        let (first, filled) = Self::cut(len, portion, place);
        let share = Share::of(grid.block, filled, Self::rows(len), Self::ROWS);
        let moves = if Self::is_one_tile(len) { self.sort.digits() } else { digit + 1 };
        // SAFETY: the caller's promise. Items that are not staged are still where they were read.
        unsafe {
            self.buffer(grid, len, moves).store(
                share,
                tags,
                #[inline(always)]
                |tag| {
                    let index = first + u64::from(tag.index());
                    let item = match digit {
                        _ if const { Self::STAGES } => staged.get(tag.index()),
                        0 => item_at(&self.sort.source, index),
                        _ => self.buffer(grid, len, digit).item(first, index),
                    };
                    (item, arch::load_shared::<u64, true>(tag.entry(displacements)))
                },
            );
        }
    }
}
