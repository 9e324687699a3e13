//! Sums and extremes of narrow integers, several to a word.
//!
//! Each function gives `None` unless the items are such integers, which is known when it is compiled.

use core::any::Any;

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
    /// What to flip in each, to get unsigned ones in the same order.
    sign: u8,
}

impl<const N: usize> Bytes<N> {
    #[inline(always)]
    fn of<T: Item>(items: [T; N]) -> Option<Self> {
        if const { size_of::<T>() != 1 || !N.is_multiple_of(4) || N > 16 } {
            return None;
        }
        let signed = |items: [i8; N]| thread::array(|index| items[index] as u8);
        match cast(items) {
            Some(bytes) => Some(Self { bytes, sign: 0 }),
            None => Some(Self { bytes: signed(cast(items)?), sign: 0x80 }),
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
    let mut sum = (N as u32 * u32::from(bytes.sign)).wrapping_neg();
    unroll!(N / 4, |word| {
        let unsigned = bytes.word(word) ^ u32::from_le_bytes([bytes.sign; 4]);
        sum = arch::dot_bytes(unsigned, 0x0101_0101, sum);
    });
    Some(sum as i32)
}

/// The offset and the value of the first of the greatest bytes, or unless `max` of the least. Each shares
/// half a word with its offset, so one instruction compares two pairs.
#[inline(always)]
pub(super) fn best_byte<T: Item, const N: usize>(items: [T; N], max: bool) -> Option<(u32, T)> {
    let bytes = Bytes::of(items)?;
    let (flips, mut best) = (if max { bytes.sign } else { !bytes.sign }, 0);
    unroll!(N / 4, |word| {
        let values = bytes.word(word) ^ u32::from_le_bytes([flips; 4]);
        let offsets = !u32::from_le_bytes(thread::array(|byte| (4 * word + byte) as u8));
        let [low, high] = [0x1504, 0x3726].map(|picks| arch::pick_bytes([values, offsets], picks));
        best = arch::max_halves(if word == 0 { low } else { arch::max_halves(best, low) }, high);
    });
    let best = best.max(best << 16);
    let value = (best >> 24) as u8 ^ flips;
    Some((!best >> 16 & 0xff, cast(value).or(cast(value as i8))?))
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
