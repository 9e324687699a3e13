//! A tile of items in shared memory, which turns one arrangement among threads into another.

use core::marker::PhantomData;
use core::mem::transmute_copy;

use super::Array;
use crate::arch::{self, access_width};
use crate::thread::memory::regroup;

/// Items in shared memory, moved one or `N` at a time.
///
/// Global memory wants neighbouring lanes to move neighbouring chunks, and a scan wants each thread
/// to own one long run. A gap after each run spreads both patterns over all banks.
#[derive(Clone, Copy)]
pub(crate) struct Tile<T, const N: usize> {
    base: u32,
    run_log2: Option<u32>,
    items: PhantomData<T>,
}

impl<T: Copy, const N: usize> Tile<T, N> {
    const GAP: u32 = access_width::<[T; N]>(true) as u32;

    /// A tile whose threads each own `1 << run_log2` items, at least `N`. `memory` needs room for
    /// them, and for a gap of up to 16 bytes a thread.
    #[inline(always)]
    pub(crate) fn new(memory: Array<u8>, run_log2: u32) -> Self {
        Self { base: memory.address(0), run_log2: Some(run_log2), items: PhantomData }
    }

    /// A tile that no thread walks by runs.
    #[inline(always)]
    pub(crate) fn without_gaps(memory: Array<u8>) -> Self {
        Self { base: memory.address(0), run_log2: None, items: PhantomData }
    }

    #[inline(always)]
    pub(crate) fn address(self, index: u32) -> u32 {
        self.base
            + index * size_of::<T>() as u32
            + self.run_log2.map_or(0, |run| (index >> run) * Self::GAP)
    }

    /// A thread's run, or the start of it.
    #[inline(always)]
    pub(crate) fn run(self, part: Part) -> Run<T, N> {
        Run { first: self.address(part.start), len: part.end - part.start, items: PhantomData }
    }

    /// The `M` items from `index`, which is a multiple of `M`, itself 1 or `N`. A gap is a multiple
    /// of the width of either access.
    #[inline(always)]
    pub(crate) fn place<const M: usize>(self, index: u32) -> Place<[T; M]> {
        Place { address: self.address(index), items: PhantomData }
    }
}

/// Consecutive items of a tile.
#[derive(Clone, Copy)]
pub(crate) struct Part {
    pub(crate) start: u32,
    pub(crate) end: u32,
}

impl Part {
    /// Part `index` of a tile of `len` items that is cut every `size`.
    #[inline(always)]
    pub(crate) fn of(len: u32, size: u32, index: u32) -> Self {
        Self { start: len.min(index * size), end: len.min((index + 1) * size) }
    }

    /// Calls `visit` with every `step`th index.
    #[inline(always)]
    pub(crate) fn each(self, step: u32, mut visit: impl FnMut(u32)) {
        let mut index = self.start;
        while index < self.end {
            arch::keep_loop_rolled();
            visit(index);
            index += step;
        }
    }

    /// Where the whole chunks of `N` items end.
    #[inline(always)]
    pub(crate) fn chunks_end<const N: usize>(self) -> u32 {
        self.end - (self.end - self.start) % N as u32
    }
}

/// One thread's items, with no gap among them: whole chunks, then fewer than `N` leftovers.
#[derive(Clone, Copy)]
pub(crate) struct Run<T, const N: usize> {
    first: u32,
    len: u32,
    items: PhantomData<T>,
}

impl<T: Copy, const N: usize> Run<T, N> {
    #[inline(always)]
    pub(crate) fn each_chunk(self, mut visit: impl FnMut(u32)) {
        for chunk in 0..self.len / N as u32 {
            arch::keep_loop_rolled();
            visit(chunk * N as u32);
        }
    }

    #[inline(always)]
    pub(crate) fn each_leftover(self, mut visit: impl FnMut(u32)) {
        for item in self.len - self.len % N as u32..self.len {
            arch::keep_loop_rolled();
            visit(item);
        }
    }

    /// As [`Tile::place`], counting from the start of the run.
    #[inline(always)]
    pub(crate) fn place<const M: usize>(self, index: u32) -> Place<[T; M]> {
        Place { address: self.first + index * size_of::<T>() as u32, items: PhantomData }
    }
}

/// Where some items of a tile are.
#[derive(Clone, Copy)]
pub(crate) struct Place<C> {
    address: u32,
    items: PhantomData<C>,
}

impl<C: Copy> Place<C> {
    /// The items at an [address](Tile::address).
    #[inline(always)]
    pub(crate) fn at(address: u32) -> Self {
        Self { address, items: PhantomData }
    }

    /// # Safety
    ///
    /// As for [`Array::get`].
    #[inline(always)]
    pub(crate) unsafe fn get(self) -> C {
        // SAFETY: the caller's promise.
        regroup(unsafe { arch::load_shared::<C, true>(self.address) })
    }

    /// # Safety
    ///
    /// As for [`Array::set`].
    #[inline(always)]
    pub(crate) unsafe fn set(self, items: C) {
        // SAFETY: the caller's promise.
        unsafe { arch::store_shared::<C, true>(self.address, regroup(items)) }
    }
}

impl<T: Copy> Place<[T; 1]> {
    /// The `N` items from here on, which are as long as a word but need not be aligned as one.
    ///
    /// # Safety
    ///
    /// As for [`get`](Self::get), for the whole words that they touch.
    #[inline(always)]
    pub(crate) unsafe fn get_word<const N: usize>(self) -> [T; N] {
        // SAFETY: the caller's promise, and the shift leaves the items' own bytes.
        unsafe {
            let word =
                |byte: u32| arch::freeze(arch::load_shared::<_, true>((self.address + byte) & !3));
            let both = u64::from(word(3)) << 32 | u64::from(word(0));
            transmute_copy(&((both >> (8 * (self.address % 4))) as u32))
        }
    }
}

impl Place<[u8; 1]> {
    /// Sets the byte's lowest bit. Other threads may do the same to it at the same time.
    ///
    /// # Safety
    ///
    /// A barrier lies between this and any other kind of access to the byte's word.
    #[inline(always)]
    pub(crate) unsafe fn mark(self) {
        // SAFETY: the caller's promise.
        unsafe { arch::or_shared(self.address & !3, 1 << (8 * (self.address % 4))) }
    }
}
