//! Plans that reduce or scan each of many segments.

use crate::grid::{
    Plan, Reduce, ReduceByKey, ReduceChunks, ReduceSegments, ScanByKey, ScanSegments,
};
use crate::iter::{Enumerate, Map, Pure, Range, Sink, Source, Val};
use crate::op::{
    ArgExtreme, Closure, Extreme, Integer, Item, Natural, Reducer, RunningSum, Seeded, Sum, Summand,
};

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

/// How a source is cut, which decides whether a segment can be empty.
pub trait Cuts {
    /// `Option<T>` for offsets and chunks, and `T` for runs of keys.
    type Total<T: Copy>: Copy;

    #[doc(hidden)]
    fn total<T: Copy>(total: Option<T>) -> Self::Total<T>;
}

impl<O> Cuts for Offsets<O> {
    type Total<T: Copy> = Option<T>;

    #[inline(always)]
    fn total<T: Copy>(total: Option<T>) -> Option<T> {
        total
    }
}

impl Cuts for Chunks {
    type Total<T: Copy> = Option<T>;

    #[inline(always)]
    fn total<T: Copy>(total: Option<T>) -> Option<T> {
        total
    }
}

impl<K> Cuts for Keys<K> {
    type Total<T: Copy> = T;

    #[inline(always)]
    fn total<T: Copy>(total: Option<T>) -> T {
        total.unwrap_or_else(|| crate::fault::Fault::Empty.raise())
    }
}

/// A source in segments. Its methods do for each what those of [`Reductions`](super::Reductions) and
/// [`Scans`](super::Scans) do for a whole source. An index counts from the start of the source.
#[must_use = "segments do nothing until they end in a plan"]
pub struct Segments<S, C> {
    values: S,
    cuts: C,
}

macro_rules! extremes {
    ($max:literal, $most:literal: $plain:ident, $arg:ident) => {
        #[doc = concat!("Each segment's ", $most, " item, or its first NaN.")]
        #[inline(always)]
        pub fn $plain(self) -> Totals<S, C, impl Reducer<T, Output = Option<T>>, impl Fn(Option<T>) -> C::Total<T>>
        where
            T: PartialOrd,
        {
            self.aggregate(Extreme(Natural::<$max>)).map(C::total)
        }

        #[doc = concat!("The index and value of each segment's ", $most, " item, or of its first NaN.")]
        #[inline(always)]
        pub fn $arg(
            self,
        ) -> Totals<
            Enumerate<S>,
            C,
            impl Reducer<(u64, T), Output = Option<(u64, T)>>,
            impl Fn(Option<(u64, T)>) -> C::Total<(u64, T)>,
        >
        where
            T: PartialOrd,
        {
            let indexed = Segments { values: self.values.enumerate(), cuts: self.cuts };
            indexed.aggregate(ArgExtreme(Natural::<$max>)).map(C::total)
        }
    };
}

#[expect(clippy::type_complexity, reason = "each result type names its operator's output")]
impl<T: Item, S: Source<Item = T>, C: Cuts> Segments<S, C> {
    /// Reduces each segment with a [`Reducer`].
    #[inline(always)]
    fn aggregate<R: Reducer<T>>(
        self,
        reducer: R,
    ) -> Totals<S, C, R, impl Fn(R::Output) -> R::Output> {
        Totals { segments: self, reducer, finish: |total| total }
    }

    /// Combines each segment's items.
    #[inline(always)]
    pub fn reduce(
        self,
        op: impl Fn(T, T) -> T,
    ) -> Totals<S, C, impl Reducer<T, Output = Option<T>>, impl Fn(Option<T>) -> C::Total<T>> {
        self.aggregate(Closure::<_, false>(op)).map(C::total)
    }

    /// Combines `init` and each segment's items.
    #[inline(always)]
    pub fn fold(
        self,
        init: impl Into<Val<T>>,
        op: impl Fn(T, T) -> T,
    ) -> Totals<S, C, impl Reducer<T, Output = T>, impl Fn(T) -> T> {
        self.aggregate(Seeded { init: init.into().0, op })
    }

    /// Each segment's sum, as [`Summand::Total`].
    #[inline(always)]
    pub fn sum(self) -> Totals<S, C, Sum, impl Fn(T::Total) -> T::Total>
    where
        T: Summand,
    {
        self.aggregate(Sum)
    }

    /// Each segment's sum in the items' own type, wrapping.
    #[inline(always)]
    pub fn wrapping_sum(self) -> Totals<S, C, RunningSum<false>, impl Fn(T) -> T>
    where
        T: Integer,
    {
        self.aggregate(RunningSum::<false>)
    }

    extremes!(false, "least": min, argmin);
    extremes!(true, "greatest": max, argmax);

    /// Combines each item with those before it in its segment.
    #[inline(always)]
    pub fn scan<F: Fn(T, T) -> T>(self, op: F) -> Prefixes<S, C, F, false> {
        Prefixes { segments: self, init: None, op }
    }

    /// For each item, combines `init` with those before it in its segment.
    #[inline(always)]
    pub fn exclusive_scan<F: Fn(T, T) -> T>(
        self,
        init: impl Into<Val<T>>,
        op: F,
    ) -> Prefixes<S, C, F, true> {
        Prefixes { segments: self, init: Some(init.into()), op }
    }
}

