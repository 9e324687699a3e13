//! Sorting, and searching what is sorted.

use crate::grid::Sort;
use crate::iter::{In, Map, Source};
use crate::op::{Element, RadixKey};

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
        self.map(move |item| sorted.as_slice().partition_point(|at| at.rank() < item.rank()) as u64)
    }

    /// As [`lower_bounds`](Self::lower_bounds), counting equal elements too.
    #[inline(always)]
    fn upper_bounds(self, sorted: In<'_, Self::Item>) -> Map<Self, impl Fn(Self::Item) -> u64>
    where
        Self::Item: Element + RadixKey,
    {
        self.map(move |item| {
            sorted.as_slice().partition_point(|at| at.rank() <= item.rank()) as u64
        })
    }
}

impl<S: Source> Sorts for S {}
