//! Reductions and prefix sums of each of many segments: between offsets, or of one length.

use std::marker::PhantomData;
use std::mem::transmute_copy;

use warpfold_kernels::builtin::{self, OffsetArgs};
use warpfold_kernels::entry::{Param, SliceWire};
use warpfold_kernels::iter::{In, Out};
use warpfold_kernels::op::{Integer, Pair, zeroed};

use super::jobs::{Draft, bound_job, cast, job, pairs, runs_as_job};
use super::{Primitive, Word};
use crate::bindings::{Bindings, BoxedBindings};
use crate::{Arg, Job};

/// A buffer of `O`s, passed to a kernel that takes offsets of any type.
struct Offsets<O, A>(A, PhantomData<O>);

type OffsetWire = <OffsetArgs<'static> as Param>::Wire;

fn any_offsets<O, A>(buffer: A) -> Offsets<O, A> {
    Offsets(buffer, PhantomData)
}

// SAFETY: lists the buffer, which goes to the parameter of its width. The other is empty.
unsafe impl<'a, O: Word + Integer, A: Arg<'a, In<'a, O>>> Arg<'a, OffsetArgs<'a>>
    for Offsets<O, A>
{
    fn bind(self, bindings: &mut Bindings<'a>) -> OffsetWire {
        let given = self.0.bind(bindings);
        let empty = SliceWire { address: given.address.next_multiple_of(8), len: 0, limit: 0 };
        Pair(if size_of::<O>() == 4 { Pair(given, empty) } else { Pair(empty, given) }, O::ENCODING)
    }
}

/// The [`sum`](super::sum) of each segment. Segment `i` has the elements from `offsets[i]` up to
/// `offsets[i + 1]`, as in Arrow and CSR. Offsets that fall, are negative or pass the end of `x` are
/// [`BadOffsets`](crate::Error::BadOffsets).
///
/// ```
/// # use warpfold::prelude::*;
/// # let gpu = Device::simulated();
/// let (x, offsets) = (gpu.upload(&[1, 2, 3, 4])?, gpu.upload(&[0, 0, 3, 4])?);
/// let mut sums = gpu.zeros(3)?;
/// gpu.run(ops::segmented_sum(&x, &offsets, &mut sums))?;
/// assert_eq!(sums.to_vec()?, [0i64, 6, 4]);
/// # Ok::<(), warpfold::Error>(())
/// ```
pub fn segmented_sum<'a, T: Word, O: Word + Integer>(
    x: impl Arg<'a, In<'a, T>>,
    offsets: impl Arg<'a, In<'a, O>>,
    sums: impl Arg<'a, Out<'a, T::Total>>,
) -> Job<'a, ()> {
    job::<builtin::SegmentedSum<T>>(pairs!(x, any_offsets::<O, _>(offsets), sums))
}

/// The [`sum`](super::sum) of each chunk of `len` elements, as of the rows of a matrix. The last chunk
/// can be shorter. A `len` of zero is an error.
///
/// ```
/// # use warpfold::prelude::*;
/// # let gpu = Device::simulated();
/// let (x, mut sums) = (gpu.upload(&[1.0, 2.0, 3.0, 4.0, 5.0])?, gpu.zeros(3)?);
/// gpu.run(ops::chunked_sum(&x, 2, &mut sums))?;
/// assert_eq!(sums.to_vec()?, [3.0f64, 7.0, 5.0]);
/// # Ok::<(), warpfold::Error>(())
/// ```
pub fn chunked_sum<'a, T: Word>(
    x: impl Arg<'a, In<'a, T>>,
    len: usize,
    sums: impl Arg<'a, Out<'a, T::Total>>,
) -> Job<'a, ()> {
    job::<builtin::ChunkedSum<T>>(pairs!(x, len as u64, sums))
}

/// The [`prefix_sum`](super::prefix_sum) of each [segment](segmented_sum). The elements before the first
/// offset count as one more, and so do those from the last on.
///
/// ```
/// # use warpfold::prelude::*;
/// # let gpu = Device::simulated();
/// let (x, offsets, mut out) = (gpu.upload(&[1, 2, 3])?, gpu.upload(&[0, 2, 3])?, gpu.zeros(3)?);
/// gpu.run(ops::segmented_prefix_sum(&x, &offsets, &mut out))?;
/// assert_eq!(out.to_vec()?, [1, 3, 3]);
/// # Ok::<(), warpfold::Error>(())
/// ```
pub fn segmented_prefix_sum<'a, T: Word, O: Word + Integer>(
    x: impl Arg<'a, In<'a, T>>,
    offsets: impl Arg<'a, In<'a, O>>,
    out: impl Arg<'a, Out<'a, T>>,
) -> Job<'a, ()> {
    let args =
        pairs!(cast::<T, _>(x), any_offsets::<O, _>(offsets), cast::<T, _>(out), T::ENCODING);
    job::<builtin::SegmentedPrefixSum<T::Signless>>(args)
}

