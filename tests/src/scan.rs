//! The built-in prefix sums as values, so that a test can loop over them.

use std::fmt;

use warpfold::ops::{self, PrefixSum};
use warpfold::{Slice, SliceMut};

use crate::sample::{Integer, Sample};

/// A kind of prefix sum, with its two functions.
#[derive(Clone, Copy)]
pub struct Scan<T: Sample> {
    /// Whether an output leaves out its own item.
    pub exclusive: bool,
    /// Whether it wraps instead of failing.
    pub wrapping: bool,
    /// The form that writes to another buffer.
    pub job: for<'a> fn(Slice<'a, T>, SliceMut<'a, T>) -> PrefixSum<'a, T>,
    /// The form that overwrites its input.
    pub job_in_place: for<'a> fn(SliceMut<'a, T>) -> PrefixSum<'a, T>,
}

macro_rules! scan {
    ($job:ident, $job_in_place:ident, exclusive: $exclusive:expr, wrapping: $wrapping:expr) => {
        Self {
            exclusive: $exclusive,
            wrapping: $wrapping,
            job: |items, sums| ops::$job(items, sums),
            job_in_place: |items| ops::$job_in_place(items),
        }
    };
}

impl<T: Sample> Scan<T> {
    /// The inclusive and the exclusive prefix sum.
    pub fn exact() -> [Self; 2] {
        [
            scan! {
                prefix_sum, prefix_sum_in_place,
                exclusive: false, wrapping: false
            },
            scan! {
                exclusive_prefix_sum, exclusive_prefix_sum_in_place,
                exclusive: true, wrapping: false
            },
        ]
    }

    /// What it outputs for whole numbers, or `None` if it overflows.
    pub fn expected(&self, init: Option<T>, items: &[T]) -> Option<Vec<T>> {
        let mut sum = init.map_or(0, T::whole);
        let output = |item: &T| {
            let before = sum;
            sum += item.whole();
            let output = if self.exclusive { before } else { sum };
            if self.wrapping { Some(T::of(output)) } else { T::checked(output) }
        };
        items.iter().map(output).collect()
    }
}

impl<T: Integer> Scan<T> {
    /// The inclusive and the exclusive wrapping prefix sum.
    pub fn wrapping() -> [Self; 2] {
        [
            scan! {
                wrapping_prefix_sum, wrapping_prefix_sum_in_place,
                exclusive: false, wrapping: true
            },
            scan! {
                wrapping_exclusive_prefix_sum, wrapping_exclusive_prefix_sum_in_place,
                exclusive: true, wrapping: true
            },
        ]
    }
}

impl<T: Sample> fmt::Display for Scan<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let wrapping = if self.wrapping { "wrapping_" } else { "" };
        let exclusive = if self.exclusive { "exclusive_" } else { "" };
        write!(f, "{wrapping}{exclusive}prefix_sum")
    }
}
