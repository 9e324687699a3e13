//! What warpfold's own tests need to see or provoke. None of it is part of the API.

use crate::{Device, Error, Result, Stream};

/// The number of allocations that may still succeed, if there is a limit.
#[derive(Default)]
pub(super) struct Quota(Option<usize>);

impl Quota {
    pub(super) fn spend(&mut self, bytes: usize) -> Result<()> {
        if let Some(left) = &mut self.0 {
            *left = left.checked_sub(1).ok_or(Error::OutOfMemory { bytes: bytes as u128 })?;
        }
        Ok(())
    }
}

impl Device {
    /// Runs out of memory after this many more allocations, on the device or pinned.
    #[doc(hidden)]
    pub fn limit_allocations(&self, count: Option<usize>) {
        self.context().ledger().quota = Quota(count);
    }

    /// The device memory in use once all streams are idle, as the back end counts it.
    #[doc(hidden)]
    pub fn used_bytes(&self) -> Result<u64> {
        let streams = self.context().ledger().timelines.len();
        (0..streams).try_for_each(|stream| self.context().drain(stream))?;
        self.context().backend.used_bytes()
    }
}

impl Stream {
    /// Where the stream's [scratch](warpfold_kernels::grid::Scratch) is, until it next grows.
    #[doc(hidden)]
    pub fn scratch_address(&self) -> Option<u64> {
        self.context().ledger().timelines[self.index()].scratch.map(|scratch| scratch.address)
    }
}
