//! Plans that give each item's prefix.

use crate::grid::Scan;
use crate::iter::{Source, Val};
use crate::op::{Closure, Integer, Item, Number, RunningSum, Scanner, zeroed};

/// The scans of a [`Source`].
///
/// Operators need only be associative: operands keep their order, and are always real items or
/// results of real items. The same input gives the same bits on every run, floats too.
///
/// ```
/// use warpfold_kernels::prelude::*;
///
/// fn running_peak(x: In<f32>, floor: f32, peaks: Out<f32>) -> impl Plan<Output = ()> {
///     x.scan(f32::max).init(floor).write(peaks)
/// }
///
/// fn offsets(lengths: InOut<u32>) -> impl Plan<Output = ()> {
///     let (lengths, offsets) = lengths.split();
///     lengths.exclusive_prefix_sum().write(offsets)
/// }
/// ```
pub trait Scans<T: Item>: Source<Item = T> {
    /// Combines each item with all before it.
    #[inline(always)]
    fn scan(self, op: impl Fn(T, T) -> T) -> Scan<Self, impl Scanner<T>, impl Fn(T) -> T, false> {
        scan(self, Closure::<_, false>(op))
    }

    /// For each item, combines `init` with the items before it.
    #[inline(always)]
    fn exclusive_scan(
        self,
        init: impl Into<Val<T>>,
        op: impl Fn(T, T) -> T,
    ) -> Scan<Self, impl Scanner<T>, impl Fn(T) -> T, true> {
        scan(self, Closure::<_, false>(op)).init(init)
    }

    /// The sum of each item and all before it. An integer sum that does not fit in `T` is an error;
    /// `f16` and `bf16` are added as `f32`.
    #[inline(always)]
    fn prefix_sum(self) -> Scan<Self, impl Scanner<T>, impl Fn(T) -> T, false>
    where
        T: Number,
    {
        scan(self, RunningSum::<true>)
    }

    /// As [`prefix_sum`](Self::prefix_sum), of the items before each item.
    #[inline(always)]
    fn exclusive_prefix_sum(self) -> Scan<Self, impl Scanner<T>, impl Fn(T) -> T, true>
    where
        T: Number,
    {
        scan(self, RunningSum::<true>).init(zeroed::<T>())
    }

    /// As [`prefix_sum`](Self::prefix_sum), wrapping.
    #[inline(always)]
    fn wrapping_prefix_sum(self) -> Scan<Self, impl Scanner<T>, impl Fn(T) -> T, false>
    where
        T: Integer,
    {
        scan(self, RunningSum::<false>)
    }

    /// As [`exclusive_prefix_sum`](Self::exclusive_prefix_sum), wrapping.
    #[inline(always)]
    fn wrapping_exclusive_prefix_sum(self) -> Scan<Self, impl Scanner<T>, impl Fn(T) -> T, true>
    where
        T: Integer,
    {
        scan(self, RunningSum::<false>).init(zeroed::<T>())
    }
}

impl<S: Source<Item: Item>> Scans<S::Item> for S {}

#[inline(always)]
fn scan<S: Source, O, const EXCLUSIVE: bool>(
    source: S,
    op: O,
) -> Scan<S, O, impl Fn(S::Item) -> S::Item, EXCLUSIVE> {
    Scan { source, op, init: None, finish: |prefix| prefix }
}
