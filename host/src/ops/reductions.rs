//! Operations that give one value.

use warpfold_kernels::builtin;
use warpfold_kernels::iter::In;
use warpfold_kernels::op::Integer;

use super::Primitive;
use super::jobs::{job, pairs};
use crate::{Arg, Job};

macro_rules! reductions {
    ($($(#[$doc:meta])* $name:ident = $Program:ident$(<$Bound:ident>)? -> $Output:ty,
        $example:literal => $result:literal;)*) => {$(
        $(#[$doc])*
        ///
        /// ```
        /// # use warpfold::prelude::*;
        /// # let gpu = Device::simulated();
        #[doc = concat!("let x = gpu.upload(&", $example, ")?;")]
        #[doc = concat!("assert_eq!(gpu.run(ops::", stringify!($name), "(&x))?.get()?, ", $result, ");")]
        /// # Ok::<(), warpfold::Error>(())
        /// ```
        pub fn $name<'a, T: Primitive $(+ $Bound)?>(x: impl Arg<'a, In<'a, T>>) -> Job<'a, $Output> {
            job::<builtin::$Program<T>>(pairs!(x))
        }
    )*};
}

reductions! {
    /// The sum. Integers give an exact `i64` or `u64`, or [`Overflow`](crate::Error::Overflow).
    /// `f16` and `bf16` give an `f32`. A float's bits are the same on every GPU and in the simulator.
    sum = Sum -> T::Total, "[200u8, 100]" => "300u64";
    /// The sum in the elements' own type, wrapping.
    wrapping_sum = WrappingSum<Integer> -> T, "[200u8, 100]" => "44u8";
    /// The least element, or the first NaN, or `None` if there are none.
    min = Min -> Option<T>, "[2, -1, 5]" => "Some(-1)";
    /// The greatest element, or the first NaN, or `None` if there are none.
    max = Max -> Option<T>, "[2, -1, 5]" => "Some(5)";
    /// The index and value of the first least element, or of the first NaN.
    argmin = ArgMin -> Option<(u64, T)>, "[2, -1, -1]" => "Some((1, -1))";
    /// The index and value of the first greatest element, or of the first NaN.
    argmax = ArgMax -> Option<(u64, T)>, "[2, 5, 5]" => "Some((1, 5))";
}
