//! Some consecutive warps of a block that reduce one segment together.

use crate::arch;
use crate::block::{Array, Block};
use crate::op::{Item, merge};
use crate::warp::LANES;

/// So many warps start at about the same time.
pub(super) const RESIDENT_WARPS: u64 = 3072;

/// This thread's team. All teams of a block are equally large.
#[derive(Clone, Copy)]
pub(super) struct Team {
    pub(super) block: Block,
    /// The base-2 logarithm of its warps.
    pub(super) warps_log2: u32,
}

impl Team {
    /// Whether so many teams of a size all start at about the same time.
    #[inline(always)]
    pub(super) fn start_together(teams: u64, warps_log2: u32) -> bool {
        teams <= RESIDENT_WARPS >> warps_log2
    }

    /// The base-2 logarithm of the warps, up to four, for each of so many teams that share some batches.
    /// While they start together, part of a batch pays for starting a warp. Otherwise it takes about two.
    #[inline(always)]
    pub(super) fn warps_log2(teams: u64, batches: u64) -> u32 {
        let pays = |warps_log2: u32| match Self::start_together(teams, warps_log2) {
            true => batches > teams << (warps_log2 - 1),
            false => batches / ((2 << warps_log2) - 1) > teams,
        };
        u32::from(pays(1)) + u32::from(pays(2))
    }

    /// Its index among the teams of all blocks, if its own has this `rank`.
    #[inline(always)]
    pub(super) fn index(self, rank: u32) -> u64 {
        let warps_before = u64::from(rank) * u64::from(self.block.warps());
        (warps_before + u64::from(self.block.warp_index())) >> self.warps_log2
    }

    /// The index of this thread's warp in it.
    #[inline(always)]
    pub(super) fn rank(self) -> u32 {
        self.block.warp_index() & ((1 << self.warps_log2) - 1)
    }

    /// Whether this is its last thread.
    #[inline(always)]
    pub(super) fn is_last(self) -> bool {
        self.block.warp().lane() == LANES - 1 && self.rank() + 1 == 1 << self.warps_log2
    }

    /// Combines its threads' values. Only the last gets the total.
    ///
    /// # Safety
    ///
    /// The whole block calls this. `totals` has a slot for each warp, which no thread is still reading.
    #[inline(always)]
    pub(super) unsafe fn reduce<A: Item>(
        self,
        totals: Array<Option<A>>,
        own: Option<A>,
        op: impl Fn(A, A) -> A,
    ) -> Option<A> {
        let (warp, warp_index) = (self.block.warp(), self.block.warp_index());
        let mut total = warp.inclusive_scan_some(own, &op);
        // SAFETY: one writer a slot, and the barrier comes before the reads.
        unsafe {
            if warp.lane() == LANES - 1 {
                totals.set(warp_index, total);
            }
            self.block.sync_or_exit();
            if !self.is_last() {
                return None;
            }
            for back in 1..=self.rank() {
                arch::keep_loop_rolled();
                total = merge(totals.get(warp_index - back), total, &op);
            }
        }
        total
    }
}
