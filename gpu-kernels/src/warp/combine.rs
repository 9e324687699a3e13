//! Reductions and scans over the lanes of a warp.

use core::mem::MaybeUninit;

use super::{LANES, Warp, low_bits};
use crate::arch::{self, Redux, Shuffle, unroll};
use crate::op::{Integer, Item, mend};
use crate::thread::memory::Words;

const STEPS: usize = LANES.ilog2() as usize;

impl Warp {
    /// Combines the values of all lanes. Every lane gets the result.
    #[inline(always)]
    pub fn reduce<T: Item>(self, mut value: T, op: impl Fn(T, T) -> T) -> T {
        // For a large value, one more shuffle costs less than choosing sides at each step.
        if !self.is_regular || size_of::<T>() > 8 {
            return self.shuffle(self.inclusive_scan(value, op), self.lanes - 1);
        }
        // Pairs of lanes swap. If `op` commutes, the compiler drops the choice of sides.
        unroll!(STEPS, |step| if 1 << step < self.lanes {
            let other = self.shuffle_xor(value, 1 << step);
            let is_left = self.lane & (1 << step) == 0;
            value = op(if is_left { value } else { other }, if is_left { other } else { value });
        });
        value
    }

    /// The sum of all lanes' integers, wrapping. For 32 bits it is one instruction on sm_90.
    #[inline(always)]
    pub fn wrapping_sum<T: Integer>(self, value: T) -> T {
        self.reduce_integers(value, Redux::Add)
    }

    /// The least of all lanes' integers. For 32 bits it is one instruction on sm_90.
    #[inline(always)]
    pub fn min<T: Integer>(self, value: T) -> T {
        self.reduce_integers(value, Redux::Min)
    }

    /// The greatest of all lanes' integers. For 32 bits it is one instruction on sm_90.
    #[inline(always)]
    pub fn max<T: Integer>(self, value: T) -> T {
        self.reduce_integers(value, Redux::Max)
    }

    #[inline(always)]
    pub(crate) fn reduce_integers<T: Integer>(self, value: T, how: Redux) -> T {
        match self.redux(value, how) {
            Some(total) => total,
            None => self.reduce(value, |left, right| T::combine(how, left, right)),
        }
    }

    /// The reduction, if the chip has an instruction for it.
    #[inline(always)]
    pub(crate) fn redux<T: Integer>(self, value: T, how: Redux) -> Option<T> {
        // SAFETY: all members make this call.
        unsafe { arch::redux(self.members, value, how) }
    }

    /// Combines this lane's value with those of the lanes below it.
    #[inline(always)]
    pub fn inclusive_scan<T: Item>(self, mut value: T, op: impl Fn(T, T) -> T) -> T {
        unroll!(STEPS, |step| if 1 << step < self.lanes {
            let lower = self.shuffle_bytes(MaybeUninit::new(value), Shuffle::Up(1 << step));
            let kept = disguised(value);
            value = if self.lane >= 1 << step {
                // SAFETY: that lane exists.
                op(unsafe { mend(lower) }, value)
            } else {
                kept
            };
        });
        value
    }

    /// Combines `init` with the values of the lanes below this one. Lane 0 gets `init`.
    #[inline(always)]
    pub fn exclusive_scan<T: Item>(self, init: T, value: T, op: impl Fn(T, T) -> T) -> T {
        match self.previous(self.inclusive_scan(value, &op)) {
            Some(lower) => op(init, lower),
            None => init,
        }
    }

    /// The value of the lane below.
    #[inline(always)]
    pub(crate) fn previous<T: Item>(self, value: T) -> Option<T> {
        let lower = self.shuffle_up(value, 1);
        (self.lane > 0).then_some(lower)
    }

    /// As [`inclusive_scan`](Self::inclusive_scan), where any lanes may have no value.
    ///
    /// ```
    /// use warpfold_kernels::warp::Warp;
    ///
    /// /// The nearest reading at or below this lane.
    /// fn fill_gaps(warp: Warp, reading: Option<f32>) -> Option<f32> {
    ///     warp.inclusive_scan_some(reading, |_, later| later)
    /// }
    /// ```
    #[inline(always)]
    pub fn inclusive_scan_some<T: Item>(
        self,
        value: Option<T>,
        op: impl Fn(T, T) -> T,
    ) -> Option<T> {
        self.scan_present(self.ballot_below(value.is_some()), value, op)
    }

    /// As [`inclusive_scan_some`](Self::inclusive_scan_some), but afresh from each `head`. Unlike
    /// [`segments`](Self::segments), it keeps the lanes together.
    #[inline(always)]
    pub(crate) fn segmented_scan_some<T: Item>(
        self,
        head: bool,
        value: Option<T>,
        op: impl Fn(T, T) -> T,
    ) -> Option<T> {
        let heads = self.ballot_below(head);
        self.scan_present(
            self.ballot_below(value.is_some()) & (heads ^ heads.wrapping_sub(1)),
            value,
            op,
        )
    }

    /// Bit `d` is the predicate of the lane `d` below.
    #[inline(always)]
    fn ballot_below(self, predicate: bool) -> u32 {
        self.ballot(predicate).reverse_bits() >> (LANES - 1 - self.lane)
    }

    /// Combines the values of the lanes that are `present`: those that have one, up to some distance below.
    #[inline(always)]
    fn scan_present<T: Item>(
        self,
        present: u32,
        value: Option<T>,
        op: impl Fn(T, T) -> T,
    ) -> Option<T> {
        let mut near = value.map_or(MaybeUninit::uninit(), MaybeUninit::new);
        unroll!(STEPS, |step| if 1 << step < self.lanes {
            let (reach, window) = (1 << step, low_bits(1 << step));
            let far = self.shuffle_bytes(near, Shuffle::Up(reach));
            if present & (window << reach) != 0 {
                // SAFETY: each holds a value if a lane in its window had one.
                near = MaybeUninit::new(unsafe {
                    if present & window == 0 {
                        mend(far)
                    } else {
                        op(mend(far), near.assume_init())
                    }
                });
            }
        });
        // SAFETY: the window has grown to all lanes up to this one.
        if present != 0 { Some(unsafe { near.assume_init() }) } else { None }
    }
}

/// The same value. If LLVM could tell, it would turn a conditional addition of integers, which is one
/// instruction, into two.
#[inline(always)]
fn disguised<T>(value: T) -> T {
    if size_of::<T>() != 4 {
        return value;
    }
    let mut words = Words::new(MaybeUninit::new(value));
    words.set(0, words.get(0));
    // SAFETY: only padding can have changed.
    unsafe { words.value().assume_init() }
}
