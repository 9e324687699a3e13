//! Gives each block one tile, in the order in which blocks start.

use super::Grid;
use super::look_back::LookBack;
use super::mailbox::Mailbox;
use super::tiling::Tiling;
use crate::arch;
use crate::block::tile::{Part, Tile};
use crate::block::{Array, Block};
use crate::op::Item;
use crate::warp::LANES;

/// Left alone, the blocks that start together would all load, then all wait for each other while memory
/// is idle, and stay in step for several rounds. So after these first ones, or twice as many short
/// ones, each waits its turn.
const EAGER_TILES: u32 = 128;
/// For no more tiles than these, it does not pay.
const PACED_TILES: u32 = 256;
/// Later blocks have started when an earlier one ended, on all but the largest GPUs.
const MAX_RESIDENT: u32 = 1280;
/// A little more than Hopper's memory moves in a cycle of a multiprocessor.
const BYTES_PER_CYCLE: u32 = 1600;

impl<B: Item, A: Item> Tiling<B, A> {
    /// This block's tile of `len` items, if there is one left. An empty input has one, too.
    ///
    /// # Safety
    ///
    /// The whole block calls this once, in a launch with this tiling's shape for `len`.
    #[inline(always)]
    pub(super) unsafe fn claim(&self, grid: &Grid, len: u64) -> Option<Claim<A>> {
        // SAFETY: the caller's promise.
        unsafe { self.claim_prefetching(grid, len, |_, _| {}) }
    }

    /// The same, and while the block waits for its ticket it calls `prefetch` for the tile of its index.
    /// Blocks start nearly in order, so that tile is soon wanted, by it or by a neighbour. It then passes
    /// through the cache twice, which pays only for a plan that writes as much as it reads.
    ///
    /// # Safety
    ///
    /// As for [`claim`](Self::claim).
    #[inline(always)]
    pub(super) unsafe fn claim_prefetching(
        &self,
        grid: &Grid,
        len: u64,
        prefetch: impl FnOnce(u64, u32),
    ) -> Option<Claim<A>> {
        // Opaque, so that they are worked out while the ticket is on its way.
        let run_len = arch::opaque(self.run_len(len));
        let tile_len = u64::from(self.threads * run_len);
        let tiles = arch::opaque(((len + tile_len - 1) >> (self.threads * run_len).ilog2()) as u32);
        let cut = |tile: u32| {
            let first = u64::from(tile) * tile_len;
            (first, len.saturating_sub(first).min(tile_len) as u32)
        };
        let (started, (first, filled)) = (arch::clock(), cut(arch::block_index()));
        let is_long = tiles > PACED_TILES;
        let eager = if run_len < self.max_run { 2 * EAGER_TILES } else { EAGER_TILES };
        let may_wait = |tile| (eager..MAX_RESIDENT).contains(&tile) && is_long;
        if grid.block.thread() == 0
            && !Grid::is_one_block()
            && filled > 0
            && !may_wait(arch::block_index())
        {
            prefetch(first, filled);
        }
        // SAFETY: the caller's promise.
        let (place, mailbox) = unsafe { grid.check_in() };
        if may_wait(place) {
            // SAFETY: the slot of an earlier tile.
            let last_eager = unsafe { LookBack::<A>::slot(mailbox, eager - 1) };
            if grid.block.thread() == 0 && last_eager.peek().is_none() {
                let cycles = tile_len as u32 * self.bytes_per_item / BYTES_PER_CYCLE;
                arch::sleep(started, (place - eager) * cycles);
            }
            grid.block.sync();
        }
        let (block, look_back, (first, filled)) = (grid.block, self.look_back, cut(place));
        let is_last = first + u64::from(filled) == len;
        let claim =
            Claim { first, filled, is_last, run_len, block, place, tiles, mailbox, look_back };
        (filled > 0 || place == 0).then_some(claim)
    }
}

/// The tile that is one block's. Each warp has a part of it, and each lane a run of that.
#[derive(Clone, Copy)]
pub(super) struct Claim<A> {
    /// The index of its first item.
    pub(super) first: u64,
    pub(super) filled: u32,
    pub(super) is_last: bool,
    pub(super) block: Block,
    run_len: u32,
    place: u32,
    tiles: u32,
    mailbox: Mailbox,
    look_back: LookBack<A>,
}

impl<A: Item> Claim<A> {
    /// The items of this thread's warp.
    #[inline(always)]
    pub(super) fn part(self) -> Part {
        Part::of(self.filled, LANES * self.run_len, self.block.warp_index())
    }

    /// The items of this thread.
    #[inline(always)]
    pub(super) fn run(self) -> Part {
        Part::of(self.filled, self.run_len, self.block.thread())
    }

    /// The tile in `memory`, laid out for threads that walk their runs.
    #[inline(always)]
    pub(super) fn tile<T: Copy, const N: usize>(self, memory: Array<u8>) -> Tile<T, N> {
        Tile::new(memory, self.run_len.trailing_zeros())
    }

    /// Sends the tile's total, which only an empty input lacks. What the block does before it
    /// [waits](Sent::wait) costs no time, as a rule.
    ///
    /// # Safety
    ///
    /// The whole block calls this once and then waits, and so does every block with a claim.
    #[inline(always)]
    pub(super) unsafe fn send<const ORDERS: bool>(self, total: Option<A>) -> Sent<A, ORDERS> {
        let total = total.filter(|_| !Grid::is_one_block());
        if let Some(total) = total {
            // SAFETY: the caller's promise, and the shape has the mailbox for every block.
            unsafe { LookBack::send::<ORDERS>(self.block, self.mailbox, self.place, total) }
        }
        Sent { claim: self, total }
    }
}

/// A tile that has sent its total.
#[must_use]
pub(super) struct Sent<A, const ORDERS: bool> {
    claim: Claim<A>,
    total: Option<A>,
}

impl<A: Item, const ORDERS: bool> Sent<A, ORDERS> {
    /// The total of the tiles before. If `ORDERS`, what their blocks did before they sent theirs
    /// happens before what follows.
    #[inline(always)]
    pub(super) fn wait(self, op: impl Fn(A, A) -> A) -> Option<A> {
        let Claim { block, place, tiles, mailbox, look_back, .. } = self.claim;
        // SAFETY: the promise of `send`.
        unsafe { look_back.prefix::<ORDERS>(block, mailbox, (place, tiles), self.total?, op) }
    }
}
