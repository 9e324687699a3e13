//! Sorting, and searching what is sorted.

use std::ops::Range;

use warpfold_kernels::builtin::{self, SortOrder};
use warpfold_kernels::entry::SliceWire;
use warpfold_kernels::iter::{In, InOut, Out};
use warpfold_kernels::op::Integer;

use super::jobs::{Draft, bound_job, cast, job, pairs, runs_as_job};
use super::{Primitive, Word};
use crate::bindings::BoxedBindings;
use crate::{Arg, Error, Job};

/// A stable radix sort, which runs as a job. It orders floats as `total_cmp` does.
///
/// ```
/// # use warpfold::prelude::*;
/// # let gpu = Device::simulated();
/// let mut keys = gpu.upload(&[0x21u8, 0x13, 0x32, 0x03])?;
/// gpu.run(ops::sort_in_place(&mut keys).descending().bits(0..4))?;
/// assert_eq!(keys.to_vec()?, [0x13, 0x03, 0x32, 0x21]);
/// # Ok::<(), warpfold::Error>(())
/// ```
#[must_use = "a job does nothing until it is given to `run`"]
pub struct Sort<'a>(Draft<'a, (SortOrder, [SliceWire; 4])>);

runs_as_job!(Sort);

impl Sort<'_> {
    /// Puts the greatest key first. Equal keys still keep their order.
    pub fn descending(mut self) -> Self {
        self.0.arguments.0.descending = true;
        self
    }

    /// Compares only these bits of each key, which takes fewer passes. It is an error if the key has no
    /// such bits. Bit 0 is the least significant, and the bits of a signed key or a float are those of its
    /// [rank](warpfold_kernels::op::RadixKey).
    pub fn bits(mut self, bits: Range<u32>) -> Self {
        self.0.arguments.0.bits = [bits.start, bits.end];
        self
    }
}

/// The ascending sort of `$K`s by a program that takes up to four slices, and then the order.
macro_rules! sort {
    ($K:ty, $Program:ty, $($slice:ident),*) => {{
        let mut bindings = BoxedBindings::new();
        let bound = [$($slice.bind(&mut bindings)),*];
        let slices = std::array::from_fn(|index| bound[index % bound.len()]);
        let bits = [0, 8 * size_of::<$K>() as u32];
        Sort(Draft {
            bindings,
            arguments: (SortOrder { encoding: <$K>::ENCODING, bits, descending: false }, slices),
            // SAFETY: each slice is bound as the program takes it, with elements of the same size.
            make_job: |bindings, (order, [$($slice,)* ..])| unsafe {
                bound_job::<$Program>(bindings, pairs!($($slice,)* order))
            },
        })
    }};
}

/// Sorts keys, least first. See [`Sort`] for other orders.
///
/// ```
/// # use warpfold::prelude::*;
/// # let gpu = Device::simulated();
/// let (keys, mut out) = (gpu.upload(&[2.5, -1.0, 0.0])?, gpu.zeros(3)?);
/// gpu.run(ops::sort(&keys, &mut out))?;
/// assert_eq!(out.to_vec()?, [-1.0, 0.0, 2.5]);
/// # Ok::<(), warpfold::Error>(())
/// ```
pub fn sort<'a, K: Primitive>(
    keys: impl Arg<'a, In<'a, K>>,
    out: impl Arg<'a, Out<'a, K>>,
) -> Sort<'a> {
    sort!(K, builtin::Sort<K::SortKey>, keys, out)
}

/// [`sort`], written over its input.
pub fn sort_in_place<'a, K: Primitive>(keys: impl Arg<'a, InOut<'a, K>>) -> Sort<'a> {
    sort!(K, builtin::SortInPlace<K::SortKey>, keys)
}

