//! Plans that give one value.

use core::cmp::Ordering;

use crate::grid::{Plan, Reduce};
use crate::iter::{Filter, Source, Val};
use crate::op::{
    ArgExtreme, By, ByKey, Closure, Count, Extreme, Factor, Integer, Item, Natural, Optional,
    Product, Reducer, RunningSum, Seeded, Sum, Summand,
};

macro_rules! extremes {
    ($max:literal, $most:literal: $plain:ident, $by:ident, $by_key:ident,
        $arg:ident, $arg_by:ident, $arg_by_key:ident) => {
        #[doc = concat!("The ", $most, " item, or the first NaN.")]
        #[inline(always)]
        fn $plain(self) -> impl Plan<Output = Option<T>>
        where
            T: Item + PartialOrd,
        {
            self.aggregate(Extreme(Natural::<$max>))
        }

        #[doc = concat!("The ", $most, " item by a comparator.")]
        #[inline(always)]
        fn $by(self, compare: impl Fn(&T, &T) -> Ordering) -> impl Plan<Output = Option<T>>
        where
            T: Item,
        {
            self.aggregate(Extreme(By::<_, $max>(compare)))
        }

        #[doc = concat!("The item with the ", $most, " key, or with the first that is NaN.")]
        #[inline(always)]
        fn $by_key<K>(self, key: impl Fn(&T) -> K) -> impl Plan<Output = Option<T>>
        where
            T: Item,
            K: Item + PartialOrd,
        {
            self.$arg_by_key(key).map(|best| Some(best?.1))
        }

        #[doc = concat!("The index and value of the ", $most, " item, or of the first NaN.")]
        #[inline(always)]
        fn $arg(self) -> impl Plan<Output = Option<(u64, T)>>
        where
            T: Item + PartialOrd,
        {
            self.aggregate_mapped(|index, item| (index, item), ArgExtreme(Natural::<$max>))
        }

        #[doc = concat!("The index and value of the ", $most, " item by a comparator.")]
        #[inline(always)]
        fn $arg_by(
            self,
            compare: impl Fn(&T, &T) -> Ordering,
        ) -> impl Plan<Output = Option<(u64, T)>>
        where
            T: Item,
        {
            self.aggregate_mapped(|index, item| (index, item), ArgExtreme(By::<_, $max>(compare)))
        }

        #[doc = concat!("The index and value of the item with the ", $most, " key.")]
        #[inline(always)]
        fn $arg_by_key<K>(self, key: impl Fn(&T) -> K) -> impl Plan<Output = Option<(u64, T)>>
        where
            T: Item,
            K: Item + PartialOrd,
        {
            let keyed = move |index, item| (index, (key(&item), item));
            self.aggregate_mapped(keyed, ArgExtreme(ByKey(Natural::<$max>)))
                .map(|best| best.map(|(index, (_, item))| (index, item)))
        }
    };
}

/// The reductions of a [`Source`] or a [`Filter`] of `T`s.
///
/// Operators need only be associative: operands keep their order, and are always real items or
/// results of real items. Of equal items the first wins, in the `max` forms too. An index counts
/// from the start of the source, before any filter. Nothing stops early, so every closure sees every
/// item.
///
/// ```
/// use warpfold_kernels::prelude::*;
///
/// fn largest_even(x: In<i32>) -> impl Plan<Output = Option<(u64, i32)>> {
///     x.filter(|x| x % 2 == 0).argmax()
/// }
///
/// fn bounds(x: In<f32>) -> impl Plan<Output = Option<(f32, f32)>> {
///     x.map(|x| (x, x)).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))
/// }
/// ```
pub trait Reductions<T: Copy>: Sized {
    /// Reduces with a [`Reducer`], on which all the other methods are built.
    #[doc(hidden)]
    fn aggregate<R: Reducer<T>>(self, reducer: R) -> impl Plan<Output = R::Output>;

    /// Reduces what `f` makes of each item and its index.
    #[doc(hidden)]
    fn aggregate_mapped<U: Copy, R: Reducer<U>>(
        self,
        f: impl Fn(u64, T) -> U,
        reducer: R,
    ) -> impl Plan<Output = R::Output>;

