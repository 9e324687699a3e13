//! A source that also writes.

use super::{Extent, Footprint, Rows, Sink, Source};
use crate::fault::Fault;

/// See [`Source::tee`].
pub struct Tee<S, K> {
    pub(crate) source: S,
    pub(crate) sink: K,
}

// SAFETY: stores each item at its own index, and is not `Pure`, so each is asked for once.
unsafe impl<S: Source, K: Sink<S::Item>> Source for Tee<S, K> {
    type Item = S::Item;
    const FOOTPRINT: Footprint = S::FOOTPRINT.and(K::FOOTPRINT);

    forward_loads!(S in source);

    #[inline(always)]
    fn extent(&self) -> Result<Extent, Fault> {
        self.sink.fit(self.source.extent()?)
    }

    #[inline(always)]
    unsafe fn items<const N: usize, const R: usize>(
        &self,
        loaded: &Self::Loaded<N, R>,
        row: usize,
        first: u64,
    ) -> [S::Item; N] {
        // SAFETY: the caller's promise; the extent is the sink's too.
        unsafe {
            let items = self.source.items(loaded, row, first);
            self.sink.store::<N, false>(first, items);
            items
        }
    }
}
