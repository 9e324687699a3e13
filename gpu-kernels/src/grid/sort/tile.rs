//! What one block does with a tile: loads it, and orders it by a digit.

use super::order::{Orderer, Tag, Tags};
use super::share::{MAX_ROWS, Share};
use super::{BINS, COUNTERS, DIGIT_BITS, SortInto, Stride, THREADS};
use crate::arch::{self, unroll};
use crate::block::{Array, Layout, Storage};
use crate::grid::Grid;
use crate::grid::tuning::{max, min};
use crate::iter::{Batch, Rereadable, Source};
use crate::op::{Item, RadixKey, check_size, zeroed};

/// Tiles are as large as the registers allow. Where one tile's items of a bin end, the next tile's start,
/// as a rule within a sector of memory; and such a sector takes as long to write as six whole ones.
const MAX_TILE_BYTES: usize = 48 << 10;

/// With more tiles than this in a pass, each block prefetches one that is so many ahead.
const PREFETCHED_TILES: u32 = 512;
const TILES_AHEAD: u32 = 32;

/// Which tile a block moves, and by what.
#[derive(Clone, Copy)]
pub(super) struct Errand {
    pub(super) len: u64,
    pub(super) stride: Stride,
    pub(super) place: u32,
}

pub(super) struct SharedMemory<T> {
    /// Parked here while the tile is ordered, which takes nearly all registers.
    errand: Array<Errand>,
    storage: Storage<u64>,
    /// For each bin, what to add to a place in the ordered tile to get the index in the target.
    pub(super) displacements: Array<u64>,
    /// These three take turns in one room.
    orderer: Orderer,
    pub(super) items: Array<T>,
    pub(super) counters: Array<u32>,
    pub(super) layout: Layout,
}

