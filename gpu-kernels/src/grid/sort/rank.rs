//! Orders a tile's items by one digit, keeping the order of equal ones.

use super::{BINS, THREADS};
use crate::arch::{self, unroll};
use crate::block::{Array, Block, Layout};
use crate::warp::LANES;

const WARPS: u32 = THREADS / LANES;

/// Each warp's count of each bin, and later where its items of that bin start.
#[derive(Clone, Copy)]
pub(super) struct Ranker(Array<u16>);

/// An item's bin, and how many items of that bin its warp has before it.
#[derive(Clone, Copy, Default)]
pub(super) struct Rank(u32);

impl Rank {
    #[inline(always)]
    pub(super) fn bin(self) -> u32 {
        self.0 >> 16
    }
}

impl Ranker {
    pub(super) const fn new(layout: &mut Layout) -> Self {
        Self(layout.array(WARPS * BINS))
    }

    /// # Safety
    ///
    /// The whole block calls this, when no thread needs the earlier counts of another warp.
    #[inline(always)]
    pub(super) unsafe fn clear(self, block: Block) {
        // SAFETY: each thread clears its share of its own warp's counters.
        unsafe { self.0.view::<[u16; (BINS / LANES) as usize]>(0).set(block.thread(), [0; _]) }
        block.warp().sync();
    }

    /// Ranks one row, in which each lane gives its item's bin.
    ///
    /// # Safety
    ///
    /// The whole warp calls this, for its rows in order, with bins that exist.
    #[inline(always)]
    pub(super) unsafe fn rank(self, block: Block, bin: u32) -> Rank {
        let (warp, counter) = (block.warp(), block.warp_index() * BINS + bin);
        // SAFETY: the counter is this warp's. All peers read it, then the last of them writes it.
        unsafe {
            let peers = arch::match_byte(bin);
            let below = !(u32::MAX << warp.lane());
            let before = u32::from(self.0.get(counter)) + (peers & below).count_ones();
            warp.sync();
            if peers & !below << 1 == 0 {
                self.0.set(counter, before as u16 + 1);
            }
            warp.sync();
            Rank(bin << 16 | before)
        }
    }

    /// # Safety
    ///
    /// A barrier has followed the ranking.
    #[inline(always)]
    pub(super) unsafe fn count(self, bin: u32) -> u32 {
        let mut count = 0;
        unroll!(WARPS as usize, |warp| {
            // SAFETY: the caller's promise.
            count += u32::from(unsafe { self.0.get(warp as u32 * BINS + bin) });
        });
        count
    }

    /// Turns a bin's counts into places, from `start`.
    ///
    /// # Safety
    ///
    /// One thread calls this for the bin, between two barriers.
    #[inline(always)]
    pub(super) unsafe fn lay_out(self, bin: u32, mut start: u32) {
        // SAFETY: the caller's promise.
        unroll!(WARPS as usize, |warp| unsafe {
            let counter = warp as u32 * BINS + bin;
            let count = self.0.get(counter);
            self.0.set(counter, start as u16);
            start += u32::from(count);
        });
    }

    /// Where an item goes in the ordered tile.
    ///
    /// # Safety
    ///
    /// A barrier has followed the laying out.
    #[inline(always)]
    pub(super) unsafe fn place(self, block: Block, rank: Rank) -> u32 {
        // SAFETY: the caller's promise.
        u32::from(unsafe { self.0.get(block.warp_index() * BINS + rank.bin()) }) + (rank.0 & 0xffff)
    }
}
