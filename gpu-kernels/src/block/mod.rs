//! Collectives of the threads of a block.

mod shared;
pub(crate) mod tile;

pub use self::shared::{Layout, Shared};
use crate::arch;
use crate::op::{Item, merge};
use crate::warp::{LANES, Warp};

/// One thread's handle on its block.
///
/// Reductions and scans take an `Option`, so that any threads can sit out and no identity is
/// needed. Operands keep their thread order.
#[derive(Clone, Copy)]
pub struct Block {
    threads: u32,
}

/// The shared memory of a block's reductions and scans. It can be used again at once.
#[derive(Clone, Copy)]
pub struct Storage<T> {
    warp_totals: Shared<Option<T>>,
}

impl<T> Storage<T> {
    /// Places the storage for a block of `threads` threads.
    pub const fn new(layout: &mut Layout, threads: u32) -> Self {
        Self { warp_totals: layout.array(threads / LANES) }
    }
}

impl Block {
    /// The calling thread's block.
    ///
    /// # Safety
    ///
    /// The caller is a thread of a kernel whose blocks have `threads` threads, a multiple of 32. All
    /// make the same sequence of collective calls, with the same types and the same [`Storage`],
    /// which was placed for this block and overlaps nothing else in use.
    #[inline(always)]
    pub unsafe fn current(threads: u32) -> Self {
        Self { threads }
    }

    /// The number of threads.
    #[inline(always)]
    pub fn threads(self) -> u32 {
        self.threads
    }

    /// The number of warps.
    #[inline(always)]
    pub fn warps(self) -> u32 {
        self.threads / LANES
    }

    /// This thread's index in the block.
    #[inline(always)]
    pub fn thread(self) -> u32 {
        arch::thread_index()
    }

    /// The index of this thread's warp.
    #[inline(always)]
    pub fn warp_index(self) -> u32 {
        self.thread() / LANES
    }

    /// This thread's warp.
    #[inline(always)]
    pub fn warp(self) -> Warp {
        // SAFETY: the promise of `current`.
        unsafe { Warp::current() }
    }

    /// Waits for the block, and makes each thread's stores visible to the others.
    #[inline(always)]
    #[track_caller]
    pub fn sync(self) {
        // SAFETY: the promise of `current`.
        unsafe { arch::barrier() }
    }

    /// A [`sync`](Self::sync) at which the whole block exits if any thread has.
    #[inline(always)]
    #[track_caller]
    pub(crate) fn sync_or_exit(self) {
        // SAFETY: the promise of `current`.
        unsafe { arch::barrier_or_exit(self.threads) }
    }

    /// Combines the values of all threads. Only thread 0 gets the result.
    #[inline(always)]
    pub fn reduce_to_first<T: Item>(
        self,
        storage: Storage<T>,
        value: Option<T>,
        op: impl Fn(T, T) -> T,
    ) -> Option<T> {
        let warp = self.warp();
        self.share_warp_totals(storage, 0, warp.reduce(value, &op));
        let has_total = self.thread() < self.warps();
        // SAFETY: between two barriers.
        let warp_total =
            if has_total { unsafe { storage.warp_totals.get(warp.lane()) } } else { None };
        self.sync();
        if self.warp_index() != 0 {
            return None;
        }
        // SAFETY: only those lanes have a total.
        unsafe { warp.reduce_first(self.warps(), warp_total, &op) }.filter(|_| warp.lane() == 0)
    }

    /// Combines the values of the threads before this one, and those of all threads.
    #[inline(always)]
    pub fn exclusive_scan<T: Item>(
        self,
        storage: Storage<T>,
        value: Option<T>,
        op: impl Fn(T, T) -> T,
    ) -> (Option<T>, Option<T>) {
        let in_warp = self.warp().scan(value, &op);
        self.share_warp_totals(storage, LANES - 1, in_warp.inclusive);
        let (mut before_warp, mut total) = (None, None);
        for warp in 0..self.warps() {
            if warp == self.warp_index() {
                before_warp = total;
            }
            // SAFETY: between two barriers.
            total = merge(total, unsafe { storage.warp_totals.get(warp) }, &op);
        }
        self.sync();
        (merge(before_warp, in_warp.exclusive, &op), total)
    }

    /// Shows the block each warp's total, which its lane `holder` has. The reads end in a barrier.
    #[inline(always)]
    fn share_warp_totals<T: Item>(self, storage: Storage<T>, holder: u32, total: Option<T>) {
        if self.warp().lane() == holder {
            // SAFETY: one writer a slot, and the last use ended in a barrier.
            unsafe { storage.warp_totals.set(self.warp_index(), total) }
        }
        self.sync_or_exit();
    }
}
