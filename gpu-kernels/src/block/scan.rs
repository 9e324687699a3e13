//! Scans over the threads of a block: within each warp, then over the warps.

use super::{Block, Storage};
use crate::op::{Item, merge};
use crate::thread;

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
}
