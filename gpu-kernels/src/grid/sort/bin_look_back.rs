//! Gives a tile the number of items of one bin in the tiles before it.
//!
//! A tile sends its own count, and replaces it by the running total once it knows that. So a later
//! tile reads back only as far as the nearest total. With a thread for each bin, that takes far fewer
//! reads than the [tree](crate::grid::look_back) would, and integers need no fixed grouping.
//!
//! A tile still reads about as many bytes here as it has of items. So a message has no tag, which would
//! double that. Instead, each pass clears the words of the next.

use super::BINS;
use crate::arch::{self, AtomicWord, unroll};
use crate::fault::Alarm;
use crate::thread;

/// The tiles that a thread reads at once.
const WINDOW: usize = 8;
const IS_TOTAL: u32 = 1 << 31;

/// The messages of one pass: a word for each bin of each tile. It is zero, or one more than a count.
#[derive(Clone, Copy)]
pub(super) struct Board(*mut u32);

impl Board {
    /// Those of two boards, which take turns.
    #[inline(always)]
    pub(super) fn bytes(tiles: u32) -> u64 {
        2 * u64::from(tiles * BINS) * size_of::<u32>() as u64
    }

    #[inline(always)]
    pub(super) fn of_pass(memory: *mut u8, tiles: u32, pass: u32) -> Self {
        Self(memory.cast::<u32>().wrapping_add((pass % 2 * tiles * BINS) as usize))
    }

    #[inline(always)]
    fn word(self, tile: u32, bin: u32) -> *mut u32 {
        self.0.wrapping_add(bin as usize).wrapping_add((tile * BINS) as usize)
    }

    /// # Safety
    ///
    /// The word exists, and nothing else uses it in this pass.
    #[inline(always)]
    pub(super) unsafe fn clear(self, tile: u32, bin: u32) {
        // SAFETY: the caller's promise.
        unsafe { arch::store_global::<_, false>(self.word(tile, bin), 0) }
    }
}

/// One bin's messages, in a pass over fewer than 2^30 items.
#[derive(Clone, Copy)]
pub(super) struct BinLookBack {
    pub(super) board: Board,
    pub(super) tile: u32,
    pub(super) bin: u32,
}

impl BinLookBack {
    #[inline(always)]
    unsafe fn send(self, message: u32) {
        // SAFETY: the caller's promise.
        unsafe {
            arch::store_relaxed::<_, false>(self.board.word(self.tile, self.bin), message + 1)
        }
    }

    /// # Safety
    ///
    /// The board was cleared for this tile and all before, and one thread has this bin of this tile.
    #[inline(always)]
    pub(super) unsafe fn send_count(self, count: u32) {
        // SAFETY: the caller's promise.
        unsafe { self.send(if self.tile == 0 { count | IS_TOTAL } else { count }) }
    }

    /// # Safety
    ///
    /// As for [`send_count`](Self::send_count), which every earlier tile calls.
    #[inline(always)]
    pub(super) unsafe fn count_before(self, own: u32, alarm: Alarm) -> u32 {
        let (mut before, mut unread) = (0, self.tile);
        if unread == 0 {
            return 0;
        }
        alarm.wait_for(|| {
            let last = self.board.word(unread - 1, self.bin);
            let window: [_; WINDOW] = thread::array(|back| match (back as u32) < unread {
                // SAFETY: an earlier tile's word, which is accessed only atomically.
                true => unsafe { u32::atomic_load(last.sub(back * BINS as usize)) },
                false => 0,
            });
            let mut goes_on = true;
            unroll!(WINDOW, |back| {
                goes_on &= window[back] != 0;
                if goes_on {
                    (before, unread) = (before + window[back] - 1, unread - 1);
                }
                goes_on &= window[back] < IS_TOTAL;
            });
            (before >= IS_TOTAL).then_some(())
        });
        // SAFETY: the caller's promise.
        unsafe { self.send(before + own) };
        before - IS_TOTAL
    }
}
