//! The plans that ship compiled, as the host crate's `ops`.

use core::marker::PhantomData;

use crate::entry::Program;
use crate::op::{Integer, Number, Summand};
use crate::prelude::*;

/// A [`Program`] whose kernel is in the bundle, as `FAMILY_ELEMENT` in the module `FAMILY`.
pub trait Builtin: Program {
    /// The operation.
    const FAMILY: &str;
    /// The element type.
    const ELEMENT: &str;
}

/// A type that the built-in operations take: `i8` to `i64`, `u8` to `u64`, `f16`, `bf16`, `f32` or
/// `f64`.
#[diagnostic::on_unimplemented(
    message = "the built-in operations do not take `{Self}`",
    note = "they take integers and floats of up to 64 bits; for other types write a `#[gpu]` function"
)]
pub trait Primitive: Number + Summand + sealed::Named {}

mod sealed {
    pub trait Named {
        const NAME: &str;
    }
}

/// Calls a macro with each type that has a bound.
#[doc(hidden)]
#[macro_export]
macro_rules! each_primitive {
    (Integer, $($macro:ident)::+!($($argument:tt)*)) => {
        $($macro)::+!($($argument)* i8 i16 i32 i64 u8 u16 u32 u64);
    };
    (Number, $($macro:ident)::+!($($argument:tt)*)) => {
        $crate::each_primitive!(Integer, $($macro)::+!($($argument)*));
        $($macro)::+!($($argument)* f16 bf16 f32 f64);
    };
}

macro_rules! primitives {
    ($($type:ident)*) => {$(
        impl Primitive for $type {}

        impl sealed::Named for $type {
            const NAME: &str = stringify!($type);
        }
    )*};
}

each_primitive!(Number, primitives!());

macro_rules! pairs {
    () => { () };
    ($first:tt $(, $rest:tt)*) => { ($first, pairs!($($rest),*)) };
}

macro_rules! builtins {
    ($($family:ident = $Program:ident<$Bound:ident>
        |$($argument:ident: $Param:ty),*| -> $Output:ty $plan:block)*) => {
        /// The name of each operation.
        pub const FAMILIES: &[&str] = &[$(stringify!($family)),*];

        $(
            #[doc = concat!("The program of `ops::", stringify!($family), "`.")]
            pub struct $Program<T>(PhantomData<T>);

            impl<T: Primitive + $Bound> Program for $Program<T> {
                type Args<'a> = pairs!($($Param),*);
                type Output = $Output;

                #[inline(always)]
                fn plan<'a>(pairs!($($argument),*): Self::Args<'a>) -> impl Plan<Output = $Output> {
                    $plan
                }
            }

            impl<T: Primitive + $Bound> Builtin for $Program<T> {
                const FAMILY: &str = stringify!($family);
                const ELEMENT: &str = T::NAME;
            }
        )*

        /// Calls a macro with the name of each operation.
        #[doc(hidden)]
        #[macro_export]
        macro_rules! each_family {
            ($macro:ident) => { $macro!($($family)*) };
        }

        /// Defines the kernels of one of the [`FAMILIES`], in a crate that is compiled to PTX.
        #[macro_export]
        macro_rules! export_builtins {
            $(($family) => {
                use warpfold_kernels::prelude::{bf16, f16};
                warpfold_kernels::each_primitive!(
                    $Bound,
                    warpfold_kernels::export_instances!($family $Program:)
                );
            };)*
        }
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! export_instances {
    ($family:ident $Program:ident: $($type:ident)*) => {$(
        $crate::export_kernel!(
            concat!(stringify!($family), "_", stringify!($type)),
            $crate::builtin::$Program<$type>
        );
    )*};
}

builtins! {
    sum = Sum<Number> |x: In<'a, T>| -> T::Total { x.sum() }
    wrapping_sum = WrappingSum<Integer> |x: In<'a, T>| -> T { x.wrapping_sum() }
    min = Min<Number> |x: In<'a, T>| -> Option<T> { x.min() }
    max = Max<Number> |x: In<'a, T>| -> Option<T> { x.max() }
    argmin = ArgMin<Number> |x: In<'a, T>| -> Option<(u64, T)> { x.argmin() }
    argmax = ArgMax<Number> |x: In<'a, T>| -> Option<(u64, T)> { x.argmax() }

    prefix_sum = PrefixSum<Number>
    |x: In<'a, T>, out: Out<'a, T>, init: Val<T>| -> () {
        x.prefix_sum().init(init).write(out)
    }
    exclusive_prefix_sum = ExclusivePrefixSum<Number>
    |x: In<'a, T>, out: Out<'a, T>, init: Val<T>| -> () {
        x.exclusive_prefix_sum().init(init).write(out)
    }
    wrapping_prefix_sum = WrappingPrefixSum<Integer>
    |x: In<'a, T>, out: Out<'a, T>, init: Val<T>| -> () {
        x.wrapping_prefix_sum().init(init).write(out)
    }
    wrapping_exclusive_prefix_sum = WrappingExclusivePrefixSum<Integer>
    |x: In<'a, T>, out: Out<'a, T>, init: Val<T>| -> () {
        x.wrapping_exclusive_prefix_sum().init(init).write(out)
    }
}
