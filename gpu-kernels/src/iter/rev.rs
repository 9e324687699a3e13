//! A source backwards.

use super::{Extent, Footprint, Pure, Rows, Source};
use crate::fault::Fault;
use crate::thread;

/// See [`Source::rev`].
#[derive(Clone, Copy)]
pub struct Rev<S> {
    source: S,
    len: u64,
}

impl<S: Source> Rev<S> {
    #[inline(always)]
    pub(crate) fn new(source: S) -> Self {
        // A source without an extent fails its job before anything is loaded.
        Self { len: source.extent().map_or(0, |extent| extent.len), source }
    }

    /// Where the `count` items from `first` start in the inner source.
    #[inline(always)]
    fn mirror(&self, first: u64, count: u64) -> u64 {
        self.len.wrapping_sub(first).wrapping_sub(count)
    }
}

// SAFETY: mirrored rows are inside the extent, and a `Pure` source can be read anywhere.
unsafe impl<S: Pure> Source for Rev<S> {
    type Item = S::Item;
    type Loaded<const N: usize, const R: usize> = S::Loaded<N, R>;
    const FOOTPRINT: Footprint = S::FOOTPRINT;

    #[inline(always)]
    fn extent(&self) -> Result<Extent, Fault> {
        self.source.extent()
    }

    #[inline(always)]
    unsafe fn load<const N: usize, const R: usize>(&self, rows: Rows) -> Self::Loaded<N, R> {
        let first = self.mirror(rows.first, N as u64);
        // SAFETY: the caller's promise.
        unsafe { self.source.load(Rows { first, stride: -rows.stride, ..rows }) }
    }

    #[inline(always)]
    unsafe fn items<const N: usize, const R: usize>(
        &self,
        loaded: &Self::Loaded<N, R>,
        row: usize,
        first: u64,
    ) -> [S::Item; N] {
        // SAFETY: the caller's promise.
        let items = unsafe { self.source.items(loaded, row, self.mirror(first, N as u64)) };
        thread::array(|index| items[N - 1 - index])
    }

    #[inline(always)]
    unsafe fn prefetch(&self, first: u64, count: u32) {
        // SAFETY: the caller's promise.
        unsafe { self.source.prefetch(self.mirror(first, count.into()), count) }
    }
}

// SAFETY: as the inner source.
unsafe impl<S: Pure> Pure for Rev<S> {}
