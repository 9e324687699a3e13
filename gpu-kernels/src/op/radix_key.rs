//! Keys that a radix sort can order.

use half::{bf16, f16};

use super::sealed::Sealed;

/// A sort key. Its *rank* is an unsigned integer of its size, in the same order: the bits of an
/// unsigned key, those of a signed one with the sign flipped, and for floats the order of `total_cmp`.
///
/// ```
/// use warpfold_kernels::op::RadixKey;
///
/// assert!((-0.0f32).rank() < 0.0f32.rank());
/// assert_eq!(i8::MIN.rank(), 0);
/// ```
///
/// Only the primitive types are keys, since a sort sizes its counters by them:
///
/// ```compile_fail,E0277
/// #[derive(Clone, Copy)]
/// struct Long;
///
/// impl warpfold_kernels::op::RadixKey for Long {
///     type Rank = [u8; 64];
///     fn rank(self) -> [u8; 64] { [0; 64] }
///     fn rank_from(self, _: u32) -> u32 { 0 }
/// }
/// ```
pub trait RadixKey: Copy + Sealed {
    /// The type of its rank.
    type Rank: Copy + Ord;

    /// The bits of its rank.
    const BITS: u32 = 8 * size_of::<Self::Rank>() as u32;

    /// Its rank.
    fn rank(self) -> Self::Rank;

    /// The 32 bits of its rank from bit `shift`, which is below [`BITS`](Self::BITS).
    #[doc(hidden)]
    fn rank_from(self, shift: u32) -> u32;
}

macro_rules! keys {
    ($(|$key:ident: $($Key:ty as $Rank:ty),*| $rank:expr;)*) => {$($(
        impl Sealed for $Key {}

        impl RadixKey for $Key {
            type Rank = $Rank;

            #[inline(always)]
            fn rank(self) -> $Rank {
                type R = $Rank;
                let $key = self;
                $rank
            }

            #[inline(always)]
            fn rank_from(self, shift: u32) -> u32 {
                (self.rank() >> shift) as u32
            }
        }
    )*)*};
}

keys! {
    |key: bool as u8, u8 as u8, u16 as u16, u32 as u32, u64 as u64, u128 as u128, usize as usize| R::from(key);
    |key: i8 as u8, i16 as u16, i32 as u32, i64 as u64, i128 as u128, isize as usize| key as R ^ !(R::MAX >> 1);
    |key: f16 as u16, bf16 as u16, f32 as u32, f64 as u64| {
        let (bits, sign) = (key.to_bits(), !(R::MAX >> 1));
        if bits & sign == 0 { bits | sign } else { !bits }
    };
}
