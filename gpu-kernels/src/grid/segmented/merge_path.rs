//! Shares items and segments out evenly, whatever the segments' lengths.
//!
//! The *path* takes the items in order, and each offset just before the item that it names: there a
//! segment *ends*. Work is cut by steps along it, so a run of empty segments is shared out as a long
//! segment is.

use crate::arch;
use crate::fault::Fault;
use crate::iter::{Extent, Pure, Source, item_at};
use crate::op::Integer;
use crate::warp::{LANES, Warp};

/// The items and the offsets that lie before some step of the path.
#[derive(Clone, Copy)]
pub(super) struct Point {
    pub(super) items: u64,
    pub(super) ends: u64,
}

impl Point {
    /// Checks that the point of a later step is no earlier, as it can be if the offsets fall.
    #[inline(always)]
    pub(super) fn precedes(self, later: Self) -> Result<(), Fault> {
        (self.items <= later.items && self.ends <= later.ends)
            .then_some(())
            .ok_or(Fault::BadOffsets)
    }
}

/// The path through `items` items and `ends` offsets.
#[derive(Clone, Copy)]
pub(super) struct Path {
    pub(super) items: u64,
    ends: u64,
}

impl Path {
    #[inline(always)]
    pub(super) fn new(items: Extent, offsets: &impl Source) -> Result<Self, Fault> {
        let ends = offsets.extent()?.len;
        if items.len.max(ends) > i64::MAX as u64 {
            return Err(Fault::TooLong);
        }
        Ok(Self { items: items.len, ends })
    }

    #[inline(always)]
    pub(super) fn steps(self) -> u64 {
        self.items + self.ends
    }

    #[inline(always)]
    pub(super) fn segments(self) -> u64 {
        self.ends.saturating_sub(1)
    }

    /// The first and the number of the items in `count` steps, if all segments are equally long.
    #[inline(always)]
    pub(super) fn guess_items(self, step: u64, count: u32) -> (u64, u32) {
        let guess = |step: u64| step.saturating_sub(self.guess_ends(step)).min(self.items);
        let first = guess(step);
        (first, guess(step + u64::from(count)).saturating_sub(first) as u32)
    }

    /// The ends before `step`, if all segments are equally long.
    #[inline(always)]
    fn guess_ends(self, step: u64) -> u64 {
        (step as f64 * (self.ends as f64 / self.steps() as f64)) as u64
    }

    /// The point at `step`. It is within the path even if the offsets fall.
    ///
    /// The lanes probe 32 ends at a time: first around the guess, then evenly over what is left.
    ///
    /// # Safety
    ///
    /// The whole warp calls this, with a step of the path.
    #[inline(always)]
    pub(super) unsafe fn locate(
        self,
        warp: Warp,
        offsets: &impl Pure<Item: Integer>,
        step: u64,
    ) -> Point {
        let (mut low, mut high) = (step.saturating_sub(self.items), step.min(self.ends));
        let guess = self.guess_ends(step).saturating_sub(u64::from(LANES / 2));
        let (mut first, mut stride) = (guess.max(low), 1);
        while low < high {
            arch::keep_loop_rolled();
            let last = high - 1;
            let probe = |lane: u32| last.min(first + u64::from(lane) * stride);
            let index = probe(warp.lane());
            // SAFETY: the offset exists.
            let end = unsafe { item_at(offsets, index) }.to_index();
            let passed = warp.ballot(end < step - index).trailing_ones();
            if passed < LANES {
                high = probe(passed);
            }
            if passed > 0 {
                low = high.min(probe(passed - 1) + 1);
            }
            stride = (high - low).div_ceil(LANES.into());
            first = (low + stride).saturating_sub(1);
        }
        Point { items: step - low, ends: low }
    }
}
