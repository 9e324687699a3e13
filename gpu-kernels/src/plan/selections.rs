//! Plans that keep some items, in their order, and give their number.

use crate::grid::{Plan, RunLengths, Select};
use crate::iter::{Discard, Filter, InOut, Pure, Sink, Source};
use crate::op::{Element, Item};

impl<T: Item, S: Source<Item = Option<T>>> Filter<S> {
    /// Writes the kept items one after another, and gives their number. The rest of the sink is
    /// unspecified. A sink that is too short is an error.
    ///
    /// ```
    /// use warpfold_kernels::prelude::*;
    ///
    /// fn flagged(x: In<f32>, flags: In<bool>, out: Out<f32>) -> impl Plan<Output = u64> {
    ///     x.zip(flags).filter_map(|(x, flag)| flag.then_some(x)).write(out)
    /// }
    /// ```
    #[inline(always)]
    pub fn write(self, sink: impl Sink<T>) -> impl Plan<Output = u64> {
        Select { source: self.0, kept: sink, rejected: Discard }
    }
}

impl<T: Element> InOut<'_, T> {
    /// Moves the elements for which `keep` is true to the front, and gives their number.
    #[inline(always)]
    pub fn retain(self, keep: impl Fn(&T) -> bool) -> impl Plan<Output = u64> {
        let (current, out) = self.split();
        current.filter(keep).write(out)
    }
}

/// The selections of a [`Source`], besides [`Filter::write`].
///
/// ```
/// use warpfold_kernels::prelude::*;
///
/// fn distinct(sorted: In<u32>, out: Out<u32>) -> impl Plan<Output = u64> {
///     sorted.dedup().write(out)
/// }
/// ```
pub trait Selections: Source {
    /// Writes the items for which `test` is true to `passed` and the others to `failed`, both in
    /// order, and gives the number that passed. A sink that is too short is an error.
    #[inline(always)]
    fn partition(
        self,
        test: impl Fn(&Self::Item) -> bool,
        passed: impl Sink<Self::Item>,
        failed: impl Sink<Self::Item>,
    ) -> impl Plan<Output = u64>
    where
        Self::Item: Item,
    {
        let results = self.map(move |item| if test(&item) { Ok(item) } else { Err(item) });
        split_results(results, passed, failed)
    }

    /// Keeps the first of each run of equal items.
    #[inline(always)]
    fn dedup(self) -> Filter<impl Source<Item = Option<Self::Item>>>
    where
        Self: Pure<Item: PartialEq>,
    {
        self.with_previous().filter_map(|(previous, item)| (previous != Some(item)).then_some(item))
    }

    /// Writes the first item and the length of each run of equal items, and gives the number of runs.
    #[inline(always)]
    fn run_lengths(
        self,
        items: impl Sink<Self::Item>,
        lengths: impl Sink<u64>,
    ) -> impl Plan<Output = u64>
    where
        Self: Pure<Item: PartialEq>,
    {
        RunLengths { keys: self, keys_out: items, lengths_out: lengths }
    }
}

impl<S: Source> Selections for S {}

/// Writes each `Ok` to `kept` and each `Err` to `rejected`, and gives the number kept.
#[inline(always)]
pub(crate) fn split_results<T: Item>(
    source: impl Source<Item = Result<T, T>>,
    kept: impl Sink<T>,
    rejected: impl Sink<T>,
) -> impl Plan<Output = u64> {
    Select { source, kept, rejected }
}
