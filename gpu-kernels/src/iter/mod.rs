//! Lazy sources, and the sinks that plans write to.
//!
//! A thread moves items in *chunks*: `N` consecutive items, with `N` chosen so that each buffer is
//! read in accesses of up to 16 bytes. It first [loads](Source::load) several chunks, its *rows*,
//! and only then turns them into [items](Source::items), so no closure stands between two loads.

/// The part of a [`Source`] that an adaptor leaves to the source in `self.$inner`, or behind `self`.
macro_rules! forward_loads {
    ($Inner:ident $(in $inner:tt)?) => {
        type Loaded<const N: usize, const R: usize> = $Inner::Loaded<N, R>;

        #[inline(always)]
        unsafe fn load<const N: usize, const R: usize>(&self, rows: Rows) -> Self::Loaded<N, R> {
            // SAFETY: the caller's promise.
            unsafe { $Inner::load(&(*self)$(.$inner)?, rows) }
        }

        #[inline(always)]
        unsafe fn prefetch(&self, first: u64, count: u32) {
            // SAFETY: the caller's promise.
            unsafe { $Inner::prefetch(&(*self)$(.$inner)?, first, count) }
        }
    };
}

/// Calls a macro with the fields, item types and part types of each tuple that is a sink.
macro_rules! each_tuple {
    ($macro:ident) => {
        $macro! {
            (0 A KA, 1 B KB)
            (0 A KA, 1 B KB, 2 C KC)
            (0 A KA, 1 B KB, 2 C KC, 3 D KD)
            (0 A KA, 1 B KB, 2 C KC, 3 D KD, 4 E KE)
            (0 A KA, 1 B KB, 2 C KC, 3 D KD, 4 E KE, 5 F KF)
        }
    };
}

mod atomics;
mod batch;
mod bits;
mod borrowed;
mod extent;
mod filter;
mod gate;
mod gather;
mod generate;
mod global;
mod input;
mod map;
mod neighbours;
mod output;
mod reread;
mod rev;
mod sink;
mod tee;
mod tile_io;
mod val;
mod zip;

pub use self::atomics::{Atomic, Atomics};
pub(crate) use self::batch::{Batch, item_at};
pub use self::bits::Bits;
pub use self::extent::{Extent, Footprint, Rows};
pub use self::filter::Filter;
pub(crate) use self::gate::Gate;
pub use self::gather::Gather;
pub use self::generate::{Range, Repeat, bounds, range, repeat};
pub use self::global::Global;
pub(crate) use self::input::Span;
pub use self::input::{Current, In};
pub use self::map::{Enumerate, Map};
pub use self::neighbours::WithPrevious;
pub use self::output::{Discard, InOut, Out};
pub(crate) use self::output::{Overwrite, Scatter};
pub use self::reread::Rereadable;
pub use self::rev::Rev;
pub use self::sink::Sink;
pub use self::tee::Tee;
pub use self::val::Val;
pub use self::zip::Zip;
use crate::fault::Fault;
use crate::op::{Element, Integer};

/// A lazy sequence of known length. Its adaptors are named as in [`Iterator`].
///
/// Nothing runs until a method of [`Reductions`](crate::plan::Reductions),
/// [`Scans`](crate::plan::Scans) or [`Writes`](crate::plan::Writes) ends it in a plan. Only this crate
/// implements it.
///
/// # Safety
///
/// With rows inside the extent, the hidden methods touch only memory that the source was given.
/// What a source writes, it writes at the index that it was asked for.
#[must_use = "a source does nothing until it ends in a plan"]
pub unsafe trait Source: Sized {
    /// What the source yields.
    type Item: Copy;

    /// What `R` rows of `N` items need from memory.
    #[doc(hidden)]
    type Loaded<const N: usize, const R: usize>;

    #[doc(hidden)]
    const FOOTPRINT: Footprint;

    #[doc(hidden)]
    fn extent(&self) -> Result<Extent, Fault>;

