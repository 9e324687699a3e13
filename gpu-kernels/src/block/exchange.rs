//! Turns a tile's items from blocked to striped, and back.

use super::{Array, Block, Layout};
use crate::arch::unroll;
use crate::op::Item;
use crate::thread;

/// Shared memory has 32 banks, so a gap after every 32 items keeps both orders from colliding.
const ITEMS_BETWEEN_GAPS: u32 = 32;

/// The shared memory for exchanging `N` items a thread. It can be used again at once.
///
/// ```
/// use warpfold_kernels::block::{Block, Exchange};
///
/// /// Numbers the items of a tile, and deals them out one by one.
/// fn deal(block: Block, exchange: &mut Exchange<u32, 2>) -> [u32; 2] {
///     block.blocked_to_striped(exchange, [2 * block.thread(), 2 * block.thread() + 1])
/// }
/// ```
pub struct Exchange<T, const N: usize>(Array<T>);

impl<T: Item, const N: usize> Exchange<T, N> {
    /// Places the memory.
    ///
    /// # Safety
    ///
    /// As for [`Storage::new`](super::Storage::new).
    #[inline(always)]
    pub const unsafe fn new(layout: &mut Layout, threads: u32) -> Self {
        Self(layout.array(Self::slot(threads * N as u32)))
    }

    #[inline(always)]
    const fn slot(index: u32) -> u32 {
        index + index / ITEMS_BETWEEN_GAPS
    }

    /// `from` and `to` give the place in the tile of each of this thread's items.
    #[inline(always)]
    fn permute(
        &mut self,
        block: Block,
        items: [T; N],
        from: impl Fn(u32) -> u32,
        to: impl Fn(u32) -> u32,
    ) -> [T; N] {
        // SAFETY: either order gives each place to one thread, and a barrier follows each phase.
        let items = unsafe {
            unroll!(N, |item| self.0.set(Self::slot(from(item as u32)), items[item]));
            block.sync_to_read::<T>();
            thread::array(|item| self.0.get(Self::slot(to(item as u32))))
        };
        block.sync();
        items
    }
}

impl Block {
    /// The place in the tile of this thread's `item`, when `N` a thread are blocked.
    #[inline(always)]
    pub(crate) fn blocked<const N: usize>(self, item: u32) -> u32 {
        self.thread() * N as u32 + item
    }

    /// The same, when they are striped.
    #[inline(always)]
    pub(crate) fn striped(self, item: u32) -> u32 {
        item * self.threads() + self.thread()
    }

    /// Takes a tile's items blocked, and returns them striped.
    #[inline(always)]
    pub fn blocked_to_striped<T: Item, const N: usize>(
        self,
        exchange: &mut Exchange<T, N>,
        items: [T; N],
    ) -> [T; N] {
        exchange.permute(self, items, |item| self.blocked::<N>(item), |item| self.striped(item))
    }

    /// Takes a tile's items striped, and returns them blocked.
    #[inline(always)]
    pub fn striped_to_blocked<T: Item, const N: usize>(
        self,
        exchange: &mut Exchange<T, N>,
        items: [T; N],
    ) -> [T; N] {
        exchange.permute(self, items, |item| self.striped(item), |item| self.blocked::<N>(item))
    }
}
