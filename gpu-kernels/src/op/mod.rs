//! Item types and operators.

mod closure;
mod element;
mod even_bins;
mod extreme;
mod float_math;
mod garbage;
mod number;
mod packed;
mod radix_key;
mod sum;
mod summand;

pub(crate) use self::closure::{Closure, Optional, Seeded};
pub use self::element::{Element, Item, MAX_ITEM_BYTES, Pair, check_size, zeroed};
pub use self::even_bins::Binned;
pub(crate) use self::extreme::{ArgExtreme, By, ByKey, Extreme, Natural, Order};
pub use self::float_math::FloatMath;
pub(crate) use self::garbage::{Garbage, mend};
pub use self::number::{Integer, Number};
pub use self::radix_key::RadixKey;
pub(crate) use self::sum::{Count, Product};
pub use self::sum::{RunningSum, Sum};
pub use self::summand::{Factor, Summand};
use crate::arch::unroll;
use crate::fault::Fault;

mod sealed {
    /// A primitive number, or `bool`. Kernels rely on their sizes, and on their having no padding.
    pub trait Sealed {}
}

/// An associative way to combine items of type `T`. It needs no identity.
///
/// ```
/// use warpfold_kernels::op::{Operator, Sum};
///
/// assert_eq!(Sum.fold(Some(1), [200u8, 200, 200]), 601);
/// ```
#[doc(hidden)]
pub trait Operator<T: Copy> {
    /// A partial result.
    type Acc: Item;

    /// Whether operands may be swapped, which allows a faster reduction.
    const COMMUTES: bool;

    /// Whether later items often leave a partial result as it is, and [`changes`](Self::changes) can tell.
    const SELDOM_CHANGES: bool = false;

    /// False if these later items would leave `acc` as it is.
    #[inline(always)]
    fn changes<const N: usize>(&self, _acc: Self::Acc, _items: [T; N]) -> bool {
        true
    }

    /// The partial result of one item.
    fn lift(&self, item: T) -> Self::Acc;

    /// The partial result of `left`'s items followed by `right`'s.
    fn combine(&self, left: Self::Acc, right: Self::Acc) -> Self::Acc;

    /// Extends `acc` by one or more consecutive items, which come later in the input than its own.
    #[inline(always)]
    fn fold<const N: usize>(&self, acc: Option<Self::Acc>, items: [T; N]) -> Self::Acc {
        fold_singly(self, acc, items)
    }

    /// Combines with a left operand that may be missing.
    #[inline(always)]
    fn append(&self, left: Option<Self::Acc>, right: Self::Acc) -> Self::Acc {
        match left {
            Some(left) => self.combine(left, right),
            None => right,
        }
    }
}

#[inline(always)]
fn fold_singly<T: Copy, O: Operator<T> + ?Sized, const N: usize>(
    op: &O,
    acc: Option<O::Acc>,
    items: [T; N],
) -> O::Acc {
    let mut acc = op.append(acc, op.lift(items[0]));
    unroll!(N - 1, |index| acc = op.combine(acc, op.lift(items[index + 1])));
    acc
}

/// An operator that a reduction can use.
#[doc(hidden)]
pub trait Reducer<T: Copy>: Operator<T> {
    /// The result of the reduction.
    type Output: Item;

    /// The result, from the partial result of all items, or from `None` if there were none.
    fn finish(&self, total: Option<Self::Acc>) -> Result<Self::Output, Fault>;
}

/// An operator that a scan can use.
#[doc(hidden)]
pub trait Scanner<T: Copy>: Operator<T> {
    /// Whether combining rounds. A thread then sums its own items apart from their prefix, where
    /// small ones would be lost one by one.
    const ROUNDS: bool = false;

    /// A prefix, as the scan writes it.
    fn lower(&self, prefix: Self::Acc) -> T;

    /// Whether the prefix after `item` cannot be written exactly, given that `prefix` could.
    #[inline(always)]
    fn overflows(&self, _prefix: Self::Acc, _item: T) -> bool {
        false
    }
}

/// Combines two operands of which either may be missing.
#[inline(always)]
pub(crate) fn merge<T>(left: Option<T>, right: Option<T>, op: impl Fn(T, T) -> T) -> Option<T> {
    // The match below would pick a large operand by its address, and so keep it in local memory.
    if const { size_of::<T>() > 8 } && right.is_none() {
        return left;
    }
    match (left, right) {
        (Some(left), Some(right)) => Some(op(left, right)),
        (Some(one), None) | (None, Some(one)) => Some(one),
        (None, None) => None,
    }
}
