//! The memory that a sort's passes share.

use super::bin_look_back::Board;
use super::{BINS, MAX_DIGITS};

/// The rows of counts: one for each digit, and two for portions.
const COUNT_ROWS: u32 = MAX_DIGITS + 2;

/// Counts, then two boards, then the copy of the items. Each starts at a multiple of 256 bytes.
#[derive(Clone, Copy)]
pub(super) struct Workspace {
    pub(super) start: *mut u8,
    /// The most tiles in a pass.
    pub(super) tiles: u32,
}

impl Workspace {
    #[inline(always)]
    pub(super) fn bytes_before_copy(tiles: u32) -> u64 {
        u64::from(COUNT_ROWS * BINS) * size_of::<u64>() as u64 + Board::bytes(tiles)
    }

    /// The items in a bin of a digit.
    #[inline(always)]
    pub(super) fn count(self, digit: u32, bin: u32) -> *mut u64 {
        self.start.cast::<u64>().wrapping_add((digit * BINS + bin) as usize)
    }

    /// The same for the portions before this one. Successive portions take turns.
    #[inline(always)]
    pub(super) fn count_before(self, portion: u32, bin: u32) -> *mut u64 {
        self.count(MAX_DIGITS + portion % 2, bin)
    }

    #[inline(always)]
    pub(super) fn board(self, pass: u32) -> Board {
        Board::of_pass(self.count(COUNT_ROWS, 0).cast(), self.tiles, pass)
    }

    #[inline(always)]
    pub(super) fn copy(self) -> *mut u8 {
        self.start.wrapping_add(Self::bytes_before_copy(self.tiles) as usize)
    }
}
