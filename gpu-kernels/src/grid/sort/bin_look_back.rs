//! Gives a tile the number of items of one bin in the tiles before it.
//!
//! A tile sends its own count, and replaces it by the running total once it knows that. So a later
//! tile reads back only as far as the nearest total. With a thread for each bin, that takes far fewer
//! reads than the [tree](crate::grid::look_back) would, and integers need no fixed grouping.

use super::BINS;
use crate::arch::unroll;
use crate::grid::mailbox::{Mailbox, Slot};
use crate::thread;

/// The tiles that a thread reads at once.
const WINDOW: usize = 6;
const IS_TOTAL: u32 = 1 << 31;

/// One bin's messages, in a launch of fewer than 2^31 items.
#[derive(Clone, Copy)]
pub(super) struct BinLookBack {
    pub(super) mailbox: Mailbox,
    pub(super) tile: u32,
    pub(super) bin: u32,
}

impl BinLookBack {
    #[inline(always)]
    unsafe fn slot(self, tile: u32) -> Slot<u32> {
        // SAFETY: the caller's promise.
        unsafe { self.mailbox.slot(tile * BINS + self.bin) }
    }

    /// # Safety
    ///
    /// The mailbox has a word for each bin of each tile, and one thread has this bin of this tile.
    #[inline(always)]
    pub(super) unsafe fn send_count(self, count: u32) {
        // SAFETY: the caller's promise.
        unsafe { self.slot(self.tile) }.send(if self.tile == 0 { count | IS_TOTAL } else { count });
    }

    /// # Safety
    ///
    /// As for [`send_count`](Self::send_count), which every earlier tile calls.
    #[inline(always)]
    pub(super) unsafe fn count_before(self, own: u32) -> u32 {
        let (mut before, mut unread) = (0, self.tile);
        if unread == 0 {
            return 0;
        }
        self.mailbox.wait_for(|| {
            let tile = |back: usize| unread.saturating_sub(back as u32 + 1);
            // SAFETY: an earlier tile.
            let window: [_; WINDOW] = thread::array(|back| unsafe { self.slot(tile(back)) }.peek());
            let mut goes_on = true;
            unroll!(WINDOW, |back| match window[back] {
                Some(message) if goes_on => {
                    (before, unread, goes_on) = (before + message, unread - 1, message < IS_TOTAL);
                }
                _ => goes_on = false,
            });
            (before >= IS_TOTAL).then_some(())
        });
        // SAFETY: the caller's promise.
        unsafe { self.slot(self.tile) }.send(before + own);
        before - IS_TOTAL
    }
}
