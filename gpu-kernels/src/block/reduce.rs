//! Reductions over the threads of a block: within each warp, then over the warps.

use super::{Block, Storage};
use crate::arch::Redux;
use crate::op::{Integer, Item};
use crate::warp::LANES;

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

    /// The sum of all threads' integers, wrapping. See [`Warp::wrapping_sum`](crate::warp::Warp::wrapping_sum).
    #[inline(always)]
    pub fn wrapping_sum<T: Integer>(self, storage: &mut Storage<T>, value: T) -> T {
        self.reduce_integers(storage, value, Redux::Add)
    }

    /// The least of all threads' integers. See [`Warp::min`](crate::warp::Warp::min).
    #[inline(always)]
    pub fn min<T: Integer>(self, storage: &mut Storage<T>, value: T) -> T {
        self.reduce_integers(storage, value, Redux::Min)
    }

    /// The greatest of all threads' integers. See [`Warp::max`](crate::warp::Warp::max).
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
}
