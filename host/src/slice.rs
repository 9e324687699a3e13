//! Borrowed device memory.

use std::marker::PhantomData;
use std::ops::{Bound, RangeBounds};

use warpfold_kernels::op::Element;

use crate::context::{Allocation, Context};
use crate::error::check_lengths;
use crate::ledger::{Access, Mode};
use crate::{Buffer, Count, Result, Take};

/// Consecutive elements of a [`Buffer`], to read. They can start at any element.
///
/// ```
/// use warpfold::prelude::*;
///
/// let gpu = Device::simulated();
/// let x = gpu.upload(&[1i8, 2, 3, 4])?;
/// assert_eq!(gpu.run(ops::sum(x.slice(1..3)))?.get()?, 5);
/// # Ok::<(), warpfold::Error>(())
/// ```
#[derive(Clone, Copy)]
pub struct Slice<'a, T> {
    allocation: &'a Allocation,
    address: u64,
    len: usize,
    elements: PhantomData<&'a [T]>,
}

impl<'a, T: Element> Slice<'a, T> {
    pub(crate) fn whole(allocation: &'a Allocation, len: usize) -> Self {
        Self { allocation, address: allocation.address, len, elements: PhantomData }
    }

    pub(crate) fn context(self) -> &'a Context {
        &self.allocation.context
    }

    /// A further hold on the slice's region, that starts where the slice does.
    pub(crate) fn hold(self) -> Allocation {
        let Allocation { context, region, .. } = self.allocation;
        context.ledger().hold(*region);
        Allocation { context: context.clone(), region: *region, address: self.address }
    }

    pub(crate) fn bytes(self) -> usize {
        self.len * size_of::<T>()
    }

    pub(crate) fn access(self, mode: Mode) -> Access {
        self.allocation.access(self.address, self.bytes(), mode)
    }

    /// The number of elements.
    pub fn len(self) -> usize {
        self.len
    }

    /// Whether there are no elements.
    pub fn is_empty(self) -> bool {
        self.len == 0
    }

    /// Part of this slice.
    ///
    /// # Panics
    ///
    /// If the range is out of bounds.
    #[track_caller]
    pub fn slice(self, range: impl RangeBounds<usize>) -> Self {
        let start = match range.start_bound() {
            Bound::Included(&start) => start,
            Bound::Excluded(&before) => before.saturating_add(1),
            Bound::Unbounded => 0,
        };
        let end = match range.end_bound() {
            Bound::Included(&last) => last.saturating_add(1),
            Bound::Excluded(&end) => end,
            Bound::Unbounded => self.len,
        };
        assert!(
            start <= end && end <= self.len,
            "{start}..{end} is out of range for length {}",
            self.len
        );
        Self { address: self.address + (start * size_of::<T>()) as u64, len: end - start, ..self }
    }

    /// The first `count` elements, or all if there are fewer, as an argument of a job. The host does
    /// not wait for the [count](Count).
    ///
    /// ```
    /// use warpfold::prelude::*;
    ///
    /// let gpu = Device::simulated();
    /// let x = gpu.upload(&[10i32, 20, 30, 40])?;
    /// let two = gpu.run(ops::sum(&gpu.upload(&[1u8, 1])?))?;
    /// assert_eq!(gpu.run(ops::sum(x.slice(1..).take(&two)))?.get()?, 50);
    /// # Ok::<(), warpfold::Error>(())
    /// ```
    pub fn take(self, count: impl Into<Count<'a>>) -> Take<'a, Self> {
        Take { slice: self, count: count.into() }
    }

    /// Waits for the jobs that write the buffer, and copies these elements to the host.
    pub fn to_vec(self) -> Result<Vec<T>> {
        let mut values = Vec::<T>::with_capacity(self.len);
        // SAFETY: the vector has room for the elements, and the copy fills it.
        unsafe {
            self.context().transfer(&self.access(Mode::Read), values.as_mut_ptr().cast())?;
            values.set_len(self.len);
        }
        Ok(values)
    }

    /// As [`to_vec`](Self::to_vec), into a slice of equal length. An error leaves it untouched.
    pub fn copy_to(self, values: &mut [T]) -> Result<()> {
        check_lengths(self.len, values.len())?;
        // SAFETY: the lengths are equal.
        unsafe { self.context().transfer(&self.access(Mode::Read), values.as_mut_ptr().cast()) }
    }

    /// The device address of the first element, for other CUDA code.
    pub fn as_device_ptr(self) -> u64 {
        self.address
    }
}