impl<T: Item, S: Source<Item = T>, F: Fn(&T) -> Key, Key: RadixKey, K: Rereadable<T>>
    SortInto<S, F, K>
{
    /// Whether items pass through shared memory. Large ones fill whole sectors anyway.
    pub(super) const STAGES: bool = THREADS as usize * size_of::<T>() <= MAX_TILE_BYTES;
    /// For larger items it does not pay: their tiles crowd the cache as it is.
    const PREFETCHES: bool = size_of::<T>() <= 4;
    pub(super) const ROWS: u32 = {
        let rows =
            min(max(MAX_TILE_BYTES / (THREADS as usize * size_of::<T>()), 1), MAX_ROWS) as u32;
        rows - rows % Share::band(rows)
    };

    pub(super) const SHARED: SharedMemory<T> = {
        check_size::<T>();
        let (_, mut layout) = Grid::shared_header();
        // SAFETY: these are the plan's resources.
        let storage = unsafe { Storage::new(&mut layout, THREADS) };
        let (errand, displacements) = (layout.array(1), layout.array(BINS));
        let staged =
            if Self::STAGES { (THREADS * Self::ROWS) as usize * size_of::<T>() } else { 0 };
        let bytes = max(max(staged, Orderer::bytes(Self::ROWS) as usize), 4 * COUNTERS as usize);
        let room = layout.array(bytes as u32);
        let (orderer, items, counters) = (Orderer::within(room), room.view(0), room.view(0));
        SharedMemory { errand, storage, displacements, orderer, items, counters, layout }
    };

    /// The index of a tile's first item, and the number of its items.
    #[inline(always)]
    pub(super) fn cut(len: u64, portion: u32, place: u32) -> (u64, u32) {
        let tile_len = u64::from(THREADS * Self::rows(len));
        let first = (u64::from(portion) * Self::PORTION_TILES + u64::from(place)) * tile_len;
        (first, len.saturating_sub(first).min(tile_len) as u32)
    }

    /// Moves this block's tile by the `stride`'s digit, or sorts an input of one tile by every digit.
    ///
    /// # Safety
    ///
    /// As for [`Plan::execute`](crate::grid::Plan::execute), in the pass of that stride.
    #[inline(always)]
    pub(super) unsafe fn move_tile(&self, grid: &Grid, len: u64, stride: Stride) {
        let (block, Stride { digit, portion }) = (grid.block, stride);
        // SAFETY: each tile is one block's, and so is its row of the next board. A tile that is alone is
        // read before it is written. Barriers lie between parking the errand and reading it.
        unsafe {
            let moved = || self.buffer(grid, len, digit);
            if Self::PREFETCHES && block.thread() == 0 && arch::block_count() > PREFETCHED_TILES {
                let (first, count) = Self::cut(len, portion, arch::block_index() + TILES_AHEAD);
                match digit {
                    _ if count == 0 => {}
                    0 => self.sort.source.prefetch(first, count),
                    _ => moved().prefetch(first, count),
                }
            }
            let ((place, _), workspace) = (grid.check_in(), Self::workspace(grid, len));
            if !Self::is_one_tile(len) && place < workspace.tiles {
                workspace.board(grid.pass + 1).clear(place, block.thread());
            }
            let (first, filled @ 1..) = Self::cut(len, portion, place) else { return };
            let errand = Errand { len, stride, place };
            if block.thread() == 0 {
                Self::SHARED.errand.set(0, errand);
            }
            let share = Share::of(block, filled, Self::rows(len), Self::ROWS);
            let in_input = Self::in_input(grid, errand);
            let items = if digit == 0 {
                self.load(first, share)
            } else {
                moved().load(first, share, Self::ROWS)
            };
            let (tags, in_tile) = self.order_tile(grid, errand, (share, items), in_input);
            let errand = Self::SHARED.errand.get(0);
            Self::displace(grid, errand, in_tile);
            block.sync_or_exit();
            self.write_tile(grid, errand, &tags);
        }
    }

    /// Stages the items, and sets the displacements as for the first tile. Returns this thread's tags of
    /// the ordered tile, and the tile's items of this thread's bin.
    ///
    /// # Safety
    ///
    /// The whole block calls this, with its tile.
    #[inline(always)]
    unsafe fn order_tile(
        &self,
        grid: &Grid,
        errand: Errand,
        (share, mut items): (Share, [T; MAX_ROWS]),
        in_input: Option<u64>,
    ) -> (Tags, u32) {
        let SharedMemory { mut storage, displacements, orderer, items: staged, .. } = Self::SHARED;
        let mut digit = errand.stride.digit;
        // SAFETY: barriers separate the phases, and each bin is one thread's.
        unsafe {
            loop {
                arch::keep_loop_rolled();
                // If the compilers could tell that this is zero, they would compute every row's addresses
                // before the loop, and run out of registers.
                let zero = arch::opaque(digit) >> DIGIT_BITS;
                let (block, share) = (grid.block.moved_by(zero), share.moved_by(zero));
                let mut tags = self.tags(share, &items, digit);
                let in_tile = orderer.count(block, share, &tags);
                if in_input.is_some() {
                    Self::look_back(grid, Self::SHARED.errand.get(0)).send_count(in_tile);
                }
                let counts = (in_tile, in_input.unwrap_or(in_tile.into()));
                let (start, start_in_input) = orderer.lay_out(block, &mut storage, counts);
                displacements.set(block.thread(), start_in_input.wrapping_sub(start.into()));
                orderer.order(block, share, &mut tags, in_tile);
                if const { Self::STAGES } {
                    share.each_place(
                        #[inline(always)]
                        |row| staged.set(share.index(row), items[row]),
                        |_, ()| {},
                    );
                }
                digit += 1;
                if in_input.is_some() || digit == self.sort.digits() {
                    return (tags, in_tile);
                }
                block.sync();
                items = [T::from_wire(zeroed()); MAX_ROWS];
                share.each_place(
                    #[inline(always)]
                    |row| staged.get(tags[row].index()),
                    #[inline(always)]
                    |row, item| items[row] = item,
                );
                block.sync();
            }
        }
    }

    /// This thread's items of the tile at `first` in the source.
    ///
    /// # Safety
    ///
    /// The tile is this block's.
    #[inline(always)]
    unsafe fn load(&self, first: u64, share: Share) -> [T; MAX_ROWS] {
        let mut items = [T::from_wire(zeroed()); MAX_ROWS];
        unroll!(MAX_ROWS / 8, |part| if 8 * part < Self::ROWS as usize {
            // SAFETY: the caller's promise.
            unsafe {
                let rows = share.rows_from(first, 8 * part);
                let batch = Batch::<S, 1, 8>::load(&self.sort.source, rows);
                unroll!(8, |row| if batch.has(row) {
                    items[8 * part + row] = batch.items(row)[0];
                });
            }
        });
        items
    }

    /// The key is called once for each item, so it gets one place whatever the key does.
    #[inline(always)]
    fn tags(&self, share: Share, items: &[T; MAX_ROWS], digit: u32) -> Tags {
        let (bits, mut tags) = (self.sort.digit(digit), Tag::none());
        share.each_place(
            #[inline(always)]
            |row| if share.has(row) { bits.bin((self.sort.key)(&items[row])) } else { BINS - 1 },
            #[inline(always)]
            |row, bin| tags[row] = Tag::new(bin, share.index(row)),
        );
        tags
    }
}
