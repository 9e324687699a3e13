//! Plans that reduce or scan each of many segments.

mod prefixes;
mod totals;

pub use self::prefixes::Prefixes;
pub use self::totals::{Cuts, Totals};
use crate::iter::{Pure, Source};
use crate::op::Integer;

/// The ways to cut a [`Source`] into segments. The work is balanced for any mix of lengths.
///
/// ```
/// use warpfold_kernels::prelude::*;
///
/// /// The product of a matrix in CSR form and a vector.
/// fn spmv(rows: In<u32>, columns: In<u32>, values: In<f32>, x: In<f32>, y: Out<f32>) -> impl Plan<Output = ()> {
///     columns.gather(x).zip(values).map(|(x, a)| a * x).segments(rows).sum().write(y)
/// }
///
/// fn best_per_key(keys: In<u32>, x: In<f32>, distinct: Out<u32>, best: Out<f32>) -> impl Plan<Output = u64> {
///     x.by_key(keys).max().write(distinct, best)
/// }
/// ```
pub trait Segmenting: Source {
    /// Segment `i` has the items from `offsets[i]` up to `offsets[i + 1]`, as in Arrow and CSR.
    ///
    /// Offsets that fall, or pass the end of the source, are an error. Items before the first offset,
    /// and those from the last on, belong to no segment; a scan takes each lot as one more.
    #[inline(always)]
    fn segments<O: Pure<Item: Integer>>(self, offsets: O) -> Segments<Self, Offsets<O>> {
        Segments { values: self, cuts: Offsets(offsets) }
    }

    /// Segments of `len` items each, the last perhaps shorter.
    ///
    /// # Panics
    ///
    /// If `len` is zero.
    #[inline(always)]
    #[track_caller]
    fn chunks(self, len: u64) -> Segments<Self, Chunks> {
        assert!(len > 0, "a chunk has at least one item");
        Segments { values: self, cuts: Chunks(len) }
    }

    /// A segment for each run of equal keys. The keys are read more than once.
    #[inline(always)]
    fn by_key<K: Pure<Item: PartialEq>>(self, keys: K) -> Segments<Self, Keys<K>> {
        Segments { values: self, cuts: Keys(keys) }
    }
}

impl<S: Source> Segmenting for S {}

/// See [`Segmenting::segments`].
pub struct Offsets<O>(O);

/// See [`Segmenting::chunks`].
pub struct Chunks(u64);

/// See [`Segmenting::by_key`].
pub struct Keys<K>(K);

/// A source in segments. Its methods do for each what those of [`Reductions`](super::Reductions) and
/// [`Scans`](super::Scans) do for a whole source. An index counts from the start of the source.
#[must_use = "segments do nothing until they end in a plan"]
pub struct Segments<S, C> {
    values: S,
    cuts: C,
}
