//! Owned device memory.

use std::fmt;
use std::marker::PhantomData;
use std::ops::RangeBounds;
use std::sync::Arc;

use warpfold_kernels::op::{Element, check_size};

use crate::context::{Allocation, Context};
use crate::{Error, Result, Slice, SliceMut};

/// Elements in device memory, from [`upload`](crate::Stream::upload) or
/// [`zeros`](crate::Stream::zeros).
///
/// A job reads `&buffer` and writes `&mut buffer`. Dropping a buffer never waits: its memory returns
/// to the device's pool after the last job that uses it.
///
/// ```
/// use warpfold::prelude::*;
///
/// let mut x = Device::simulated().zeros::<i16>(4)?;
/// x.slice_mut(1..3).copy_from(&[7, 8])?;
/// assert_eq!(x.to_vec()?, [0, 7, 8, 0]);
/// # Ok::<(), warpfold::Error>(())
/// ```
pub struct Buffer<T> {
    allocation: Allocation,
    len: usize,
    elements: PhantomData<T>,
}

impl<T: Element> Buffer<T> {
    /// # Safety
    ///
    /// The caller fills the buffer before anything reads it.
    pub(crate) unsafe fn unfilled(
        context: &Arc<Context>,
        stream: usize,
        len: usize,
    ) -> Result<Self> {
        let bytes = len as u128 * size_of::<T>() as u128;
        let size = isize::try_from(bytes).map_err(|_| Error::OutOfMemory { bytes })?;
        let allocation = Allocation::new(context, stream, size as usize)?;
        // SAFETY: the allocation is new, and the caller fills it.
        Ok(unsafe { Self::from_allocation(allocation, len) })
    }

    /// # Safety
    ///
    /// The allocation holds `len` elements, and nothing else owns them.
    pub(crate) unsafe fn from_allocation(allocation: Allocation, len: usize) -> Self {
        check_size::<T>();
        // Allocations and the host's copies in tasks are aligned to no more.
        const { assert!(align_of::<T>() <= 256, "warpfold takes elements aligned to at most 256 bytes") }
        Self { allocation, len, elements: PhantomData }
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Part of the buffer, to read.
    ///
    /// # Panics
    ///
    /// If the range is out of bounds.
    #[track_caller]
    pub fn slice(&self, range: impl RangeBounds<usize>) -> Slice<'_, T> {
        Slice::whole(&self.allocation, self.len).slice(range)
    }

    /// Part of the buffer, to write.
    ///
    /// # Panics
    ///
    /// If the range is out of bounds.
    #[track_caller]
    pub fn slice_mut(&mut self, range: impl RangeBounds<usize>) -> SliceMut<'_, T> {
        // SAFETY: the buffer is borrowed mutably.
        unsafe { SliceMut::new(self.slice(range)) }
    }

    /// Waits for the jobs that write the buffer, and copies it to the host.
    pub fn to_vec(&self) -> Result<Vec<T>> {
        self.slice(..).to_vec()
    }

    /// As [`to_vec`](Self::to_vec), into a slice of equal length.
    pub fn copy_to(&self, values: &mut [T]) -> Result<()> {
        self.slice(..).copy_to(values)
    }

    /// Waits for the jobs that use the buffer, and replaces its elements by as many `values`.
    pub fn copy_from(&mut self, values: &[T]) -> Result<()> {
        self.slice_mut(..).copy_from(values)
    }

    /// The device address of the first element, for other CUDA code.
    pub fn as_device_ptr(&self) -> u64 {
        self.allocation.address
    }
}

impl<T> fmt::Debug for Buffer<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Buffer").field("len", &self.len).finish_non_exhaustive()
    }
}
