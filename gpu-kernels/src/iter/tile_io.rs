//! Loads and stores of one tile by a block, in a hand-written kernel.

use super::{Batch, Global, Rows, Source, item_at};
use crate::arch::unroll;
use crate::block::Block;
use crate::op::Element;
use crate::thread::{self, memory};

#[inline(always)]
#[track_caller]
fn len_of(source: &impl Source) -> u64 {
    let Ok(extent) = source.extent() else { panic!("the lengths in a source differ") };
    extent.len
}

impl Block {
    /// The tile at the start of `source`, blocked, with `fill` for the items past its end.
    ///
    /// ```
    /// use warpfold_kernels::prelude::*;
    ///
    /// fn negate_tile(block: Block, x: In<i32>, out: Global<i32>) {
    ///     let items: [i32; 4] = block.load_blocked(x, 0);
    ///     block.store_blocked(out, items.map(|item| -item));
    /// }
    /// ```
    #[inline(always)]
    #[track_caller]
    pub fn load_blocked<S: Source, const N: usize>(self, source: S, fill: S::Item) -> [S::Item; N] {
        let (first, len) = (u64::from(self.blocked::<N>(0)), len_of(&source));
        if first + N as u64 > len {
            return load_each(&source, len, fill, |item| self.blocked::<N>(item));
        }
        let rows = Rows { first, stride: 0, count: 1 };
        // SAFETY: inside the extent, and this thread's alone.
        unsafe { Batch::<S, N, 1>::load(&source, rows).items(0) }
    }

    /// The tile at the start of `source`, striped, with `fill` for the items past its end.
    #[inline(always)]
    #[track_caller]
    pub fn load_striped<S: Source, const N: usize>(self, source: S, fill: S::Item) -> [S::Item; N] {
        load_each(&source, len_of(&source), fill, |item| self.striped(item))
    }

    /// Stores a blocked tile at the start of `target`, as far as that reaches.
    #[inline(always)]
    #[track_caller]
    pub fn store_blocked<T: Element, const N: usize>(self, target: Global<'_, T>, items: [T; N]) {
        let first = u64::from(self.blocked::<N>(0));
        if first + N as u64 > target.len() {
            return store_each(target, items, |item| self.blocked::<N>(item));
        }
        // SAFETY: in bounds, and the launch's promise.
        unsafe { memory::store::<_, false>(target.0.chunk(first), items) }
    }

    /// Stores a striped tile at the start of `target`, as far as that reaches.
    #[inline(always)]
    #[track_caller]
    pub fn store_striped<T: Element, const N: usize>(self, target: Global<'_, T>, items: [T; N]) {
        store_each(target, items, |item| self.striped(item));
    }
}

#[inline(always)]
fn load_each<S: Source, const N: usize>(
    source: &S,
    len: u64,
    fill: S::Item,
    place: impl Fn(u32) -> u32,
) -> [S::Item; N] {
    thread::array(|item| {
        let index = u64::from(place(item as u32));
        // SAFETY: inside the extent, and each place is one thread's.
        if index < len { unsafe { item_at(source, index) } } else { fill }
    })
}

#[inline(always)]
#[track_caller]
fn store_each<T: Element, const N: usize>(
    target: Global<'_, T>,
    items: [T; N],
    place: impl Fn(u32) -> u32,
) {
    unroll!(N, |item| {
        let index = u64::from(place(item as u32));
        if index < target.len() {
            target.set(index, items[item]);
        }
    });
}
