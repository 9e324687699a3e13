//! Minima and maxima, with and without their index. Of equal items the first wins.

use core::any::Any;
use core::cmp::Ordering;

use half::{bf16, f16};

use super::{Element, Item, Number, Operator, Reducer, fold_singly, packed};
use crate::arch::unroll;
use crate::fault::Fault;
use crate::thread;

/// Which of two items is the more extreme.
pub(crate) trait Order<T> {
    /// Whether items that tie cannot be told apart.
    const TIES_ARE_IDENTICAL: bool = false;

    /// Whether the greatest wins, if this is the [`Natural`] order.
    #[doc(hidden)]
    const NATURAL_MAX: Option<bool> = None;

    /// Whether `challenger` is strictly more extreme than `holder`.
    fn beats(&self, challenger: &T, holder: &T) -> bool;
}

/// The least item by `PartialOrd`, or with `MAX` the greatest. NaN beats every number.
pub(crate) struct Natural<const MAX: bool>;

impl<const MAX: bool> Natural<MAX> {
    #[inline(always)]
    #[expect(clippy::eq_op, clippy::neg_cmp_op_on_partial_ord, reason = "both are about NaN")]
    fn compare<T: PartialOrd>(challenger: T, holder: T) -> bool {
        let ahead = if MAX { !(challenger <= holder) } else { !(challenger >= holder) };
        ahead & (holder == holder)
    }

    /// `half` compares in software, which costs more than widening both sides.
    #[inline(always)]
    fn compare_widened<H: Number<Running = f32>>(pair: [&dyn Any; 2]) -> Option<bool> {
        let (challenger, holder) = (pair[0].downcast_ref::<H>()?, pair[1].downcast_ref::<H>()?);
        Some(Self::compare(challenger.to_running(), holder.to_running()))
    }
}

impl<T: Item + PartialOrd, const MAX: bool> Order<T> for Natural<MAX> {
    const TIES_ARE_IDENTICAL: bool = T::Wire::TIES_ARE_IDENTICAL;
    const NATURAL_MAX: Option<bool> = Some(MAX);

    #[inline(always)]
    fn beats(&self, challenger: &T, holder: &T) -> bool {
        if const { size_of::<T>() == 2 }
            && let Some(beats) = Self::compare_widened::<f16>([challenger, holder])
                .or(Self::compare_widened::<bf16>([challenger, holder]))
        {
            return beats;
        }
        Self::compare(challenger, holder)
    }
}

/// The least item by a comparator, or with `MAX` the greatest.
pub(crate) struct By<F, const MAX: bool>(pub F);

impl<T, F: Fn(&T, &T) -> Ordering, const MAX: bool> Order<T> for By<F, MAX> {
    #[inline(always)]
    fn beats(&self, challenger: &T, holder: &T) -> bool {
        let order = self.0(challenger, holder);
        if MAX { order.is_gt() } else { order.is_lt() }
    }
}

/// Orders `(key, value)` pairs by their keys.
pub(crate) struct ByKey<O>(pub O);

impl<K, T, O: Order<K>> Order<(K, T)> for ByKey<O> {
    #[inline(always)]
    fn beats(&self, challenger: &(K, T), holder: &(K, T)) -> bool {
        self.0.beats(&challenger.0, &holder.0)
    }
}

/// The most extreme item.
pub(crate) struct Extreme<O>(pub O);

impl<T: Item, O: Order<T>> Operator<T> for Extreme<O> {
    type Acc = T;
    const COMMUTES: bool = O::TIES_ARE_IDENTICAL;
    const SELDOM_CHANGES: bool = true;

    #[inline(always)]
    fn changes<const N: usize>(&self, holder: T, items: [T; N]) -> bool {
        let mut is_beaten = false;
        match O::NATURAL_MAX.and_then(|_| packed::extreme_floats(items)) {
            Some(items) => unroll!(3, |index| is_beaten |= self.0.beats(&items[index], &holder)),
            None => unroll!(N, |index| is_beaten |= self.0.beats(&items[index], &holder)),
        }
        is_beaten
    }

    #[inline(always)]
    fn lift(&self, item: T) -> T {
        item
    }

    #[inline(always)]
    fn combine(&self, left: T, right: T) -> T {
        if self.0.beats(&right, &left) { right } else { left }
    }

    #[inline(always)]
    fn fold<const N: usize>(&self, acc: Option<T>, items: [T; N]) -> T {
        match O::NATURAL_MAX.and_then(|max| packed::best_byte(items, max)) {
            Some((_, best)) => self.append(acc, best),
            None => fold_singly(self, acc, items),
        }
    }
}

impl<T: Item, O: Order<T>> Reducer<T> for Extreme<O> {
    type Output = Option<T>;

    #[inline(always)]
    fn finish(&self, total: Option<T>) -> Result<Option<T>, Fault> {
        Ok(total)
    }
}

/// The most extreme of enumerated items.
pub(crate) struct ArgExtreme<O>(pub O);

impl<O> ArgExtreme<O> {
    /// The offset and the value of the first item that none beats.
    #[inline(always)]
    fn first_best<T: Item, const N: usize>(&self, items: [T; N]) -> (u32, T)
    where
        O: Order<T>,
    {
        if const { size_of::<T>() <= 2 }
            && let Some(max) = O::NATURAL_MAX
            && let Some(best) = packed::best_byte(items, max)
                .or(packed::best_half::<u16, T, N>(items, max))
                .or(packed::best_half::<i16, T, N>(items, max))
        {
            return best;
        }
        let mut best = (0, items[0]);
        unroll!(N - 1, |index| if self.0.beats(&items[index + 1], &best.1) {
            best = (index as u32 + 1, items[index + 1]);
        });
        best
    }
}

impl<T: Item, O: Order<T>> Operator<(u64, T)> for ArgExtreme<O> {
    type Acc = (u64, T);
    const COMMUTES: bool = true;

    #[inline(always)]
    fn lift(&self, item: (u64, T)) -> (u64, T) {
        item
    }

    #[inline(always)]
    fn combine(&self, left: (u64, T), right: (u64, T)) -> (u64, T) {
        let tie_goes_right = (right.0 < left.0) & !self.0.beats(&left.1, &right.1);
        if self.0.beats(&right.1, &left.1) | tie_goes_right { right } else { left }
    }

    // Later items cannot win a tie, and within the run a 32-bit offset stands for the index.
    #[inline(always)]
    fn fold<const N: usize>(&self, acc: Option<(u64, T)>, items: [(u64, T); N]) -> (u64, T) {
        let (offset, best) = self.first_best(thread::array::<_, N>(|index| items[index].1));
        match acc {
            Some(holder) if !self.0.beats(&best, &holder.1) => holder,
            _ => (items[0].0 + u64::from(offset), best),
        }
    }
}

impl<T: Item, O: Order<T>> Reducer<(u64, T)> for ArgExtreme<O> {
    type Output = Option<(u64, T)>;

    #[inline(always)]
    fn finish(&self, total: Option<(u64, T)>) -> Result<Self::Output, Fault> {
        Ok(total)
    }
}
