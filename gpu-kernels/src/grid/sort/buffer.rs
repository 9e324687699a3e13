//! Where a sort's items are between two passes.

use super::share::{MAX_ROWS, Share, each_row};
use crate::arch;
use crate::iter::Rereadable;
use crate::op::{Item, zeroed};
use crate::warp::LANES;

/// The output, or the copy in the workspace.
pub(super) enum Buffer<T, K> {
    /// An array for each field of a tuple, as in the output.
    Fields(K),
    /// One array of whole tuples. Tiles then share fewer sectors of memory.
    Tuples(*mut T),
}

impl<T: Item, K: Rereadable<T>> Buffer<T, K> {
    /// Whether tuples take no more room than their fields, and move in one access.
    const JOINS_FIELDS: bool = size_of::<T>() == K::FOOTPRINT.stored
        && size_of::<T>() > K::FOOTPRINT.widest
        && matches!(size_of::<T>(), 2 | 4 | 8 | 16);

    /// The `output`, or else a `copy` of it: its memory and length.
    ///
    /// # Safety
    ///
    /// As for [`Rereadable::alias`] or [`Rereadable::copy_in`].
    #[inline(always)]
    pub(super) unsafe fn new(output: &K, copy: Option<(*mut u8, u64)>) -> Self {
        // SAFETY: the caller's promise.
        unsafe {
            match copy {
                None => Self::Fields(output.alias(0)),
                Some((memory, _)) if Self::JOINS_FIELDS => Self::Tuples(memory.cast()),
                Some((memory, len)) => Self::Fields(output.copy_in(memory, len)),
            }
        }
    }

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
                Self::Tuples(at) => arch::prefetch(at.wrapping_add(first as usize).cast(), bytes),
            }
        }
    }

    /// # Safety
    ///
    /// As for [`Rereadable::reread`].
    #[inline(always)]
    pub(super) unsafe fn item(&self, index: u64) -> T {
        // SAFETY: the caller's promise, and the copy is aligned to the size of a tuple.
        unsafe {
            match *self {
                Self::Fields(ref fields) => fields.reread(index),
                Self::Tuples(at) => arch::load_global::<T, true>(at.add(index as usize)),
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
                            items[row] = unsafe { self.item(own.first_of(row)) };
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
                Self::Tuples(at) => {
                    let at = arch::opaque_address(at.wrapping_add(share.index(0) as usize));
                    share.each_item(
                        tags,
                        fetch,
                        #[inline(always)]
                        |row, (item, displacement)| {
                            arch::store_global::<T, true>(
                                at.wrapping_add(index(row, displacement) as usize),
                                item,
                            );
                        },
                    );
                }
            }
        }
    }
}
