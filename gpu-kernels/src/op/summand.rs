//! The types in which each primitive number is summed and multiplied.

use core::ops::Add;

use half::{bf16, f16};

use super::{Element, Number, zeroed};

/// What `sum` can add up: a number, or an array of numbers field by field.
pub trait Summand: Element {
    /// Holds the sum of up to 16 items.
    type Short: Element;
    /// Holds the sum of any number of items.
    type Long: Element;
    /// The result: `i64` or `u64` for integers of up to 64 bits, `f32` for `f16` and `bf16`, and
    /// otherwise the type itself.
    type Total: Element;

    /// The sum of one item.
    fn short(self) -> Self::Short;
    /// Adds two short sums.
    fn add_short(left: Self::Short, right: Self::Short) -> Self::Short;
    /// Widens a short sum.
    fn long(short: Self::Short) -> Self::Long;
    /// Adds two long sums.
    fn add_long(left: Self::Long, right: Self::Long) -> Self::Long;
    /// The result, if it fits.
    fn total(long: Self::Long) -> Option<Self::Total>;
}

/// What `product` can multiply: a float, or an integer of up to 64 bits.
pub trait Factor: Summand {
    /// The product of no items.
    const ONE: Self::Long;

    /// Multiplies. An integer saturates, and so stays too large for the result until it meets a zero.
    fn multiply(left: Self::Long, right: Self::Long) -> Self::Long;
}

macro_rules! summand {
    ($type:ty: $short:ty, $long:ty, $total:ty, $to_short:expr, $to_long:expr) => {
        impl Summand for $type {
            type Short = $short;
            type Long = $long;
            type Total = $total;

            #[inline(always)]
            fn short(self) -> $short {
                $to_short(self)
            }

            #[inline(always)]
            fn add_short(left: $short, right: $short) -> $short {
                left + right
            }

            #[inline(always)]
            fn long(short: $short) -> $long {
                $to_long(short)
            }

            #[inline(always)]
            fn add_long(left: $long, right: $long) -> $long {
                left + right
            }

            #[inline(always)]
            fn total(long: $long) -> Option<$total> {
                long.try_into().ok()
            }
        }
    };
}

macro_rules! factor {
    ($type:ty: $one:literal, $multiply:expr) => {
        impl Factor for $type {
            const ONE: Self::Long = $one;

            #[inline(always)]
            fn multiply(left: Self::Long, right: Self::Long) -> Self::Long {
                $multiply(left, right)
            }
        }
    };
}

macro_rules! floats {
    ($($type:ty as $running:ty),*) => {$(
        summand!($type: $running, $running, $running, Number::to_running, |long| long);
        factor!($type: 1.0, core::ops::Mul::mul);
    )*};
}

macro_rules! exact_integers {
    ($long:ty, $total:ty, $multiply:expr; $($type:ty as $short:ty),*) => {$(
        summand!($type: $short, $long, $total, |item| item as $short, |short| short as $long);
        factor!($type: 1, $multiply);
    )*};
}

/// Saturates, by way of magnitudes: for rust-cuda's back end a negative `i128` factor overflows.
#[inline(always)]
fn signed_product(left: i128, right: i128) -> i128 {
    let magnitude = left.unsigned_abs().saturating_mul(right.unsigned_abs());
    let magnitude = i128::try_from(magnitude).unwrap_or(i128::MAX);
    if (left < 0) == (right < 0) { magnitude } else { -magnitude }
}

floats!(f16 as f32, bf16 as f32, f32 as f32, f64 as f64);
exact_integers!(u128, u64, u128::saturating_mul;
    u8 as u32, u16 as u32, u32 as u64, u64 as u128, usize as u128);
exact_integers!(i128, i64, signed_product;
    i8 as i32, i16 as i32, i32 as i64, i64 as i128, isize as i128);
summand!(u128: Wide, Wide, u128, |low| Wide { low, high: 0 }, |wide| wide);
summand!(i128: Wide, Wide, i128, |item| Wide { low: item as u128, high: item >> 127 }, |wide| wide);

/// A 256-bit integer in two's complement, for exact sums of 128-bit ones.
#[doc(hidden)]
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Wide {
    low: u128,
    high: i128,
}

// SAFETY: a `repr(C)` struct of numbers.
unsafe impl Element for Wide {
    const ANY_BITS_ARE_VALID: bool = true;
}

impl Add for Wide {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        let (low, carry) = self.low.overflowing_add(other.low);
        Self { low, high: self.high + other.high + i128::from(carry) }
    }
}

impl TryFrom<Wide> for u128 {
    type Error = ();

    fn try_from(wide: Wide) -> Result<Self, ()> {
        (wide.high == 0).then_some(wide.low).ok_or(())
    }
}

impl TryFrom<Wide> for i128 {
    type Error = ();

    fn try_from(wide: Wide) -> Result<Self, ()> {
        let low = wide.low as i128;
        (wide.high == low >> 127).then_some(low).ok_or(())
    }
}

impl<T: Summand, const N: usize> Summand for [T; N] {
    type Short = [T::Short; N];
    type Long = [T::Long; N];
    type Total = [T::Total; N];

    #[inline(always)]
    fn short(self) -> Self::Short {
        self.map(T::short)
    }

    #[inline(always)]
    fn add_short(left: Self::Short, right: Self::Short) -> Self::Short {
        core::array::from_fn(|field| T::add_short(left[field], right[field]))
    }

    #[inline(always)]
    fn long(short: Self::Short) -> Self::Long {
        short.map(T::long)
    }

    #[inline(always)]
    fn add_long(left: Self::Long, right: Self::Long) -> Self::Long {
        core::array::from_fn(|field| T::add_long(left[field], right[field]))
    }

    #[inline(always)]
    fn total(long: Self::Long) -> Option<Self::Total> {
        let totals = long.map(T::total);
        totals.iter().all(Option::is_some).then(|| totals.map(|total| total.unwrap_or(zeroed())))
    }
}
