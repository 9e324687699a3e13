//! Reduces the segments that lie between offsets.
//!
//! Each warp takes one long *stretch* of the [path](super::merge_path), and streams through it alone, by
//! [`pieces`] or by [`batches`]. Only the first segment that ends there can need other warps' items. It is
//! written last, after one look-back at what they have left open.
//!
//! Where segments are of middling length on average, further blocks take them in [`teams`], and the
//! stretches are left only the longest.

mod batches;
mod pieces;
mod teams;

use super::merge_path::Path;
use super::team::Team;
use super::{Stretch, join};
use crate::arch;
use crate::block::{Array, Block, Layout, Storage};
use crate::fault::{Fault, or_raise};
use crate::grid::look_back::{self, LookBack};
use crate::grid::mailbox::Mailbox;
use crate::grid::tuning::{self, with_sizes};
use crate::grid::{Grid, Plan, Reduce, Resources, Shape};
use crate::iter::{Extent, Pure, Sink};
use crate::op::{Integer, Reducer, check_size, merge};
use crate::warp::LANES;

const MAX_WARPS: usize = 4;
/// The part of a batch that is one lane's, its *run*, has at most these bytes and 32 items.
const RUN_BYTES: usize = 128;

/// How many segments have ended, and the total of any items since.
type Open<A> = Stretch<u32, Option<A>>;

/// What a warp has left of its stretch.
struct Totals<A> {
    /// If it is to write the first segment that ends there, the total of its own items of that, in lane 0.
    first: Option<Option<A>>,
    /// That of the items after the last end.
    open: Option<A>,
}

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
    pub(crate) reduce: Reduce<S, R>,
    pub(crate) offsets: O,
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
    /// The blocks that take stretches: few enough to be resident together on Hopper, and enough to keep
    /// its memory busy.
    const MAX_TILES: u32 = 128 * Self::RESIDENT_BLOCKS;
    const BATCH_LEN: u32 = LANES * Self::RUN_LEN;
    const WARPS: u32 = tuning::min(MAX_WARPS, tuning::how_many(size_of::<R::Acc>(), 1024)) as u32;

    const MEMORY: Memory<R::Acc> = {
        check_size::<R::Acc>();
        let ((_, mut layout), threads) = (Grid::shared_header(), Self::WARPS * LANES);
        Memory {
            // SAFETY: these are the plan's resources.
            storage: unsafe { Storage::new(&mut layout, threads) },
            look_back: LookBack::new(&mut layout, threads),
            tails: layout.array(threads),
            values: layout.array(threads * (Self::RUN_LEN * size_of::<R::Acc>() as u32 + 16)),
            layout,
        }
    };

    #[inline(always)]
    fn path(&self) -> Result<Path, Fault> {
        Path::new(self.reduce.source.extent()?, &self.offsets)
    }

    #[inline(always)]
    fn tiles(path: Path) -> u32 {
        let tile_len = Self::WARPS * Self::BATCH_LEN;
        path.steps().div_ceil(tile_len.into()).clamp(1, Self::MAX_TILES.into()) as u32
    }

    #[inline(always)]
    fn stretch_len(path: Path) -> u64 {
        path.steps().div_ceil((Self::MAX_TILES * Self::WARPS).into()).max(Self::BATCH_LEN.into())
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
            unsafe {
                self.sink.store::<1, false>(end - 1, [or_raise(self.reduce.reducer.finish(total))])
            }
        }
    }

    /// Reduces the stretches of a block's warps.
    ///
    /// # Safety
    ///
    /// The whole block calls this, and each earlier tile's block has started.
    #[inline(always)]
    unsafe fn reduce_tile(
        &self,
        (block, tile, mailbox): (Block, u32, Mailbox),
        (path, has_teams): (Path, bool),
    ) {
        let (Memory { mut storage, look_back, .. }, warp) = (Self::MEMORY, block.warp());
        let op = |left, right| merge(left, right, |a, b| self.reduce.reducer.combine(a, b));
        let step = |side: u32| {
            let stretches = tile * Self::WARPS + block.warp_index() + side;
            path.steps().min(Self::stretch_len(path).saturating_mul(stretches.into()))
        };
        // SAFETY: the caller's promise. The shape has the mailbox for every tile.
        unsafe {
            let [start, end] = [0, 1].map(|side| path.locate(warp, &self.offsets, step(side)));
            or_raise(start.precedes(end));
            let Totals { first, open } = if has_teams || Self::has_few_ends(start, end) {
                self.reduce_pieces(warp, (path, has_teams), (start, end))
            } else {
                with_sizes!(N = Self::CHUNK_LEN, ROWS = Self::ROWS, {
                    self.reduce_batches::<N, ROWS>((warp, block.warp_index()), (start, end))
                })
            };

            let (join, tiles) = (|left, right| join(left, right, op), Self::tiles(path));
            let own =
                if warp.lane() == 0 { ((end.ends > start.ends).into(), open) } else { (0, None) };
            let ([mut before], total) = block.exclusive_scan(&mut storage, (0, None), [own], join);
            if tiles > 1 {
                LookBack::send::<false>(block, mailbox, tile, total);
                if block.count(first.is_some()) > 0 || look_back::is_relay(tile) {
                    let earlier =
                        look_back.prefix::<false>(block, mailbox, (tile, tiles), total, join);
                    before = join(earlier.unwrap_or((0, None)), before);
                }
            }
            if let (0, Some(first)) = (warp.lane(), first) {
                self.write(start.ends, op(before.1, first));
            }
        }
    }
}

// SAFETY: neighbouring warps locate their common point alike, and fail unless their own two are in
// order. So the warps that write have different offsets. A segment's length says whether it is a team's.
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
        self.sink.fit(Extent { len: path.segments(), ..offsets })?;
        // Only the host asks for teams. A kernel with other lengths uses them if it has their blocks.
        let has_teams = !arch::on_device() && Self::teams_pay(path);
        let tiles = Self::tiles(path).into();
        let blocks = tiles + if has_teams { Self::team_blocks(path) } else { 0 };
        let shape =
            Self::RESOURCES.shape(blocks, LookBack::<Open<R::Acc>>::mailbox_words(tiles))?;
        Ok(Shape { resident_blocks: Self::RESIDENT_BLOCKS, ..shape })
    }

    #[inline(always)]
    unsafe fn execute(self, grid: &Grid) -> Option<()> {
        let (block, path) = (grid.block, or_raise(self.path()));
        // Opaque, so that it is worked out while the ticket is on its way.
        let team = Team { block, warps_log2: arch::opaque(Self::team_log2(path)) };
        let tiles = Self::tiles(path);
        let spare = arch::block_count() - tiles;
        let has_teams = spare > 0 && u64::from(spare) >= Self::team_blocks(path);
        // Stretches may then have nothing to load, so they start once teams keep the memory busy.
        let early = if has_teams { spare.min(2 * Self::MAX_TILES) } else { 0 };
        // SAFETY: the caller's promise, and tiles have consecutive places.
        unsafe {
            let (place, mailbox) = grid.check_in();
            if (early..early + tiles).contains(&place) {
                self.reduce_tile((block, place - early, mailbox), (path, has_teams));
            } else if has_teams {
                self.reduce_by_team(team, path, if place < early { place } else { place - tiles });
            }
        }
        None
    }
}
