//! Sums within runs of equal keys.

use warpfold_kernels::builtin;
use warpfold_kernels::iter::{In, Out};
use warpfold_kernels::op::Integer;

use super::Word;
use super::jobs::{cast, job, pairs};
use crate::{Arg, Job};

/// Writes the key and the [`sum`](super::sum) of each run of equal keys, and gives the number of runs.
/// An output that is too short is [`TooShort`](crate::Error::TooShort).
///
/// ```
/// # use warpfold::prelude::*;
/// # let gpu = Device::simulated();
/// let (keys, x) = (gpu.upload(&[7, 7, 3])?, gpu.upload(&[i32::MAX, 1, -5])?);
/// let (mut distinct, mut sums) = (gpu.zeros(2)?, gpu.zeros(2)?);
/// assert_eq!(gpu.run(ops::sum_by_key(&keys, &x, &mut distinct, &mut sums))?.get()?, 2);
/// assert_eq!((distinct.to_vec()?, sums.to_vec()?), (vec![7, 3], vec![1i64 << 31, -5]));
/// # Ok::<(), warpfold::Error>(())
/// ```
pub fn sum_by_key<'a, K: Word + Integer, T: Word>(
    keys: impl Arg<'a, In<'a, K>>,
    x: impl Arg<'a, In<'a, T>>,
    keys_out: impl Arg<'a, Out<'a, K>>,
    sums: impl Arg<'a, Out<'a, T::Total>>,
) -> Job<'a, u64> {
    let args = pairs!(cast::<K, _>(keys), x, cast::<K, _>(keys_out), sums);
    job::<builtin::SumByKey<K::Unsigned, T>>(args)
}

/// The [`prefix_sum`](super::prefix_sum) of each run of equal keys.
///
/// ```
/// # use warpfold::prelude::*;
/// # let gpu = Device::simulated();
/// let (keys, x, mut out) = (gpu.upload(&[7, 7, 3])?, gpu.upload(&[1, 2, 4])?, gpu.zeros(3)?);
/// gpu.run(ops::prefix_sum_by_key(&keys, &x, &mut out))?;
/// assert_eq!(out.to_vec()?, [1, 3, 4]);
/// # Ok::<(), warpfold::Error>(())
/// ```
pub fn prefix_sum_by_key<'a, K: Word + Integer, T: Word>(
    keys: impl Arg<'a, In<'a, K>>,
    x: impl Arg<'a, In<'a, T>>,
    out: impl Arg<'a, Out<'a, T>>,
) -> Job<'a, ()> {
    let args = pairs!(cast::<K, _>(keys), cast::<T, _>(x), cast::<T, _>(out), T::ENCODING);
    job::<builtin::PrefixSumByKey<K::Unsigned, T::Signless>>(args)
}

/// The [`exclusive_prefix_sum`](super::exclusive_prefix_sum) of each run of equal keys.
///
/// ```
/// # use warpfold::prelude::*;
/// # let gpu = Device::simulated();
/// let (keys, x, mut out) = (gpu.upload(&[7, 7, 3])?, gpu.upload(&[1, 2, 4])?, gpu.zeros(3)?);
/// gpu.run(ops::exclusive_prefix_sum_by_key(&keys, &x, &mut out))?;
/// assert_eq!(out.to_vec()?, [0, 1, 0]);
/// # Ok::<(), warpfold::Error>(())
/// ```
pub fn exclusive_prefix_sum_by_key<'a, K: Word + Integer, T: Word>(
    keys: impl Arg<'a, In<'a, K>>,
    x: impl Arg<'a, In<'a, T>>,
    out: impl Arg<'a, Out<'a, T>>,
) -> Job<'a, ()> {
    let args = pairs!(cast::<K, _>(keys), cast::<T, _>(x), cast::<T, _>(out), T::ENCODING);
    job::<builtin::ExclusivePrefixSumByKey<K::Unsigned, T::Signless>>(args)
}
