//! Sorting, and searching what is sorted.

use crate::grid::{Plan, Sort};
use crate::iter::{In, InOut, Map, Source};
use crate::op::{Element, RadixKey};

impl<T: Element> InOut<'_, T> {
    /// [Sorts](Sorts::sort) the elements in place. For another order, [`split`](Self::split) first.
    #[inline(always)]
    pub fn sort(self) -> impl Plan<Output = ()>
    where
        T: RadixKey,
    {
        self.sort_by_key(|element| *element)
    }

    /// [Sorts](Sorts::sort_by_key) the elements in place by their keys.
    ///
    /// ```
    /// use warpfold_kernels::prelude::*;
    ///
    /// fn front_to_back(points: InOut<[f32; 3]>) -> impl Plan<Output = ()> {
    ///     points.sort_by_key(|&[_, _, depth]| depth)
    /// }
    /// ```
    #[inline(always)]
    pub fn sort_by_key<K: RadixKey>(self, key: impl Fn(&T) -> K) -> impl Plan<Output = ()> {
        let (current, out) = self.split();
        current.sort_by_key(key).write(out)
    }
}

/// The sorts and searches of a [`Source`].
///
/// A sort is stable, and orders floats as `total_cmp` does. It reads its source and each key more than
/// once. If the answers differ, the order is unspecified or the job fails.
///
/// ```
/// use warpfold_kernels::prelude::*;
///
/// fn argsort(x: In<f32>, sorted: Out<f32>, order: Out<u64>) -> impl Plan<Output = ()> {
///     x.enumerate().sort_by_key(|&(_, x)| x).write((order, sorted))
/// }
///
/// fn largest_first(x: InOut<i64>) -> impl Plan<Output = ()> {
///     let (x, sorted) = x.split();
///     x.sort().descending().write(sorted)
/// }
/// ```
pub trait Sorts: Source {
    /// Sorts the items, least first.
    #[inline(always)]
    fn sort(self) -> Sort<Self, impl Fn(&Self::Item) -> Self::Item>
    where
        Self::Item: RadixKey,
    {
        self.sort_by_key(|item| *item)
    }

    /// Sorts the items by their keys, least first.
    #[inline(always)]
    fn sort_by_key<K: RadixKey, F: Fn(&Self::Item) -> K>(self, key: F) -> Sort<Self, F> {
        Sort::new(self, key)
    }

    /// For each item, the number of elements of `sorted` that a sort would put before it.
    #[inline(always)]
    fn lower_bounds(self, sorted: In<'_, Self::Item>) -> Map<Self, impl Fn(Self::Item) -> u64>
    where
        Self::Item: Element + RadixKey,
    {
        partition_points(self, sorted, |element, item| element.rank() < item.rank())
    }

    /// As [`lower_bounds`](Self::lower_bounds), counting equal elements too.
    #[inline(always)]
    fn upper_bounds(self, sorted: In<'_, Self::Item>) -> Map<Self, impl Fn(Self::Item) -> u64>
    where
        Self::Item: Element + RadixKey,
    {
        partition_points(self, sorted, |element, item| element.rank() <= item.rank())
    }
}

impl<S: Source> Sorts for S {}

/// For each needle, the number of elements at the start of `sorted` that are before it.
#[inline(always)]
pub(crate) fn partition_points<T: Element, S: Source<Item = T>>(
    needles: S,
    sorted: In<'_, T>,
    is_before: impl Fn(T, T) -> bool,
) -> Map<S, impl Fn(T) -> u64> {
    needles.map(move |needle| sorted.as_slice().partition_point(|&at| is_before(at, needle)) as u64)
}
