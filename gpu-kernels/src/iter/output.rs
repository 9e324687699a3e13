//! Buffers as sinks.

use core::marker::PhantomData;

use super::input::Span;
use super::{Current, Extent, Footprint, Sink};
use crate::arch::{self, unroll};
use crate::fault::Fault;
use crate::op::{Element, Integer};
use crate::thread::{self, memory};

/// A buffer that a job fills, without reading it.
pub struct Out<'a, T>(pub(crate) Span<T>, pub(crate) PhantomData<&'a mut [T]>);

impl<T: Element> Out<'_, T> {
    /// The number of elements. The host sees an upper bound of a length that only the device knows.
    #[inline(always)]
    pub fn len(&self) -> u64 {
        self.0.extent.len
    }

    /// Whether there are no elements.
    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }
}

// SAFETY: each index has its own element.
unsafe impl<T: Element> Sink<T> for Out<'_, T> {
    const FOOTPRINT: Footprint = Footprint::store::<T>();

    #[inline(always)]
    fn fit(&self, source: Extent) -> Result<Extent, Fault> {
        source.zip(self.0.extent)
    }

    #[inline(always)]
    fn is_aligned<const N: usize>(&self, first: u64) -> bool {
        memory::is_aligned(self.0.chunk::<N>(first))
    }

    #[inline(always)]
    unsafe fn store<const N: usize, const ALIGNED: bool>(&self, first: u64, items: [T; N]) {
        // SAFETY: the caller's promise.
        unsafe { memory::store::<_, ALIGNED>(self.0.chunk(first), items) }
    }
}

/// A buffer that a job updates: in place, or only in part.
pub struct InOut<'a, T>(pub(crate) Out<'a, T>);

impl<'a, T: Element> InOut<'a, T> {
    /// A source of the elements, and the sink that replaces them.
    #[inline(always)]
    pub fn split(self) -> (Current<'a, T>, Out<'a, T>) {
        (Current(self.0.0, PhantomData), self.0)
    }
}

/// A sink that writes each `Some` and leaves the element as it is for each `None`.
pub(crate) struct Overwrite<'a, T>(pub(crate) Out<'a, T>);

// SAFETY: reads and writes only the chunk that it is given.
unsafe impl<T: Element> Sink<Option<T>> for Overwrite<'_, T> {
    const FOOTPRINT: Footprint = Footprint::store::<T>();

    #[inline(always)]
    fn fit(&self, source: Extent) -> Result<Extent, Fault> {
        self.0.fit(source)
    }

    #[inline(always)]
    fn is_aligned<const N: usize>(&self, first: u64) -> bool {
        self.0.is_aligned::<N>(first)
    }

    // Memory fills a partly written sector by reading it, so reading it here costs nothing more.
    #[inline(always)]
    unsafe fn store<const N: usize, const ALIGNED: bool>(&self, first: u64, items: [Option<T>; N]) {
        let mut any = false;
        unroll!(N, |index| any |= items[index].is_some());
        if any {
            // SAFETY: the caller's promise makes the chunk this thread's alone.
            unsafe {
                let old: [T; N] = memory::load::<_, ALIGNED>(self.0.0.chunk(first));
                self.0.store::<N, ALIGNED>(
                    first,
                    thread::array(|index| items[index].unwrap_or(old[index])),
                );
            }
        }
    }
}

/// A sink of `(index, value)` pairs, which writes each value at its index.
pub(crate) struct Scatter<'a, T>(pub(crate) Out<'a, T>);

// SAFETY: indices are checked, and the stores are atomic.
unsafe impl<I: Integer, T: Element> Sink<Option<(I, T)>> for Scatter<'_, T> {
    const FOOTPRINT: Footprint = Footprint::NONE;

    #[inline(always)]
    fn fit(&self, source: Extent) -> Result<Extent, Fault> {
        Ok(source)
    }

    #[inline(always)]
    unsafe fn store<const N: usize, const ALIGNED: bool>(
        &self,
        _first: u64,
        items: [Option<(I, T)>; N],
    ) {
        unroll!(N, |item| if let Some((index, value)) = items[item] {
            // SAFETY: in bounds, the job reads none of the buffer, and any mix of two stores is a `T`.
            unsafe { arch::store_relaxed::<T, false>(self.0.0.element(index.to_index()), value) }
        });
    }
}

/// A sink that drops what it is given.
pub struct Discard;

// SAFETY: stores nothing.
unsafe impl<T: Copy> Sink<T> for Discard {
    const FOOTPRINT: Footprint = Footprint::NONE;

    #[inline(always)]
    fn fit(&self, source: Extent) -> Result<Extent, Fault> {
        Ok(source)
    }

    #[inline(always)]
    unsafe fn store<const N: usize, const ALIGNED: bool>(&self, _first: u64, _items: [T; N]) {}
}

macro_rules! tuple_sinks {
    ($(($($field:tt $Item:ident $Part:ident),*))*) => {$(
        // SAFETY: as its parts.
        unsafe impl<$($Item: Copy, $Part: Sink<$Item>),*> Sink<($($Item),*)> for ($($Part),*) {
            const FOOTPRINT: Footprint = Footprint::NONE$(.and($Part::FOOTPRINT))*;

            #[inline(always)]
            fn fit(&self, source: Extent) -> Result<Extent, Fault> {
                $(let source = self.$field.fit(source)?;)*
                Ok(source)
            }

            #[inline(always)]
            fn capacity(&self) -> u64 {
                u64::MAX$(.min(self.$field.capacity()))*
            }

            #[inline(always)]
            fn is_aligned<const N: usize>(&self, first: u64) -> bool {
                $(self.$field.is_aligned::<N>(first))&&*
            }

            #[inline(always)]
            unsafe fn store<const N: usize, const ALIGNED: bool>(&self, first: u64, items: [($($Item),*); N]) {
                // SAFETY: the caller's promise.
                unsafe {
                    $(self.$field.store::<N, ALIGNED>(first, thread::array(|index| items[index].$field));)*
                }
            }
        }
    )*};
}

each_tuple!(tuple_sinks);
