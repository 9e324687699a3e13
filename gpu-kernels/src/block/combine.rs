//! Reductions and scans over the threads of a block: within each warp, then over the warps.

use core::mem::MaybeUninit;

use super::rake::Rake;
use super::{Array, Block, Layout};
use crate::arch::Redux;
use crate::op::{Garbage, Integer, Item, mend, merge};
use crate::thread;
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
    pub(crate) const fn half_bytes(threads: u32) -> u32 {
        (threads.div_ceil(LANES) * size_of::<Option<T>>() as u32).next_multiple_of(16)
    }

    /// # Safety
    ///
    /// As for [`new`](Self::new), with `memory` holding two halves.
    #[inline(always)]
    pub(crate) const unsafe fn within(memory: Array<u8>) -> Self {
        Self { memory, turn: false, rake: None }
    }

    #[inline(always)]
    fn rake(&self, block: Block) -> Option<Rake<T>> {
        self.rake.filter(|_| Rake::<T>::suits(block))
    }

    /// Shows the block one value of each warp, that of its last lane. `U` is `T` or `Option<T>`.
    #[inline(always)]
    fn share<U: Item>(&mut self, block: Block, value: U) -> Slots<U> {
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
struct Slots<U: Copy>(Array<MaybeUninit<U>>);

impl<U: Item> Slots<U> {
    /// # Safety
    ///
    /// The warp exists, and no thread is writing its slot.
    #[inline(always)]
    unsafe fn get(self, warp: u32) -> U {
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

/// What a scan of one value a thread gives each.
pub(super) struct Prefixes<T> {
    /// Combines the values before this thread's. Thread 0 gets some other value: the undefined bytes
    /// of a `None` would each hold a register throughout a caller's loop.
    pub(super) before: T,
    /// Combines this thread's too.
    pub(super) through: T,
    pub(super) total: T,
}

impl Block {
    /// Combines the values of all threads. Every thread gets the result.
    #[inline(always)]
    pub fn reduce<T: Item>(self, storage: &mut Storage<T>, value: T, op: impl Fn(T, T) -> T) -> T {
        if let Some(rake) = storage.rake(self) {
            return rake.reduce(self, value, op);
        }
        let totals = storage.share(self, self.warp().inclusive_scan(value, &op));
        self.scan_warps(totals, &op, |warp, total| warp.inclusive_scan(total, &op)).1
    }

    /// The sum of all threads' integers, wrapping. See [`Warp::wrapping_sum`].
    #[inline(always)]
    pub fn wrapping_sum<T: Integer>(self, storage: &mut Storage<T>, value: T) -> T {
        self.reduce_integers(storage, value, Redux::Add)
    }

    /// The least of all threads' integers. See [`Warp::min`].
    #[inline(always)]
    pub fn min<T: Integer>(self, storage: &mut Storage<T>, value: T) -> T {
        self.reduce_integers(storage, value, Redux::Min)
    }

    /// The greatest of all threads' integers. See [`Warp::max`].
    #[inline(always)]
    pub fn max<T: Integer>(self, storage: &mut Storage<T>, value: T) -> T {
        self.reduce_integers(storage, value, Redux::Max)
    }

    #[inline(always)]
    fn reduce_integers<T: Integer>(self, storage: &mut Storage<T>, value: T, how: Redux) -> T {
        let op = |left, right| T::combine(how, left, right);
        let Some(in_warp) = self.warp().redux(value, how) else {
            return self.reduce(storage, value, op);
        };
        let totals = storage.share(self, in_warp);
        if self.warps() > 4 && self.threads().is_multiple_of(LANES) {
            let lane = self.warp().lane();
            // SAFETY: shared above.
            let total = unsafe { totals.get(lane.min(self.warps() - 1)) };
            // A repeated total changes only a sum.
            let is_repeat = lane >= self.warps() && matches!(how, Redux::Add);
            return self.warp().reduce_integers(if is_repeat { T::NEUTRAL } else { total }, how);
        }
        self.scan_warps(totals, op, |warp, total| warp.inclusive_scan(total, op)).1
    }

    /// As [`reduce`](Self::reduce), where any threads may have no value.
    #[inline(always)]
    pub fn reduce_some<T: Item>(
        self,
        storage: &mut Storage<T>,
        value: Option<T>,
        op: impl Fn(T, T) -> T,
    ) -> Option<T> {
        self.scan_warps_some(storage, self.warp().inclusive_scan_some(value, &op), &op).1
    }

    /// Combines each of the blocked `items` with `prefix` and the items before it, and returns the
    /// total too: the `prefix` of the next tile.
    ///
    /// ```
    /// use warpfold_kernels::block::{Block, Storage};
    ///
    /// fn scan_tiles(block: Block, storage: &mut Storage<u32>, tiles: &mut [[u32; 4]]) {
    ///     let mut prefix = None;
    ///     for items in tiles {
    ///         let (scanned, total) = block.inclusive_scan(storage, prefix, *items, |a, b| a + b);
    ///         (*items, prefix) = (scanned, Some(total));
    ///     }
    /// }
    /// ```
    #[inline(always)]
    pub fn inclusive_scan<T: Item, const N: usize>(
        self,
        storage: &mut Storage<T>,
        prefix: Option<T>,
        mut items: [T; N],
        op: impl Fn(T, T) -> T,
    ) -> ([T; N], T) {
        let Prefixes { before, through, mut total } =
            self.scan_threads(storage, thread::reduce(items, &op), &op);
        if N == 1 {
            items[0] = through;
        } else if self.thread() > 0 {
            items[0] = op(before, items[0]);
        }
        if let Some(prefix) = prefix {
            (items[0], total) = (op(prefix, items[0]), op(prefix, total));
        }
        (thread::inclusive_scan(None, items, &op), total)
    }

    /// For each of the blocked `items`, combines `prefix` with the items before it, and returns the
    /// total too: the `prefix` of the next tile.
    #[inline(always)]
    pub fn exclusive_scan<T: Item, const N: usize>(
        self,
        storage: &mut Storage<T>,
        prefix: T,
        items: [T; N],
        op: impl Fn(T, T) -> T,
    ) -> ([T; N], T) {
        let Prefixes { before, total, .. } =
            self.scan_threads(storage, thread::reduce(items, &op), &op);
        let before = if self.thread() > 0 { op(prefix, before) } else { prefix };
        (thread::exclusive_scan(before, items, &op), op(prefix, total))
    }

    /// Combines the values of the threads before this one, and those of all threads, where any may
    /// have no value.
    #[inline(always)]
    pub fn exclusive_scan_some<T: Item>(
        self,
        storage: &mut Storage<T>,
        value: Option<T>,
        op: impl Fn(T, T) -> T,
    ) -> (Option<T>, Option<T>) {
        let in_warp = self.warp().inclusive_scan_some(value, &op);
        let (before_warp, total) = self.scan_warps_some(storage, in_warp, &op);
        (merge(before_warp, self.warp().previous(in_warp).flatten(), &op), total)
    }

    /// For each of the blocked `items`, whether it `differs` from the one before. The tile's first is
    /// compared with `previous`, and is a head if there is none.
    #[inline(always)]
    pub fn head_flags<T: Item, const N: usize>(
        self,
        storage: &mut Storage<T>,
        previous: Option<T>,
        items: [T; N],
        differs: impl Fn(T, T) -> bool,
    ) -> [bool; N] {
        let lasts = storage.share(self, items[N - 1]);
        let previous = match (self.warp().previous(items[N - 1]), self.warp_index()) {
            (Some(item), _) => Some(item),
            (None, 0) => previous,
            // SAFETY: shared above.
            (None, warp) => Some(unsafe { lasts.get(warp - 1) }),
        };
        thread::array(|index| match index {
            0 => previous.is_none_or(|previous| differs(previous, items[0])),
            _ => differs(items[index - 1], items[index]),
        })
    }

    #[inline(always)]
    fn scan_threads<T: Item>(
        self,
        storage: &mut Storage<T>,
        value: T,
        op: impl Fn(T, T) -> T,
    ) -> Prefixes<T> {
        if let Some(rake) = storage.rake(self) {
            return rake.scan(self, value, op);
        }
        let in_warp = self.warp().inclusive_scan(value, &op);
        let totals = storage.share(self, in_warp);
        let (before_warp, total) =
            self.scan_warps(totals, &op, |warp, total| warp.inclusive_scan(total, &op));
        let before = merge(before_warp, self.warp().previous(in_warp), &op);
        let through = before_warp.map_or(in_warp, |before| op(before, in_warp));
        Prefixes { before: before.unwrap_or(value), through, total }
    }

    #[inline(always)]
    fn scan_warps_some<T: Item>(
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
    fn scan_warps<U: Item>(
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