    /// # Safety
    ///
    /// On the device, with the first `R` rows inside the extent. Unless the source is [`Pure`],
    /// no index is loaded twice.
    #[doc(hidden)]
    unsafe fn load<const N: usize, const R: usize>(&self, rows: Rows) -> Self::Loaded<N, R>;

    /// # Safety
    ///
    /// `row` was loaded, starts at index `first`, and is asked for once.
    #[doc(hidden)]
    unsafe fn items<const N: usize, const R: usize>(
        &self,
        loaded: &Self::Loaded<N, R>,
        row: usize,
        first: u64,
    ) -> [Self::Item; N];

    /// Hints that these items will be loaded soon.
    ///
    /// # Safety
    ///
    /// On the device, inside the extent.
    #[doc(hidden)]
    #[inline(always)]
    unsafe fn prefetch(&self, _first: u64, _count: u32) {}

    /// Calls a closure on each item, once.
    #[inline(always)]
    fn map<U: Copy, F: Fn(Self::Item) -> U>(self, f: F) -> Map<Self, F> {
        Map { inner: self, f }
    }

    /// Pairs the items of two sources. Unequal lengths are an error.
    #[inline(always)]
    fn zip<S: Source>(self, other: S) -> Zip<Self, S> {
        Zip(self, other)
    }

    /// Pairs each item with its index.
    #[inline(always)]
    fn enumerate(self) -> Enumerate<Self> {
        Enumerate(self)
    }

    /// Yields the items from last to first.
    #[inline(always)]
    fn rev(self) -> Rev<Self>
    where
        Self: Pure,
    {
        Rev::new(self)
    }

    /// Pairs each item with the one before it, if there is one. Some items are read twice.
    ///
    /// ```
    /// use warpfold_kernels::prelude::*;
    ///
    /// fn differences(x: In<f32>, out: Out<f32>) -> impl Plan<Output = ()> {
    ///     x.with_previous().map(|(previous, x)| x - previous.unwrap_or(0.0)).write(out)
    /// }
    /// ```
    #[inline(always)]
    fn with_previous(self) -> WithPrevious<Self>
    where
        Self: Pure,
    {
        WithPrevious(self)
    }

    /// Whether each item starts a run of equal ones.
    #[inline(always)]
    fn heads(self) -> impl Pure<Item = bool>
    where
        Self: Pure<Item: PartialEq>,
    {
        self.with_previous().map(|(previous, item)| previous != Some(item))
    }

    /// Takes each item as an index into `table`, and yields the element there. An index out of
    /// range is an error.
    #[inline(always)]
    fn gather<T: Element>(self, table: In<'_, T>) -> Gather<'_, Self, T>
    where
        Self::Item: Integer,
    {
        Gather { indices: self, table }
    }

    /// Writes each item to `sink` and yields it too, so that one pass can both write and reduce.
    #[inline(always)]
    fn tee<K: Sink<Self::Item>>(self, sink: K) -> Tee<Self, K> {
        Tee { source: self, sink }
    }

    /// Keeps the items for which `keep` is true.
    #[inline(always)]
    fn filter(
        self,
        keep: impl Fn(&Self::Item) -> bool,
    ) -> Filter<impl Source<Item = Option<Self::Item>>> {
        self.filter_map(move |item| keep(&item).then_some(item))
    }

    /// Keeps the values that `f` returns in a `Some`.
    #[inline(always)]
    fn filter_map<U: Copy>(
        self,
        f: impl Fn(Self::Item) -> Option<U>,
    ) -> Filter<impl Source<Item = Option<U>>> {
        Filter(self.map(f))
    }
}

/// A source that writes nothing and reads nothing that its job writes, so any thread may read any
/// of its items.
///
/// # Safety
///
/// That is so.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be reordered",
    note = "a source that is written in the same job must be read where it is written"
)]
pub unsafe trait Pure: Source {}
