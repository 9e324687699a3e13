//! Gives each tile the total of all tiles before it, in the same launch that makes those totals.
//!
//! The totals form a tree with 32 children a node. Level 0 holds the tiles, in *groups*, and the last
//! tile under a node sends that node's total. A tile's prefix is then, for each base-32 digit of its
//! index, the nodes to the left of its ancestor on that level: one warp reads them all at once.
//!
//! A group's node arrives a round trip later than its tiles. So the nearest groups are read tile by
//! tile, and the tree serves only for those before.
//!
//! No tile waits for another's prefix, so delays do not add up along the input. And the grouping
//! depends on the index and the number of tiles, never on timing, so a scan of floats is repeatable.

use super::mailbox::{Mailbox, Slot};
use crate::arch::{self, unroll};
use crate::block::{Array, Block, Layout};
use crate::op::{Item, merge};
use crate::warp::LANES;

const DIGIT_BITS: u32 = LANES.ilog2();
const MAX_LEVELS: u32 = u32::BITS.div_ceil(DIGIT_BITS);
/// So many tiles start at about the same time.
const RESIDENT_TILES: u32 = 1024;

/// Whether later tiles count on this one to look back, since it sends its group's total on the way.
#[inline(always)]
pub(super) fn is_relay(tile: u32) -> bool {
    tile % LANES == LANES - 1
}

/// What a tile reads, in steps of one warp and up to 32 messages. They are numbered from the nearest: its
/// own group, the near ones, then from `reach + 1` on the levels above.
#[derive(Clone, Copy)]
struct Steps {
    tile: u32,
    reach: u32,
    /// The groups before the tile's own that are read tile by tile.
    near: u32,
}

impl Steps {
    #[inline(always)]
    fn new(block: Block, tile: u32, tiles: u32) -> Self {
        let reach = reach(block.warps());
        // Tiles that start together all wait for the nodes anyway, unless there is no need for any.
        let pays = tiles <= block.threads() || tiles > RESIDENT_TILES;
        // A tile that sends a node of level 2 needs all that node's children.
        let near = if pays && !ends_node(tile, 2) { (tile / LANES).min(reach - 1) } else { 0 };
        Self { tile, reach, near }
    }

    /// The node of a level whose left siblings are read.
    #[inline(always)]
    fn node(self, level: u32) -> u32 {
        if level == 0 { self.tile } else { (self.tile - self.near * LANES) >> (level * DIGIT_BITS) }
    }

    /// A bit for each step that has a message to read.
    #[inline(always)]
    fn bits(self) -> u32 {
        let has_left = |level| !self.node(level).is_multiple_of(LANES);
        let mut bits = ((2 << self.near) - 2) | u32::from(has_left(0));
        unroll!(MAX_LEVELS as usize - 1, |below| if has_left(below as u32 + 1) {
            bits |= 2 << (self.reach + below as u32);
        });
        bits
    }
}

/// The most groups that a block of so many warps reads tile by tile, with its own.
const fn reach(warps: u32) -> u32 {
    if warps < 4 { warps } else { 8 }
}

/// Whether a tile is the last under a node of this level.
#[inline(always)]
fn ends_node(tile: u32, level: u32) -> bool {
    tile.trailing_ones() >= level * DIGIT_BITS
}

/// The shared memory of a look-back.
#[derive(Clone, Copy)]
pub(super) struct LookBack<T> {
    /// For each of the [`Steps`].
    totals: Array<T>,
}

impl<T: Item> LookBack<T> {
    pub(super) const fn new(layout: &mut Layout, threads: u32) -> Self {
        Self { totals: layout.array(reach(threads / LANES) + MAX_LEVELS) }
    }

    /// Each node has a 32-byte sector to itself: blocks that write parts of one are slow.
    const SPACING: u32 = 4u32.div_ceil(Mailbox::words_for::<T>(1) as u32);