/// A result for each segment, which has yet to be written.
#[must_use = "totals do nothing until they are written"]
pub struct Totals<S, C, R, F> {
    segments: Segments<S, C>,
    reducer: R,
    finish: F,
}

impl<S: Source, C, R: Reducer<S::Item>, U: Copy, F: Fn(R::Output) -> U> Totals<S, C, R, F> {
    /// Calls a closure on each result on its way out, for instance to give empty segments a value.
    #[inline(always)]
    pub fn map<V: Copy>(self, f: impl Fn(U) -> V) -> Totals<S, C, R, impl Fn(R::Output) -> V> {
        let Self { segments, reducer, finish } = self;
        Totals { segments, reducer, finish: move |total| f(finish(total)) }
    }
}

impl<S: Pure, O: Pure<Item: Integer>, R: Reducer<S::Item>, U: Copy, F: Fn(R::Output) -> U>
    Totals<S, Offsets<O>, R, F>
{
    /// Writes the results. A sink of another length than there are segments is an error.
    #[inline(always)]
    pub fn write(self, sink: impl Sink<U>) -> impl Plan<Output = ()> {
        let Self { segments: Segments { values, cuts: Offsets(offsets) }, reducer, finish } = self;
        let reduce = Reduce { source: values, reducer };
        ReduceSegments { reduce, offsets, sink: Map { inner: sink, f: finish } }
    }
}

impl<S: Pure<Item: Item>, R: Reducer<S::Item>, U: Copy, F: Fn(R::Output) -> U>
    Totals<S, Chunks, R, F>
{
    /// Writes the results. A sink of another length than there are chunks is an error.
    #[inline(always)]
    pub fn write(self, sink: impl Sink<U>) -> impl Plan<Output = ()> {
        let Self { segments: Segments { values, cuts: Chunks(row_len) }, reducer, finish } = self;
        let reduce = Reduce { source: values, reducer };
        ReduceChunks { reduce, row_len, sink: Map { inner: sink, f: finish } }
    }
}

impl<S: Pure, K: Pure<Item: PartialEq>, R: Reducer<S::Item>, U: Copy, F: Fn(R::Output) -> U>
    Totals<S, Keys<K>, R, F>
{
    /// Writes each run's first key and its result, and gives the number of runs. A sink that is too
    /// short is an error.
    #[inline(always)]
    pub fn write(
        self,
        keys_out: impl Sink<K::Item>,
        totals: impl Sink<U>,
    ) -> impl Plan<Output = u64> {
        let Self { segments: Segments { values, cuts: Keys(keys) }, reducer, finish } = self;
        ReduceByKey {
            keys,
            values,
            reducer,
            keys_out,
            totals_out: Map { inner: totals, f: finish },
        }
    }
}

/// A scan of each segment, which has yet to be written.
#[must_use = "a scan does nothing until it is written"]
pub struct Prefixes<S: Source, C, F, const EXCLUSIVE: bool> {
    segments: Segments<S, C>,
    init: Option<Val<S::Item>>,
    op: F,
}

impl<T: Item, S: Pure<Item = T>, O: Pure<Item: Integer>, F: Fn(T, T) -> T, const EXCLUSIVE: bool>
    Prefixes<S, Offsets<O>, F, EXCLUSIVE>
{
    /// Writes the prefixes. Unequal lengths are an error.
    #[inline(always)]
    pub fn write(self, sink: impl Sink<T>) -> impl Plan<Output = ()> {
        let Self { segments: Segments { values, cuts: Offsets(offsets) }, init, op } = self;
        ScanSegments::<_, _, _, _, EXCLUSIVE> { offsets, values, init, op, sink }
    }
}

impl<T: Item, S: Pure<Item = T>, F: Fn(T, T) -> T, const EXCLUSIVE: bool>
    Prefixes<S, Chunks, F, EXCLUSIVE>
{
    /// Writes the prefixes. Unequal lengths are an error.
    #[inline(always)]
    pub fn write(self, sink: impl Sink<T>) -> impl Plan<Output = ()> {
        let Self { segments: Segments { values, cuts: Chunks(len) }, init, op } = self;
        let items = values.extent().unwrap_or_default();
        // No product then overflows, for a length that the plan takes.
        let len = len.min(items.len.max(1));
        let count = Range::up_to(items.map(|items| items.div_ceil(len).saturating_add(1)));
        let offsets = count.map(move |chunk| items.len.min(chunk.wrapping_mul(len)));
        ScanSegments::<_, _, _, _, EXCLUSIVE> { offsets, values, init, op, sink }
    }
}

impl<
    T: Item,
    S: Source<Item = T>,
    K: Pure<Item: PartialEq>,
    F: Fn(T, T) -> T,
    const EXCLUSIVE: bool,
> Prefixes<S, Keys<K>, F, EXCLUSIVE>
{
    /// Writes the prefixes. Unequal lengths are an error.
    #[inline(always)]
    pub fn write(self, sink: impl Sink<T>) -> impl Plan<Output = ()> {
        let Self { segments: Segments { values, cuts: Keys(keys) }, init, op } = self;
        ScanByKey::<_, _, _, _, EXCLUSIVE> { keys, values, init, op, sink }
    }
}
