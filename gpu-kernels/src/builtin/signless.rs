//! Order and exact sums for kernels that learn only at run time what their items' bits mean.

use super::Primitive;
use crate::fault::Fault;
use crate::op::{Element, Item, RadixKey};

/// Whether some bits are an unsigned integer, a signed one, or a float.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Encoding {
    /// The sign bit, if there is one.
    sign: u64,
    is_float: bool,
}

// SAFETY: a `repr(C)` struct of elements.
unsafe impl Element for Encoding {}

impl Encoding {
    pub(super) const fn unsigned(_bits: u32) -> Self {
        Self { sign: 0, is_float: false }
    }

    pub(super) const fn signed(bits: u32) -> Self {
        Self { sign: 1 << (bits - 1), is_float: false }
    }

    pub(super) const fn float(bits: u32) -> Self {
        Self { is_float: true, ..Self::signed(bits) }
    }

    /// The bits to [flip](SignlessWord::flip) so that the greatest item, or else the least, becomes the
    /// greatest of its signless type. Ties stay ties, and a NaN stays one.
    pub const fn flips_for(self, greatest: bool) -> u64 {
        match (self.is_float, greatest) {
            (false, true) | (true, false) => self.sign,
            (false, false) => !self.sign,
            (true, true) => 0,
        }
    }
}

/// `u8` to `u64`, as the bits of any [`Primitive`] of that size, but `f32` as itself. That spares the
/// commonest sort, of 32-bit integers, the cost of a float's order.
pub trait SortKey: Primitive {
    /// The unsigned integer of its size.
    type Rank: RadixKey + Ord;

    /// The [rank](RadixKey) of the number that these bits encode.
    fn rank_as(self, encoding: Encoding) -> Self::Rank;
}

macro_rules! sort_keys {
    ($($type:ident: $can_be_float:literal),*) => {$(
        impl SortKey for $type {
            type Rank = Self;

            #[inline(always)]
            fn rank_as(self, Encoding { sign, is_float }: Encoding) -> Self {
                let is_negative_float = $can_be_float & is_float & (self.cast_signed() < 0);
                self ^ if is_negative_float { Self::MAX } else { sign as Self }
            }
        }
    )*};
}

sort_keys!(u8: false, u16: true, u32: false, u64: true);

impl SortKey for f32 {
    type Rank = u32;

    #[inline(always)]
    fn rank_as(self, _: Encoding) -> u32 {
        self.rank()
    }
}

/// `u32` or `u64`, which stands for the signed integer too, or `f32` or `f64`.
pub trait SignlessWord: Primitive {
    /// Holds the sum or difference of two items: an integer of twice the size, or the float itself.
    type Exact: Item + Default;

    /// Inverts some of the bits.
    fn flip(self, bits: u64) -> Self;

    /// The number that these bits encode.
    fn to_exact(self, encoding: Encoding) -> Self::Exact;

    /// The bits that encode a number. One that does not fit fails the job.
    fn from_exact(exact: Self::Exact, encoding: Encoding) -> Self;

    /// Integers may wrap harmlessly: up to the first prefix that does not fit an item, each is exact.
    fn add(left: Self::Exact, right: Self::Exact) -> Self::Exact;

    /// Subtracts.
    fn subtract(left: Self::Exact, right: Self::Exact) -> Self::Exact;
}

macro_rules! integers {
    ($($type:ty as $Exact:ty),*) => {$(
        impl SignlessWord for $type {
            type Exact = $Exact;

            #[inline(always)]
            fn flip(self, bits: u64) -> Self {
                self ^ bits as Self
            }

            #[inline(always)]
            fn to_exact(self, Encoding { sign, .. }: Encoding) -> $Exact {
                <$Exact>::from(self.flip(sign)).wrapping_sub(sign.into())
            }

            #[inline(always)]
            fn from_exact(exact: $Exact, Encoding { sign, .. }: Encoding) -> Self {
                if exact.wrapping_add(sign.into()) > Self::MAX.into() {
                    Fault::Overflow.raise();
                }
                exact as Self
            }

            #[inline(always)]
            fn add(left: $Exact, right: $Exact) -> $Exact {
                left.wrapping_add(right)
            }

            #[inline(always)]
            fn subtract(left: $Exact, right: $Exact) -> $Exact {
                left.wrapping_sub(right)
            }
        }
    )*};
}

integers!(u32 as u64, u64 as u128);

macro_rules! floats {
    ($($type:ty as $Bits:ty),*) => {$(
        impl SignlessWord for $type {
            type Exact = Self;

            #[inline(always)]
            fn flip(self, bits: u64) -> Self {
                Self::from_bits(self.to_bits() ^ bits as $Bits)
            }

            #[inline(always)]
            fn to_exact(self, _: Encoding) -> Self {
                self
            }

            #[inline(always)]
            fn from_exact(exact: Self, _: Encoding) -> Self {
                exact
            }

            #[inline(always)]
            fn add(left: Self, right: Self) -> Self {
                left + right
            }

            #[inline(always)]
            fn subtract(left: Self, right: Self) -> Self {
                left - right
            }
        }
    )*};
}

floats!(f32 as u32, f64 as u64);
