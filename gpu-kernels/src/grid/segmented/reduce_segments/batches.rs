//! How one warp goes through a stretch with many ends: it scans batch after batch in shared memory.

use super::{Memory, ReduceSegments, Totals};
use crate::arch::{self, unroll};
use crate::block::tile::{Part, Tile};
use crate::fault::Fault;
use crate::grid::segmented::Scanner;
use crate::grid::segmented::merge_path::Point;
use crate::grid::staging::{row_index, stage};
use crate::iter::{Pure, Sink, Source, item_at};
use crate::op::{Integer, Item, Reducer, merge, zeroed};
use crate::thread;
use crate::warp::{LANES, Warp};

/// The offsets that one lane has in flight.
const OFFSET_ROWS: usize = 4;

impl<O: Pure<Item: Integer>, S: Pure, R: Reducer<S::Item>, K: Sink<R::Output>>
    ReduceSegments<O, S, R, K>
{
    /// Does what [`reduce_pieces`](Self::reduce_pieces) does.
    ///
    /// # Safety
    ///
    /// The whole warp calls this, with its own stretch of the path.
    #[inline(always)]
    pub(super) unsafe fn reduce_batches<const N: usize, const ROWS: usize>(
        &self,
        (warp, warp_index): (Warp, u32),
        (start, end): (Point, Point),
    ) -> Totals<R::Acc> {
        let Memory { tails, values, .. } = Self::MEMORY;
        let warp_bytes = LANES * (Self::RUN_LEN * size_of::<R::Acc>() as u32 + 16);
        let tails = tails.view::<u32>(4 * LANES * warp_index);
        let mut tile =
            Tile::<R::Acc, N>::new(values.view(warp_bytes * warp_index), Self::RUN_LEN.ilog2());
        let lifted = (&self.reduce.source).map(|value| self.reduce.reducer.lift(value));
        let (mut at, mut first_total, mut open) = (start, None, None);
        // SAFETY: the memory is this warp's, and its barriers separate the phases. Only offsets below
        // `end.ends` are read, and each is checked to lie in the batch before it is an index.
        unsafe {
            loop {
                arch::keep_loop_rolled();
                let to_edge = Self::BATCH_LEN - at.items as u32 % Self::BATCH_LEN;
                let filled = (end.items - at.items).min(to_edge.into()) as u32;
                let next = at.items + u64::from(filled);
                tails.set(warp.lane(), 0);
                let part = Part { start: 0, end: filled };
                stage::<_, N, ROWS>(warp, &lifted, (at.items, part), &mut tile);
                warp.sync_or_exit();

                let (first, mut ended) = (at.items, at.ends);
                self.each_end(
                    warp,
                    (at.ends, end.ends),
                    (first, filled),
                    #[inline(always)]
                    |_, found| {
                        if let Some(tail) = found.and_then(|found| found.checked_sub(1)) {
                            arch::or_shared(
                                tails.address(tail / Self::RUN_LEN),
                                1 << (tail % Self::RUN_LEN),
                            );
                        }
                        let count = warp.ballot(found.is_some()).trailing_ones();
                        ended += u64::from(count);
                        count == LANES
                    },
                );
                warp.sync_or_exit();

                let run = Part::of(filled, Self::RUN_LEN, warp.lane());
                open = self.scan_batch(warp, (tile, run), tails.get(warp.lane()), open);
                warp.sync_or_exit();

                let mut previous = 0;
                self.each_end(
                    warp,
                    (at.ends, ended),
                    (first, filled),
                    #[inline(always)]
                    |own, found| {
                        let rank = found.unwrap_or(u32::MAX);
                        let before = warp.previous(rank).unwrap_or(previous);
                        previous = warp.shuffle(rank, LANES - 1);
                        if own < ended {
                            let Some(found) = found.filter(|&found| before <= found) else {
                                Fault::BadOffsets.raise()
                            };
                            let total =
                                (before < found).then(|| tile.place::<1>(found - 1).get()[0]);
                            if own == start.ends {
                                first_total = total
                            } else {
                                self.write(own, total)
                            }
                        }
                        true
                    },
                );
                warp.sync_or_exit();
                at = Point { items: next, ends: ended };
                if at.items == end.items {
                    break;
                }
            }
        }
        if at.ends != end.ends {
            Fault::BadOffsets.raise();
        }
        Totals { first: (start.ends < end.ends).then_some(first_total), open }
    }

    /// Deals the offsets from `start` to `end` out to the lanes, until `visit` returns false. It gets
    /// each one's index, and how far it is from item `first` if that is at most `filled`.
    ///
    /// # Safety
    ///
    /// The whole warp calls this, with offsets that exist.
    #[inline(always)]
    unsafe fn each_end(
        &self,
        warp: Warp,
        (mut start, end): (u64, u64),
        (first, filled): (u64, u32),
        mut visit: impl FnMut(u64, Option<u32>) -> bool,
    ) {
        let mut goes_on = true;
        while goes_on && start < end {
            arch::keep_loop_rolled();
            let left = (end - start).min(OFFSET_ROWS as u64 * u64::from(LANES)) as u32;
            let rank = |row: usize| row_index::<1>(warp.lane(), row);
            // Every lane loads every row. With a test around each, the loads would wait for each other.
            let offsets: [_; OFFSET_ROWS] = thread::array(
                #[inline(always)]
                // SAFETY: the caller's promise.
                |row| unsafe { item_at(&self.offsets, start + u64::from(rank(row).min(left - 1))) },
            );
            unroll!(OFFSET_ROWS, |row| if goes_on && row as u32 * LANES < left {
                let found = offsets[row].to_index().wrapping_sub(first);
                let found = (rank(row) < left && found <= filled.into()).then_some(found as u32);
                goes_on = visit(start + u64::from(rank(row)), found);
            });
            start += u64::from(left);
        }
    }

    /// Leaves each segment's total at its tail, and returns that of the items after the last tail.
    ///
    /// # Safety
    ///
    /// The whole warp calls this. The run is this lane's, and staged.
    #[inline(always)]
    unsafe fn scan_batch<const N: usize>(
        &self,
        warp: Warp,
        (tile, part): (Tile<R::Acc, N>, Part),
        tails: u32,
        open: Option<R::Acc>,
    ) -> Option<R::Acc> {
        let op = |left, right| self.reduce.reducer.combine(left, right);
        let (run, heads) = (tile.run(part), tails << 1 | 1);
        let scanner = Scanner::<_, _, false> { init: None, op };
        // The first item is a head, so this is never an operand.
        let mut total = Some(<R::Acc>::from_wire(zeroed()));
        // SAFETY: the caller's promise, and a tail is an item of the run.
        unsafe {
            let from = |at: u32| move |item: usize| heads >> at & 1 << item != 0;
            run.each_chunk(|at| {
                run.place::<N>(at).set(scanner.step(&mut total, from(at), run.place(at).get()))
            });
            run.each_leftover(|at| {
                run.place::<1>(at).set(scanner.step(&mut total, from(at), run.place(at).get()))
            });
            // A lane whose last item is a tail has no total, and the next lane is a head.
            let len = part.end - part.start;
            let own = total.filter(|_| len > 0 && tails >> (len - 1) == 0);
            let own = if warp.lane() == 0 && tails == 0 { merge(open, own, op) } else { own };
            let through = warp.segmented_scan_some(tails != 0, own, op);
            let reaching = warp.previous(through).unwrap_or(open);
            if let (Some(reaching), 1..) = (reaching, tails) {
                let tail = run.place::<1>(tails.trailing_zeros());
                tail.set([op(reaching, tail.get()[0])]);
            }
            warp.shuffle(through, LANES - 1)
        }
    }
}
