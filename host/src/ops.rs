//! The built-in operations, for `i8` to `i64`, `u8` to `u64`, `f16`, `bf16`, `f32` and `f64`.
//!
//! They ship compiled, so they need no kernel toolchain. Each is one launch, and gives the same bits
//! on every run.

pub use warpfold_kernels::builtin::Primitive;
use warpfold_kernels::builtin::{self, Builtin};
use warpfold_kernels::entry::{Param, Program, SliceWire, ValWire};
use warpfold_kernels::iter::{In, InOut, Out, Val};
use warpfold_kernels::op::{Integer, Pair, zeroed};

use crate::arg::Bindings;
use crate::code::{Code, Ptx};
use crate::{Arg, Job, Result, SliceMut};

fn code<P: Builtin>() -> Code {
    Code { ptx: Ptx::Builtin { family: P::FAMILY, element: P::ELEMENT }, origin: None }
}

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
            // SAFETY: the bundle holds this program's kernel.
            unsafe { Job::new::<builtin::$Program<T>>(code::<builtin::$Program<T>>(), Pair(x, ())) }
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

type ScanWire<T> = Pair<SliceWire, Pair<SliceWire, Pair<ValWire<T>, ()>>>;

/// A prefix sum, which runs as a job.
#[must_use = "a job does nothing until it is given to `run`"]
pub struct PrefixSum<'a, T: Primitive> {
    bindings: Bindings<'a>,
    slices: [SliceWire; 2],
    init: ValWire<T>,
    make_job: fn(Bindings<'a>, ScanWire<T>) -> Job<'a, ()>,
}

impl<'a, T: Primitive> PrefixSum<'a, T> {
    /// # Safety
    ///
    /// `bindings` lists both slices, which are the same or do not overlap.
    unsafe fn new<P>(bindings: Bindings<'a>, slices: [SliceWire; 2], init: T) -> Self
    where
        P: Builtin + Program<Output = (), Args<'a>: Param<Wire = ScanWire<T>>>,
    {
        // SAFETY: the caller's promise. A scan reads each element before it writes that of its index.
        let make_job = |bindings, wire| unsafe { Job::from_wire::<P>(code::<P>(), bindings, wire) };
        Self { bindings, slices, init: ValWire::of(init), make_job }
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
        self.init = init.bind(&mut self.bindings);
        self
    }

    /// As [`Job::scratch_bytes`].
    pub fn scratch_bytes(&self) -> Result<usize> {
        // This job lists nothing, but it is never run.
        (self.make_job)(Bindings::default(), self.wire()).scratch_bytes()
    }

    /// As [`Job::with_scratch`].
    pub fn with_scratch(self, scratch: impl Into<SliceMut<'a, u8>>) -> Job<'a, ()> {
        Job::from(self).with_scratch(scratch)
    }

    fn wire(&self) -> ScanWire<T> {
        Pair(self.slices[0], Pair(self.slices[1], Pair(self.init, ())))
    }
}

impl<'a, T: Primitive> From<PrefixSum<'a, T>> for Job<'a, ()> {
    fn from(scan: PrefixSum<'a, T>) -> Self {
        let wire = scan.wire();
        (scan.make_job)(scan.bindings, wire)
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
            let mut bindings = Bindings::default();
            let slices = [x.bind(&mut bindings), out.bind(&mut bindings)];
            // SAFETY: the borrows keep the slices apart.
            unsafe { PrefixSum::new::<builtin::$Program<T>>(bindings, slices, $init) }
        }

        #[doc = concat!("[`", stringify!($name), "`], written over its input.")]
        pub fn $in_place<'a, T: Primitive $(+ $Bound)?>(
            x: impl Arg<'a, InOut<'a, T>>,
        ) -> PrefixSum<'a, T> {
            let mut bindings = Bindings::default();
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
