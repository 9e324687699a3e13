//! Each item beside the one before it.

use super::{Extent, Footprint, Pure, Rows, Source};
use crate::fault::Fault;
use crate::thread;

/// See [`Source::with_previous`].
#[derive(Clone, Copy)]
pub struct WithPrevious<S>(pub(crate) S);

// SAFETY: the item before a row is inside the extent, and a `Pure` source can be read anywhere.
unsafe impl<S: Pure> Source for WithPrevious<S> {
    type Item = (Option<S::Item>, S::Item);
    type Loaded<const N: usize, const R: usize> = (S::Loaded<N, R>, [S::Loaded<1, 1>; R]);
    const FOOTPRINT: Footprint = S::FOOTPRINT;

    #[inline(always)]
    fn extent(&self) -> Result<Extent, Fault> {
        self.0.extent()
    }

    #[inline(always)]
    unsafe fn load<const N: usize, const R: usize>(&self, rows: Rows) -> Self::Loaded<N, R> {
        let before = |row| {
            let first = rows.first_of(row);
            Rows {
                first: first.wrapping_sub(1),
                stride: 0,
                count: (rows.has(row) && first > 0).into(),
            }
        };
        // SAFETY: the caller's promise.
        unsafe { (self.0.load(rows), thread::array(|row| self.0.load(before(row)))) }
    }

    #[inline(always)]
    unsafe fn items<const N: usize, const R: usize>(
        &self,
        (chunks, before): &Self::Loaded<N, R>,
        row: usize,
        first: u64,
    ) -> [Self::Item; N] {
        // SAFETY: the caller's promise, and the item before was loaded if there is one.
        let (items, before) = unsafe {
            let before =
                if first > 0 { Some(self.0.items(&before[row], 0, first - 1)[0]) } else { None };
            (self.0.items(chunks, row, first), before)
        };
        thread::array(|index| {
            (if index == 0 { before } else { Some(items[index - 1]) }, items[index])
        })
    }

    #[inline(always)]
    unsafe fn prefetch(&self, first: u64, count: u32) {
        // SAFETY: the caller's promise.
        unsafe { self.0.prefetch(first, count) }
    }
}

// SAFETY: as the inner source.
unsafe impl<S: Pure> Pure for WithPrevious<S> {}
