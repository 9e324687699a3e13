//! Which of some equally wide bins a number falls in.

use half::{bf16, f16};

use super::Number;

/// A number that [`histogram_even`](crate::plan::Histograms::histogram_even) can count.
pub trait Binned: Number {
    /// The function from a number to its bin, for the range from `low` to `high`.
    #[doc(hidden)]
    fn even_bins(low: Self, high: Self, has_high: bool, bins: u64) -> impl Fn(Self) -> Option<u32>;
}

macro_rules! integers {
    ($($Integer:ty),*) => {$(
        impl Binned for $Integer {
            #[inline(always)]
            fn even_bins(low: Self, high: Self, has_high: bool, bins: u64) -> impl Fn(Self) -> Option<u32> {
                let width = if high < low { 0 } else { high.abs_diff(low) as u128 + u128::from(has_high) };
                // Rounded up and with at least twice the type's bits, the reciprocal gives exact quotients.
                const FRACTION_BITS: u32 = if <$Integer>::BITS <= 16 { 32 } else { 2 * <$Integer>::BITS };
                let reciprocal = match FRACTION_BITS {
                    ..=32 => (bins << (FRACTION_BITS % 64)).div_ceil(width.max(1) as u64).into(),
                    ..=64 => (u128::from(bins) << (FRACTION_BITS % 128)).div_ceil(width.max(1)),
                    _ => 0,
                };
                move |number| {
                    let above = number.abs_diff(low) as u128;
                    let is_inside = number >= low && (number < high || (has_high && number == high));
                    is_inside.then(|| match FRACTION_BITS {
                        ..=32 => ((above as u64 * reciprocal as u64) >> (FRACTION_BITS % 64)),
                        ..=64 => ((above * reciprocal) >> (FRACTION_BITS % 128)) as u64,
                        _ => (above * u128::from(bins) / width) as u64,
                    } as u32)
                }
            }
        }
    )*};
}

integers!(u8, u16, u32, u64, usize, i8, i16, i32, i64, isize);

macro_rules! floats {
    ($($Float:ty as $Wide:ty),*) => {$(
        impl Binned for $Float {
            #[inline(always)]
            #[track_caller]
            fn even_bins(low: Self, high: Self, has_high: bool, bins: u64) -> impl Fn(Self) -> Option<u32> {
                let (low, high) = (low.to_running(), high.to_running());
                assert!((high - low).is_finite(), "the range of a histogram needs a finite width");
                let (scale, last) = (bins as $Wide / (high - low), bins.saturating_sub(1) as u32);
                move |number| {
                    let number = number.to_running();
                    let is_inside = number >= low && (number < high || (has_high && number == high));
                    is_inside.then(|| last.min(((number - low) * scale) as u32))
                }
            }
        }
    )*};
}

floats!(f16 as f32, bf16 as f32, f32 as f32, f64 as f64);