    pub(super) const fn mailbox_words(tiles: u64) -> u64 {
        let nodes = tiles.saturating_add(tiles / (LANES as u64 - 1));
        Mailbox::words_for::<T>(nodes.saturating_mul(Self::SPACING as u64))
    }

    /// # Safety
    ///
    /// The mailbox has the words for the node, and only its last tile sends it.
    #[inline(always)]
    pub(super) unsafe fn slot(mailbox: Mailbox, node: u32) -> Slot<T> {
        // SAFETY: the caller's promise.
        unsafe { mailbox.slot(u64::from(node) * u64::from(Self::SPACING)) }
    }

    /// Sends this tile's `total`. If `ORDERS`, that releases.
    ///
    /// # Safety
    ///
    /// The whole block calls this once, with its place as `tile`, for which the mailbox has the words.
    #[inline(always)]
    pub(super) unsafe fn send<const ORDERS: bool>(
        block: Block,
        mailbox: Mailbox,
        tile: u32,
        total: T,
    ) {
        if block.thread() == 0 {
            if ORDERS {
                arch::fence();
            }
            // SAFETY: the caller's promise.
            unsafe { Self::slot(mailbox, tile) }.send(total);
        }
    }

    /// Returns the total of the tiles before this one to every thread. If `ORDERS`, each receipt
    /// acquires.
    ///
    /// # Safety
    ///
    /// The whole block calls this once, after it has [sent](Self::send) `total`, and so does each
    /// earlier tile that [`is_relay`]. The mailbox has the words for `tiles`.
    #[inline(always)]
    pub(super) unsafe fn prefix<const ORDERS: bool>(
        self,
        block: Block,
        mailbox: Mailbox,
        (tile, tiles): (u32, u32),
        total: T,
        op: impl Fn(T, T) -> T,
    ) -> Option<T> {
        let (lane, steps) = (block.warp().lane(), Steps::new(block, tile, tiles));
        // SAFETY: a level has a slot for each complete node, and only its last tile sends it.
        let slot = |start: u32, node: u32| unsafe { Self::slot(mailbox, start + node) };
        let mut bits = steps.bits();
        let mut own_bits = bits & (u32::MAX / ((1 << block.warps()) - 1)) << block.warp_index();
        while own_bits != 0 {
            arch::keep_loop_rolled();
            // The farthest messages arrive first, but a node is sent only after its last child.
            let step = if steps.near > 0 { own_bits.ilog2() } else { own_bits.trailing_zeros() };
            own_bits ^= 1 << step;
            let level = step.saturating_sub(steps.reach);
            let (mut start, mut nodes) = (0, tiles);
            for _ in 0..level {
                arch::keep_loop_rolled();
                (start, nodes) = (start + nodes, nodes / LANES);
            }
            let node = steps.node(level);
            let first = (node / LANES - if level == 0 { step } else { 0 }) * LANES;
            let left =
                if first + lane < node { Some(slot(start, first + lane).receive()) } else { None };
            if ORDERS {
                arch::fence();
                block.warp().sync();
            }
            let left = block.warp().inclusive_scan_some(left, &op);
            if let Some(left) = left.filter(|_| lane == LANES - 1) {
                // SAFETY: one writer a step, and the barrier below comes before the reads.
                unsafe { self.totals.set(step, left) }
                if ends_node(tile, level + 1) && (level > 0 || step == 0) {
                    let own = if level == 0 { total } else { slot(start, node).receive() };
                    if ORDERS {
                        arch::fence();
                    }
                    slot(start + nodes, node / LANES).send(op(left, own));
                }
            }
        }
        block.sync_or_exit();

        let mut prefix = None;
        while bits != 0 {
            arch::keep_loop_rolled();
            let step = bits.ilog2();
            bits ^= 1 << step;
            // SAFETY: written above.
            prefix = merge(prefix, Some(unsafe { self.totals.get(step) }), &op);
        }
        prefix
    }
}
