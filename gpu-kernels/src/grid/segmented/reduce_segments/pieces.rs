//! How one warp goes through a stretch with few ends: it reduces its piece of each segment by itself.

use super::{ReduceSegments, Shares, Totals};
use crate::arch;
use crate::fault::Fault;
use crate::grid::Reduce;
use crate::grid::segmented::merge_path::Point;
use crate::iter::{Pure, Sink, item_at};
use crate::op::{Integer, Reducer, merge};
use crate::warp::{LANES, Warp};

/// A piece of more batches than these is cut once, to align the rest.
const MAX_UNALIGNED_BATCHES: u64 = 4;

impl<O: Pure<Item: Integer>, S: Pure, R: Reducer<S::Item>, K: Sink<R::Output>>
    ReduceSegments<O, S, R, K>
{
    /// Whether a stretch's pieces keep enough loads in flight.
    #[inline(always)]
    pub(super) fn has_few_ends(start: Point, end: Point) -> bool {
        end.ends - start.ends <= (end.items - start.items) / (Reduce::<S, R>::BATCH_LEN / 2) + 1
    }

    /// Writes all segments that end in a stretch, but the first. Fails the job unless the offsets rise
    /// from `start` to `end`. If there are teams, it skips their segments: all but the first and
    /// the open one, and perhaps those too.
    ///
    /// # Safety
    ///
    /// The whole warp calls this, with its own stretch of the path.
    #[inline(always)]
    pub(super) unsafe fn reduce_pieces(
        &self,
        warp: Warp,
        shares: Shares,
        (start, end): (Point, Point),
    ) -> Totals<R::Acc> {
        let (mut at, mut first) = (start, None);
        // SAFETY: the offsets exist, and each piece is checked to lie in the stretch.
        unsafe {
            let offset = core::convert::identity(
                #[inline(always)]
                |index| {
                    let own = item_at(&self.offsets, index);
                    warp.sync_or_exit();
                    warp.shuffle(own, 0).to_index()
                },
            );
            loop {
                arch::keep_loop_rolled();
                let is_open = at.ends == end.ends;
                let limit = if is_open { end.items } else { offset(at.ends) };
                if !(start.items <= at.items && at.items <= limit && limit <= end.items) {
                    Fault::BadOffsets.raise();
                }
                let is_own = self.is_left_by_teams(warp, shares, at.ends);
                let total = self.fold_piece(warp, if is_own { at.items } else { limit }, limit);
                if is_open {
                    return Totals { first, open: total };
                }
                if at.ends == start.ends {
                    first = is_own.then_some(total);
                } else if warp.lane() == 0 {
                    self.write(at.ends, total);
                }
                at = if shares.teams.is_some() {
                    Point { items: offset(end.ends - 1), ends: end.ends }
                } else {
                    Point { items: limit, ends: at.ends + 1 }
                };
            }
        }
    }

    /// The total of the items from `start` to `end`.
    ///
    /// # Safety
    ///
    /// The whole warp calls this, and the items are its own.
    #[inline(always)]
    unsafe fn fold_piece(&self, warp: Warp, mut start: u64, end: u64) -> Option<R::Acc> {
        let op = |left, right| self.reduce.reducer.combine(left, right);
        let mut total = None;
        while start < end {
            arch::keep_loop_rolled();
            let edge = start.next_multiple_of(Reduce::<S, R>::BATCH_LEN);
            let is_long = end - start > MAX_UNALIGNED_BATCHES * Reduce::<S, R>::BATCH_LEN;
            let limit = if is_long && edge > start { edge } else { end };
            // SAFETY: the caller's promise.
            let own = unsafe { self.reduce.fold_span(warp, start, limit, None) };
            total = merge(total, warp.shuffle(warp.inclusive_scan_some(own, op), LANES - 1), op);
            start = limit;
        }
        total
    }
}
