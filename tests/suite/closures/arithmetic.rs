//! Closures compute what the same code computes on the CPU, and fail at the same line.

use warpfold_tests::prelude::*;

cases! {
    every_operation_gives_the_bits_of_the_cpu,
    a_panic_names_its_file_and_line,
}

#[gpu]
mod operations {
    /// A result as bits. All NaNs are one, since Rust promises neither their sign nor their payload.
    trait Bits {
        fn bits(self) -> u128;
    }

    macro_rules! bits {
        ($($type:ty),* => |$x:ident| $bits:expr) => {$(
            impl Bits for $type {
                fn bits(self) -> u128 {
                    let $x = self;
                    $bits
                }
            }
        )*};
    }

    bits!(bool, u8, u16, u32, u64 => |x| u128::from(x));
    bits!(u128 => |x| x);
    bits!(i8, i16, i32, i64, i128 => |x| x as u128);
    bits!(f32, f64 => |x| if x.is_nan() { 1 << 64 } else { x.to_bits().into() });

    impl<T: Bits> Bits for Option<T> {
        fn bits(self) -> u128 {
            self.map_or(0xdead_beef << 80, T::bits)
        }
    }

    /// Defines `NAMES`, and `evaluate`, which takes an index into it.
    macro_rules! operations {
        ($(for [$($type:ty),*] $read:tt $list:tt)*) => {
            pub(crate) const NAMES: &[&[&str]] = &[$($(operations!(@names $type, $list)),*),*];

            #[inline(never)]
            #[allow(clippy::unnecessary_cast)]
            pub(crate) fn evaluate(group: usize, index: usize, operands: [u128; 2]) -> u128 {
                let mut groups = 0..;
                $($(if groups.next() == Some(group) {
                    operations!(@group $type, $read, $list, index, operands);
                })*)*
                unreachable!()
            }
        };
        (@names $type:ty, { $($expression:expr;)* }) => {
            &[$(concat!(stringify!($type), ": ", stringify!($expression))),*]
        };
        (@group $type:ty, (|$a:ident, $b:ident: $T:ident| $read:expr), { $($expression:expr;)* },
            $index:ident, $operands:ident) => {
            type $T = $type;
            let [$a, $b]: [$T; 2] = [$read($operands[0]), $read($operands[1])];
            let mut indices = 0..;
            $(if indices.next() == Some($index) {
                return Bits::bits($expression);
            })*
        };
    }

    operations! {
        for [i8, i16, i32, i64, i128, u8, u16, u32, u64, u128] (|a, b: T| |bits| bits as T) {
            a.checked_add(b); a.checked_sub(b); a.checked_mul(b); a.wrapping_mul(b);
            a.checked_div(b); a.checked_rem(b); a.checked_rem_euclid(b); a / 7; a % 10;
            a.saturating_add(b); a.saturating_sub(b); a.saturating_mul(b); a.abs_diff(b);
            a.wrapping_shl(b as u32); a.wrapping_shr(b as u32); a.checked_shl(b as u8 as u32);
            a.rotate_left(b as u32); a.rotate_right(b as u32); a.swap_bytes(); a.reverse_bits();
            a.leading_zeros(); a.trailing_zeros(); a.count_ones(); a.checked_ilog10();
            a.wrapping_pow(b as u32 % 9); a.min(b); a.max(b); a.cmp(&b) as i8;
            a as f32; a as f64;
            a.to_le_bytes()[..b as usize % (size_of::<T>() + 1)].cmp(&b.to_le_bytes()) as i8;
        }
        for [f32, f64] (|a, b: T| |bits| T::from_bits(bits as _)) {
            a + b; a * b + a; a / b; a % b; a % 360.0; a % 1.0; a.rem_euclid(b); a.div_euclid(b);
            a.sqrt(); a.mul_add(b, a); a.floor(); a.ceil(); a.trunc(); a.round(); a.fract();
            a.round_ties_even(); a.abs(); a.copysign(b); a.signum(); a.recip();
            // Rust lets `min` and `max` return either of two zeros, and NaN for a signaling NaN.
            (a * 1.5).min(b * 1.5) + 0.0; (a * 1.5).max(b * 1.5) + 0.0;
            a < b; a == b; a.total_cmp(&b) as i8; a.is_normal(); a.is_finite();
            a as i8; a as i16; a as i32; a as i64; a as i128; a as f32; a as f64;
            a as u8; a as u16; a as u32; a as u64; a as u128;
        }
    }

    pub(crate) fn apply(
        group: usize,
        index: usize,
        operands: In<[u128; 2]>,
        results: Out<u128>,
    ) -> impl Plan<Output = ()> {
        operands.map(move |operands| evaluate(group, index, operands)).write(results)
    }
}

/// Every pair of some edge values, read as any type, and pairs of random numbers of every length.
fn operands() -> Vec<[u128; 2]> {
    let powers = [0, 7, 8, 15, 31, 63, 64, 127].map(|exponent| 1u128 << exponent);
    let integers = powers.into_iter().flat_map(|power| [power, power - 1, power.wrapping_neg()]);
    let floats = [0.5, 2.5, 256.0, 1e-40, 1e-310, 3e9, 1e19, 2e38, 1e300, f64::INFINITY, f64::NAN];
    let floats = floats.into_iter().flat_map(|x| [x, -x]);
    let floats = floats.flat_map(|x| [x.to_bits().into(), (x as f32).to_bits().into()]);
    let edges: Vec<u128> = integers.chain(floats).collect();
    let random = || fastrand::u128(..) >> fastrand::u32(..128);
    let pairs = edges.iter().flat_map(|&a| edges.iter().map(move |&b| [a, b]));
    pairs.chain((0..1000).map(|_| [random(), random()])).collect()
}

fn every_operation_gives_the_bits_of_the_cpu(gpu: &Device) -> Outcome {
    let mut operands = operands();
    if gpu.is_slow() {
        // The simulator's arithmetic is the CPU's own, and no sanitizer looks at it.
        operands.truncate(40);
    }
    let (input, mut output) = (gpu.upload(&operands)?, gpu.zeros(operands.len())?);
    let mut differences = Vec::new();
    for (group, names) in operations::NAMES.iter().enumerate() {
        for (index, name) in names.iter().enumerate() {
            gpu.run(operations::apply(group, index, &input, &mut output))?;
            differences.extend(operands.iter().zip(output.to_vec()?).find_map(
                |(&pair, actual)| {
                    let expected = operations::evaluate(group, index, pair);
                    (actual != expected)
                        .then(|| format!("{name} of {pair:x?}: {actual:x}, not {expected:x}"))
                },
            ));
        }
    }
    assert!(differences.is_empty(), "{differences:#?}");
    Ok(())
}

fn a_panic_names_its_file_and_line(gpu: &Device) -> Outcome {
    const START: u32 = line!();
    #[gpu]
    fn quotients(x: In<i32>, table: In<i32>) -> impl Plan<Output = i64> {
        x.map(move |v| {
            assert_ne!(v, 7);
            let quotient = 100 / v;
            quotient + table[v as usize]
        })
        .sum()
    }

    let table = gpu.zeros::<i32>(4)?;
    for (bad, offset) in [(7, 4), (0, 5), (4, 6)] {
        let result = gpu.run(quotients(&gpu.upload(&[1, bad, 2])?, &table))?.get();
        let Err(Error::Panic { file, line, .. }) = result else { panic!("{bad} gave {result:?}") };
        assert_eq!((file.as_str(), line), (file!(), START + offset));
    }
    Ok(())
}
