//! Programs that sort and search.
//!
//! A sort takes its input as an `InOut`, which it only reads, so that the output can be the same buffer.

use super::{Encoding, Unsigned, UnsignedWord};
use crate::grid;
use crate::op::zeroed;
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
    fn sort<S: Source, K: Unsigned>(
        self,
        source: S,
        key: impl Fn(&S::Item) -> K,
    ) -> grid::Sort<S, impl Fn(&S::Item) -> K> {
        let Self { encoding, bits: [start, end], descending } = self;
        let sort = source.sort_by_key(move |item| key(item).rank_as(encoding)).bits(start..end);
        if descending { sort.descending() } else { sort }
    }
}

programs! {
    /// Sorts keys.
    fn Sort<K: Unsigned>(keys: InOut<'a, K>, keys_out: Out<'a, K>, order: SortOrder) -> () {
        order.sort(keys.split().0, |&key| key).write(keys_out)
    }

    /// Sorts keys with their values, or for an argsort, with their indices in place of the values.
    fn SortPairs<K: Unsigned, V: UnsignedWord>(
        keys: InOut<'a, K>,
        values: InOut<'a, V>,
        keys_out: Out<'a, K>,
        values_out: Out<'a, V>,
        order: SortOrder,
        is_argsort: bool,
    ) -> () {
        let value = move |(index, value)| if is_argsort { zeroed::<V>().forward(index) } else { value };
        let pairs = keys.split().0.zip(values.split().0.enumerate().map(value));
        order.sort(pairs, |&(key, _)| key).write((keys_out, values_out))
    }

    /// The lower or upper bound of each needle.
    fn Search<T: Unsigned>(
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
