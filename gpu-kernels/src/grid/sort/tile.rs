//! What one block does with a tile: orders it by a digit, and moves it to its place.

use super::bin_look_back::BinLookBack;
use super::rank::{Rank, Ranker};
use super::{BINS, COUNTERS, Counts, PORTION_TILES, SortInto, THREADS};
use crate::arch::{self, unroll};
use crate::block::{Array, Block, Layout, Storage};
use crate::fault::Fault;
use crate::grid::Grid;
use crate::grid::tuning::{max, min};
use crate::iter::{Batch, Rereadable, Rows, Source};
use crate::op::{Item, RadixKey, check_size, zeroed};
use crate::thread;
use crate::warp::LANES;

const MAX_ROWS: usize = 16;
/// More rows than these are quicker in several blocks and launches.
pub(super) const ONE_TILE_ROWS: usize = 8;
/// With the counters, this fits in the 64 KiB of the oldest GPUs.
const MAX_TILE_BYTES: usize = 48 << 10;
/// A tile's count shares a word with the whole input's, so that one scan serves both.
const TILE_COUNT_SHIFT: u32 = 48;

pub(super) struct SharedMemory<T> {
    storage: Storage<u64>,
    ranker: Ranker,
    /// For each bin, what to add to a place in the ordered tile to get the index in the target.
    displacements: Array<u64>,
    /// For each bin, where it starts in the ordered tile and how many items it has.
    extents: Array<[u16; 2]>,
    items: Array<T>,
    /// In the first pass, in the room of the items.
    pub(super) counters: Array<u32>,
    pub(super) layout: Layout,
}