/// The [`prefix_sum`](super::prefix_sum) of each [chunk](chunked_sum).
///
/// ```
/// # use warpfold::prelude::*;
/// # let gpu = Device::simulated();
/// let (x, mut out) = (gpu.upload(&[1, 2, 3, 4])?, gpu.zeros(4)?);
/// gpu.run(ops::chunked_prefix_sum(&x, 2, &mut out))?;
/// assert_eq!(out.to_vec()?, [1, 3, 3, 7]);
/// # Ok::<(), warpfold::Error>(())
/// ```
pub fn chunked_prefix_sum<'a, T: Word>(
    x: impl Arg<'a, In<'a, T>>,
    len: usize,
    out: impl Arg<'a, Out<'a, T>>,
) -> Job<'a, ()> {
    let args = pairs!(cast::<T, _>(x), len as u64, cast::<T, _>(out), T::ENCODING);
    job::<builtin::ChunkedPrefixSum<T::Signless>>(args)
}

/// The least or greatest element of each segment, which runs as a job.
#[must_use = "a job does nothing until it is given to `run`"]
pub struct SegmentedExtreme<'a, T: Primitive>(Draft<'a, ExtremeArguments<T>>);

runs_as_job!(SegmentedExtreme<T>);

#[derive(Clone, Copy)]
struct ExtremeArguments<T> {
    x: SliceWire,
    offsets: OffsetWire,
    indices: Option<SliceWire>,
    out: SliceWire,
    flips: u64,
    if_empty: Option<T>,
}

impl<'a, T: Word> SegmentedExtreme<'a, T> {
    /// Gives an empty segment this value, and the index `u64::MAX`. Without it, one is
    /// [`Empty`](crate::Error::Empty).
    ///
    /// ```
    /// # use warpfold::prelude::*;
    /// # let gpu = Device::simulated();
    /// let (x, offsets, mut out) = (gpu.upload(&[1, 2])?, gpu.upload(&[0, 0, 2])?, gpu.zeros(2)?);
    /// gpu.run(ops::segmented_max(&x, &offsets, &mut out).if_empty(-1))?;
    /// assert_eq!(out.to_vec()?, [-1, 2]);
    /// # Ok::<(), warpfold::Error>(())
    /// ```
    pub fn if_empty(mut self, value: T) -> Self {
        self.0.arguments.if_empty = Some(value);
        self
    }

    fn new<O: Word + Integer>(
        x: impl Arg<'a, In<'a, T>>,
        offsets: impl Arg<'a, In<'a, O>>,
        out: impl Arg<'a, Out<'a, T>>,
        greatest: bool,
    ) -> Self {
        let mut bindings = BoxedBindings::new();
        let arguments = ExtremeArguments {
            x: x.bind(&mut bindings),
            offsets: any_offsets::<O, _>(offsets).bind(&mut bindings),
            indices: None,
            out: out.bind(&mut bindings),
            flips: T::ENCODING.flips_for(greatest),
            if_empty: None,
        };
        // SAFETY: each slice is bound as the programs take it, and a signless type has the size of `T`.
        let make_job = |bindings, arguments| unsafe {
            let ExtremeArguments::<T> { x, offsets, indices, out, flips, if_empty } = arguments;
            let if_empty = if_empty.map_or(zeroed(), |value| Pair(transmute_copy(&value), true));
            match indices {
                None => bound_job::<builtin::SegmentedExtreme<T::Signless>>(
                    bindings,
                    pairs!(x, offsets, out, flips, if_empty),
                ),
                Some(indices) => bound_job::<builtin::SegmentedArgExtreme<T::Signless>>(
                    bindings,
                    pairs!(x, offsets, indices, out, flips, if_empty),
                ),
            }
        };
        Self(Draft { bindings, arguments, make_job })
    }

