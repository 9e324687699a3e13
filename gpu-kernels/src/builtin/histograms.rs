//! Programs that count items by bin.

use core::ops::Bound::{Excluded, Included};

use super::{Primitive, Word};
use crate::prelude::*;

programs! {
    /// Counts in equally wide bins.
    fn HistogramEven<T: Primitive>(
        x: In<'a, T>,
        low: T,
        high: T,
        has_high: bool,
        counts: Out<'a, u64>,
    ) -> () {
        let end = if has_high { Included(high) } else { Excluded(high) };
        x.histogram_even((Included(low), end), counts)
    }

    /// Counts between edges.
    fn HistogramByEdges<T: Word>(x: In<'a, T>, edges: In<'a, T>, counts: Out<'a, u64>) -> () {
        x.histogram_by_edges(edges, counts)
    }
}
