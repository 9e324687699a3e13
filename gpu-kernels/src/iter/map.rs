//! Adaptors that change each item.

use super::{Extent, Footprint, Pure, Rows, Sink, Source};
use crate::fault::Fault;
use crate::thread;

/// A source with a closure called on each item that it yields, or a sink with one called on each
/// item that it is given.
#[derive(Clone, Copy)]
pub struct Map<I, F> {
    pub(crate) inner: I,
    pub(crate) f: F,
}

// SAFETY: as the inner source.
unsafe impl<S: Source, U: Copy, F: Fn(S::Item) -> U> Source for Map<S, F> {
    type Item = U;
    const FOOTPRINT: Footprint = S::FOOTPRINT;

    forward_loads!(S in inner);

    #[inline(always)]
    fn extent(&self) -> Result<Extent, Fault> {
        self.inner.extent()
    }

    #[inline(always)]
    unsafe fn items<const N: usize, const R: usize>(
        &self,
        loaded: &Self::Loaded<N, R>,
        row: usize,
        first: u64,
    ) -> [U; N] {
        // SAFETY: the caller's promise.
        let items = unsafe { self.inner.items(loaded, row, first) };
        thread::array(|index| (self.f)(items[index]))
    }
}

// SAFETY: as the inner source; a closure can write memory only atomically.
unsafe impl<S: Pure, U: Copy, F: Fn(S::Item) -> U> Pure for Map<S, F> {}

// SAFETY: as the inner sink.
unsafe impl<T: Copy, U: Copy, K: Sink<U>, F: Fn(T) -> U> Sink<T> for Map<K, F> {
    const FOOTPRINT: Footprint = K::FOOTPRINT;

    #[inline(always)]
    fn fit(&self, source: Extent) -> Result<Extent, Fault> {
        self.inner.fit(source)
    }

    #[inline(always)]
    fn capacity(&self) -> u64 {
        self.inner.capacity()
    }

    #[inline(always)]
    fn is_aligned<const N: usize>(&self, first: u64) -> bool {
        self.inner.is_aligned::<N>(first)
    }

    #[inline(always)]
    unsafe fn store<const N: usize, const ALIGNED: bool>(&self, first: u64, items: [T; N]) {
        // SAFETY: the caller's promise.
        unsafe {
            self.inner.store::<N, ALIGNED>(first, thread::array(|index| (self.f)(items[index])))
        }
    }
}

/// See [`Source::enumerate`].
#[derive(Clone, Copy)]
pub struct Enumerate<S>(pub(crate) S);

// SAFETY: as the inner source.
unsafe impl<S: Source> Source for Enumerate<S> {
    type Item = (u64, S::Item);
    const FOOTPRINT: Footprint = S::FOOTPRINT;

    forward_loads!(S in 0);

    #[inline(always)]
    fn extent(&self) -> Result<Extent, Fault> {
        self.0.extent()
    }

    #[inline(always)]
    unsafe fn items<const N: usize, const R: usize>(
        &self,
        loaded: &Self::Loaded<N, R>,
        row: usize,
        first: u64,
    ) -> [Self::Item; N] {
        // SAFETY: the caller's promise.
        let items = unsafe { self.0.items(loaded, row, first) };
        thread::array(|index| (first + index as u64, items[index]))
    }
}

// SAFETY: as the inner source.
unsafe impl<S: Pure> Pure for Enumerate<S> {}