impl<T: Item, S: Source<Item = T>, F: Fn(&T) -> Key, Key: RadixKey, K: Rereadable<T>>
    SortInto<S, F, K>
{
    /// Whether a tile is ordered in shared memory, so that neighbouring lanes write neighbouring
    /// items. Large ones fill whole sectors anyway.
    pub(super) const STAGES: bool = THREADS as usize * size_of::<T>() <= MAX_TILE_BYTES;
    pub(super) const ROWS: u32 = {
        let rows = MAX_TILE_BYTES / (THREADS as usize * size_of::<T>());
        min(max(rows, 1), MAX_ROWS) as u32
    };

    pub(super) const SHARED: SharedMemory<T> = {
        check_size::<T>();
        let (_, mut layout) = Grid::shared_header();
        // SAFETY: these are the plan's resources.
        let storage = unsafe { Storage::new(&mut layout, THREADS) };
        let ranker = Ranker::new(&mut layout);
        let (displacements, extents) = (layout.array(BINS), layout.array(BINS));
        let tile_words = if Self::STAGES {
            (THREADS * Self::ROWS * size_of::<T>() as u32).div_ceil(4)
        } else {
            0
        };
        let counters = layout.array(if tile_words > COUNTERS { tile_words } else { COUNTERS });
        SharedMemory {
            storage,
            ranker,
            displacements,
            extents,
            items: counters.view(0),
            counters,
            layout,
        }
    };

    /// Sorts an input of one tile by every digit.
    ///
    /// # Safety
    ///
    /// As for [`Plan::execute`](crate::grid::Plan::execute), in the first pass.
    #[inline(always)]
    pub(super) unsafe fn sort_one_tile(&self, grid: &Grid, len: u32) {
        let (block, SharedMemory { mut storage, ranker, items: staged, .. }) =
            (grid.block, Self::SHARED);
        // SAFETY: one block has the tile, and reads it all before it writes. A barrier follows each
        // staging, and ordering has one before it stages again.
        unsafe {
            if grid.check_in().0 > 0 {
                return;
            }
            let share = Share::of(block, len, len.div_ceil(THREADS));
            let mut items = self.load::<ONE_TILE_ROWS>(share.rows_from(0));
            for digit in 0..self.sort.digits() {
                arch::keep_loop_rolled();
                let ranks = self.rank(block, share, &items, digit);
                Self::lay_out(block, &mut storage, share.count_in_bin(block, ranker), 0);
                Self::stage(block, share, &items, &ranks);
                block.sync();
                Self::each_row::<ONE_TILE_ROWS>(share, |row| {
                    items[row] = staged.get(share.index(row))
                });
            }
            let store = |row| self.sink.store::<1, false>(share.index(row).into(), [items[row]]);
            Self::each_row::<ONE_TILE_ROWS>(share, store);
        }
    }

    /// Moves this block's tile by the pass's digit.
    ///
    /// # Safety
    ///
    /// As for [`Plan::execute`](crate::grid::Plan::execute), in a later pass.
    #[inline(always)]
    pub(super) unsafe fn move_tile(&self, grid: &Grid, len: u64) {
        let (block, bin) = (grid.block, grid.block.thread());
        let SharedMemory { mut storage, ranker, displacements, extents, items: staged, .. } =
            Self::SHARED;
        let (digit, portion) = match Self::portions(len) as u32 {
            0 | 1 => (grid.pass - 1, 0),
            portions => ((grid.pass - 1) / portions, (grid.pass - 1) % portions),
        };
        let (digits, rows, counts) =
            (self.sort.digits(), Self::rows(len), grid.workspace().cast::<Counts>());
        let cut = |tile: u32| {
            let first =
                (u64::from(portion) * PORTION_TILES + u64::from(tile)) * u64::from(THREADS * rows);
            (first, len.saturating_sub(first).min(u64::from(THREADS * rows)) as u32)
        };
        // The last digit goes to the output, and the ones before it take turns.
        // SAFETY: the workspace has the copy if more than one digit is moved.
        let target = |digit: u32| unsafe {
            let copy = || self.sink.copy_in(counts.wrapping_add(1).cast(), len);
            if (digits - digit) % 2 == 1 { self.sink.alias() } else { copy() }
        };
        if digit >= digits {
            return;
        }

        // SAFETY: each tile is one block's, and barriers separate the phases. Keys may change from
        // call to call, so each bin is checked against its count, and each item against its bin. Then
        // every index of the target is written once.
        unsafe {
            match cut(arch::block_index()) {
                (first, count @ 1..) if bin == 0 && digit == 0 => {
                    self.sort.source.prefetch(first, count)
                }
                (first, count @ 1..) if bin == 0 => target(digit - 1).prefetch(first, count),
                _ => {}
            }
            let (place, mailbox) = grid.check_in();
            let (first, filled @ 1..) = cut(place) else { return };
            let share = Share::of(block, filled, rows);
            let items = if digit == 0 {
                self.load::<MAX_ROWS>(share.rows_from(first))
            } else {
                let (from, mut items) = (target(digit - 1), [T::from_wire(zeroed()); MAX_ROWS]);
                let reread = |row| items[row] = from.reread(share.rows_from(first).first_of(row));
                Self::each_row::<MAX_ROWS>(share, reread);
                items
            };

            let ranks = self.rank(block, share, &items, digit);
            let (in_tile, mut in_input) = (share.count_in_bin(block, ranker), 0);
            let look_back = BinLookBack { mailbox, tile: place, bin };
            if bin < BINS {
                if !Grid::is_one_block() {
                    look_back.send_count(in_tile);
                }
                in_input = arch::load_global::<_, false>(
                    &raw const (*counts).bins[digit as usize][bin as usize],
                );
            }
            let (start, start_in_input) = Self::lay_out(block, &mut storage, in_tile, in_input);
            Self::stage(block, share, &items, &ranks);

            if bin < BINS {
                let carried = |portion: u32| {
                    &raw mut (*counts).earlier_portions[portion as usize % 2][bin as usize]
                };
                let mut before =
                    if portion > 0 { arch::load_global::<u64, false>(carried(portion)) } else { 0 };
                before += u64::from(look_back.count_before(in_tile));
                if u64::from(place) == PORTION_TILES - 1 {
                    arch::store_global::<u64, false>(
                        carried(portion + 1),
                        before + u64::from(in_tile),
                    );
                }
                if before + u64::from(in_tile) > in_input {
                    Fault::ChangedKey.raise();
                }
                displacements.set(bin, (start_in_input + before).wrapping_sub(start.into()));
                extents.set(bin, [start as u16, in_tile as u16]);
            }
            block.sync_or_exit();

            let (to, bits) = (target(digit), self.sort.digit(digit));
            let write = |bin: u32, place: u32, item: T| {
                let [start, count] = extents.get(bin).map(u32::from);
                if place.wrapping_sub(start) >= count {
                    Fault::ChangedKey.raise();
                }
                to.store::<1, false>(displacements.get(bin).wrapping_add(place.into()), [item]);
            };
            unroll!(Self::ROWS as usize, |row| if const { Self::STAGES } {
                let place = row as u32 * THREADS + block.thread();
                if place < filled {
                    let item = staged.get(place);
                    write(bits.bin((self.sort.key)(&item)), place, item);
                }
            } else if share.has(row) {
                write(ranks[row].bin(), ranker.place(block, ranks[row]), items[row]);
            });
        }
    }

    /// Calls `visit` with each of `R` rows in which this thread has an item.
    #[inline(always)]
    fn each_row<const R: usize>(share: Share, mut visit: impl FnMut(usize)) {
        unroll!(min(R, Self::ROWS as usize), |row| if share.has(row) {
            visit(row);
        });
    }

    /// # Safety
    ///
    /// The rows are this thread's in the source.
    #[inline(always)]
    unsafe fn load<const R: usize>(&self, rows: Rows) -> [T; R] {
        let rows = Rows { count: rows.count.min(Self::ROWS), ..rows };
        // SAFETY: the caller's promise.
        unsafe {
            let batch = Batch::<S, 1, R>::load(&self.sort.source, rows);
            let has = |row| row < Self::ROWS as usize && batch.has(row);
            thread::array(|row| if has(row) { batch.items(row)[0] } else { T::from_wire(zeroed()) })
        }
    }

    /// Ranks the items by a digit. Ranks come from the bins that were really given, so each item gets
    /// its own place in the ordered tile whatever the key does.
    ///
    /// # Safety
    ///
    /// The whole block calls this.
    #[inline(always)]
    unsafe fn rank<const R: usize>(
        &self,
        block: Block,
        share: Share,
        items: &[T; R],
        digit: u32,
    ) -> [Rank; R] {
        let (ranker, bits) = (Self::SHARED.ranker, self.sort.digit(digit));
        let mut ranks = [Rank::default(); R];
        // SAFETY: the caller's promise.
        unsafe {
            ranker.clear(block);
            unroll!(min(R, Self::ROWS as usize), |row| if (row as u32) < share.rows {
                // Missing items go to the end of the last bin.
                let bin =
                    if share.has(row) { bits.bin((self.sort.key)(&items[row])) } else { BINS - 1 };
                ranks[row] = ranker.rank(block, bin);
            });
        }
        block.sync_or_exit();
        ranks
    }

    /// Places the bins, given the items of this thread's bin in the tile and in the whole input.
    /// Returns where that bin starts in either, once ordered.
    ///
    /// # Safety
    ///
    /// The whole block calls this, after ranking.
    #[inline(always)]
    unsafe fn lay_out(
        block: Block,
        storage: &mut Storage<u64>,
        in_tile: u32,
        in_input: u64,
    ) -> (u32, u64) {
        let both = u64::from(in_tile) << TILE_COUNT_SHIFT | in_input;
        let ([starts], _) = block.exclusive_scan(storage, 0, [both], u64::wrapping_add);
        let start = (starts >> TILE_COUNT_SHIFT) as u32;
        if block.thread() < BINS {
            // SAFETY: the scan has a barrier, and so has the end of this.
            unsafe { Self::SHARED.ranker.lay_out(block.thread(), start) }
        }
        block.sync();
        (start, starts % (1 << TILE_COUNT_SHIFT))
    }

    /// # Safety
    ///
    /// The bins have been laid out.
    #[inline(always)]
    unsafe fn stage<const R: usize>(block: Block, share: Share, items: &[T; R], ranks: &[Rank; R]) {
        let SharedMemory { ranker, items: staged, .. } = Self::SHARED;
        if const { Self::STAGES } {
            // SAFETY: each item has its own place.
            Self::each_row::<R>(share, |row| unsafe {
                staged.set(ranker.place(block, ranks[row]), items[row])
            });
        }
    }
}

