//! Adds a fragment into accumulators of another width.

use core::ops::Add;

use half::{bf16, f16};

use crate::op::Number;

/// A number that can be added to an accumulator of type `A`.
///
/// | Items | Accumulator | Rounding |
/// |---|---|---|
/// | `f16`, `bf16`, `f32` | `f32` | widened exactly, then one addition, to nearest even |
/// | `f32`, `f64` | `f64` | the same |
/// | `f32` | `f16`, `bf16` | added as `f32`, then rounded again to nearest even |
/// | `i8`, `i16`, `i32` | `i32`, `i64` | none; overflow is that of `+` |
/// | `u8`, `u16`, `u32` | `u32`, `u64` | the same |
pub trait Accumulate<A>: Copy {
    /// `accumulator + self`.
    fn add_to(self, accumulator: A) -> A;
}

macro_rules! widening {
    ($($Accumulator:ty: $($Item:ty),*;)*) => {$($(
        impl Accumulate<$Accumulator> for $Item {
            // A call to `add` checks for overflow if the calling crate does.
            #[inline(always)]
            fn add_to(self, accumulator: $Accumulator) -> $Accumulator {
                Add::add(accumulator, <$Accumulator>::from(self.to_running()))
            }
        }
    )*)*};
}

widening! {
    f32: f16, bf16, f32;
    f64: f32, f64;
    i32: i8, i16, i32;
    i64: i8, i16, i32;
    u32: u8, u16, u32;
    u64: u8, u16, u32;
}

macro_rules! narrowing {
    ($($Half:ty),*) => {$(
        impl Accumulate<$Half> for f32 {
            #[inline(always)]
            fn add_to(self, accumulator: $Half) -> $Half {
                <$Half>::from_running(accumulator.to_running() + self)
            }
        }
    )*};
}

narrowing!(f16, bf16);

/// Adds each item of `fragment` to its accumulator, rounding as [`Accumulate`] states.
///
/// ```
/// use warpfold_kernels::thread::accumulate;
///
/// assert_eq!(accumulate([100i32, -100], [127i8, -128]), [227, -228]);
/// ```
#[inline(always)]
pub fn accumulate<A: Copy, T: Accumulate<A>, const N: usize>(
    accumulators: [A; N],
    fragment: [T; N],
) -> [A; N] {
    super::zip_with(accumulators, fragment, |accumulator, item| item.add_to(accumulator))
}
