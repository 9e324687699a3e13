//! Shares items and segments out evenly, whatever the segments' lengths.
//!
//! The *path* takes the items in order, and each segment's end after its last item. A tile is a fixed
//! number of steps along it, so a run of empty segments is shared out as a long segment is.

use crate::arch;
use crate::iter::{Pure, item_at};
use crate::op::Integer;
use crate::warp::{LANES, Warp};

/// The items and the segments' ends that lie before some step of the path.
#[derive(Clone, Copy)]
pub(super) struct Point {
    pub(super) items: u64,
    pub(super) ends: u64,
}

/// The path through `items` items and `segments` segments.
#[derive(Clone, Copy)]
pub(super) struct Path {
    pub(super) items: u64,
    pub(super) segments: u64,
}

impl Path {
    #[inline(always)]
    pub(super) fn steps(self) -> u64 {
        self.items.saturating_add(self.segments)
    }

    /// The ends before `step`, if all segments are equally long.
    #[inline(always)]
    pub(super) fn guess_ends(self, step: u64) -> u64 {
        (step as f64 * (self.segments as f64 / self.steps() as f64)) as u64
    }

    /// The point at `step`. It is within the path even if the offsets fall.
    ///
    /// The lanes probe 32 ends at a time: first around the guess, then evenly over what is left.
    ///
    /// # Safety
    ///
    /// The whole warp calls this, with a step of the path. There is an offset more than segments.
    #[inline(always)]
    pub(super) unsafe fn locate(
        self,
        warp: Warp,
        offsets: &impl Pure<Item: Integer>,
        step: u64,
    ) -> Point {
        let (mut low, mut high) = (step.saturating_sub(self.items), step.min(self.segments));
        let guess = self.guess_ends(step).saturating_sub(u64::from(LANES / 2));
        let (mut first, mut stride) = (guess.max(low), 1);
        while low < high {
            arch::keep_loop_rolled();
            let last = high - 1;
            let probe = |lane: u32| last.min(first + u64::from(lane) * stride);
            let segment = probe(warp.lane());
            // SAFETY: the segment exists.
            let end = unsafe { item_at(offsets, segment + 1) }.to_index();
            let passed = warp.ballot(end < step - segment).trailing_ones();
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
