//! Sources with items left out.

use super::Source;

/// The items that [`Source::filter`] or [`Source::filter_map`] keeps.
///
/// Its length is unknown, so it is no [`Source`] and cannot be zipped, but it has all
/// [`Reductions`](crate::plan::Reductions).
#[derive(Clone, Copy)]
#[must_use = "a source does nothing until it ends in a plan"]
pub struct Filter<S>(pub(crate) S);

impl<T: Copy, S: Source<Item = Option<T>>> Filter<S> {
    /// Calls a closure on each kept item, once.
    #[inline(always)]
    pub fn map<U: Copy>(self, f: impl Fn(T) -> U) -> Filter<impl Source<Item = Option<U>>> {
        self.filter_map(move |item| Some(f(item)))
    }

    /// Keeps the items for which `keep` is true.
    #[inline(always)]
    pub fn filter(self, keep: impl Fn(&T) -> bool) -> Filter<impl Source<Item = Option<T>>> {
        self.filter_map(move |item| keep(&item).then_some(item))
    }

    /// Keeps the values that `f` returns in a `Some`.
    #[inline(always)]
    pub fn filter_map<U: Copy>(
        self,
        f: impl Fn(T) -> Option<U>,
    ) -> Filter<impl Source<Item = Option<U>>> {
        Filter(self.0.map(move |item| f(item?)))
    }
}
