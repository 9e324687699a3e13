//! Lazy sources, and the sinks that plans write to.
//!
//! A thread moves items in *chunks*: `N` consecutive items, with `N` chosen so that each buffer is
//! read in accesses of up to 16 bytes. It first [loads](Source::load) several chunks, its *rows*,
//! and only then turns them into [items](Source::items), so no closure stands between two loads.

/// The part of a [`Source`] that an adaptor leaves to the source in `self.$inner`.
macro_rules! forward_loads {
    ($inner:tt: $Inner:ty) => {
        type Loaded<const N: usize, const R: usize> = <$Inner>::Loaded<N, R>;

        #[inline(always)]
        unsafe fn load<const N: usize, const R: usize>(&self, rows: Rows) -> Self::Loaded<N, R> {
            // SAFETY: the caller's promise.
            unsafe { self.$inner.load(rows) }
        }

        #[inline(always)]
        unsafe fn prefetch(&self, first: u64, count: u32) {
            // SAFETY: the caller's promise.
            unsafe { self.$inner.prefetch(first, count) }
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
mod bits;
mod extent;
mod filter;
mod gather;
mod generate;
mod global;
mod input;
mod map;
mod neighbours;
mod output;
mod reread;
mod rev;
mod tee;
mod tile_io;
mod val;
mod zip;

pub(crate) use self::atomics::Gate;
pub use self::atomics::{Atomic, Atomics};
pub use self::bits::Bits;
pub use self::extent::{Extent, Footprint, Rows};
pub use self::filter::Filter;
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

/// Where a plan writes items of type `T`: an [`Out`], or a tuple of sinks for a tuple of items. Only
/// this crate implements it.
///
/// # Safety
///
/// Stores to different indices inside the extent do not race.
#[diagnostic::on_unimplemented(
    message = "items of type `{T}` cannot be written to `{Self}`",
    note = "write to an `Out` of the same type, or a tuple of items to a tuple of `Out`s"
)]
pub unsafe trait Sink<T: Copy> {
    #[doc(hidden)]
    const FOOTPRINT: Footprint;

    /// Checks that the sink takes as many items as a source has.
    #[doc(hidden)]
    fn fit(&self, source: Extent) -> Result<Extent, Fault>;

    /// The most items that the sink takes.
    #[doc(hidden)]
    #[inline(always)]
    fn capacity(&self) -> u64 {
        self.fit(Extent { len: u64::MAX, exact: false }).map_or(0, |extent| extent.len)
    }

    /// How many of `count` items from index `first` on the sink takes.
    #[doc(hidden)]
    #[inline(always)]
    fn room(&self, first: u64, count: u32) -> u32 {
        self.capacity().saturating_sub(first).min(count.into()) as u32
    }

    /// Checks that the sink has room for `count` items.
    #[doc(hidden)]
    #[inline(always)]
    fn holds(&self, count: u64) -> Result<(), Fault> {
        let len = self.capacity();
        if count > len { Err(Fault::TooShort { needed: count, len }) } else { Ok(()) }
    }

    /// Whether a chunk that starts at `first` is stored in wide accesses.
    #[doc(hidden)]
    #[inline(always)]
    fn is_aligned<const N: usize>(&self, _first: u64) -> bool {
        true
    }

    /// # Safety
    ///
    /// On the device, inside the extent, and each index at most once. If `ALIGNED`, the chunk
    /// [is](Self::is_aligned).
    #[doc(hidden)]
    unsafe fn store<const N: usize, const ALIGNED: bool>(&self, first: u64, items: [T; N]);
}

/// Up to `R` rows of a source, loaded together.
pub(crate) struct Batch<'s, S: Source, const N: usize, const R: usize> {
    source: &'s S,
    rows: Rows,
    loaded: S::Loaded<N, R>,
}

impl<'s, S: Source, const N: usize, const R: usize> Batch<'s, S, N, R> {
    /// # Safety
    ///
    /// As for [`Source::load`].
    #[inline(always)]
    pub(crate) unsafe fn load(source: &'s S, rows: Rows) -> Self {
        // SAFETY: the caller's promise.
        Self { source, rows, loaded: unsafe { source.load(rows) } }
    }

    #[inline(always)]
    pub(crate) fn has(&self, row: usize) -> bool {
        self.rows.has(row)
    }

    /// # Safety
    ///
    /// The batch [has](Self::has) the row, and it is asked for once.
    #[inline(always)]
    pub(crate) unsafe fn items(&self, row: usize) -> [S::Item; N] {
        // SAFETY: the caller's promise.
        unsafe { self.source.items(&self.loaded, row, self.rows.first_of(row)) }
    }
}

/// The item at one index.
///
/// # Safety
///
/// As for [`Source::load`].
#[inline(always)]
pub(crate) unsafe fn item_at<S: Source>(source: &S, index: u64) -> S::Item {
    let rows = Rows { first: index, stride: 0, count: 1 };
    // SAFETY: the caller's promise.
    unsafe { Batch::<S, 1, 1>::load(source, rows).items(0)[0] }
}
