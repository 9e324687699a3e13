//! Orders a tile by one digit, keeping the order of equal ones.
//!
//! What is ordered is a [`Tag`] for each item. Each warp counts its bins, a scan turns the counts into
//! places, and each tag draws its place with one atomic addition. That is several times cheaper than
//! finding the lanes that share a bin by votes, but nothing promises that such lanes draw in lane
//! order. They do on the GPUs that we have tried; the result is checked, and mended if they did not.

use core::hint::select_unpredictable;

use super::share::{Band, MAX_ROWS, Share, each_row};
use super::{BINS, THREADS};
use crate::arch::{self, unroll};
use crate::block::{Array, Block, Storage};
use crate::thread;
use crate::warp::{LANES, Warp};

const WARPS: u32 = THREADS / LANES;
/// A tile's count shares a word with the whole input's, so that one scan serves both.
const TILE_COUNT_SHIFT: u32 = 48;
/// A tile is crowded if a bin has more than one in so many of its items.
const CROWDED_SHARE: u32 = 16;

/// An item's bin and its index in the tile. Tags compare as their items are to be ordered.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(super) struct Tag(u32);

pub(super) type Tags = [Tag; MAX_ROWS];

impl Tag {
    /// Tags for no items. If they were known to be zero, each way out of a loop over rows would set them.
    #[inline(always)]
    pub(super) fn none() -> Tags {
        let mut tags = [Self(0); MAX_ROWS];
        each_row(
            MAX_ROWS as u32,
            #[inline(always)]
            |row| tags[row] = Self(arch::opaque(0)),
        );
        tags
    }

    #[inline(always)]
    pub(super) fn new(bin: u32, index: u32) -> Self {
        Self(arch::opaque((arch::opaque(bin) << 22) + index))
    }

    #[inline(always)]
    pub(super) fn index(self) -> u32 {
        self.0 & 0xffff
    }

    /// Its bin's address in a table. The bits below the bin are clear, so this is one instruction.
    #[inline(always)]
    pub(super) fn entry<E: Copy>(self, table: Array<E>) -> u32 {
        table.address(0) + (arch::opaque(self.0) >> const { 22 - size_of::<E>().ilog2() })
    }

    /// The same for the tags that draw from one counter in one instruction.
    #[inline(always)]
    fn draw(self) -> u32 {
        self.0 / LANES
    }
}

/// The shared memory in which tags are ordered.
#[derive(Clone, Copy)]
pub(super) struct Orderer {
    /// Each warp's count of each bin, and later its next place in that bin.
    counters: Array<u32>,
    ordered: Array<Tag>,
}

impl Orderer {
    pub(super) const fn bytes(rows: u32) -> u32 {
        4 * (WARPS * BINS + THREADS * rows)
    }

    pub(super) const fn within(memory: Array<u8>) -> Self {
        Self { counters: memory.view(0), ordered: memory.view(4 * WARPS * BINS) }
    }

    /// Counts the tags, and returns the tile's count of the bin of this thread's index.
    ///
    /// # Safety
    ///
    /// The whole block calls this, when no thread needs what the memory held. The bins exist, and
    /// places with no item are in the last.
    #[inline(always)]
    pub(super) unsafe fn count(self, block: Block, share: Share, tags: &Tags) -> u32 {
        let (own, bin) = (block.warp_index() * BINS, block.thread());
        let mut count = 0;
        // SAFETY: until the block's barrier, each warp keeps to its own counters.
        unsafe {
            unroll!((BINS / LANES / 4) as usize, |part| {
                let index = own / 4 + part as u32 * LANES + block.warp().lane();
                self.counters.view::<[u32; 4]>(0).set(index, [0; 4]);
            });
            block.warp().sync_or_exit();
            share.each_place(
                #[inline(always)]
                |row| arch::increment_shared(tags[row].entry(self.counters.view::<u32>(4 * own))),
                |_, ()| {},
            );
            block.sync_or_exit();
            unroll!(WARPS as usize, |warp| count += self.counters.get(warp as u32 * BINS + bin));
        }
        count - if bin == BINS - 1 { share.places - share.filled } else { 0 }
    }

    /// Places the bins, given the items of this thread's bin in the tile and in the whole input.
    /// Returns where that bin starts in either, once ordered.
    ///
    /// # Safety
    ///
    /// The whole block calls this, after [counting](Self::count).
    #[inline(always)]
    pub(super) unsafe fn lay_out(
        self,
        block: Block,
        storage: &mut Storage<u64>,
        (in_tile, in_input): (u32, u64),
    ) -> (u32, u64) {
        let both = u64::from(in_tile) << TILE_COUNT_SHIFT | in_input;
        let ([starts], _) = block.exclusive_scan(storage, 0, [both], u64::wrapping_add);
        let (bin, start) = (block.thread(), (starts >> TILE_COUNT_SHIFT) as u32);
        // SAFETY: each bin is one thread's, up to the barrier that starts the ordering.
        unsafe {
            let counter = |warp: usize| warp as u32 * BINS + bin;
            let counts: [_; WARPS as usize] =
                thread::array(|warp| self.counters.get(counter(warp)));
            let places = thread::exclusive_scan(start, counts, |a, b| a + b);
            unroll!(WARPS as usize, |warp| self.counters.set(counter(warp), places[warp]));
        }
        (start, starts % (1 << TILE_COUNT_SHIFT))
    }

