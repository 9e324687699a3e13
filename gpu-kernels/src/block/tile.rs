//! A tile of items in shared memory, which turns one arrangement among threads into another.

use core::marker::PhantomData;

use super::Shared;
use crate::arch::{self, access_width};

/// Items in shared memory, moved one or `N` at a time.
///
/// Global memory wants neighbouring lanes to move neighbouring chunks, and a scan wants each thread
/// to own one long run. A gap after each run spreads both patterns over all banks.
#[derive(Clone, Copy)]
pub(crate) struct Tile<T, const N: usize> {
    base: u32,
    run_log2: u32,
    items: PhantomData<T>,
}

impl<T: Copy, const N: usize> Tile<T, N> {
    const GAP: u32 = access_width::<[T; N]>(true) as u32;

    /// A tile whose threads each own `1 << run_log2` items, at least `N`. `memory` needs room for
    /// them, and for a gap of up to 16 bytes a thread.
    #[inline(always)]
    pub(crate) fn new(memory: Shared<u8>, run_log2: u32) -> Self {
        Self { base: memory.address(0), run_log2, items: PhantomData }
    }

    #[inline(always)]
    fn address(self, index: u32) -> u32 {
        self.base + index * size_of::<T>() as u32 + (index >> self.run_log2) * Self::GAP
    }

    /// Reads `M` items, which is 1 or `N`.
    ///
    /// # Safety
    ///
    /// As for [`Shared::get`]; `index` is a multiple of `M`.
    #[inline(always)]
    pub(crate) unsafe fn get<const M: usize>(self, index: u32) -> [T; M] {
        // SAFETY: the caller's promise. A gap is a multiple of either access's width.
        unsafe { arch::load_shared::<_, true>(self.address(index)) }
    }

    /// Writes `M` items, which is 1 or `N`.
    ///
    /// # Safety
    ///
    /// As for [`Shared::set`]; `index` is a multiple of `M`.
    #[inline(always)]
    pub(crate) unsafe fn set<const M: usize>(self, index: u32, items: [T; M]) {
        // SAFETY: the caller's promise. A gap is a multiple of either access's width.
        unsafe { arch::store_shared::<_, true>(self.address(index), items) }
    }
}