    /// Combines all items, or gives `None` if there are none.
    #[inline(always)]
    fn reduce(self, op: impl Fn(T, T) -> T) -> impl Plan<Output = Option<T>>
    where
        T: Item,
    {
        self.aggregate(Closure::<_, false>(op))
    }

    /// As [`reduce`](Self::reduce), for an operator that also commutes: operands come in any order,
    /// the same on every run.
    #[inline(always)]
    fn reduce_unordered(self, op: impl Fn(T, T) -> T) -> impl Plan<Output = Option<T>>
    where
        T: Item,
    {
        self.aggregate(Closure::<_, true>(op))
    }

    /// Combines `init` and all items. `init` is applied once, on the left.
    #[inline(always)]
    fn fold(self, init: impl Into<Val<T>>, op: impl Fn(T, T) -> T) -> impl Plan<Output = T>
    where
        T: Item,
    {
        self.aggregate(Seeded { init: init.into().0, op })
    }

    /// The sum, as [`Summand::Total`]. For integers it is exact, or else an error. For floats its
    /// bits are the same on every GPU and in the simulator.
    #[inline(always)]
    fn sum(self) -> impl Plan<Output = T::Total>
    where
        T: Summand,
    {
        self.aggregate(Sum)
    }

    /// The sum in the items' own type, wrapping.
    #[inline(always)]
    fn wrapping_sum(self) -> impl Plan<Output = T>
    where
        T: Integer,
    {
        self.aggregate(RunningSum::<false>)
    }

    /// The product, as [`Summand::Total`]. For integers it is exact, or else an error.
    #[inline(always)]
    fn product(self) -> impl Plan<Output = T::Total>
    where
        T: Factor,
    {
        self.aggregate(Product)
    }

    /// The number of items.
    fn count(self) -> impl Plan<Output = u64>;

    /// Whether `test` is true for some item.
    #[inline(always)]
    fn any(self, test: impl Fn(T) -> bool) -> impl Plan<Output = bool> {
        self.aggregate_mapped(move |_, item| test(item), Count).map(|count| count != 0)
    }

    /// Whether `test` is true for every item.
    #[inline(always)]
    fn all(self, test: impl Fn(T) -> bool) -> impl Plan<Output = bool> {
        self.any(move |item| !test(item)).map(|any| !any)
    }

    /// The index of the first item for which `test` is true.
    #[inline(always)]
    fn position(self, test: impl Fn(T) -> bool) -> impl Plan<Output = Option<u64>> {
        let first = ArgExtreme(Natural::<true>);
        self.aggregate_mapped(move |index, item| (index, test(item)), first)
            .map(|first| first.and_then(|(index, passed)| passed.then_some(index)))
    }

    extremes!(false, "least": min, min_by, min_by_key, argmin, argmin_by, argmin_by_key);
    extremes!(true, "greatest": max, max_by, max_by_key, argmax, argmax_by, argmax_by_key);
}

impl<S: Source> Reductions<S::Item> for S {
    #[inline(always)]
    fn aggregate<R: Reducer<S::Item>>(self, reducer: R) -> impl Plan<Output = R::Output> {
        Reduce { source: self, reducer }
    }

    #[inline(always)]
    fn aggregate_mapped<U: Copy, R: Reducer<U>>(
        self,
        f: impl Fn(u64, S::Item) -> U,
        reducer: R,
    ) -> impl Plan<Output = R::Output> {
        self.enumerate().map(move |(index, item)| f(index, item)).aggregate(reducer)
    }

    #[inline(always)]
    fn count(self) -> impl Plan<Output = u64> {
        self.map(|_| true).aggregate(Count)
    }
}

impl<T: Copy, S: Source<Item = Option<T>>> Reductions<T> for Filter<S> {
    #[inline(always)]
    fn aggregate<R: Reducer<T>>(self, reducer: R) -> impl Plan<Output = R::Output> {
        self.0.aggregate(Optional(reducer))
    }

    #[inline(always)]
    fn aggregate_mapped<U: Copy, R: Reducer<U>>(
        self,
        f: impl Fn(u64, T) -> U,
        reducer: R,
    ) -> impl Plan<Output = R::Output> {
        self.0.aggregate_mapped(move |index, item| Some(f(index, item?)), Optional(reducer))
    }

    #[inline(always)]
    fn count(self) -> impl Plan<Output = u64> {
        self.0.map(|item| item.is_some()).aggregate(Count)
    }
}
