//! How one warp goes through its stretch of the path.

use super::{Memory, RUN_BYTES, ReduceSegments};
use crate::arch::{self, unroll};
use crate::block::tile::{Part, Tile};
use crate::fault::Fault;
use crate::grid::segmented::merge_path::Point;
use crate::grid::staging::stage;
use crate::grid::tuning::{self, with_sizes};
use crate::iter::{Batch, Pure, Rows, Sink, Source, item_at};
use crate::op::{Integer, Item, Reducer, merge, zeroed};
use crate::warp::{LANES, Warp};

/// The offsets that one lane has in flight.
const OFFSET_ROWS: usize = 4;

impl<O: Pure<Item: Integer>, S: Pure, R: Reducer<S::Item>, K: Sink<R::Output>>
    ReduceSegments<O, S, R, K>
{
    /// Writes all segments that end in a stretch, but the first. Returns that one's total, to lane 0,
    /// and what is left open. Fails the job unless the offsets rise from `start` to `end`.
    ///
    /// # Safety
    ///
    /// The whole warp calls this, with its own stretch of the path.
    #[inline(always)]
    pub(super) unsafe fn reduce_stretch<const N: usize, const ROWS: usize>(
        &self,
        (warp, warp_index): (Warp, u32),
        (start, end): (Point, Point),
    ) -> (Option<R::Acc>, Option<R::Acc>) {
        let Memory { tails, values, .. } = Self::MEMORY;
        let warp_bytes = LANES * (Self::RUN_LEN * size_of::<R::Acc>() as u32 + 16);
        let tails = tails.view::<u32>(4 * LANES * warp_index);
        let mut tile =
            Tile::<R::Acc, N>::new(values.view(warp_bytes * warp_index), Self::RUN_LEN.ilog2());
        let lifted = (&self.values).map(|value| self.reducer.lift(value));
        let (mut at, mut first_total, mut open, mut is_sparse) = (start, None, None, true);
        // SAFETY: the memory is this warp's, and its barriers separate the phases. Only offsets below
        // `end.ends` are read, and each is checked to lie in the batch before it is an index.
        unsafe {
            loop {
                arch::keep_loop_rolled();
                if R::COMMUTES && is_sparse && at.items.is_multiple_of(Self::BATCH_LEN.into()) {
                    open = merge(open, self.skim(warp, &mut at, end), |a, b| {
                        self.reducer.combine(a, b)
                    });
                }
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

                is_sparse = ended - at.ends <= 1;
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
        (first_total, open)
    }

    /// Advances `at` over whole batches that have no tail, and returns their total. They need not pass
    /// through shared memory, if the operator commutes.
    ///
    /// # Safety
    ///
    /// As for [`reduce_stretch`](Self::reduce_stretch), from a point of the stretch.
    #[inline(always)]
    unsafe fn skim(&self, warp: Warp, at: &mut Point, end: Point) -> Option<R::Acc> {
        // SAFETY: the offset exists, and lanes take different whole chunks of the stretch.
        unsafe {
            let offset = if at.ends < end.ends {
                item_at(&self.offsets, at.ends).to_index()
            } else {
                u64::MAX
            };
            let limit = warp.shuffle(offset, 0).saturating_sub(1).min(end.items);
            let mut own = None;
            with_sizes!(
                N = tuning::chunk_len(S::FOOTPRINT),
                ROWS = tuning::rows_in_flight(
                    S::FOOTPRINT,
                    tuning::chunk_len(S::FOOTPRINT),
                    RUN_BYTES
                ),
                {
                    let row_len = LANES * N as u32;
                    while at.items + u64::from(row_len) * ROWS as u64 <= limit {
                        arch::keep_loop_rolled();
                        let first = at.items + u64::from(warp.lane()) * N as u64;
                        let rows = Rows { first, stride: row_len.into(), count: ROWS as u32 };
                        let batch = Batch::<S, N, ROWS>::load(&self.values, rows);
                        unroll!(ROWS, |row| own = Some(self.reducer.fold(own, batch.items(row))));
                        at.items += u64::from(row_len) * ROWS as u64;
                    }
                }
            );
            Some(warp.reduce(own?, |a, b| self.reducer.combine(a, b)))
        }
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
            let count = (left + (LANES - 1) - warp.lane()) / LANES;
            let rows = Rows { first: start + u64::from(warp.lane()), stride: LANES.into(), count };
            // SAFETY: the caller's promise.
            unsafe {
                let batch = Batch::<O, 1, OFFSET_ROWS>::load(&self.offsets, rows);
                unroll!(OFFSET_ROWS, |row| if goes_on && row as u32 * LANES < left {
                    let offset =
                        if batch.has(row) { Some(batch.items(row)[0].to_index()) } else { None };
                    let found = offset
                        .map(|offset| offset.wrapping_sub(first))
                        .filter(|&found| found <= filled.into());
                    goes_on = visit(rows.first_of(row), found.map(|found| found as u32));
                });
            }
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
        let op = |left, right| self.reducer.combine(left, right);
        let (run, heads) = (tile.run(part), tails << 1 | 1);
        let mut total = <R::Acc>::from_wire(zeroed());
        // SAFETY: the caller's promise, and a tail is an item of the run.
        unsafe {
            run.each_chunk(|at| {
                run.place::<N>(at).set(scan(&mut total, heads >> at, run.place(at).get(), op))
            });
            run.each_leftover(|at| {
                run.place::<1>(at).set(scan(&mut total, heads >> at, run.place(at).get(), op))
            });
            // A lane whose last item is a tail has no total, and the next lane is a head.
            let len = part.end - part.start;
            let own = (len > 0 && tails >> (len - 1) == 0).then_some(total);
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

/// Scans items on from `total`, but afresh from each that has its bit in `heads`.
#[inline(always)]
fn scan<A: Copy, const M: usize>(
    total: &mut A,
    heads: u32,
    mut items: [A; M],
    op: impl Fn(A, A) -> A,
) -> [A; M] {
    unroll!(M, |item| {
        if heads & 1 << item == 0 {
            items[item] = op(*total, items[item]);
        }
        *total = items[item];
    });
    items
}
