//! Starts a thread's first few reads early, so that they arrive while it waits for something else.

use crate::arch::{self, unroll};
use crate::thread;

const READS: usize = 4;

/// This thread's share of `count` values: every `step`th, from the `first`.
pub(super) struct Early<T, F> {
    values: [Option<T>; READS],
    first: u32,
    step: u32,
    read: F,
}

impl<T: Copy, F: Fn(u32) -> T> Early<T, F> {
    /// Larger values would take too many registers.
    const READS: usize = if size_of::<T>() <= 8 { READS } else { 0 };

    #[inline(always)]
    pub(super) fn read((first, step): (u32, u32), count: u32, read: F) -> Self {
        let values = thread::array(
            #[inline(always)]
            |turn| {
                let rank = first + turn as u32 * step;
                if turn < Self::READS && rank < count { Some(read(rank)) } else { None }
            },
        );
        Self { values, first, step, read }
    }

    /// Calls `visit` with the rank and the value of each that is below `end`, at most the count.
    #[inline(always)]
    pub(super) fn each(self, end: u32, mut visit: impl FnMut(u32, T)) {
        let mut rank = self.first;
        unroll!(Self::READS, |turn| {
            if let Some(value) = self.values[turn].filter(|_| rank < end) {
                visit(rank, value);
            }
            rank += self.step;
        });
        while rank < end {
            arch::keep_loop_rolled();
            visit(rank, (self.read)(rank));
            rank += self.step;
        }
    }
}
