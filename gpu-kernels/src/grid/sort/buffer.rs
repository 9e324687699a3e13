//! Where a sort's items are between two passes.

use super::share::{MAX_ROWS, Share, each_row};
use super::tuples::Tuples;
use crate::arch;
use crate::iter::Rereadable;
use crate::op::{Item, zeroed};
use crate::warp::LANES;

/// The output's memory, or the copy in the workspace.
pub(super) enum Buffer<T, K> {
    /// An array for each field of a tuple, as in the output.
    Fields(K),
    Tuples(Tuples<T>),
}

impl<T: Item, K: Rereadable<T>> Buffer<T, K> {
    /// Whether tuples take no more room than their fields, and move in one access.
    pub(super) const JOINS_FIELDS: bool = size_of::<T>() == K::FOOTPRINT.stored
        && size_of::<T>() > K::FOOTPRINT.widest
        && matches!(size_of::<T>(), 2 | 4 | 8 | 16);

    /// # Safety
    ///
    /// As for [`Rereadable::prefetch`].
    #[inline(always)]
    pub(super) unsafe fn prefetch(&self, first: u64, count: u32) {
        let bytes = count * size_of::<T>() as u32;
        // SAFETY: the caller's promise.
        unsafe {
            match *self {
                Self::Fields(ref fields) => fields.prefetch(first, count),
                Self::Tuples(tuples) => {
                    arch::prefetch(tuples.origin(first).wrapping_add(first as usize).cast(), bytes)
                }
            }
        }
    }

    /// An item of the tile at `first`.
    ///
    /// # Safety
    ///
    /// As for [`Rereadable::reread`].
    #[inline(always)]
    pub(super) unsafe fn item(&self, first: u64, index: u64) -> T {
        // SAFETY: the caller's promise, and the copy is aligned to the size of a tuple.
        unsafe {
            match *self {
                Self::Fields(ref fields) => fields.reread(index),
                Self::Tuples(tuples) => {
                    arch::load_global::<T, true>(tuples.origin(first).wrapping_add(index as usize))
                }
            }
        }
    }

    /// This thread's items of the tile at `first`, in up to so many `rows`.
    ///
    /// # Safety
    ///
    /// As for [`item`](Self::item).
    #[inline(always)]
    pub(super) unsafe fn load(&self, first: u64, share: Share, rows: u32) -> [T; MAX_ROWS] {
        let (mut items, own) = ([T::from_wire(zeroed()); MAX_ROWS], share.rows_from(first, 0));
        let mut load = core::convert::identity(
            #[inline(always)]
            || {
                each_row(
                    rows,
                    #[inline(always)]
                    |row| {
                        if share.has(row) {
                            // SAFETY: the caller's promise.
                            items[row] = unsafe { self.item(first, own.first_of(row)) };
                        }
                    },
                )
            },
        );
        // Each arm is compiled for its own kind, with no test between its loads.
        match self {
            Self::Fields(_) => load(),
            Self::Tuples(_) => load(),
        }
        items
    }

    /// Stores this thread's items. From a row's `tags`, `fetch` gets its item, and what to add to its
    /// place in the tile to get its index here.
    ///
    /// # Safety
    ///
    /// Those indices exist, and are this thread's.
    #[inline(always)]
    pub(super) unsafe fn store<Tag: Copy>(
        &self,
        share: Share,
        tags: &[Tag; MAX_ROWS],
        fetch: impl Fn(Tag) -> (T, u64),
    ) {
        let index = |row: usize, displacement: u64| {
            displacement.wrapping_add(row as u64 * u64::from(LANES))
        };
        // SAFETY: the caller's promise. The place of the first row is added once, for all.
        unsafe {
            match *self {
                Self::Fields(ref fields) => {
                    let fields = fields.alias(share.index(0).into());
                    share.each_item(
                        tags,
                        fetch,
                        #[inline(always)]
                        |row, (item, displacement)| {
                            fields.store::<1, false>(index(row, displacement), [item]);
                        },
                    );
                }
                Self::Tuples(tuples) => {
                    let first = u64::from(share.index(0));
                    share.each_item(
                        tags,
                        fetch,
                        #[inline(always)]
                        |row, (item, displacement)| {
                            let index = index(row, displacement).wrapping_add(first);
                            let to = tuples.origin(index).wrapping_add(index as usize);
                            arch::store_global::<T, true>(to, item);
                        },
                    );
                }
            }
        }
    }
}
