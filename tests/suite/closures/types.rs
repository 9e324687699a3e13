//! Reduce, sum and the extremes over numbers, vectors and a struct, from 1 to 5,000,000 items.
//!
//! The sums and extremes of numbers are built in, and tested in `reduce` and `stress`.

use plans::{Addend, Version};
use warpfold_tests::prelude::*;

cases! {
    numbers for [u8, i8, i16, u16, i32, i64, f16, bf16],
    vectors_of_3_bytes,
    vectors_of_32_bytes,
    a_struct_in_lexicographic_order,
}

#[gpu(T = [[u8; 3], [i64; 4], Version])]
mod plans {
    #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Element)]
    #[repr(C)]
    pub(crate) struct Version {
        pub(crate) major: u8,
        pub(crate) minor: i32,
    }

    pub(crate) trait Addend: Element {
        type Total: Element;

        fn widen(self) -> Self::Total;
        fn add(left: Self::Total, right: Self::Total) -> Self::Total;
    }

    macro_rules! addends {
        ($($($type:ty),* => $total:ty: $add:expr;)*) => {$($(
            impl Addend for $type {
                type Total = $total;

                fn widen(self) -> $total {
                    self.into()
                }

                fn add(left: $total, right: $total) -> $total {
                    $add(left, right)
                }
            }
        )*)*};
    }

    addends! {
        u8 => u8: u8::wrapping_add;
        i16 => i16: i16::wrapping_add;
        u16 => u16: u16::wrapping_add;
        i8, i32 => i32: i32::wrapping_add;
        i64 => i64: i64::wrapping_add;
        f16, bf16 => f32: core::ops::Add::add;
        Version => Version: |left: Version, right: Version| Version {
            major: left.major.wrapping_add(right.major),
            minor: left.minor.wrapping_add(right.minor),
        };
    }

    impl<T: Addend<Total = T>, const N: usize> Addend for [T; N] {
        type Total = Self;

        fn widen(self) -> Self {
            self
        }

        fn add(left: Self, right: Self) -> Self {
            core::array::from_fn(|field| T::add(left[field], right[field]))
        }
    }

    #[gpu(T = [u8, i8, i16, u16, i32, i64, f16, bf16, [u8; 3], [i64; 4], Version])]
    pub(crate) fn add_up<T: Addend>(x: In<T>) -> impl Plan<Output = Option<T::Total>> {
        x.map(T::widen).reduce(T::add)
    }

    pub(crate) fn sum_bytes(x: In<[u8; 3]>) -> impl Plan<Output = [u64; 3]> {
        x.sum()
    }

    pub(crate) fn sum_words(x: In<[i64; 4]>) -> impl Plan<Output = [i64; 4]> {
        x.sum()
    }

    pub(crate) fn min<T: Element + Ord>(x: In<T>) -> impl Plan<Output = Option<T>> {
        x.min()
    }

    pub(crate) fn max<T: Element + Ord>(x: In<T>) -> impl Plan<Output = Option<T>> {
        x.max()
    }

    pub(crate) fn argmin<T: Element + Ord>(x: In<T>) -> impl Plan<Output = Option<(u64, T)>> {
        x.argmin()
    }

    pub(crate) fn argmax<T: Element + Ord>(x: In<T>) -> impl Plan<Output = Option<(u64, T)>> {
        x.argmax()
    }
}

impl Arbitrary for Version {
    fn arbitrary() -> Self {
        Self { major: fastrand::u8(..), minor: fastrand::i32(-9..9) }
    }
}

fn lengths<T>() -> impl Iterator<Item = usize> {
    sizes::edges::<T>().into_iter().chain((!is_brief()).then_some(LARGE))
}

/// Runs a generic job on a listed type. A caller cannot itself be generic over those.
macro_rules! check_reduce {
    ($gpu:expr, $x:expr) => {
        let total = $gpu.run(plans::add_up($x.slice()))?.get()?;
        assert_eq!(total, added_up($x.items()), "reduce of {}", $x.items().len());
    };
}

macro_rules! check_extremes {
    ($gpu:expr, $x:expr) => {
        let (slice, len) = ($x.slice(), $x.items().len());
        let least = (0..).zip($x.iter()).min_by(|a, b| a.1.cmp(&b.1));
        let greatest = (0..).zip($x.iter()).min_by(|a, b| b.1.cmp(&a.1));
        assert_eq!($gpu.run(plans::min(slice))?.get()?, $x.iter().min(), "min of {len}");
        assert_eq!($gpu.run(plans::max(slice))?.get()?, $x.iter().max(), "max of {len}");
        assert_eq!($gpu.run(plans::argmin(slice))?.get()?, least, "argmin of {len}");
        assert_eq!($gpu.run(plans::argmax(slice))?.get()?, greatest, "argmax of {len}");
    };
}

fn added_up<T: Addend>(items: &[T]) -> Option<T::Total> {
    items.iter().map(|item| item.widen()).reduce(T::add)
}

trait Number: Sample {
    fn check_reduce(gpu: &Device, x: &Guarded<Self>) -> Outcome;
}

macro_rules! numbers {
    ($($type:ty),*) => {$(
        impl Number for $type {
            fn check_reduce(gpu: &Device, x: &Guarded<Self>) -> Outcome {
                check_reduce!(gpu, x);
                Ok(())
            }
        }
    )*};
}

numbers!(u8, i8, i16, u16, i32, i64, f16, bf16);

fn numbers<T: Number>(gpu: &Device) -> Outcome {
    for len in lengths::<T>() {
        T::check_reduce(gpu, &Guarded::new(gpu, &T::summable(len))?)?;
    }
    Ok(())
}

fn vectors_of_3_bytes(gpu: &Device) -> Outcome {
    for len in lengths::<[u8; 3]>() {
        let x = Guarded::<[u8; 3]>::random(gpu, len)?;
        let sums = [0, 1, 2].map(|field| x.iter().map(|item| u64::from(item[field])).sum());
        assert_eq!(gpu.run(plans::sum_bytes(x.slice()))?.get()?, sums, "sum of {len}");
        check_reduce!(gpu, x);
        check_extremes!(gpu, x);
    }
    Ok(())
}

fn vectors_of_32_bytes(gpu: &Device) -> Outcome {
    for len in lengths::<[i64; 4]>() {
        // Few values in the first fields, so that the later ones decide.
        let item = |_| [63, 62, 61, 24].map(|shift| i64::random() >> shift);
        let x = Guarded::new(gpu, &Vec::from_iter((0..len).map(item)))?;
        let sums = added_up(x.items()).unwrap_or_default();
        assert_eq!(gpu.run(plans::sum_words(x.slice()))?.get()?, sums, "sum of {len}");
        check_reduce!(gpu, x);
        check_extremes!(gpu, x);
    }
    Ok(())
}

fn a_struct_in_lexicographic_order(gpu: &Device) -> Outcome {
    for len in lengths::<Version>() {
        let x = Guarded::<Version>::random(gpu, len)?;
        check_reduce!(gpu, x);
        check_extremes!(gpu, x);
    }
    Ok(())
}