/// As [`sort`], and moves each value with its key.
///
/// ```
/// # use warpfold::prelude::*;
/// # let gpu = Device::simulated();
/// let (keys, values) = (gpu.upload(&[2u8, 1, 2])?, gpu.upload(&[10, 20, 30])?);
/// let (mut keys_out, mut values_out) = (gpu.zeros(3)?, gpu.zeros(3)?);
/// gpu.run(ops::sort_pairs(&keys, &values, &mut keys_out, &mut values_out))?;
/// assert_eq!((keys_out.to_vec()?, values_out.to_vec()?), (vec![1, 2, 2], vec![20, 10, 30]));
/// # Ok::<(), warpfold::Error>(())
/// ```
pub fn sort_pairs<'a, K: Primitive, V: Word>(
    keys: impl Arg<'a, In<'a, K>>,
    values: impl Arg<'a, In<'a, V>>,
    keys_out: impl Arg<'a, Out<'a, K>>,
    values_out: impl Arg<'a, Out<'a, V>>,
) -> Sort<'a> {
    sort!(K, builtin::SortPairs<K::SortKey, V::Unsigned>, keys, values, keys_out, values_out)
}

/// [`sort_pairs`], written over its input.
pub fn sort_pairs_in_place<'a, K: Primitive, V: Word>(
    keys: impl Arg<'a, InOut<'a, K>>,
    values: impl Arg<'a, InOut<'a, V>>,
) -> Sort<'a> {
    sort!(K, builtin::SortPairsInPlace<K::SortKey, V::Unsigned>, keys, values)
}

/// As [`sort`], and writes the index that each key had. More keys than `I` can count are
/// [`Overflow`](Error::Overflow).
///
/// ```
/// # use warpfold::prelude::*;
/// # let gpu = Device::simulated();
/// let (keys, mut sorted) = (gpu.upload(&[2.5, -1.0, 0.0])?, gpu.zeros(3)?);
/// let mut indices = gpu.zeros::<u32>(3)?;
/// gpu.run(ops::argsort(&keys, &mut indices, &mut sorted))?;
/// assert_eq!(indices.to_vec()?, [1, 2, 0]);
/// # Ok::<(), warpfold::Error>(())
/// ```
pub fn argsort<'a, K: Primitive, I: Word + Integer>(
    keys: impl Arg<'a, In<'a, K>>,
    indices: impl Arg<'a, Out<'a, I>>,
    keys_out: impl Arg<'a, Out<'a, K>>,
) -> Sort<'a> {
    let mut sort = sort!(K, builtin::ArgSort<K::SortKey, I::Unsigned>, keys, indices, keys_out);
    let (_, [keys, ..]) = sort.0.arguments;
    let last = keys.len.saturating_sub(1);
    if I::NEUTRAL.forward(last).to_index() != last {
        sort.0.bindings.fail(Error::Overflow);
    }
    sort
}

/// For each needle, the number of elements of `sorted` that [`sort`] would put before it.
///
/// ```
/// # use warpfold::prelude::*;
/// # let gpu = Device::simulated();
/// let (sorted, needles, mut out) = (gpu.upload(&[-1, 3, 3])?, gpu.upload(&[3, 4])?, gpu.zeros(2)?);
/// gpu.run(ops::lower_bounds(&sorted, &needles, &mut out))?;
/// assert_eq!(out.to_vec()?, [1, 3]);
/// # Ok::<(), warpfold::Error>(())
/// ```
pub fn lower_bounds<'a, T: Primitive>(
    sorted: impl Arg<'a, In<'a, T>>,
    needles: impl Arg<'a, In<'a, T>>,
    out: impl Arg<'a, Out<'a, u64>>,
) -> Job<'a, ()> {
    let args = pairs!(cast::<T, _>(sorted), cast::<T, _>(needles), out, T::ENCODING, false);
    job::<builtin::Search<T::SortKey>>(args)
}

/// As [`lower_bounds`], counting equal elements too.
///
/// ```
/// # use warpfold::prelude::*;
/// # let gpu = Device::simulated();
/// let (sorted, needles, mut out) = (gpu.upload(&[-1, 3, 3])?, gpu.upload(&[3, 0])?, gpu.zeros(2)?);
/// gpu.run(ops::upper_bounds(&sorted, &needles, &mut out))?;
/// assert_eq!(out.to_vec()?, [3, 1]);
/// # Ok::<(), warpfold::Error>(())
/// ```
pub fn upper_bounds<'a, T: Primitive>(
    sorted: impl Arg<'a, In<'a, T>>,
    needles: impl Arg<'a, In<'a, T>>,
    out: impl Arg<'a, Out<'a, u64>>,
) -> Job<'a, ()> {
    let args = pairs!(cast::<T, _>(sorted), cast::<T, _>(needles), out, T::ENCODING, true);
    job::<builtin::Search<T::SortKey>>(args)
}
