//! The element types of the built-in operations, and seeded data of each.

use std::fmt::Debug;

use warpfold::kernels::op;
use warpfold::ops::Primitive;
use warpfold::prelude::{bf16, f16};

use crate::scan::Scan;

/// An element type under test.
pub trait Sample: Primitive<Total = <Self as Sample>::Sum> + Debug {
    /// The type of its sum.
    type Sum: Sample;

    /// The least value, which for floats is infinite.
    const LEAST: Self;
    /// The greatest value, which for floats is infinite.
    const GREATEST: Self;

    /// Any integer, or a float from -1 to 1.
    fn random() -> Self;

    /// Random whole numbers whose prefix sums all fit, and are exact in any grouping.
    fn summable(len: usize) -> Vec<Self>;

    /// The nearest float, or the wrapped integer.
    fn of(value: i128) -> Self;

    /// As [`of`](Self::of), but `None` for an integer that would wrap.
    fn checked(value: i128) -> Option<Self>;

    /// The value of a whole number.
    fn whole(self) -> i128;

    /// Tells apart what `==` cannot: zeros of both signs, and NaNs.
    fn bits(self) -> u64;

    /// The prefix sums that the type has.
    fn scans() -> Vec<Scan<Self>>;
}

/// An integer type under test.
pub trait Integer: Sample + op::Integer {}

/// A float type under test.
pub trait Float: Sample<Sum = <Self as Float>::Accumulator> + Into<f64> {
    /// The type in which it is added up.
    type Accumulator: Float;

    /// The gap between 1 and the next value.
    const EPSILON: f64;

    /// The nearest value.
    fn round(value: f64) -> Self;
}

/// `len` random items.
pub fn random<T: Sample>(len: usize) -> Vec<T> {
    (0..len).map(|_| T::random()).collect()
}

/// Unsigned sums climb to about the greatest value. Signed ones wander over the whole range, so
/// that the sum of a run in the middle often does not fit.
fn summable_integers<T: Sample>(len: usize) -> Vec<T> {
    let (greatest, mut sum) = (T::GREATEST.whole(), 0);
    let next = |_| {
        let (wanted, otherwise) = if T::LEAST.whole() == 0 {
            // The random remainder makes a few items non-zero even when most must be zero.
            let share = fastrand::i128(0..=2 * greatest) + fastrand::usize(..len) as i128;
            (share / len as i128, 0)
        } else {
            let item = T::random().whole();
            (item, !item)
        };
        let item = if T::checked(sum + wanted).is_some() { wanted } else { otherwise };
        sum += item;
        T::of(item)
    };
    (0..len).map(next).collect()
}

macro_rules! integers {
    ($sum:ty: $($type:ident),*) => {$(
        impl Integer for $type {}

        impl Sample for $type {
            type Sum = $sum;
            const LEAST: Self = Self::MIN;
            const GREATEST: Self = Self::MAX;

            fn random() -> Self {
                fastrand::$type(..)
            }

            fn summable(len: usize) -> Vec<Self> {
                summable_integers(len)
            }

            #[inline]
            fn of(value: i128) -> Self {
                value as Self
            }

            #[inline]
            fn checked(value: i128) -> Option<Self> {
                value.try_into().ok()
            }

            #[inline]
            fn whole(self) -> i128 {
                self.into()
            }

            #[inline]
            fn bits(self) -> u64 {
                self as u64
            }

            fn scans() -> Vec<Scan<Self>> {
                [Scan::exact(), Scan::wrapping()].concat()
            }
        }
    )*};
}

macro_rules! floats {
    ($($type:ident, $sum:ty, $round:expr;)*) => {$(
        impl Float for $type {
            type Accumulator = $sum;
            const EPSILON: f64 = 1.0 / (1u64 << (Self::MANTISSA_DIGITS - 1)) as f64;

            #[inline]
            fn round(value: f64) -> Self {
                $round(value)
            }
        }

        impl Sample for $type {
            type Sum = $sum;
            const LEAST: Self = Self::NEG_INFINITY;
            const GREATEST: Self = Self::INFINITY;

            fn random() -> Self {
                Float::round(2.0 * fastrand::f64() - 1.0)
            }

            fn summable(len: usize) -> Vec<Self> {
                let values = [-2, -1, 1, 2].map(Self::of);
                (0..len).map(|_| values[fastrand::usize(..4)]).collect()
            }

            #[inline]
            fn of(value: i128) -> Self {
                Float::round(value as i64 as f64)
            }

            #[inline]
            fn checked(value: i128) -> Option<Self> {
                Some(Self::of(value))
            }

            #[inline]
            fn whole(self) -> i128 {
                (f64::from(self) as i64).into()
            }

            #[inline]
            fn bits(self) -> u64 {
                self.to_bits().into()
            }

            fn scans() -> Vec<Scan<Self>> {
                Scan::exact().to_vec()
            }
        }
    )*};
}

integers!(i64: i8, i16, i32, i64);
integers!(u64: u8, u16, u32, u64);

floats! {
    f16, f32, |value| f16::from_f32(value as f32);
    bf16, f32, |value| bf16::from_f32(value as f32);
    f32, f32, |value| value as f32;
    f64, f64, |value| value;
}
