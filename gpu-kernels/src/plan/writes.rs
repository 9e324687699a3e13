//! Plans that work item by item.

use crate::grid::{Plan, Transform};
use crate::iter::{Discard, Filter, InOut, Out, Overwrite, Repeat, Scatter, Sink, Source, Val};
use crate::op::{Element, Integer};

/// The element-wise plans of a [`Source`].
///
/// ```
/// use warpfold_kernels::prelude::*;
///
/// fn polar(x: In<f32>, y: In<f32>, radius: Out<f32>, angle: Out<f32>) -> impl Plan<Output = ()> {
///     x.zip(y).map(|(x, y)| (x.hypot(y), y.atan2(x))).write((radius, angle))
/// }
/// ```
pub trait Writes: Source {
    /// Writes the items to an [`Out`], or tuples to a tuple of them. Unequal lengths are an error.
    #[inline(always)]
    fn write(self, sink: impl Sink<Self::Item>) -> impl Plan<Output = ()> {
        Transform { source: self, sink }
    }

    /// Calls a closure on each item, once, in no fixed order.
    #[inline(always)]
    fn for_each(self, f: impl Fn(Self::Item)) -> impl Plan<Output = ()> {
        self.map(f).write(Discard)
    }

    /// Writes the value of each `(index, value)` pair at that index. Other elements stay as they are.
    ///
    /// An index out of range is an error. Where an index repeats, one of its values is kept; if they
    /// are wider than their alignment or than 8 bytes, parts of several may be.
    #[inline(always)]
    fn scatter<I: Integer, T: Element>(self, target: InOut<'_, T>) -> impl Plan<Output = ()>
    where
        Self: Source<Item = (I, T)>,
    {
        self.filter_map(Some).scatter(target)
    }
}

impl<S: Source> Writes for S {}

impl<T: Copy, S: Source<Item = Option<T>>> Filter<S> {
    /// Calls a closure on each kept item, once, in no fixed order.
    #[inline(always)]
    pub fn for_each(self, f: impl Fn(T)) -> impl Plan<Output = ()> {
        self.map(f).0.for_each(|_| ())
    }

    /// Writes each kept item at its own index. Other elements stay as they are.
    ///
    /// ```
    /// use warpfold_kernels::prelude::*;
    ///
    /// fn negate_where(x: In<i32>, stencil: In<bool>, out: InOut<i32>) -> impl Plan<Output = ()> {
    ///     x.zip(stencil).filter(|&(_, chosen)| chosen).map(|(x, _)| -x).overwrite(out)
    /// }
    /// ```
    #[inline(always)]
    pub fn overwrite(self, target: InOut<'_, T>) -> impl Plan<Output = ()>
    where
        T: Element,
    {
        self.0.write(Overwrite(target.0))
    }
}

impl<I: Integer, T: Element, S: Source<Item = Option<(I, T)>>> Filter<S> {
    /// [Scatters](Writes::scatter) the kept pairs.
    #[inline(always)]
    pub fn scatter(self, target: InOut<'_, T>) -> impl Plan<Output = ()> {
        self.0.write(Scatter(target.0))
    }
}

impl<T: Element> Out<'_, T> {
    /// Sets every element to `value`, a plain value or one from the device.
    #[inline(always)]
    pub fn fill(self, value: impl Into<Val<T>>) -> impl Plan<Output = ()> {
        Repeat { value: value.into(), extent: self.0.extent }.map(Val::get).write(self)
    }
}

impl<T: Element> InOut<'_, T> {
    /// Replaces each element by what `f` makes of it.
    #[inline(always)]
    pub fn update(self, f: impl Fn(T) -> T) -> impl Plan<Output = ()> {
        let (current, out) = self.split();
        current.map(f).write(out)
    }
}
