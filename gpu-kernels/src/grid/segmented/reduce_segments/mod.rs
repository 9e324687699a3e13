//! Reduces the segments that lie between offsets.
//!
//! Each warp takes one long stretch of the [path](super::merge_path), and streams through it alone,
//! batch by batch. Only the first segment that ends there can need other warps' items. It is written
//! last, after one look-back at what they have left open.

mod stretch;

use super::merge_path::Path;
use super::{Stretch, join};
use crate::block::{Array, Layout, Storage};
use crate::fault::{Fault, or_raise};
use crate::grid::look_back::LookBack;
use crate::grid::tuning::{self, with_sizes};
use crate::grid::{Grid, Plan, Resources, Shape};
use crate::iter::{Extent, Pure, Sink};
use crate::op::{Integer, Reducer, check_size, merge};
use crate::warp::LANES;

const MAX_WARPS: usize = 4;
/// The part of a batch that is one lane's, its *run*, has at most these bytes and 32 items.
const RUN_BYTES: usize = 128;

/// How many segments have ended, and the total of any items since.
type Open<A> = Stretch<u32, Option<A>>;

/// A block's shared memory.
struct Memory<A> {
    storage: Storage<Open<A>>,
    look_back: LookBack<Open<A>>,
    /// For each run, a bit on each item that is its segment's last: its *tail*.
    tails: Array<u32>,
    values: Array<u8>,
    layout: Layout,
}

/// The plan of a reduction of segments.
pub(crate) struct ReduceSegments<O, S, R, K> {
    pub(crate) offsets: O,
    pub(crate) values: S,
    pub(crate) reducer: R,
    pub(crate) sink: K,
}

impl<O: Pure<Item: Integer>, S: Pure, R: Reducer<S::Item>, K: Sink<R::Output>>
    ReduceSegments<O, S, R, K>
{
    const RUN_LEN: u32 =
        tuning::min(32, 1 << tuning::max(RUN_BYTES / size_of::<R::Acc>(), 1).ilog2()) as u32;
    const CHUNK_LEN: usize =
        tuning::min(tuning::chunk_len(S::FOOTPRINT.staging::<R::Acc>()), Self::RUN_LEN as usize);
    const ROWS: usize = tuning::min(
        tuning::rows_in_flight(S::FOOTPRINT, Self::CHUNK_LEN, RUN_BYTES),
        Self::RUN_LEN as usize / Self::CHUNK_LEN,
    );
    /// As many as the accumulator leaves registers for.
    const RESIDENT_BLOCKS: u32 = match size_of::<R::Acc>() {
        ..=4 => 6,
        5..=32 => 4,
        _ => 2,
    };
    /// Few enough to be resident together on Hopper, and enough to keep its memory busy.
    const MAX_BLOCKS: u64 = 128 * Self::RESIDENT_BLOCKS as u64;
    const BATCH_LEN: u32 = LANES * Self::RUN_LEN;
    const WARPS: u32 = tuning::min(MAX_WARPS, tuning::how_many(size_of::<R::Acc>(), 1024)) as u32;

    const MEMORY: Memory<R::Acc> = {
        check_size::<R::Acc>();
        let ((_, mut layout), threads) = (Grid::shared_header(), Self::WARPS * LANES);
        Memory {
            // SAFETY: these are the plan's resources.
            storage: unsafe { Storage::new(&mut layout, threads) },
            look_back: LookBack::new(&mut layout),
            tails: layout.array(threads),
            values: layout.array(threads * (Self::RUN_LEN * size_of::<R::Acc>() as u32 + 16)),
            layout,
        }
    };

    #[inline(always)]
    fn path(&self) -> Result<Path, Fault> {
        Path::new(self.values.extent()?, &self.offsets)
    }

    #[inline(always)]
    fn blocks(path: Path) -> u64 {
        path.steps().div_ceil((Self::WARPS * Self::BATCH_LEN).into()).clamp(1, Self::MAX_BLOCKS)
    }

    /// Where a warp's stretch starts.
    #[inline(always)]
    fn step_of(path: Path, warp: u32) -> u64 {
        let steps = path.steps().div_ceil(Self::MAX_BLOCKS * u64::from(Self::WARPS));
        path.steps().min(steps.max(Self::BATCH_LEN.into()).saturating_mul(warp.into()))
    }

    /// Writes the total of the segment that ends at offset `end`, unless that is the first offset.
    ///
    /// # Safety
    ///
    /// The offset exists, and is this thread's.
    #[inline(always)]
    unsafe fn write(&self, end: u64, total: Option<R::Acc>) {
        if end > 0 {
            // SAFETY: the sink has an element for each segment.
            unsafe { self.sink.store::<1, false>(end - 1, [or_raise(self.reducer.finish(total))]) }
        }
    }
}

// SAFETY: neighbouring warps locate their common point alike, and fail unless their own two are in
// order. So the warps that write have different offsets.
unsafe impl<O: Pure<Item: Integer>, S: Pure, R: Reducer<S::Item>, K: Sink<R::Output>> Plan
    for ReduceSegments<O, S, R, K>
{
    type Output = ();
    const RESOURCES: Resources = Resources {
        uses_mailbox: true,
        ..Resources::new(Self::WARPS * LANES, &Self::MEMORY.layout)
    };

    #[inline(always)]
    fn shape(&self) -> Result<Shape, Fault> {
        let (path, offsets) = (self.path()?, self.offsets.extent()?);
        self.sink.fit(Extent { len: offsets.len.saturating_sub(1), ..offsets })?;
        let blocks = Self::blocks(path);
        let shape =
            Self::RESOURCES.shape(blocks, LookBack::<Open<R::Acc>>::mailbox_words(blocks))?;
        Ok(Shape { resident_blocks: Self::RESIDENT_BLOCKS, ..shape })
    }

    #[inline(always)]
    unsafe fn execute(self, grid: &Grid) -> Option<()> {
        let (block, warp, path) = (grid.block, grid.block.warp(), or_raise(self.path()));
        let Memory { mut storage, look_back, .. } = Self::MEMORY;
        let step = |place: u32, side: u32| {
            Self::step_of(path, place * Self::WARPS + block.warp_index() + side)
        };
        let op = |left, right| merge(left, right, |a, b| self.reducer.combine(a, b));
        // SAFETY: the caller's promise. The shape has the mailbox for every block.
        unsafe {
            let ((place, mailbox), blocks) = (grid.check_in(), Self::blocks(path) as u32);
            if place >= blocks {
                return None;
            }
            let [start, end] =
                [0, 1].map(|side| path.locate(warp, &self.offsets, step(place, side)));
            or_raise(start.precedes(end));
            let (first_total, open) = with_sizes!(N = Self::CHUNK_LEN, ROWS = Self::ROWS, {
                self.reduce_stretch::<N, ROWS>((warp, block.warp_index()), (start, end))
            });

            let has_ends = end.ends > start.ends;
            let own = if warp.lane() == 0 { (has_ends.into(), open) } else { (0, None) };
            let ([in_block], total) =
                block.exclusive_scan(&mut storage, (0, None), [own], |a, b| join(a, b, op));
            let before = if blocks > 1 {
                LookBack::send::<false>(block, mailbox, place, total);
                look_back
                    .prefix::<false>(block, mailbox, (place, blocks), total, |a, b| join(a, b, op))
            } else {
                None
            };
            if warp.lane() == 0 && has_ends {
                let (_, reaching) = join(before.unwrap_or((0, None)), in_block, op);
                self.write(start.ends, op(reaching, first_total));
            }
        }
        None
    }
}