/// Consecutive elements of a [`Buffer`], to write.
///
/// ```
/// use warpfold::prelude::*;
///
/// let gpu = Device::simulated();
/// let mut x = gpu.upload(&[1u32, 2, 0, 0])?;
/// let (items, sums) = x.slice_mut(..).split_at_mut(2);
/// gpu.run(ops::prefix_sum(&items, sums))?;
/// assert_eq!(x.to_vec()?, [1, 2, 1, 3]);
/// # Ok::<(), warpfold::Error>(())
/// ```
pub struct SliceMut<'a, T>(Slice<'a, T>);

impl<'a, T: Element> SliceMut<'a, T> {
    /// # Safety
    ///
    /// Nothing else borrows these elements for `'a`.
    pub(crate) unsafe fn new(slice: Slice<'a, T>) -> Self {
        Self(slice)
    }

    pub(crate) fn into_slice(self) -> Slice<'a, T> {
        self.0
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.0.len
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Part of this slice, to read. Panics as [`Buffer::slice`] does.
    #[track_caller]
    pub fn slice(&self, range: impl RangeBounds<usize>) -> Slice<'_, T> {
        self.0.slice(range)
    }

    /// Part of this slice, to write. Panics as [`Buffer::slice`] does.
    #[track_caller]
    pub fn slice_mut(&mut self, range: impl RangeBounds<usize>) -> SliceMut<'_, T> {
        SliceMut(self.0.slice(range))
    }

    /// The elements before `middle`, and the rest.
    ///
    /// # Panics
    ///
    /// If `middle` is past the end.
    #[track_caller]
    pub fn split_at_mut(self, middle: usize) -> (Self, Self) {
        (Self(self.0.slice(..middle)), Self(self.0.slice(middle..)))
    }

    /// As [`Slice::take`].
    pub fn take(self, count: impl Into<Count<'a>>) -> Take<'a, Self> {
        Take { slice: self, count: count.into() }
    }

    /// Waits for the jobs that use the buffer, and replaces these elements by as many `values`.
    pub fn copy_from(&mut self, values: &[T]) -> Result<()> {
        check_lengths(values.len(), self.len())?;
        let access = self.0.access(Mode::Write);
        // SAFETY: the lengths are equal, and a write only reads the host's side.
        unsafe { self.0.context().transfer(&access, values.as_ptr().cast_mut().cast()) }
    }

    /// The device address of the first element, for other CUDA code.
    pub fn as_device_ptr(&self) -> u64 {
        self.0.address
    }
}

impl<'a, T: Element> From<&'a Buffer<T>> for Slice<'a, T> {
    fn from(buffer: &'a Buffer<T>) -> Self {
        buffer.slice(..)
    }
}

impl<'a, T: Element> From<&'a SliceMut<'_, T>> for Slice<'a, T> {
    fn from(slice: &'a SliceMut<'_, T>) -> Self {
        slice.0
    }
}

impl<'a, T: Element> From<&'a mut Buffer<T>> for SliceMut<'a, T> {
    fn from(buffer: &'a mut Buffer<T>) -> Self {
        buffer.slice_mut(..)
    }
}

impl<'a, T: Element> From<&'a mut SliceMut<'_, T>> for SliceMut<'a, T> {
    fn from(slice: &'a mut SliceMut<'_, T>) -> Self {
        slice.slice_mut(..)
    }
}
