//! Sources that read no memory.

use core::ops::{Bound, RangeBounds};

use super::{Extent, Footprint, Pure, Rows, Source};
use crate::fault::Fault;
use crate::op::Integer;
use crate::thread;

/// The integers of `a..b` or `a..=b`.
///
/// # Panics
///
/// If the range lacks a start or an end.
///
/// ```
/// use warpfold_kernels::prelude::*;
///
/// fn sum_of_squares(n: u64) -> impl Plan<Output = u64> {
///     range(1..=n).map(|i| i * i).sum()
/// }
/// ```
#[inline(always)]
#[track_caller]
pub fn range<T: Integer>(range: impl RangeBounds<T>) -> Range<T> {
    let (start, end, inclusive) = bounds(range);
    let len = if end < start {
        Some(0)
    } else {
        start.distance_to(end).and_then(|distance| distance.checked_add(inclusive.into()))
    };
    Range { start, extent: len.map(Extent::exactly) }
}

/// A range's start and end, and whether it includes the end.
#[doc(hidden)]
#[inline(always)]
#[track_caller]
pub fn bounds<T: Copy>(range: impl RangeBounds<T>) -> (T, T, bool) {
    match (range.start_bound(), range.end_bound()) {
        (Bound::Included(&start), Bound::Excluded(&end)) => (start, end, false),
        (Bound::Included(&start), Bound::Included(&end)) => (start, end, true),
        _ => panic!("a range on a GPU needs a start and an end"),
    }
}

/// See [`range`].
#[derive(Clone, Copy)]
pub struct Range<T> {
    start: T,
    extent: Option<Extent>,
}

impl Range<u64> {
    #[inline(always)]
    pub(crate) fn up_to(extent: Extent) -> Self {
        Self { start: 0, extent: Some(extent) }
    }
}

/// `count` copies of a value.
///
/// ```
/// use warpfold_kernels::prelude::*;
///
/// fn scale(x: In<f32>, factor: f32, out: Out<f32>) -> impl Plan<Output = ()> {
///     x.zip(repeat(factor, x.len())).map(|(x, factor)| x * factor).write(out)
/// }
/// ```
#[inline(always)]
pub fn repeat<T: Copy>(value: T, count: u64) -> Repeat<T> {
    Repeat { value, extent: Extent::exactly(count) }
}

/// See [`repeat`].
#[derive(Clone, Copy)]
pub struct Repeat<T> {
    pub(crate) value: T,
    pub(crate) extent: Extent,
}

macro_rules! no_loads {
    () => {
        type Loaded<const N: usize, const R: usize> = ();
        const FOOTPRINT: Footprint = Footprint::NONE;

        #[inline(always)]
        unsafe fn load<const N: usize, const R: usize>(&self, _rows: Rows) {}
    };
}

// SAFETY: touches no memory.
unsafe impl<T: Integer> Source for Range<T> {
    type Item = T;

    no_loads!();

    #[inline(always)]
    fn extent(&self) -> Result<Extent, Fault> {
        self.extent.ok_or(Fault::TooLong)
    }

    #[inline(always)]
    unsafe fn items<const N: usize, const R: usize>(&self, _: &(), _: usize, first: u64) -> [T; N] {
        thread::array(|index| self.start.forward(first + index as u64))
    }
}

// SAFETY: touches no memory.
unsafe impl<T: Copy> Source for Repeat<T> {
    type Item = T;

    no_loads!();

    #[inline(always)]
    fn extent(&self) -> Result<Extent, Fault> {
        Ok(self.extent)
    }

    #[inline(always)]
    unsafe fn items<const N: usize, const R: usize>(&self, _: &(), _: usize, _: u64) -> [T; N] {
        [self.value; N]
    }
}

// SAFETY: touches no memory.
unsafe impl<T: Integer> Pure for Range<T> {}

// SAFETY: touches no memory.
unsafe impl<T: Copy> Pure for Repeat<T> {}
