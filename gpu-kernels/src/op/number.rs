//! The primitive numbers, and the arithmetic of their prefix sums.

use half::{bf16, f16};

use super::Element;
use crate::arch::{self, Redux};

/// A primitive number, with the arithmetic of its prefix sums.
pub trait Number: Element + PartialOrd + super::sealed::Sealed {
    /// A running sum: the type itself, but `f32` for `f16` and `bf16`.
    type Running: Element;

    /// Whether this is a float.
    const IS_FLOAT: bool;

    /// What changes nothing when added: 0, or for floats -0.0.
    const NEUTRAL: Self;

    /// Converts exactly.
    fn to_running(self) -> Self::Running;

    /// Rounds to nearest, ties to even.
    fn from_running(sum: Self::Running) -> Self;

    /// Adds, and says whether an integer wrapped.
    fn overflowing_add(left: Self::Running, right: Self::Running) -> (Self::Running, bool);
}

/// A primitive integer.
#[diagnostic::on_unimplemented(message = "`{Self}` is not an integer")]
pub trait Integer: Number<Running = Self> + Ord {
    /// The value as an index. A negative or huge one is out of range for every table.
    fn to_index(self) -> u64;

    /// The value `count` above this one, wrapping.
    fn forward(self, count: u64) -> Self;

    /// How far `end` is above this value, if that fits.
    fn distance_to(self, end: Self) -> Option<u64>;

    /// The value's 32-bit words, from the least significant.
    #[doc(hidden)]
    fn word(self, index: usize) -> u32;

    /// One step of a reduction that a warp can do in one instruction.
    #[doc(hidden)]
    #[inline(always)]
    fn combine(how: Redux, left: Self, right: Self) -> Self {
        match how {
            Redux::Add => Self::overflowing_add(left, right).0,
            Redux::Min => Ord::min(left, right),
            Redux::Max => Ord::max(left, right),
        }
    }
}

macro_rules! integers {
    ($($type:ty),*) => {$(
        impl Number for $type {
            type Running = Self;
            const IS_FLOAT: bool = false;
            const NEUTRAL: Self = 0;

            #[inline(always)]
            fn to_running(self) -> Self {
                self
            }

            #[inline(always)]
            fn from_running(sum: Self) -> Self {
                sum
            }

            #[inline(always)]
            fn overflowing_add(left: Self, right: Self) -> (Self, bool) {
                // rust-cuda's back end never sees an 8-bit `overflowing_add` overflow.
                let sum = left.wrapping_add(right);
                (sum, (sum < left) != (right < Self::NEUTRAL))
            }
        }

        impl Integer for $type {
            #[inline(always)]
            fn to_index(self) -> u64 {
                match (u64::try_from(self), i64::try_from(self)) {
                    (Err(_), Err(_)) => u64::MAX,
                    _ => self as u64,
                }
            }

            #[inline(always)]
            fn word(self, index: usize) -> u32 {
                // rust-cuda's back end gets a 128-bit shift by a constant zero wrong.
                (if index == 0 { self } else { self >> (32 * index) }) as u32
            }

            #[inline(always)]
            fn forward(self, count: u64) -> Self {
                self.wrapping_add(count as Self)
            }

            #[inline(always)]
            fn distance_to(self, end: Self) -> Option<u64> {
                end.abs_diff(self).try_into().ok()
            }
        }
    )*};
}

integers!(u8, u16, u32, u64, u128, usize, i8, i16, i32, i64, i128, isize);

macro_rules! floats {
    ($($type:ty as $running:ty: $neutral:expr, $widen:expr, $narrow:expr;)*) => {$(
        impl Number for $type {
            type Running = $running;
            const IS_FLOAT: bool = true;
            const NEUTRAL: Self = $neutral;

            #[inline(always)]
            fn to_running(self) -> $running {
                $widen(self)
            }

            #[inline(always)]
            fn from_running(sum: $running) -> Self {
                $narrow(sum)
            }

            #[inline(always)]
            fn overflowing_add(left: $running, right: $running) -> ($running, bool) {
                (left + right, false)
            }
        }
    )*};
}

floats! {
    f16 as f32: f16::NEG_ZERO, arch::f16_to_f32, arch::f32_to_f16;
    bf16 as f32: bf16::NEG_ZERO, |item: bf16| f32::from_bits(u32::from(item.to_bits()) << 16), arch::f32_to_bf16;
    f32 as f32: -0.0, |item| item, |sum| sum;
    f64 as f64: -0.0, |item| item, |sum| sum;
}