    /// Replaces the tags by those at the same places of the ordered tile. After it, the memory is free.
    ///
    /// # Safety
    ///
    /// The whole block calls this, with the tags that it has counted and [laid out](Self::lay_out), and
    /// the tile's items of this thread's bin.
    #[inline(always)]
    pub(super) unsafe fn order(self, block: Block, share: Share, tags: &mut Tags, in_tile: u32) {
        let is_crowded = block.count(in_tile > share.filled / CROWDED_SHARE) > 0;
        // SAFETY: the caller's promise. Barriers separate placing, reading and mending.
        unsafe {
            self.place(block, share, tags, is_crowded);
            loop {
                arch::keep_loop_rolled();
                block.sync();
                let mut is_wrong = false;
                share.each_place(
                    #[inline(always)]
                    |row| {
                        let place = share.index(row);
                        let before = if row == 0 { place.saturating_sub(1) } else { place - 1 };
                        (self.ordered.get(before), self.ordered.get(place))
                    },
                    #[inline(always)]
                    |row, (before, tag)| (tags[row], is_wrong) = (tag, is_wrong | (before > tag)),
                );
                if block.count(is_wrong) == 0 {
                    break;
                }
                self.mend(block, share.places);
            }
        }
    }

    #[inline(always)]
    unsafe fn place(self, block: Block, share: Share, tags: &Tags, is_crowded: bool) {
        let (warp, counters) = (block.warp(), self.counters.view(4 * BINS * block.warp_index()));
        // SAFETY: the counters are this warp's, and give each tag a place of its own. Its barriers
        // keep the rows in order.
        unsafe {
            let put = |row: usize, place| self.ordered.set(place, tags[row]);
            if is_crowded {
                share.each_band(
                    #[inline(always)]
                    |band| _ = draw_together(warp, counters, tags, band).map(put),
                );
            } else {
                share.each_place(
                    #[inline(always)]
                    |row| {
                        warp.sync();
                        arch::draw_shared(tags[row].entry(counters), 1)
                    },
                    put,
                );
            }
        }
    }

    /// The tags of one draw lie side by side. The thread that finds the first puts them in lane order.
    #[inline(always)]
    unsafe fn mend(self, block: Block, places: u32) {
        for row in 0..places.div_ceil(THREADS) {
            arch::keep_loop_rolled();
            let (mut place, mut draw, mut lanes) = (row * THREADS + block.thread(), 0, 0u32);
            // SAFETY: barriers separate reading and writing, and each draw is one thread's.
            unsafe {
                if place < places {
                    draw = self.ordered.get(place).draw();
                    let is_first = place == 0 || self.ordered.get(place - 1).draw() != draw;
                    let mut next = place;
                    while is_first && next < places && self.ordered.get(next).draw() == draw {
                        arch::keep_loop_rolled();
                        lanes |= 1 << (self.ordered.get(next).0 % LANES);
                        next += 1;
                    }
                }
                block.sync();
                while lanes != 0 {
                    arch::keep_loop_rolled();
                    self.ordered.set(place, Tag(draw * LANES + lanes.trailing_zeros()));
                    (place, lanes) = (place + 1, lanes & (lanes - 1));
                }
                block.sync();
            }
        }
    }
}

/// Draws a band's places. Additions to one counter queue up, so the first lane draws for all that share
/// its bin. Once a digit has brought equal keys together, that is often the whole warp.
///
/// # Safety
///
/// The whole warp calls this, with its own counters.
#[inline(always)]
unsafe fn draw_together(
    warp: Warp,
    counters: Array<u32>,
    tags: &Tags,
    band: Band<()>,
) -> Band<u32> {
    let lane = warp.lane();
    // Its followers add nothing, each to another counter. A branch would cost more.
    let idle = (counters.address(lane), 0);
    let leaders = band.map(
        #[inline(always)]
        |row, ()| warp.shuffle(tags[row].entry(counters), 0),
    );
    let crowds = leaders.map(
        #[inline(always)]
        |row, leader| warp.ballot(tags[row].entry(counters) == leader),
    );
    let draws = crowds.map(
        #[inline(always)]
        |row, crowd| {
            let follows = crowd & !1 & 1 << lane != 0;
            let count = select_unpredictable(lane == 0, crowd.count_ones(), 1);
            let (at, count) =
                select_unpredictable(follows, idle, (tags[row].entry(counters), count));
            warp.sync();
            let rank = (crowd & !(u32::MAX << lane)).count_ones();
            // SAFETY: the caller's promise.
            (follows, rank, unsafe { arch::draw_shared(at, count) })
        },
    );
    draws.map(
        #[inline(always)]
        |_, (follows, rank, drawn)| {
            select_unpredictable(follows, warp.shuffle(drawn, 0) + rank, drawn)
        },
    )
}
