//! How the algorithms read a source.

use super::{Rows, Source};

/// Up to `R` rows of a source, loaded together.
pub(crate) struct Batch<'s, S: Source, const N: usize, const R: usize> {
    source: &'s S,
    rows: Rows,
    loaded: S::Loaded<N, R>,
}

impl<'s, S: Source, const N: usize, const R: usize> Batch<'s, S, N, R> {
    /// # Safety
    ///
    /// As for [`Source::load`].
    #[inline(always)]
    pub(crate) unsafe fn load(source: &'s S, rows: Rows) -> Self {
        // SAFETY: the caller's promise.
        Self { source, rows, loaded: unsafe { source.load(rows) } }
    }

    #[inline(always)]
    pub(crate) fn has(&self, row: usize) -> bool {
        self.rows.has(row)
    }

    /// # Safety
    ///
    /// The batch [has](Self::has) the row, and it is asked for once.
    #[inline(always)]
    pub(crate) unsafe fn items(&self, row: usize) -> [S::Item; N] {
        // SAFETY: the caller's promise.
        unsafe { self.source.items(&self.loaded, row, self.rows.first_of(row)) }
    }
}

/// The item at one index.
///
/// # Safety
///
/// As for [`Source::load`].
#[inline(always)]
pub(crate) unsafe fn item_at<S: Source>(source: &S, index: u64) -> S::Item {
    let rows = Rows { first: index, stride: 0, count: 1 };
    // SAFETY: the caller's promise.
    unsafe { Batch::<S, 1, 1>::load(source, rows).items(0)[0] }
}
