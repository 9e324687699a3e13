//! Reduces the segments that lie between offsets.
//!
//! Each warp takes one long *stretch* of the [path](super::merge_path), and streams through it alone, by
//! [`pieces`] or by [`batches`]. Only the first segment that ends there can need other warps' items. It is
//! written last, after one look-back at what they have left open.
//!
//! Where segments are few, or of middling length on average, further blocks take them in [`teams`], and
//! the stretches are left only the longest.

mod batches;
mod pieces;
mod shares;
mod teams;

use self::shares::Shares;
use super::merge_path::Path;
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
    /// So many blocks of teams last well past the start of the launch.
    const CROWD: u32 = 2 * Self::MAX_TILES;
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
        shares @ Shares { path, stretch_len, tiles, teams }: Shares,
    ) {
        let (Memory { mut storage, look_back, .. }, warp) = (Self::MEMORY, block.warp());
        let op = |left, right| merge(left, right, |a, b| self.reduce.reducer.combine(a, b));
        let step = |side: u32| {
            let stretches = tile * Self::WARPS + block.warp_index() + side;
            path.steps().min(stretch_len.saturating_mul(stretches.into()))
        };
        // SAFETY: the caller's promise. The shape has the mailbox for every tile.
        unsafe {
            let [start, end] = [0, 1].map(|side| path.locate(warp, &self.offsets, step(side)));
            or_raise(start.precedes(end));
            let Totals { first, open } = if teams.is_some() || Self::has_few_ends(start, end) {
                self.reduce_pieces(warp, shares, (start, end))
            } else {
                with_sizes!(N = Self::CHUNK_LEN, ROWS = Self::ROWS, {
                    self.reduce_batches::<N, ROWS>((warp, block.warp_index()), (start, end))
                })
            };

            let join = |left, right| join(left, right, op);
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
        let with_teams = Self::with_teams(path).filter(|_| !arch::on_device());
        let tiles = Self::without_teams(path).tiles;
        let blocks = with_teams.map_or(0, Shares::blocks).max(tiles);
        let words = LookBack::<Open<R::Acc>>::mailbox_words(tiles.into());
        let shape = Self::RESOURCES.shape(blocks.into(), words)?;
        Ok(Shape { resident_blocks: Self::RESIDENT_BLOCKS, ..shape })
    }

    #[inline(always)]
    unsafe fn execute(self, grid: &Grid) -> Option<()> {
        let (block, path) = (grid.block, or_raise(self.path()));
        let shares = Self::with_teams(path)
            .filter(|shares| shares.blocks() <= arch::block_count())
            .unwrap_or(Self::without_teams(path));
        // Usually the first blocks to start take the stretches, and the others the teams. Many teams go by
        // their index instead, with no wait for a ticket, and stretches start once they keep the memory busy.
        let is_crowded = shares.teams.is_some_and(|teams| teams.blocks >= Self::CROWD);
        // Opaque, so that it is worked out while the ticket is on its way.
        let first_tile = arch::opaque(if is_crowded { Self::CROWD } else { 0 });
        // SAFETY: the caller's promise. Tiles have consecutive places, and a team waits for no other
        // block. Where a block has both, checking in is the barrier between them.
        unsafe {
            let ticket = if first_tile == 0 { Some(grid.check_in()) } else { None };
            let rank = ticket.map_or(arch::block_index(), |(place, _)| place);
            if let (Some(teams), Some(rank)) = (shares.teams, rank.checked_sub(shares.tiles)) {
                self.reduce_by_teams((block, rank), path, teams);
            }
            let (place, mailbox) = if let Some(ticket) = ticket { ticket } else { grid.check_in() };
            if (first_tile..first_tile + shares.tiles).contains(&place) {
                self.reduce_tile((block, place - first_tile, mailbox), shares);
            }
        }
        None
    }
}
