//! Buffers as sources.

use core::marker::PhantomData;
use core::ops::{Index, Range};

use super::{Extent, Footprint, Pure, Rows, Source};
use crate::arch::{self, unroll};
use crate::fault::Fault;
use crate::op::{Element, zeroed};
use crate::thread::memory;

/// Consecutive elements in device memory.
#[derive(Clone, Copy)]
pub(crate) struct Span<T> {
    pub(crate) first: *mut T,
    pub(crate) extent: Extent,
}

impl<T> Span<T> {
    #[inline(always)]
    pub(crate) fn new(first: *mut T, len: u64) -> Self {
        Self { first, extent: Extent::exactly(len) }
    }

    #[inline(always)]
    #[track_caller]
    pub(crate) fn slice(&self, Range { start, end }: Range<u64>) -> Self {
        assert!(start <= end && end <= self.extent.len, "out of range for the buffer");
        Self::new(self.first.wrapping_add(start as usize), end - start)
    }

    #[inline(always)]
    pub(crate) fn chunk<const N: usize>(&self, first: u64) -> *mut [T; N] {
        self.first.wrapping_add(first as usize).cast()
    }

    /// The address of an element. An index out of range fails the job.
    #[inline(always)]
    #[track_caller]
    pub(crate) fn element(&self, index: u64) -> *mut T {
        assert_on_device();
        if index >= self.extent.len {
            Fault::OutOfRange { index, len: self.extent.len }.raise();
        }
        self.first.wrapping_add(index as usize)
    }
}

/// Keeps the host, which also runs the body of a plan, from following a device pointer.
#[inline(always)]
#[track_caller]
pub(crate) fn assert_on_device() {
    assert!(arch::on_device(), "device memory was read outside a closure, where the host runs too");
}

/// A buffer that a job reads: a [`Source`] of its elements, and a table that closures can index.
#[derive(Clone, Copy)]
pub struct In<'a, T>(pub(crate) Span<T>, pub(crate) PhantomData<&'a [T]>);

impl<'a, T: Element> In<'a, T> {
    /// The number of elements. The host sees an upper bound of a length that only the device knows.
    #[inline(always)]
    pub fn len(&self) -> u64 {
        self.0.extent.len
    }

    /// Whether there are no elements.
    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Part of the buffer. Panics if `range` is out of bounds.
    #[inline(always)]
    #[track_caller]
    pub fn slice(self, range: Range<u64>) -> Self {
        Self(self.0.slice(range), PhantomData)
    }

    /// The elements, to search or iterate over in a closure.
    ///
    /// # Panics
    ///
    /// Outside a closure, where the host would run it.
    #[inline(always)]
    #[track_caller]
    pub fn as_slice(&self) -> &'a [T] {
        assert_on_device();
        // SAFETY: the job borrows the buffer, and nothing writes it while the job runs.
        unsafe { core::slice::from_raw_parts(self.0.first, self.len() as usize) }
    }
}

impl<T: Element> Index<usize> for In<'_, T> {
    type Output = T;

    #[inline(always)]
    #[track_caller]
    fn index(&self, index: usize) -> &T {
        &self.as_slice()[index]
    }
}

/// The elements of an [`InOut`](super::InOut) as they are before the job writes them.
pub struct Current<'a, T>(pub(crate) Span<T>, pub(crate) PhantomData<&'a [T]>);

macro_rules! buffer_sources {
    ($($Buffer:ident: $is_overwritten:literal),*) => {$(
        // SAFETY: only reads the rows that it is asked for.
        unsafe impl<T: Element> Source for $Buffer<'_, T> {
            type Item = T;
            type Loaded<const N: usize, const R: usize> = [[T; N]; R];
            const FOOTPRINT: Footprint = Footprint { is_overwritten: $is_overwritten, ..Footprint::load::<T>() };

            #[inline(always)]
            fn extent(&self) -> Result<Extent, Fault> {
                Ok(self.0.extent)
            }

            #[inline(always)]
            unsafe fn load<const N: usize, const R: usize>(&self, rows: Rows) -> Self::Loaded<N, R> {
                // SAFETY: the caller's promise.
                unsafe { load_rows(&self.0, rows) }
            }

            #[inline(always)]
            unsafe fn items<const N: usize, const R: usize>(
                &self,
                loaded: &Self::Loaded<N, R>,
                row: usize,
                _first: u64,
            ) -> [T; N] {
                memory::regroup(loaded[row])
            }

            #[inline(always)]
            unsafe fn prefetch(&self, first: u64, count: u32) {
                let bytes = count * size_of::<T>() as u32;
                // SAFETY: the caller's promise.
                unsafe { arch::prefetch(self.0.chunk::<1>(first).cast(), bytes) }
            }
        }
    )*};
}

buffer_sources!(In: false, Current: true);

// SAFETY: a job cannot write a buffer that it takes as `In`.
unsafe impl<T: Element> Pure for In<'_, T> {}

/// # Safety
///
/// As for [`Source::load`].
#[inline(always)]
unsafe fn load_rows<T: Element, const N: usize, const R: usize>(
    span: &Span<T>,
    rows: Rows,
) -> [[T; N]; R] {
    // Left undefined, a missing row would keep its registers from all other use.
    let mut loaded: [[T; N]; R] = zeroed();
    let address = |row| span.chunk::<N>(rows.first_of(row)).cast_const();
    // SAFETY: the caller's promise. All rows are aligned alike, being whole chunks apart.
    unsafe {
        if memory::is_aligned(address(0)) {
            unroll!(R, |row| if rows.has(row) {
                loaded[row] = arch::load_global::<_, true>(address(row));
            });
        } else {
            unroll!(R, |row| if rows.has(row) {
                loaded[row] = memory::load_unaligned(address(row));
            });
        }
    }
    loaded
}
