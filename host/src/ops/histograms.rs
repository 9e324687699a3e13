//! Operations that count elements by bin.

use std::ops::RangeBounds;

use warpfold_kernels::builtin;
use warpfold_kernels::iter::{In, Out, bounds};

use super::jobs::{bound_job, job, pairs};
use super::{Primitive, Word};
use crate::bindings::BoxedBindings;
use crate::error::catch_panic;
use crate::{Arg, Job};

/// Cuts `low..high` or `low..=high` into as many equally wide bins as `counts` has, and sets each to the
/// number of elements in it. Elements outside the range, and NaN, are not counted.
///
/// The [plan](warpfold_kernels::plan::Histograms::histogram_even) gives the rounding and the errors.
///
/// ```
/// # use warpfold::prelude::*;
/// # let gpu = Device::simulated();
/// let (x, mut counts) = (gpu.upload(&[0u8, 127, 255])?, gpu.zeros(2)?);
/// gpu.run(ops::histogram_even(&x, 0..=255, &mut counts))?;
/// assert_eq!(counts.to_vec()?, [2, 1]);
/// # Ok::<(), warpfold::Error>(())
/// ```
pub fn histogram_even<'a, T: Primitive>(
    x: impl Arg<'a, In<'a, T>>,
    range: impl RangeBounds<T>,
    counts: impl Arg<'a, Out<'a, u64>>,
) -> Job<'a, ()> {
    let mut bindings = BoxedBindings::new();
    let (low, high, has_high) = catch_panic(|| bounds(range)).unwrap_or_else(|error| {
        bindings.fail(error);
        (T::NEUTRAL, T::NEUTRAL, false)
    });
    let wire = pairs!(x.bind(&mut bindings), low, high, has_high, counts.bind(&mut bindings));
    // SAFETY: each slice is bound as the program takes it.
    unsafe { bound_job::<builtin::HistogramEven<T>>(bindings, wire) }
}

/// Sets `counts[i]` to the number of elements from `edges[i]` up to but without `edges[i + 1]`. The edges
/// rise, and there is one more than bins. Elements outside them, and NaN, are not counted.
///
/// ```
/// # use warpfold::prelude::*;
/// # let gpu = Device::simulated();
/// let (x, edges) = (gpu.upload(&[0.5, 1.0, 9.0, 10.0])?, gpu.upload(&[0.0, 1.0, 10.0])?);
/// let mut counts = gpu.zeros(2)?;
/// gpu.run(ops::histogram_by_edges(&x, &edges, &mut counts))?;
/// assert_eq!(counts.to_vec()?, [1, 2]);
/// # Ok::<(), warpfold::Error>(())
/// ```
pub fn histogram_by_edges<'a, T: Word>(
    x: impl Arg<'a, In<'a, T>>,
    edges: impl Arg<'a, In<'a, T>>,
    counts: impl Arg<'a, Out<'a, u64>>,
) -> Job<'a, ()> {
    job::<builtin::HistogramByEdges<T>>(pairs!(x, edges, counts))
}
