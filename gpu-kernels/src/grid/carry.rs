//! Turns a thread's consecutive items into the prefixes that a scan writes.

use crate::arch::unroll;
use crate::op::{Scanner, merge};
use crate::thread;

/// What a thread carries from chunk to chunk of its run.
pub(super) struct Carry<A, const EXCLUSIVE: bool> {
    /// The prefix of the run, where it is kept apart from the run's own items.
    base: Option<A>,
    running: Option<A>,
    /// Whether the last prefix does not fit.
    overflows: bool,
    /// Whether an earlier one did not.
    overflowed: bool,
}

impl<A: Copy, const EXCLUSIVE: bool> Carry<A, EXCLUSIVE> {
    /// An exclusive scan always has a `prefix`.
    #[inline(always)]
    pub(super) fn new<T: Copy, O: Scanner<T, Acc = A>>(_op: &O, prefix: Option<A>) -> Self {
        let (base, running) = if O::ROUNDS { (prefix, None) } else { (None, prefix) };
        Self { base, running, overflows: false, overflowed: false }
    }

    #[inline(always)]
    pub(super) fn scan<T: Copy, const N: usize>(
        &mut self,
        op: &impl Scanner<T, Acc = A>,
        items: [T; N],
    ) -> [T; N] {
        let combine = |left, right| op.combine(left, right);
        let lifted: [_; N] = thread::array(|index| op.lift(items[index]));
        let after = thread::inclusive_scan(self.running, lifted, combine);
        let first = self.running.replace(after[N - 1]);
        let before = |index| if index == 0 { first } else { Some(after[index - 1]) };
        unroll!(N, |index| {
            self.overflowed |= self.overflows;
            self.overflows = before(index).is_some_and(|prefix| op.overflows(prefix, items[index]));
        });
        thread::array(|index| {
            let exclusive = if EXCLUSIVE { merge(self.base, before(index), combine) } else { None };
            op.lower(exclusive.unwrap_or_else(|| op.append(self.base, after[index])))
        })
    }

    /// Whether every prefix that is written fits. An exclusive scan does not write the total.
    #[inline(always)]
    pub(super) fn fits(&self, ends_input: bool) -> bool {
        !self.overflowed && (!self.overflows || (EXCLUSIVE && ends_input))
    }
}
