//! How the warps of a block show each other their totals, and combine them.

use core::mem::MaybeUninit;

use super::rake::Rake;
use super::{Array, Block, Layout};
use crate::op::{Garbage, Item, mend, merge};
use crate::warp::{LANES, Warp};

/// While the warps' totals take at most this, every thread folds them itself and a barrier is saved.
const MAX_BYTES_FOLDED_BY_ALL: u32 = 256;

/// The shared memory of a block's reductions, scans and head flags over values of type `T`.
///
/// It can be used again at once: successive calls take turns with two halves, so the barrier of one
/// call also ends the reads of the call before.
pub struct Storage<T> {
    memory: Array<u8>,
    /// Whether the next call uses the second half.
    turn: bool,
    rake: Option<Rake<T>>,
}

impl<T: Item> Storage<T> {
    /// Places the least storage that will do: two slots a warp.
    ///
    /// # Safety
    ///
    /// The block has the layout's shared memory and at most `threads` threads, each of which makes
    /// one such value and uses it in the same calls as the others.
    #[inline(always)]
    pub const unsafe fn new(layout: &mut Layout, threads: u32) -> Self {
        // SAFETY: the caller's promise.
        unsafe { Self::within(layout.array(2 * Self::half_bytes(threads))) }
    }

    /// Places the storage that a `#[kernel]` gets. For values of up to 16 bytes it also has a slot
    /// a thread, which speeds up reductions and scans in blocks of 128, 256, 512 or 1,024.
    ///
    /// # Safety
    ///
    /// As for [`new`](Self::new).
    #[inline(always)]
    pub(crate) const unsafe fn roomy(layout: &mut Layout, threads: u32) -> Self {
        // SAFETY: the caller's promise.
        let (least, rake) = unsafe { (Self::new(layout, threads), Rake::new(layout, threads)) };
        Self { rake, ..least }
    }

    #[inline(always)]
    const fn half_bytes(threads: u32) -> u32 {
        (threads.div_ceil(LANES) * size_of::<Option<T>>() as u32).next_multiple_of(16)
    }

    /// # Safety
    ///
    /// As for [`new`](Self::new), with `memory` holding two halves.
    #[inline(always)]
    pub(crate) const unsafe fn within(memory: Array<u8>) -> Self {
        Self { memory, turn: false, rake: None }
    }

    /// The slot a thread, if it has that and the block can use it.
    #[inline(always)]
    pub(super) fn rake(&self, block: Block) -> Option<Rake<T>> {
        self.rake.filter(|_| Rake::<T>::suits(block))
    }

    /// Shows the block one value of each warp, that of its last lane. `U` is `T` or `Option<T>`.
    #[inline(always)]
    pub(super) fn share<U: Item>(&mut self, block: Block, value: U) -> Slots<U> {
        let half = u32::from(self.turn) * Self::half_bytes(block.threads());
        let (slots, warp) = (Slots(self.memory.view(half)), block.warp());
        self.turn = !self.turn;
        if warp.lane() == warp.lanes() - 1 {
            // SAFETY: one writer a slot, and this half's last readers have passed a barrier since.
            unsafe { slots.set(block.warp_index(), value) }
        }
        if const { matches!(U::GARBAGE, Garbage::Invalid) } {
            block.sync_or_exit()
        } else {
            block.sync()
        }
        slots
    }
}

/// A value of each warp, or garbage that can be mended if a thread has failed.
#[derive(Clone, Copy)]
pub(super) struct Slots<U: Copy>(Array<MaybeUninit<U>>);

impl<U: Item> Slots<U> {
    /// # Safety
    ///
    /// The warp exists, and no thread is writing its slot.
    #[inline(always)]
    pub(super) unsafe fn get(self, warp: u32) -> U {
        // SAFETY: the caller's promise, and the barrier that has shown the slots.
        unsafe { mend(self.0.get(warp)) }
    }

    /// # Safety
    ///
    /// As for [`Array::set`].
    #[inline(always)]
    unsafe fn set(self, warp: u32, value: U) {
        // SAFETY: the caller's promise.
        unsafe { self.0.set(warp, MaybeUninit::new(value)) }
    }
}

impl Block {
    /// As [`scan_warps`](Self::scan_warps), from each warp's total in its last lane, where any may have none.
    #[inline(always)]
    pub(super) fn scan_warps_some<T: Item>(
        self,
        storage: &mut Storage<T>,
        in_warp: Option<T>,
        op: impl Fn(T, T) -> T,
    ) -> (Option<T>, Option<T>) {
        let (before, total) = self.scan_warps(
            storage.share(self, in_warp),
            |left, right| merge(left, right, &op),
            |warp, total| warp.inclusive_scan_some(total, &op),
        );
        (before.flatten(), total)
    }

    /// Combines the shared `totals` of the warps before this one, and those of all warps, by `op` or
    /// by its `scan` over a warp.
    #[inline(always)]
    pub(super) fn scan_warps<U: Item>(
        self,
        totals: Slots<U>,
        op: impl Fn(U, U) -> U,
        scan: impl Fn(Warp, U) -> U,
    ) -> (Option<U>, U) {
        let (own, warps) = (self.warp_index(), self.warps());
        // SAFETY: `share` has filled a slot for each warp. The first warp, which has a lane for each,
        // rewrites them between two barriers.
        unsafe {
            if warps <= 4 || warps * size_of::<U>() as u32 <= MAX_BYTES_FOLDED_BY_ALL {
                let (mut before, mut total) = (None, totals.get(0));
                for warp in 1..warps {
                    if warp == own {
                        before = Some(total);
                    }
                    total = op(total, totals.get(warp));
                }
                return (before, total);
            }
            if let (0, Some(lanes)) = (own, self.warp().first(warps)) {
                totals.set(self.thread(), scan(lanes, totals.get(self.thread())));
            }
            self.sync();
            (if own > 0 { Some(totals.get(own - 1)) } else { None }, totals.get(warps - 1))
        }
    }
}
