//! Programs that sort and search.
//!
//! A sort in place has a kernel of its own, since it can take a pass more.

use super::{Encoding, SortKey, UnsignedWord};
use crate::grid;
use crate::plan::partition_points;
use crate::prelude::*;

/// How a sort orders its keys.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct SortOrder {
    /// What the keys are.
    pub encoding: Encoding,
    /// The first bit to compare, and the one after the last.
    pub bits: [u32; 2],
    /// Whether the greatest comes first.
    pub descending: bool,
}

// SAFETY: a `repr(C)` struct of elements.
unsafe impl Element for SortOrder {}

impl SortOrder {
    #[inline(always)]
    fn sort<S: Source, K: SortKey>(
        self,
        source: S,
        key: impl Fn(&S::Item) -> K,
    ) -> grid::Sort<S, impl Fn(&S::Item) -> K::Rank> {
        let Self { encoding, bits: [start, end], descending } = self;
        let sort = source.sort_by_key(move |item| key(item).rank_as(encoding)).bits(start..end);
        if descending { sort.descending() } else { sort }
    }
}

programs! {
    /// Sorts keys.
    fn Sort<K: SortKey>(keys: In<'a, K>, out: Out<'a, K>, order: SortOrder) -> () {
        order.sort(keys, |&key| key).write(out)
    }

    /// The same in place.
    fn SortInPlace<K: SortKey>(keys: InOut<'a, K>, order: SortOrder) -> () {
        let (keys, out) = keys.split();
        order.sort(keys, |&key| key).write(out)
    }

    /// Sorts keys with their values.
    fn SortPairs<K: SortKey, V: UnsignedWord>(
        keys: In<'a, K>,
        values: In<'a, V>,
        keys_out: Out<'a, K>,
        values_out: Out<'a, V>,
        order: SortOrder,
    ) -> () {
        order.sort(keys.zip(values), |&(key, _)| key).write((keys_out, values_out))
    }

    /// The same in place.
    fn SortPairsInPlace<K: SortKey, V: UnsignedWord>(
        keys: InOut<'a, K>,
        values: InOut<'a, V>,
        order: SortOrder,
    ) -> () {
        let ((keys, keys_out), (values, values_out)) = (keys.split(), values.split());
        order.sort(keys.zip(values), |&(key, _)| key).write((keys_out, values_out))
    }

    /// Sorts keys with their indices, which wrap.
    fn ArgSort<K: SortKey, I: UnsignedWord>(
        keys: In<'a, K>,
        indices: Out<'a, I>,
        keys_out: Out<'a, K>,
        order: SortOrder,
    ) -> () {
        let pairs = keys.enumerate().map(|(index, key)| (key, I::NEUTRAL.forward(index)));
        order.sort(pairs, |&(key, _)| key).write((keys_out, indices))
    }

    /// The lower or upper bound of each needle.
    fn Search<T: SortKey>(
        sorted: In<'a, T>,
        needles: In<'a, T>,
        out: Out<'a, u64>,
        encoding: Encoding,
        is_upper: bool,
    ) -> () {
        let is_before = move |element: T, needle: T| {
            let (element, needle) = (element.rank_as(encoding), needle.rank_as(encoding));
            (element < needle) | (is_upper & (element == needle))
        };
        partition_points(needles, sorted, is_before).write(out)
    }
}
