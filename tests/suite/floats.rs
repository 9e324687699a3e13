//! Rounding, NaN, infinities and signed zeros.

use approx::relative_eq;
use warpfold_tests::prelude::*;

cases! {
    sums_are_close_to_an_f64_reference for floats,
    halves_are_summed_in_f32 for [f16, bf16],
    the_first_nan_is_the_extreme for floats,
    the_first_of_two_zeros_is_the_extreme for floats,
    no_row_with_the_extreme_is_skipped for floats,
    sums_propagate_nan_and_infinity for floats,
}

/// The error allowed, in roundings of the accumulator, relative to the sum of magnitudes.
const ROUNDINGS: f64 = 32.0;

/// Each prefix sum from the empty one on, by Kahan's method, with the sum of its magnitudes.
fn reference<T: Float>(items: &[T]) -> impl Iterator<Item = (f64, f64)> {
    let (mut sum, mut excess, mut magnitude) = (0.0, 0.0, 0.0);
    let prefixes = items.iter().map(move |&item| {
        let addend = item.into() - excess;
        (sum, excess) = (sum + addend, ((sum + addend) - sum) - addend);
        magnitude += f64::abs(item.into());
        (sum, magnitude)
    });
    std::iter::once((0.0, 0.0)).chain(prefixes)
}

fn is_close<T: Float>(actual: T, (sum, magnitude): (f64, f64)) -> bool {
    let accumulated = ROUNDINGS * T::Accumulator::EPSILON * magnitude;
    relative_eq!(actual.into(), sum, epsilon = accumulated, max_relative = T::EPSILON)
}

/// Checks the sum and both prefix sums of random and of constant items.
pub(crate) fn check_rounding<T: Float>(gpu: &Device, len: usize) -> Outcome {
    for items in [random(len), vec![T::round(0.01); len]] {
        let (input, mut output) = (gpu.upload(&items)?, gpu.zeros(len)?);
        let (actual, expected) = (gpu.run(ops::sum(&input))?.get()?, reference(&items).last());
        assert!(is_close(actual, expected.unwrap()), "sum of {len}: {actual:?}, not {expected:?}");

        for scan in Scan::<T>::exact() {
            gpu.run((scan.job)(input.slice(..), output.slice_mut(..)))?;
            let expected = reference(&items).skip(usize::from(!scan.exclusive));
            let mut outputs = output.to_vec()?.into_iter().zip(expected).enumerate();
            let wrong = outputs.find(|&(_, (actual, expected))| !is_close(actual, expected));
            assert_eq!(wrong, None, "{scan} of {len} items");
        }
    }
    Ok(())
}

fn sums_are_close_to_an_f64_reference<T: Float>(gpu: &Device) -> Outcome {
    sizes::edges::<T>().into_iter().try_for_each(|len| check_rounding::<T>(gpu, len))
}

fn halves_are_summed_in_f32<T: Float<Accumulator = f32>>(gpu: &Device) -> Outcome {
    let mut ones = gpu.upload(&[T::of(1); 5001])?;
    assert_eq!(gpu.run(ops::sum(&ones))?.get()?, 5001.0);
    gpu.run(ops::prefix_sum_in_place(&mut ones))?;
    assert_eq!(ones.to_vec()?[5000], T::of(5001));
    Ok(())
}

fn placements<T: Float>(pattern: &[f64], filler: f64) -> impl Iterator<Item = Vec<T>> {
    sizes::placements(&Vec::from_iter(pattern.iter().copied().map(T::round)), T::round(filler))
}

fn the_first_nan_is_the_extreme<T: Float>(gpu: &Device) -> Outcome {
    placements::<T>(&[1.0, f64::NAN, 5.0, -f64::NAN], 3.0)
        .try_for_each(|items| check::extremes(gpu, &gpu.upload(&items)?, &items))
}

fn the_first_of_two_zeros_is_the_extreme<T: Float>(gpu: &Device) -> Outcome {
    placements::<T>(&[0.0, -0.0], 1.0)
        .chain(placements(&[-0.0, 0.0], -1.0))
        .try_for_each(|items| check::extremes(gpu, &gpu.upload(&items)?, &items))
}

/// Once a warp has full batches, it skips the rows that cannot change its extreme.
fn no_row_with_the_extreme_is_skipped<T: Float>(gpu: &Device) -> Outcome {
    let rare = [[0.0, -0.0], [f64::NAN, -f64::NAN], [0.25, 9.0], [-9.0, f64::INFINITY]];
    for len in [8192, 16_384, repeats(gpu, 5_000_001, 0)] {
        for (signs, pair) in [[1.0; 2], [-1.0; 2], [1.0, -1.0]]
            .into_iter()
            .flat_map(|signs| rare.map(|pair| (signs, pair)))
        {
            let common = |_| T::round(signs[fastrand::usize(..2)] * (1.0 + fastrand::f64()));
            let mut items = Vec::from_iter((0..len).map(common));
            for value in pair.into_iter().take(len) {
                items[fastrand::usize(..len)] = T::round(value);
            }
            check::extremes(gpu, &gpu.upload(&items)?, &items)?;
        }
    }
    Ok(())
}

fn sums_propagate_nan_and_infinity<T: Float>(gpu: &Device) -> Outcome {
    for items in placements::<T>(&[f64::INFINITY, 1.0, f64::NEG_INFINITY], 0.0) {
        let mut buffer = gpu.upload(&items)?;
        assert!(gpu.run(ops::sum(&buffer))?.get()?.into().is_nan());
        gpu.run(ops::prefix_sum_in_place(&mut buffer))?;
        let mut expected = 0.0;
        for (index, (actual, item)) in buffer.to_vec()?.into_iter().zip(items).enumerate() {
            expected += item.into();
            let agrees = actual.into() == expected || (actual.into().is_nan() && expected.is_nan());
            assert!(agrees, "prefix {index} is {actual:?}, not {expected}");
        }
    }
    Ok(())
}
