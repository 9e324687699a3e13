//! What one block does with a tile: orders it by a digit, and moves it to its place.

use super::bin_look_back::BinLookBack;
use super::order::{Orderer, Tag, Tags};
use super::share::{MAX_ROWS, Share};
use super::{BINS, COUNTERS, Counts, SortInto, Stride, THREADS};
use crate::arch::{self, unroll};
use crate::block::{Array, Layout, Storage};
use crate::fault::Fault;
use crate::grid::Grid;
use crate::grid::tuning::{max, min};
use crate::iter::{Batch, Rereadable, Source, item_at};
use crate::op::{Item, RadixKey, check_size, zeroed};

/// With the rest, this fits in the 64 KiB of the oldest GPUs.
///
/// Tiles are as large as they can be. Where one tile's items of a bin end, the next tile's start, as a
/// rule within a sector of memory; and such a sector takes as long to write as six whole ones.
const MAX_TILE_BYTES: usize = 56 << 10;

pub(super) struct SharedMemory<T> {
    storage: Storage<u64>,
    /// For each bin, what to add to a place in the ordered tile to get the index in the target.
    displacements: Array<u64>,
    /// These three take turns in one room.
    orderer: Orderer,
    items: Array<T>,
    pub(super) counters: Array<u32>,
    pub(super) layout: Layout,
}

