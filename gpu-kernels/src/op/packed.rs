//! Sums and extremes of narrow numbers, several to a word.
//!
//! Each function gives `None` unless the items are such numbers, which is known when it is compiled.

use core::any::Any;

use half::{bf16, f16};

use super::{Integer, Item};
use crate::arch::{self, unroll};
use crate::thread;

/// The same value, if `T` is `U`.
#[inline(always)]
pub(super) fn cast<T: 'static, U: Copy + 'static>(value: T) -> Option<U> {
    <dyn Any>::downcast_ref(&value).copied()
}

/// Whole words of `u8`s or `i8`s.
struct Bytes<const N: usize> {
    bytes: [u8; N],
    is_signed: bool,
}

impl<const N: usize> Bytes<N> {
    #[inline(always)]
    fn of<T: Item>(items: [T; N]) -> Option<Self> {
        if const { size_of::<T>() != 1 || !N.is_multiple_of(4) || N > 16 } {
            return None;
        }
        let signed = |items: [i8; N]| thread::array(|index| items[index] as u8);
        match cast(items) {
            Some(bytes) => Some(Self { bytes, is_signed: false }),
            None => Some(Self { bytes: signed(cast(items)?), is_signed: true }),
        }
    }

    #[inline(always)]
    fn word(&self, index: usize) -> u32 {
        u32::from_le_bytes(thread::array(|byte| self.bytes[4 * index + byte]))
    }
}

/// The sum of bytes.
#[inline(always)]
pub(super) fn sum<T: Item, const N: usize>(items: [T; N]) -> Option<i32> {
    let bytes = Bytes::of(items)?;
    // Signed bytes are raised to unsigned ones.
    let bias = if bytes.is_signed { 0x80 } else { 0 };
    let mut sum = (N as u32 * u32::from(bias)).wrapping_neg();
    unroll!(N / 4, |word| {
        let unsigned = bytes.word(word) ^ u32::from_le_bytes([bias; 4]);
        sum = arch::dot_bytes(unsigned, 0x0101_0101, sum);
    });
    Some(sum as i32)
}

/// The offset and the value of the first of the greatest bytes, or unless `max` of the least. Each shares
/// half a word with its offset, so one instruction compares two pairs.
#[inline(always)]
pub(super) fn best_byte<T: Item, const N: usize>(items: [T; N], max: bool) -> Option<(u32, T)> {
    let bytes = Bytes::of(items)?;
    let better = |left, right| arch::best_halves(left, right, max, bytes.is_signed);
    let (flips, mut best) = (if max { u32::MAX } else { 0 }, 0);
    unroll!(N / 4, |word| {
        let offsets = u32::from_le_bytes(thread::array(|byte| (4 * word + byte) as u8)) ^ flips;
        let halves = |picks| arch::pick_bytes([bytes.word(word), offsets], picks);
        let low = if word == 0 { halves(0x1504) } else { better(best, halves(0x1504)) };
        best = better(low, halves(0x3726));
    });
    let best = better(best, best >> 16);
    let value = (best >> 8) as u8;
    Some(((best ^ flips) & 0xff, cast(value).or(cast(value as i8))?))
}

/// The same for 16-bit integers, if `T` is `I`. Each shares a word with its offset.
#[inline(always)]
pub(super) fn best_half<I: Integer + Into<i32>, T: Item, const N: usize>(
    items: [T; N],
    max: bool,
) -> Option<(u32, T)> {
    let items: [I; N] = cast(items).filter(|_| N <= 256)?;
    let flips = if max { 0xff } else { 0 };
    let words: [i32; N] = thread::array(|offset| items[offset].into() << 8 | offset as i32 ^ flips);
    let best = thread::reduce(words, |a, b| if max { a.max(b) } else { a.min(b) });
    Some((((best ^ flips) & 0xff) as u32, cast(I::NEUTRAL.forward((best >> 8) as u64))?))
}

/// Three of some `f16`s or `bf16`s, among which are the least, the greatest and a NaN if there is one.
/// Floats of one sign are ordered as their bits are, and NaNs have the highest.
#[inline(always)]
pub(super) fn extreme_floats<T: Item, const N: usize>(items: [T; N]) -> Option<[T; 3]> {
    if const { size_of::<T>() != 2 || !N.is_multiple_of(2) } {
        return None;
    }
    let bits = |item: T| cast(item).map(f16::to_bits).or(cast(item).map(bf16::to_bits));
    bits(items[0])?;
    let word = |pair: usize| {
        let half = |side: usize| u32::from(bits(items[2 * pair + side]).unwrap_or(0));
        half(0) | half(1) << 16
    };
    let best = core::convert::identity(
        #[inline(always)]
        |max: bool, is_signed: bool| {
            let mut best = word(0);
            unroll!((N / 2).saturating_sub(1), |pair| best =
                arch::best_halves(best, word(pair + 1), max, is_signed));
            let best = arch::best_halves(best, best >> 16, max, is_signed) as u16;
            cast(f16::from_bits(best)).or(cast(bf16::from_bits(best)))
        },
    );
    Some([best(false, false)?, best(true, false)?, best(true, true)?])
}
