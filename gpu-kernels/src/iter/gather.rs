//! Elements picked from a table by index.

use super::{Extent, Footprint, In, Pure, Rows, Source};
use crate::fault::Fault;
use crate::op::{Element, Integer};
use crate::{arch, thread};

/// See [`Source::gather`].
#[derive(Clone, Copy)]
pub struct Gather<'a, S, T> {
    pub(crate) indices: S,
    pub(crate) table: In<'a, T>,
}

// SAFETY: as the source of indices, and each index is checked against the table.
unsafe impl<S: Source<Item: Integer>, T: Element> Source for Gather<'_, S, T> {
    type Item = T;
    const FOOTPRINT: Footprint = S::FOOTPRINT.and(Footprint::load::<T>());

    forward_loads!(S in indices);

    #[inline(always)]
    fn extent(&self) -> Result<Extent, Fault> {
        self.indices.extent()
    }

    #[inline(always)]
    unsafe fn items<const N: usize, const R: usize>(
        &self,
        loaded: &Self::Loaded<N, R>,
        row: usize,
        first: u64,
    ) -> [T; N] {
        // SAFETY: the caller's promise.
        let indices = unsafe { self.indices.items(loaded, row, first) };
        // All checks come first, so that the loads are in flight together.
        let addresses: [_; N] =
            thread::array(|item| self.table.0.element(indices[item].to_index()));
        // SAFETY: in bounds, in a buffer that the job does not write.
        thread::array(|item| unsafe { arch::load_global::<T, false>(addresses[item]) })
    }
}

// SAFETY: as the source of indices.
unsafe impl<S: Pure<Item: Integer>, T: Element> Pure for Gather<'_, S, T> {}
