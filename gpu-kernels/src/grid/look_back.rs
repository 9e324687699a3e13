//! Gives each tile the total of all tiles before it, in the same launch that makes those totals.
//!
//! The totals form a tree with 32 children a node. Level 0 holds the tiles, and the last tile under
//! a node sends that node's total. A tile's prefix is then, for each base-32 digit of its index,
//! the nodes to the left of its ancestor on that level: one warp reads them all at once.
//!
//! No tile waits for another's prefix, so delays do not add up along the input. And the grouping
//! depends on the index alone, never on timing, so a scan of floats is repeatable.

use super::mailbox::{Mailbox, Slot};
use crate::arch;
use crate::block::{Array, Block, Layout};
use crate::op::{Item, merge};
use crate::warp::LANES;

const DIGIT_BITS: u32 = LANES.ilog2();
const MAX_LEVELS: u32 = u32::BITS.div_ceil(DIGIT_BITS);

/// The shared memory of a look-back.
#[derive(Clone, Copy)]
pub(super) struct LookBack<T> {
    level_totals: Array<T>,
}

impl<T: Item> LookBack<T> {
    pub(super) const fn new(layout: &mut Layout) -> Self {
        Self { level_totals: layout.array(MAX_LEVELS) }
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
    /// The whole block calls this once, after it has [sent](Self::send) `total`, and so do all blocks
    /// with lower places. The mailbox has the words for `tiles`.
    #[inline(always)]
    pub(super) unsafe fn prefix<const ORDERS: bool>(
        self,
        block: Block,
        mailbox: Mailbox,
        (tile, tiles): (u32, u32),
        total: T,
        op: impl Fn(T, T) -> T,
    ) -> Option<T> {
        let lane = block.warp().lane();
        let levels = (u32::BITS - tile.leading_zeros()).div_ceil(DIGIT_BITS);
        let ancestor = |level| tile >> (level * DIGIT_BITS);
        // SAFETY: a level has a slot for each complete node, and only its last tile sends it.
        let slot = |start: u32, node: u32| unsafe { Self::slot(mailbox, start + node) };

        let mut start = 0;
        for level in 0..levels {
            arch::keep_loop_rolled();
            let next_start = start + (tiles >> (level * DIGIT_BITS));
            let (node, digit) = (ancestor(level), ancestor(level) % LANES);
            if level % block.warps() == block.warp_index() {
                let left = if lane < digit {
                    Some(slot(start, node - digit + lane).receive())
                } else {
                    None
                };
                if ORDERS {
                    arch::fence();
                    block.warp().sync();
                }
                let left = block.warp().inclusive_scan_some(left, &op);
                if let Some(left) = left.filter(|_| lane == LANES - 1) {
                    // SAFETY: one writer a level, and the barrier below comes before the reads.
                    unsafe { self.level_totals.set(level, left) }
                    if tile.trailing_ones() >= (level + 1) * DIGIT_BITS {
                        let own = if level == 0 { total } else { slot(start, node).receive() };
                        if ORDERS {
                            arch::fence();
                        }
                        slot(next_start, node / LANES).send(op(left, own));
                    }
                }
            }
            start = next_start;
        }
        block.sync_or_exit();

        let mut prefix = None;
        for level in (0..levels).rev() {
            arch::keep_loop_rolled();
            if !ancestor(level).is_multiple_of(LANES) {
                // SAFETY: written above, for a digit that is not zero.
                prefix = merge(prefix, Some(unsafe { self.level_totals.get(level) }), &op);
            }
        }
        prefix
    }
}
