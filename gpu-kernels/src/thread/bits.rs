//! Tests over packed bits.

use num_traits::PrimInt;

/// Whether any of the first `count` bits is set, least significant first. Further bits are ignored.
///
/// # Panics
///
/// If the words have fewer bits.
///
/// ```
/// use warpfold_kernels::thread::any_bit;
///
/// assert!(!any_bit([0u8, 0b1110_0000], 13));
/// assert!(any_bit([0u8, 0b0001_0000], 13));
/// ```
#[inline(always)]
#[track_caller]
pub fn any_bit<W: PrimInt, const N: usize>(words: [W; N], count: usize) -> bool {
    let width = 8 * size_of::<W>();
    assert!(count <= N * width, "the words have fewer bits than `count`");
    let mut any = false;
    crate::arch::unroll!(N, |index| {
        let used = count.saturating_sub(index * width).min(width);
        // rust-cuda's back end gets a 128-bit shift by a constant zero wrong.
        let bits = || if used == width { words[index] } else { words[index] << (width - used) };
        any |= used > 0 && !bits().is_zero();
    });
    any
}

/// Whether all of the first `count` bits are set, as for [`any_bit`].
///
/// ```
/// use warpfold_kernels::thread::all_bits;
///
/// assert!(all_bits([0x1fffu16], 13));
/// assert!(!all_bits([0xefffu16], 13));
/// ```
#[inline(always)]
#[track_caller]
pub fn all_bits<W: PrimInt, const N: usize>(words: [W; N], count: usize) -> bool {
    !any_bit::<W, N>(super::array(|index| !words[index]), count)
}
