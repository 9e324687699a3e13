//! The item types of the cells: how to draw one at random, and how to compare one.

use std::array;
use std::fmt::Debug;

use warpfold::prelude::*;

pub(crate) trait Sample: Element + Debug {
    const ZERO: Self;

    /// A value made from random bits: not zero, and below one if it is a float.
    fn random(bits: u64) -> Self;

    /// Whether this equals `expected`, apart from a float's rounding.
    fn matches(self, expected: Self) -> bool;
}

/// The `i`th of a fixed sequence of random words, by SplitMix64.
pub(crate) fn random_bits(i: u64) -> u64 {
    let x = i.wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let x = (x ^ (x >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let x = (x ^ (x >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    x ^ (x >> 31)
}

macro_rules! integers {
    ($($T:ty),*) => {$(
        impl Sample for $T {
            const ZERO: Self = 0;

            fn random(bits: u64) -> Self {
                if bits as Self == 0 { 1 } else { bits as Self }
            }

            fn matches(self, expected: Self) -> bool {
                self == expected
            }
        }
    )*};
}

integers!(u8, i8, i16, i32, u32, i64, u64);

macro_rules! floats {
    ($($T:ty: $tolerance:literal, $narrow:expr);*) => {$(
        impl Sample for $T {
            const ZERO: Self = <$T>::from_bits(0);

            fn random(bits: u64) -> Self {
                // The middle of one of `steps` intervals, which the type holds exactly.
                let steps = 1u64 << (Self::MANTISSA_DIGITS - 1);
                $narrow(((bits % steps) as f64 + 0.5) / steps as f64)
            }

            fn matches(self, expected: Self) -> bool {
                // The second term is for long products, which underflow.
                let (found, expected) = (f64::from(self), f64::from(expected));
                (found - expected).abs() <= $tolerance * expected.abs() + 1e-30
            }
        }
    )*};
}

floats!(f16: 0.0, f16::from_f64; f32: 1e-4, |x| x as f32; f64: 1e-11, f64::from);

impl<T: Sample, const N: usize> Sample for [T; N] {
    const ZERO: Self = [T::ZERO; N];

    fn random(bits: u64) -> Self {
        array::from_fn(|i| T::random(random_bits(bits ^ i as u64)))
    }

    fn matches(self, expected: Self) -> bool {
        self.into_iter().zip(expected).all(|(found, expected)| found.matches(expected))
    }
}
