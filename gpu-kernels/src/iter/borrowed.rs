//! A reference to a source that can be read any number of times is one too.

use super::{Extent, Footprint, Pure, Rows, Source};
use crate::fault::Fault;

// SAFETY: as the source itself, which can be read any number of times.
unsafe impl<S: Pure> Source for &S {
    type Item = S::Item;
    const FOOTPRINT: Footprint = S::FOOTPRINT;

    forward_loads!(S);

    #[inline(always)]
    fn extent(&self) -> Result<Extent, Fault> {
        S::extent(self)
    }

    #[inline(always)]
    unsafe fn items<const N: usize, const R: usize>(
        &self,
        loaded: &Self::Loaded<N, R>,
        row: usize,
        first: u64,
    ) -> [S::Item; N] {
        // SAFETY: the caller's promise.
        unsafe { S::items(self, loaded, row, first) }
    }
}

// SAFETY: as the source itself.
unsafe impl<S: Pure> Pure for &S {}
