//! Plans that count items by bin.

use core::ops::RangeBounds;

use crate::fault::Fault;
use crate::grid::{Histogram, Plan};
use crate::iter::{Filter, In, Out, Source, bounds};
use crate::op::{Binned, Element, Integer};

impl<I: Integer, S: Source<Item = Option<I>>> Filter<S> {
    /// The [histogram](Histograms::histogram) of the kept items.
    #[inline(always)]
    pub fn histogram(self, counts: Out<'_, u64>) -> impl Plan<Output = ()> {
        let len = counts.len();
        Histogram { source: self.0, bin: move |bin: Option<I>| checked(bin?, len), counts }
    }
}

#[inline(always)]
fn checked(bin: impl Integer, len: u64) -> Option<u32> {
    match bin.to_index() {
        index if index < len => Some(index as u32),
        index => Fault::OutOfRange { index, len }.raise(),
    }
}

/// The histograms of a [`Source`]. Each sets `counts`, which has an element for each bin.
///
/// ```
/// use warpfold_kernels::prelude::*;
///
/// fn brightness(pixels: In<[u8; 3]>, counts: Out<u64>) -> impl Plan<Output = ()> {
///     pixels.map(|[r, g, b]| r.max(g).max(b)).histogram_even(0..=255, counts)
/// }
/// ```
pub trait Histograms: Source {
    /// Takes each item as the index of its bin. One that is out of range is an error.
    #[inline(always)]
    fn histogram(self, counts: Out<'_, u64>) -> impl Plan<Output = ()>
    where
        Self::Item: Integer,
    {
        let len = counts.len();
        Histogram { source: self, bin: move |bin| checked(bin, len), counts }
    }

    /// Cuts `low..high` or `low..=high` into equally wide bins. Items outside it, and NaN, are not
    /// counted. Integers fall in bin `(x - low) * bins / width`, exactly; floats in
    /// `(x - low) * (bins / width)`, as rounded in their own type, or in the last bin if that is beyond.
    ///
    /// # Panics
    ///
    /// If the range lacks a start or an end or is infinite, or if there are 2^31 bins or more.
    #[inline(always)]
    #[track_caller]
    fn histogram_even(
        self,
        range: impl RangeBounds<Self::Item>,
        counts: Out<'_, u64>,
    ) -> impl Plan<Output = ()>
    where
        Self::Item: Binned,
    {
        assert!(counts.len() < 1 << 31, "an even histogram has fewer than 2^31 bins");
        let (low, high, has_high) = bounds(range);
        let bin = Binned::even_bins(low, high, has_high, counts.len());
        Histogram { source: self, bin, counts }
    }

    /// Bin `i` has the items from `edges[i]` up to but without `edges[i + 1]`. The edges rise, and
    /// there is one more than bins. Items outside them, and NaN, are not counted.
    #[inline(always)]
    #[track_caller]
    fn histogram_by_edges(
        self,
        edges: In<'_, Self::Item>,
        counts: Out<'_, u64>,
    ) -> impl Plan<Output = ()>
    where
        Self::Item: Element + PartialOrd,
    {
        assert!(edges.len() == counts.len() + 1, "a histogram needs one edge more than bins");
        let bin = move |item| {
            let passed = edges.as_slice().partition_point(|edge| *edge <= item) as u64;
            (passed > 0 && passed < edges.len()).then(|| (passed - 1) as u32)
        };
        Histogram { source: self, bin, counts }
    }
}

impl<S: Source> Histograms for S {}
