//! Operations that keep some elements, in their order, and give their number.

use warpfold_kernels::builtin;
use warpfold_kernels::iter::{In, InOut, Out};

use super::Primitive;
use super::jobs::{cast, job, pairs};
use crate::{Arg, Job};

/// Writes the elements whose flag is set, in order, and gives their number. The rest of `out` is
/// unspecified. An output that is too short is [`TooShort`](crate::Error::TooShort).
///
/// ```
/// # use warpfold::prelude::*;
/// # let gpu = Device::simulated();
/// let (x, flags) = (gpu.upload(&[4, 5, 6])?, gpu.upload(&[true, false, true])?);
/// let mut out = gpu.zeros(3)?;
/// let count = gpu.run(ops::select(&x, &flags, &mut out))?;
/// assert_eq!(out.take(&count).to_vec()?, [4, 6]);
/// # Ok::<(), warpfold::Error>(())
/// ```
pub fn select<'a, T: Primitive>(
    x: impl Arg<'a, In<'a, T>>,
    flags: impl Arg<'a, In<'a, bool>>,
    out: impl Arg<'a, Out<'a, T>>,
) -> Job<'a, u64> {
    job::<builtin::Select<T::Unsigned>>(pairs!(cast::<T, _>(x), flags, cast::<T, _>(out)))
}

/// [`select`], written over its input.
pub fn select_in_place<'a, T: Primitive>(
    x: impl Arg<'a, InOut<'a, T>>,
    flags: impl Arg<'a, In<'a, bool>>,
) -> Job<'a, u64> {
    job::<builtin::SelectInPlace<T::Unsigned>>(pairs!(cast::<T, _>(x), flags))
}

/// As [`select`] into `passed`, and writes the other elements to `failed`, also in order.
///
/// ```
/// # use warpfold::prelude::*;
/// # let gpu = Device::simulated();
/// let (x, flags) = (gpu.upload(&[4, 5, 6])?, gpu.upload(&[true, false, true])?);
/// let (mut passed, mut failed) = (gpu.zeros(2)?, gpu.zeros(1)?);
/// assert_eq!(gpu.run(ops::partition(&x, &flags, &mut passed, &mut failed))?.get()?, 2);
/// assert_eq!((passed.to_vec()?, failed.to_vec()?), (vec![4, 6], vec![5]));
/// # Ok::<(), warpfold::Error>(())
/// ```
pub fn partition<'a, T: Primitive>(
    x: impl Arg<'a, In<'a, T>>,
    flags: impl Arg<'a, In<'a, bool>>,
    passed: impl Arg<'a, Out<'a, T>>,
    failed: impl Arg<'a, Out<'a, T>>,
) -> Job<'a, u64> {
    let args = pairs!(cast::<T, _>(x), flags, cast::<T, _>(passed), cast::<T, _>(failed));
    job::<builtin::Partition<T::Unsigned>>(args)
}

/// As [`select`], of the first element of each run of equal ones. Floats are compared with `==`, so each
/// NaN is a run.
///
/// ```
/// # use warpfold::prelude::*;
/// # let gpu = Device::simulated();
/// let (x, mut out) = (gpu.upload(&[4, 4, 6, 4])?, gpu.zeros(4)?);
/// let count = gpu.run(ops::dedup(&x, &mut out))?;
/// assert_eq!(out.take(&count).to_vec()?, [4, 6, 4]);
/// # Ok::<(), warpfold::Error>(())
/// ```
pub fn dedup<'a, T: Primitive>(
    x: impl Arg<'a, In<'a, T>>,
    out: impl Arg<'a, Out<'a, T>>,
) -> Job<'a, u64> {
    job::<builtin::Dedup<T::Signless>>(pairs!(cast::<T, _>(x), cast::<T, _>(out)))
}

/// Run-length encoding: as [`dedup`] into `items`, and writes the length of each run.
///
/// ```
/// # use warpfold::prelude::*;
/// # let gpu = Device::simulated();
/// let (x, mut items, mut lengths) = (gpu.upload(&[4, 4, 6])?, gpu.zeros(2)?, gpu.zeros(2)?);
/// assert_eq!(gpu.run(ops::run_lengths(&x, &mut items, &mut lengths))?.get()?, 2);
/// assert_eq!((items.to_vec()?, lengths.to_vec()?), (vec![4, 6], vec![2, 1]));
/// # Ok::<(), warpfold::Error>(())
/// ```
pub fn run_lengths<'a, T: Primitive>(
    x: impl Arg<'a, In<'a, T>>,
    items: impl Arg<'a, Out<'a, T>>,
    lengths: impl Arg<'a, Out<'a, u64>>,
) -> Job<'a, u64> {
    job::<builtin::RunLengths<T::Signless>>(pairs!(cast::<T, _>(x), cast::<T, _>(items), lengths))
}
