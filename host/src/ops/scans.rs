//! Prefix sums, and the differences that undo them.

use warpfold_kernels::builtin::{self, Builtin};
use warpfold_kernels::entry::{Param, Program, SliceWire, ValWire};
use warpfold_kernels::iter::{In, InOut, Out, Val};
use warpfold_kernels::op::{Integer, Pair, zeroed};

use super::jobs::{Draft, bound_job, cast, job, pairs, runs_as_job};
use super::{Primitive, Word};
use crate::bindings::BoxedBindings;
use crate::{Arg, Job};

type ScanWire<T> = Pair<SliceWire, Pair<SliceWire, Pair<ValWire<T>, ()>>>;

/// A prefix sum, which runs as a job.
#[must_use = "a job does nothing until it is given to `run`"]
pub struct PrefixSum<'a, T: Primitive>(Draft<'a, ([SliceWire; 2], ValWire<T>)>);

runs_as_job!(PrefixSum<T>);

impl<'a, T: Primitive> PrefixSum<'a, T> {
    /// # Safety
    ///
    /// `bindings` lists both slices, which are the same or do not overlap.
    unsafe fn new<P>(bindings: BoxedBindings<'a>, slices: [SliceWire; 2], init: T) -> Self
    where
        P: Builtin + Program<Output = (), Args<'a>: Param<Wire = ScanWire<T>>>,
    {
        Self(Draft {
            bindings,
            arguments: (slices, ValWire::of(init)),
            // SAFETY: the caller's promise. A scan reads each element before it writes that of its index.
            make_job: |bindings, ([x, out], init)| unsafe {
                bound_job::<P>(bindings, pairs!(x, out, init))
            },
        })
    }

    /// Starts from `init` instead of zero: a plain value, or the result of an earlier job.
    ///
    /// ```
    /// # use warpfold::prelude::*;
    /// # let gpu = Device::simulated();
    /// let mut x = gpu.upload(&[1u32, 2, 3])?;
    /// gpu.run(ops::exclusive_prefix_sum_in_place(&mut x).init(10))?;
    /// assert_eq!(x.to_vec()?, [10, 11, 13]);
    /// # Ok::<(), warpfold::Error>(())
    /// ```
    pub fn init(mut self, init: impl Arg<'a, Val<T>>) -> Self {
        self.0.arguments.1 = init.bind(&mut self.0.bindings);
        self
    }
}

macro_rules! prefix_sums {
    ($($(#[$doc:meta])* $name:ident, $in_place:ident = $Program:ident$(<$Bound:ident>)? from $init:expr,
        $example:literal => $result:literal;)*) => {$(
        $(#[$doc])*
        ///
        /// ```
        /// # use warpfold::prelude::*;
        /// # let gpu = Device::simulated();
        #[doc = concat!("let (x, mut out) = (gpu.upload(&", $example, ")?, gpu.zeros(3)?);")]
        #[doc = concat!("gpu.run(ops::", stringify!($name), "(&x, &mut out))?;")]
        #[doc = concat!("assert_eq!(out.to_vec()?, ", $result, ");")]
        /// # Ok::<(), warpfold::Error>(())
        /// ```
        pub fn $name<'a, T: Primitive $(+ $Bound)?>(
            x: impl Arg<'a, In<'a, T>>,
            out: impl Arg<'a, Out<'a, T>>,
        ) -> PrefixSum<'a, T> {
            let mut bindings = BoxedBindings::new();
            let slices = [x.bind(&mut bindings), out.bind(&mut bindings)];
            // SAFETY: the borrows keep the slices apart.
            unsafe { PrefixSum::new::<builtin::$Program<T>>(bindings, slices, $init) }
        }

        #[doc = concat!("[`", stringify!($name), "`], written over its input.")]
        pub fn $in_place<'a, T: Primitive $(+ $Bound)?>(
            x: impl Arg<'a, InOut<'a, T>>,
        ) -> PrefixSum<'a, T> {
            let mut bindings = BoxedBindings::new();
            let slice = x.bind(&mut bindings);
            // SAFETY: the slices are the same.
            unsafe { PrefixSum::new::<builtin::$Program<T>>(bindings, [slice; 2], $init) }
        }
    )*};
}

prefix_sums! {
    /// The sum of each element and all before it. An integer sum that does not fit in `T` is
    /// [`Overflow`](crate::Error::Overflow). `f16` and `bf16` are added as `f32`.
    prefix_sum, prefix_sum_in_place = PrefixSum from T::NEUTRAL, "[1, 2, 3]" => "[1, 3, 6]";
    /// As [`prefix_sum`], of the elements before each element.
    exclusive_prefix_sum, exclusive_prefix_sum_in_place = ExclusivePrefixSum from zeroed(),
        "[1, 2, 3]" => "[0, 1, 3]";
    /// As [`prefix_sum`], wrapping.
    wrapping_prefix_sum, wrapping_prefix_sum_in_place = WrappingPrefixSum<Integer> from zeroed(),
        "[200u8, 100, 1]" => "[200, 44, 45]";
    /// As [`exclusive_prefix_sum`], wrapping.
    wrapping_exclusive_prefix_sum, wrapping_exclusive_prefix_sum_in_place =
        WrappingExclusivePrefixSum<Integer> from zeroed(), "[200u8, 100, 1]" => "[0, 200, 44]";
}

/// The first element, and then each less the one before it, which undoes [`prefix_sum`]. An integer
/// difference that does not fit in `T` is [`Overflow`](crate::Error::Overflow).
///
/// ```
/// # use warpfold::prelude::*;
/// # let gpu = Device::simulated();
/// let (x, mut out) = (gpu.upload(&[5, 7, 4])?, gpu.zeros(3)?);
/// gpu.run(ops::adjacent_difference(&x, &mut out))?;
/// assert_eq!(out.to_vec()?, [5, 2, -3]);
/// # Ok::<(), warpfold::Error>(())
/// ```
pub fn adjacent_difference<'a, T: Word>(
    x: impl Arg<'a, In<'a, T>>,
    out: impl Arg<'a, Out<'a, T>>,
) -> Job<'a, ()> {
    let args = pairs!(cast::<T, _>(x), cast::<T, _>(out), T::ENCODING);
    job::<builtin::AdjacentDifference<T::Signless>>(args)
}

/// As [`adjacent_difference`], wrapping.
///
/// ```
/// # use warpfold::prelude::*;
/// # let gpu = Device::simulated();
/// let (x, mut out) = (gpu.upload(&[5u32, 7, 6])?, gpu.zeros(3)?);
/// gpu.run(ops::wrapping_adjacent_difference(&x, &mut out))?;
/// assert_eq!(out.to_vec()?, [5, 2, u32::MAX]);
/// # Ok::<(), warpfold::Error>(())
/// ```
pub fn wrapping_adjacent_difference<'a, T: Word + Integer>(
    x: impl Arg<'a, In<'a, T>>,
    out: impl Arg<'a, Out<'a, T>>,
) -> Job<'a, ()> {
    let args = pairs!(cast::<T, _>(x), cast::<T, _>(out));
    job::<builtin::WrappingAdjacentDifference<T::Unsigned>>(args)
}
