//! The sets of types for which programs are compiled. Each is a trait, and a list in `each_type!`.

use half::{bf16, f16};

use super::{Encoding, SignlessWord, SortKey};
use crate::op::{Binned, Integer, Summand};

/// A type that the built-in operations take: `i8` to `i64`, `u8` to `u64`, `f16`, `bf16`, `f32` or
/// `f64`.
#[diagnostic::on_unimplemented(
    message = "the built-in operations do not take `{Self}`",
    note = "they take integers and floats of up to 64 bits; for other types write a `#[gpu]` function"
)]
pub trait Primitive: Binned + Summand + sealed::Named {
    /// The unsigned integer of the same size.
    #[doc(hidden)]
    type Unsigned: Unsigned;

    /// That for an integer, and for a float the type itself.
    #[doc(hidden)]
    type Signless: Signless;

    /// The type whose kernels sort it.
    #[doc(hidden)]
    type SortKey: SortKey;

    /// What those leave unsaid.
    #[doc(hidden)]
    const ENCODING: Encoding;
}

/// A [`Primitive`] of 32 or 64 bits: `i32`, `i64`, `u32`, `u64`, `f32` or `f64`.
#[diagnostic::on_unimplemented(
    message = "this built-in operation does not take `{Self}`",
    note = "it takes numbers of 32 and 64 bits; for other types write a `#[gpu]` function"
)]
pub trait Word: Primitive<Unsigned: UnsignedWord, Signless: SignlessWord> {}

/// `i8` to `i64`, or `u8` to `u64`.
pub trait PrimitiveInteger: Primitive + Integer {}

impl<T: Primitive + Integer> PrimitiveInteger for T {}

/// An unsigned integer, which stands for the signed one too, or a float.
pub trait Signless: Primitive {}

/// `u8` to `u64`.
pub trait Unsigned: Primitive + Integer {}

/// `u32` or `u64`.
pub trait UnsignedWord: Unsigned {}

mod sealed {
    pub trait Named {
        const NAME: &str;
    }
}

/// Calls a macro with the types of a set.
#[doc(hidden)]
#[macro_export]
macro_rules! each_type {
    ($Set:ident, $($call:tt)*) => { $crate::each_type!(@ $Set [$($call)*]); };
    (@ Primitive $call:tt) => {
        $crate::each_type!($call i8 i16 i32 i64 u8 u16 u32 u64 f16 bf16 f32 f64);
    };
    (@ PrimitiveInteger $call:tt) => { $crate::each_type!($call i8 i16 i32 i64 u8 u16 u32 u64); };
    (@ Signless $call:tt) => { $crate::each_type!($call u8 u16 u32 u64 f16 bf16 f32 f64); };
    (@ SortKey $call:tt) => { $crate::each_type!($call u8 u16 u32 u64 f32); };
    (@ Unsigned $call:tt) => { $crate::each_type!($call u8 u16 u32 u64); };
    (@ Word $call:tt) => { $crate::each_type!($call i32 i64 u32 u64 f32 f64); };
    (@ SignlessWord $call:tt) => { $crate::each_type!($call u32 u64 f32 f64); };
    (@ UnsignedWord $call:tt) => { $crate::each_type!($call u32 u64); };
    ([$($macro:ident)::+!($($argument:tt)*)] $($type:ident)*) => {
        $($macro)::+!($($argument)* $($type)*);
    };
}

macro_rules! members {
    ($Set:ident: $($type:ident)*) => { $(impl $Set for $type {})* };
}

each_type!(Signless, members!(Signless:));
each_type!(Unsigned, members!(Unsigned:));
each_type!(Word, members!(Word:));
each_type!(UnsignedWord, members!(UnsignedWord:));

macro_rules! primitives {
    ($($type:ident: $encoding:ident, $Unsigned:ident, $Signless:ident, $SortKey:ident;)*) => {$(
        impl Primitive for $type {
            type Unsigned = $Unsigned;
            type Signless = $Signless;
            type SortKey = $SortKey;
            const ENCODING: Encoding = Encoding::$encoding($Unsigned::BITS);
        }

        impl sealed::Named for $type {
            const NAME: &str = stringify!($type);
        }
    )*};
}

primitives! {
    i8: signed, u8, u8, u8;
    i16: signed, u16, u16, u16;
    i32: signed, u32, u32, u32;
    i64: signed, u64, u64, u64;
    u8: unsigned, u8, u8, u8;
    u16: unsigned, u16, u16, u16;
    u32: unsigned, u32, u32, u32;
    u64: unsigned, u64, u64, u64;
    f16: float, u16, f16, u16;
    bf16: float, u16, bf16, u16;
    f32: float, u32, f32, f32;
    f64: float, u64, f64, u64;
}