impl<T: Item, S: Source<Item = T>, F: Fn(&T) -> Key, Key: RadixKey, K: Rereadable<T>>
    SortInto<S, F, K>
{
    /// Whether items pass through shared memory. Large ones fill whole sectors anyway.
    pub(super) const STAGES: bool = THREADS as usize * size_of::<T>() <= MAX_TILE_BYTES;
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
        let displacements = layout.array(BINS);
        let staged =
            if Self::STAGES { (THREADS * Self::ROWS) as usize * size_of::<T>() } else { 0 };
        let bytes = max(max(staged, Orderer::bytes(Self::ROWS) as usize), 4 * COUNTERS as usize);
        let room = layout.array(bytes as u32);
        let (orderer, items, counters) = (Orderer::within(room), room.view(0), room.view(0));
        SharedMemory { storage, displacements, orderer, items, counters, layout }
    };

    /// Moves this block's tile by the `stride`'s digit, or sorts an input of one tile by every digit.
    ///
    /// # Safety
    ///
    /// As for [`Plan::execute`](crate::grid::Plan::execute), in the pass of that stride.
    #[inline(always)]
    pub(super) unsafe fn move_tile(
        &self,
        grid: &Grid,
        len: u64,
        Stride { mut digit, portion }: Stride,
    ) {
        let (block, bin) = (grid.block, grid.block.thread());
        let SharedMemory { mut storage, displacements, orderer, items: staged, .. } = Self::SHARED;
        let (digits, rows, is_alone) =
            (self.sort.digits(), Self::rows(len), Self::is_one_tile(len));
        let counts = grid.workspace().cast::<Counts>();
        // The last digit goes to the output, and the ones before it take turns.
        // SAFETY: the workspace has the copy if more than one digit is moved.
        let target = |digit: u32| unsafe {
            let copy = || self.sink.copy_in(counts.wrapping_add(1).cast(), len);
            if (digits - digit) % 2 == 1 { self.sink.alias() } else { copy() }
        };
        let moved = digit.checked_sub(1).map(target);

        // SAFETY: each tile is one block's, and barriers separate the phases. A tile that is alone is
        // read before it is written. Keys may change from call to call, so each bin is checked against
        // its count. Then every index of the target is written once.
        unsafe {
            let (place, mailbox) = grid.check_in();
            let tile = u64::from(portion) * Self::PORTION_TILES + u64::from(place);
            let first = tile * u64::from(THREADS * rows);
            let filled @ 1.. = len.saturating_sub(first).min((THREADS * rows).into()) as u32 else {
                return;
            };
            let share = Share::of(block, filled, rows, Self::ROWS);
            let counted = || &raw const (*counts).bins[digit as usize][bin as usize];
            let mut in_input = if is_alone { 0 } else { arch::load_global::<_, false>(counted()) };
            let mut items = self.load(moved.as_ref(), first, share);
            let look_back = BinLookBack { mailbox, tile: place, bin };

            let (tags, in_tile, (start, start_in_input)) = loop {
                arch::keep_loop_rolled();
                let share = share.in_turn(digit);
                let mut tags = self.tags(share, &items, digit);
                let in_tile = orderer.count(block, share, &tags);
                if is_alone {
                    in_input = in_tile.into();
                } else {
                    look_back.send_count(in_tile);
                }
                let starts = orderer.lay_out(block, &mut storage, share, (in_tile, in_input));
                orderer.order(block, share, &mut tags);
                if const { Self::STAGES } {
                    share.each_place(
                        #[inline(always)]
                        |row| staged.set(share.index(row), items[row]),
                        |_, ()| {},
                    );
                }
                if !is_alone || digit + 1 == digits {
                    break (tags, in_tile, starts);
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
                digit += 1;
            };

            let carried = |portion: u32| {
                &raw mut (*counts).earlier_portions[portion as usize % 2][bin as usize]
            };
            let mut before =
                if portion > 0 { arch::load_global::<u64, false>(carried(portion)) } else { 0 };
            before += u64::from(look_back.count_before(in_tile));
            if u64::from(place) == Self::PORTION_TILES - 1 {
                arch::store_global::<u64, false>(carried(portion + 1), before + u64::from(in_tile));
            }
            if before + u64::from(in_tile) > in_input {
                Fault::ChangedKey.raise();
            }
            displacements.set(bin, (start_in_input + before).wrapping_sub(start.into()));
            block.sync_or_exit();

            let to = target(digit);
            share.each_place(
                #[inline(always)]
                |row| {
                    let index = tags[row].index();
                    let item = match &moved {
                        _ if const { Self::STAGES } => staged.get(index),
                        _ if !share.has(row) => T::from_wire(zeroed()),
                        Some(moved) => moved.reread(first + u64::from(index)),
                        None => item_at(&self.sort.source, first + u64::from(index)),
                    };
                    (displacements.get(tags[row].bin()), item)
                },
                #[inline(always)]
                |row, (displacement, item)| {
                    if share.has(row) {
                        to.store::<1, false>(
                            share.rows_from(displacement, 0).first_of(row),
                            [item],
                        );
                    }
                },
            );
        }
    }

    /// This thread's items of the tile at `first`, from where they were last `moved` or else the source.
    ///
    /// # Safety
    ///
    /// The tile is this block's.
    #[inline(always)]
    unsafe fn load(&self, moved: Option<&K>, first: u64, share: Share) -> [T; MAX_ROWS] {
        let mut items = [T::from_wire(zeroed()); MAX_ROWS];
        // SAFETY: the caller's promise.
        unsafe {
            match moved {
                Some(moved) => share.each_item(
                    #[inline(always)]
                    |row| items[row] = moved.reread(share.rows_from(first, 0).first_of(row)),
                ),
                None => unroll!(MAX_ROWS / 8, |part| if 8 * part < Self::ROWS as usize {
                    let rows = share.rows_from(first, 8 * part);
                    let batch = Batch::<S, 1, 8>::load(&self.sort.source, rows);
                    unroll!(8, |row| if batch.has(row) {
                        items[8 * part + row] = batch.items(row)[0];
                    });
                }),
            }
        }
        items
    }

    /// The key is called once for each item, so it gets one place whatever the key does.
    #[inline(always)]
    fn tags(&self, share: Share, items: &[T; MAX_ROWS], digit: u32) -> Tags {
        let (bits, mut tags) = (self.sort.digit(if 0 == 1 { 3 - digit } else { digit }), Tag::NONE);
        share.each_place(
            #[inline(always)]
            |row| if share.has(row) { bits.bin((self.sort.key)(&items[row])) } else { BINS - 1 },
            #[inline(always)]
            |row, bin| tags[row] = Tag::new(bin, share.index(row)),
        );
        tags
    }
}
