//! Plans that give a result for each segment.

use super::{Chunks, Keys, Offsets, Segments};
use crate::fault::Fault;
use crate::grid::{Plan, Reduce, ReduceByKey, ReduceChunks, ReduceSegments};
use crate::iter::{Enumerate, Map, Pure, Sink, Source, Val};
use crate::op::{
    ArgExtreme, Closure, Extreme, Integer, Item, Natural, Reducer, RunningSum, Seeded, Sum, Summand,
};

/// How a source is cut, which decides whether a segment can be empty.
pub trait Cuts {
    /// `Option<T>` for offsets and chunks, and `T` for runs of keys.
    type Total<T: Copy>: Copy;

    #[doc(hidden)]
    fn total<T: Copy>(total: Option<T>) -> Self::Total<T>;
}

macro_rules! optional_totals {
    ($($Cuts:ident $(<$O:ident>)?),*) => {$(
        impl$(<$O>)? Cuts for $Cuts$(<$O>)? {
            type Total<T: Copy> = Option<T>;

            #[inline(always)]
            fn total<T: Copy>(total: Option<T>) -> Option<T> {
                total
            }
        }
    )*};
}

optional_totals!(Offsets<O>, Chunks);

impl<K> Cuts for Keys<K> {
    type Total<T: Copy> = T;

    #[inline(always)]
    fn total<T: Copy>(total: Option<T>) -> T {
        total.unwrap_or_else(|| Fault::Empty.raise())
    }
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
