//! Items of every kind and size, through each algorithm.

use plans::{Combine, Padded};
use warpfold_tests::prelude::*;

use super::prefixes;

cases! {
    booleans,
    integers_of_128_bits,
    arrays_of_3_bytes,
    arrays_of_12_bytes,
    padded_structs_of_32_bytes,
    arrays_of_33_bytes,
    arrays_of_1024_bytes,
    sums_of_128_bits_are_exact_or_an_error,
    tuples_and_options_pass_between_threads,
}

#[gpu(T = [bool, u128, [u8; 3], [u32; 3], Padded, [u8; 33], [u32; 256]])]
mod plans {
    #[derive(Clone, Copy, Debug, PartialEq, Element)]
    #[repr(C, align(32))]
    pub(crate) struct Padded {
        pub(crate) flag: bool,
        pub(crate) words: [u32; 3],
        pub(crate) bytes: [u8; 3],
    }

    /// An associative operation that every bit of both operands affects.
    pub(crate) trait Combine: Element {
        fn combine(self, right: Self) -> Self;
    }

    impl Combine for bool {
        fn combine(self, right: Self) -> Self {
            self ^ right
        }
    }

    impl Combine for u128 {
        fn combine(self, right: Self) -> Self {
            self.wrapping_add(right)
        }
    }

    // Fields add up, and the last also gains a product that tells the operands apart.
    macro_rules! arrays {
        ($($type:ty),*) => {$(
            impl<const N: usize> Combine for [$type; N] {
                fn combine(self, right: Self) -> Self {
                    let mut sums: Self = core::array::from_fn(|i| self[i].wrapping_add(right[i]));
                    sums[N - 1] = sums[N - 1].wrapping_add(self[0].wrapping_mul(right[1]));
                    sums
                }
            }
        )*};
    }

    arrays!(u8, u32);

    impl Combine for Padded {
        fn combine(self, right: Self) -> Self {
            Self {
                flag: self.flag.combine(right.flag),
                words: self.words.combine(right.words),
                bytes: self.bytes.combine(right.bytes),
            }
        }
    }

    pub(crate) fn reduce<T: Combine>(x: In<T>) -> impl Plan<Output = Option<T>> {
        x.reduce(T::combine)
    }

    pub(crate) fn scan<T: Combine>(x: In<T>, out: Out<T>) -> impl Plan<Output = ()> {
        x.scan(T::combine).write(out)
    }

    pub(crate) fn append<T: Combine>(x: InOut<T>, right: T) -> impl Plan<Output = ()> {
        x.update(move |item| item.combine(right))
    }

    pub(crate) fn sum(x: In<i128>) -> impl Plan<Output = i128> {
        x.sum()
    }

    /// The least item, the last odd one, and whether there is a zero, with the sum.
    pub(crate) type Summary = (u8, Option<u8>, (bool, u64));

    pub(crate) fn summary_of(x: u8) -> Summary {
        (x, (x % 2 == 1).then_some(x), (x == 0, x.into()))
    }

    pub(crate) fn merge(a: Summary, b: Summary) -> Summary {
        (a.0.min(b.0), b.1.or(a.1), (a.2.0 | b.2.0, a.2.1 + b.2.1))
    }

    pub(crate) fn summarize(x: In<u8>) -> impl Plan<Output = Option<Summary>> {
        x.map(summary_of).reduce(merge)
    }
}

impl Arbitrary for Padded {
    fn arbitrary() -> Self {
        Self {
            flag: fastrand::bool(),
            words: Arbitrary::arbitrary(),
            bytes: Arbitrary::arbitrary(),
        }
    }
}

macro_rules! through_each_algorithm {
    ($($test:ident: $type:ty, $bytes:literal;)*) => {$(
        fn $test(gpu: &Device) -> Outcome {
            const { assert!(size_of::<$type>() == $bytes) }
            for len in sizes::lengths::<$type>(gpu) {
                let mut x = Guarded::<$type>::random(gpu, len)?;
                let total = gpu.run(plans::reduce(x.slice()))?.get()?;
                assert_eq!(total, x.iter().reduce(Combine::combine), "reduce of {len}");

                let mut out = Guarded::random(gpu, len)?;
                gpu.run(plans::scan(x.slice(), out.slice_mut()))?;
                out.assert_holds(prefixes(None, x.iter(), Combine::combine));

                let right = <$type>::arbitrary();
                gpu.run(plans::append(x.slice_mut(), right))?;
                x.assert_holds(x.iter().map(|item| item.combine(right)));
            }
            Ok(())
        }
    )*};
}

through_each_algorithm! {
    booleans: bool, 1;
    integers_of_128_bits: u128, 16;
    arrays_of_3_bytes: [u8; 3], 3;
    arrays_of_12_bytes: [u32; 3], 12;
    padded_structs_of_32_bytes: Padded, 32;
    arrays_of_33_bytes: [u8; 33], 33;
    arrays_of_1024_bytes: [u32; 256], 1024;
}

fn sums_of_128_bits_are_exact_or_an_error(gpu: &Device) -> Outcome {
    for len in [1, 33, sizes::ragged::<i128>()] {
        let items = [vec![i128::MAX; len], vec![-i128::MAX; len], vec![-1 << 100]].concat();
        let x = gpu.upload(&items)?;
        assert_eq!(gpu.run(plans::sum(&x))?.get()?, -1 << 100);
        assert_fails!(gpu.run(plans::sum(x.slice(len..)))?.get(), Error::Overflow);
    }
    Ok(())
}

fn tuples_and_options_pass_between_threads(gpu: &Device) -> Outcome {
    for len in sizes::lengths::<u8>(gpu) {
        let x = Guarded::random(gpu, len)?;
        let expected = x.iter().map(plans::summary_of).reduce(plans::merge);
        assert_eq!(gpu.run(plans::summarize(x.slice()))?.get()?, expected, "of {len}");
    }
    Ok(())
}
