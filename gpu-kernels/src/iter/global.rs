//! Buffers that hand-written kernels read and write as they please.

use core::marker::PhantomData;
use core::ops::Range;

use super::{Current, In, InOut, Out, Span};
use crate::arch;
use crate::op::Element;

/// A buffer that a `#[kernel]` reads and writes. Every access is checked against its length.
///
/// That no two threads race for an element is the promise of whoever launches the kernel. The
/// simulator checks it.
///
/// ```
/// use warpfold_kernels::prelude::*;
///
/// fn double(place: Place, x: Global<f32>) {
///     let index = place.thread_in_grid();
///     if index < x.len() {
///         x.set(index, 2.0 * x.get(index));
///     }
/// }
/// ```
#[derive(Clone, Copy)]
pub struct Global<'a, T>(pub(crate) Span<T>, pub(crate) PhantomData<&'a [T]>);

impl<'a, T: Element> Global<'a, T> {
    /// A buffer of a kernel that is no `#[kernel]`.
    ///
    /// # Safety
    ///
    /// `first` is an aligned pointer to `len` elements of global memory, valid for `'a`, and no two
    /// threads race for one. No gather or scatter gets an index out of range: such a kernel has no
    /// job to fail.
    #[inline(always)]
    pub unsafe fn from_raw_parts(first: *mut T, len: u64) -> Self {
        Self(Span::new(first, len), PhantomData)
    }

    /// The number of elements.
    #[inline(always)]
    pub fn len(&self) -> u64 {
        self.0.extent.len
    }

    /// Whether there are no elements.
    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Reads an element. Panics if `index` is out of range.
    #[inline(always)]
    #[track_caller]
    pub fn get(&self, index: u64) -> T {
        // SAFETY: in bounds, and the launch's promise.
        unsafe { arch::load_global::<T, false>(self.0.slice(index..index.wrapping_add(1)).first) }
    }

    /// Writes an element. Panics if `index` is out of range.
    #[inline(always)]
    #[track_caller]
    pub fn set(&self, index: u64, value: T) {
        let element = self.0.slice(index..index.wrapping_add(1)).first;
        // SAFETY: in bounds, and the launch's promise.
        unsafe { arch::store_global::<T, false>(element, value) }
    }

    /// Part of the buffer. Panics if `range` is out of bounds.
    #[inline(always)]
    #[track_caller]
    pub fn slice(self, range: Range<u64>) -> Self {
        Self(self.0.slice(range), PhantomData)
    }

    /// The elements, as the source of a plan or a load.
    #[inline(always)]
    pub fn source(self) -> Current<'a, T> {
        Current(self.0, PhantomData)
    }

    /// The elements, as the sink of a plan or a store.
    #[inline(always)]
    pub fn sink(self) -> Out<'a, T> {
        Out(self.0, PhantomData)
    }

    /// The elements, for a plan that updates them.
    #[inline(always)]
    pub fn in_place(self) -> InOut<'a, T> {
        InOut(self.sink())
    }
}

impl<T: Element> In<'_, T> {
    /// An input of a kernel that is no `#[kernel]`.
    ///
    /// # Safety
    ///
    /// As for [`Global::from_raw_parts`], and nothing writes the elements.
    #[inline(always)]
    pub unsafe fn from_raw_parts(first: *const T, len: u64) -> Self {
        Self(Span::new(first.cast_mut(), len), PhantomData)
    }
}