/// One thread's items of a tile. A warp's rows are consecutive, and so are the lanes' items in a row.
#[derive(Clone, Copy)]
struct Share {
    first: u32,
    /// The rows that every thread takes part in, and those in which this one has an item.
    rows: u32,
    count: u32,
    /// The items that the tile lacks.
    missing: u32,
}

impl Share {
    #[inline(always)]
    fn of(block: Block, filled: u32, rows: u32) -> Self {
        let first = block.warp_index() * LANES * rows + block.warp().lane();
        let count = filled.saturating_sub(first).div_ceil(LANES).min(rows);
        Self { first, rows, count, missing: THREADS * rows - filled }
    }

    #[inline(always)]
    fn has(self, row: usize) -> bool {
        (row as u32) < self.count
    }

    #[inline(always)]
    fn index(self, row: usize) -> u32 {
        self.first + row as u32 * LANES
    }

    #[inline(always)]
    fn rows_from(self, tile: u64) -> Rows {
        Rows { first: tile + u64::from(self.first), stride: LANES.into(), count: self.count }
    }

    /// The tile's items in the bin of this thread's index.
    ///
    /// # Safety
    ///
    /// They have been ranked.
    #[inline(always)]
    unsafe fn count_in_bin(self, block: Block, ranker: Ranker) -> u32 {
        let bin = block.thread();
        let missing = if bin == BINS - 1 { self.missing } else { 0 };
        // SAFETY: the caller's promise.
        if bin < BINS { (unsafe { ranker.count(bin) }) - missing } else { 0 }
    }
}