    fn with_indices(mut self, indices: impl Arg<'a, Out<'a, u64>>) -> Self {
        self.0.arguments.indices = Some(indices.bind(&mut self.0.bindings));
        self
    }
}

/// Documents an operation on `[2, 1, 3, 3]` in two segments.
macro_rules! example {
    ($name:ident($arguments:literal), $($buffer:ident = $expected:literal),*) => {
        concat!(
            "\n```\n# use warpfold::prelude::*;\n# let gpu = Device::simulated();\n",
            "let x = gpu.upload(&[2, 1, 3, 3])?;\n",
            $("let mut ", stringify!($buffer), " = gpu.zeros(2)?;\n",)*
            "gpu.run(ops::", stringify!($name), "(&x, ", $arguments,
            $(", &mut ", stringify!($buffer),)* "))?;\n",
            $("assert_eq!(", stringify!($buffer), ".to_vec()?, ", $expected, ");\n",)*
            "# Ok::<(), warpfold::Error>(())\n```"
        )
    };
}

macro_rules! extremes {
    ($most:literal, $greatest:literal: $segmented:ident, $segmented_arg:ident, $chunked:ident,
        $chunked_arg:ident; $indices:literal, $values:literal) => {
        #[doc = concat!("The ", $most, " element of each [segment](segmented_sum), or its first NaN.")]
        /// If a segment can be empty, go on with [`if_empty`](SegmentedExtreme::if_empty).
        #[doc = example!($segmented("&gpu.upload(&[0, 2, 4])?"), out = $values)]
        pub fn $segmented<'a, T: Word, O: Word + Integer>(
            x: impl Arg<'a, In<'a, T>>,
            offsets: impl Arg<'a, In<'a, O>>,
            out: impl Arg<'a, Out<'a, T>>,
        ) -> SegmentedExtreme<'a, T> {
            SegmentedExtreme::new(x, offsets, out, $greatest)
        }

        #[doc = concat!("As [`", stringify!($segmented), "`], with each one's index in `x`.")]
        /// The first wins a tie.
        #[doc = example!($segmented_arg("&gpu.upload(&[0, 2, 4])?"), indices = $indices, out = $values)]
        pub fn $segmented_arg<'a, T: Word, O: Word + Integer>(
            x: impl Arg<'a, In<'a, T>>,
            offsets: impl Arg<'a, In<'a, O>>,
            indices: impl Arg<'a, Out<'a, u64>>,
            out: impl Arg<'a, Out<'a, T>>,
        ) -> SegmentedExtreme<'a, T> {
            $segmented(x, offsets, out).with_indices(indices)
        }

        #[doc = concat!("The ", $most, " element of each [chunk](chunked_sum), or its first NaN.")]
        #[doc = example!($chunked("2"), out = $values)]
        pub fn $chunked<'a, T: Word>(
            x: impl Arg<'a, In<'a, T>>,
            len: usize,
            out: impl Arg<'a, Out<'a, T>>,
        ) -> Job<'a, ()> {
            let (x, out, flips) = (cast::<T, _>(x), cast::<T, _>(out), T::ENCODING.flips_for($greatest));
            let never_empty: Pair<T::Signless, bool> = zeroed();
            job::<builtin::ChunkedExtreme<T::Signless>>(pairs!(x, len as u64, out, flips, never_empty))
        }

        #[doc = concat!("As [`", stringify!($chunked), "`], with each one's index in `x`.")]
        /// The first wins a tie.
        #[doc = example!($chunked_arg("2"), indices = $indices, out = $values)]
        pub fn $chunked_arg<'a, T: Word>(
            x: impl Arg<'a, In<'a, T>>,
            len: usize,
            indices: impl Arg<'a, Out<'a, u64>>,
            out: impl Arg<'a, Out<'a, T>>,
        ) -> Job<'a, ()> {
            let (x, out, flips) = (cast::<T, _>(x), cast::<T, _>(out), T::ENCODING.flips_for($greatest));
            let never_empty: Pair<T::Signless, bool> = zeroed();
            let args = pairs!(x, len as u64, indices, out, flips, never_empty);
            job::<builtin::ChunkedArgExtreme<T::Signless>>(args)
        }
    };
}

extremes!("least", false: segmented_min, segmented_argmin, chunked_min, chunked_argmin;
    "[1, 2]", "[1, 3]");
extremes!("greatest", true: segmented_max, segmented_argmax, chunked_max, chunked_argmax;
    "[0, 2]", "[2, 3]");
