//! What the algorithms write to.

use super::{Extent, Footprint};
use crate::fault::Fault;

/// Where a plan writes items of type `T`: an [`Out`](super::Out), or a tuple of sinks for a tuple of items. Only
/// this crate implements it.
///
/// # Safety
///
/// Stores to different indices inside the extent do not race.
#[diagnostic::on_unimplemented(
    message = "items of type `{T}` cannot be written to `{Self}`",
    note = "write to an `Out` of the same type, or a tuple of items to a tuple of `Out`s"
)]
pub unsafe trait Sink<T: Copy> {
    #[doc(hidden)]
    const FOOTPRINT: Footprint;

    /// Checks that the sink takes as many items as a source has.
    #[doc(hidden)]
    fn fit(&self, source: Extent) -> Result<Extent, Fault>;

    /// The most items that the sink takes.
    #[doc(hidden)]
    #[inline(always)]
    fn capacity(&self) -> u64 {
        self.fit(Extent { len: u64::MAX, exact: false }).map_or(0, |extent| extent.len)
    }

    /// How many of `count` items from index `first` on the sink takes.
    #[doc(hidden)]
    #[inline(always)]
    fn room(&self, first: u64, count: u32) -> u32 {
        self.capacity().saturating_sub(first).min(count.into()) as u32
    }

    /// Checks that the sink has room for `count` items.
    #[doc(hidden)]
    #[inline(always)]
    fn holds(&self, count: u64) -> Result<(), Fault> {
        let len = self.capacity();
        if count > len { Err(Fault::TooShort { needed: count, len }) } else { Ok(()) }
    }

    /// Whether a chunk that starts at `first` is stored in wide accesses.
    #[doc(hidden)]
    #[inline(always)]
    fn is_aligned<const N: usize>(&self, _first: u64) -> bool {
        true
    }

    /// # Safety
    ///
    /// On the device, inside the extent, and each index at most once. If `ALIGNED`, the chunk
    /// [is](Self::is_aligned).
    #[doc(hidden)]
    unsafe fn store<const N: usize, const ALIGNED: bool>(&self, first: u64, items: [T; N]);
}
