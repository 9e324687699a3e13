//! Sums and prefix sums by key.

use warpfold::ops::Word;
use warpfold_tests::prelude::*;

use super::{assert_exact, long, near_overflow, prefix_sums, runs, samples, summable_between};
use crate::toolbox::data::between;
use crate::toolbox::{assert_no_overrun, assert_too_short};

cases! {
    runs_of_narrow_keys_are_summed for [i32, i64, u32, u64, f32, f64],
    runs_of_wide_keys_are_summed for [i32, i64, u32, u64, f32, f64],
    sums_are_exact_or_overflow for [i32, i64, u32, u64],
    bad_lengths_are_errors,
}

fn check_sums<K: Integer + Word, T: Sample + Word>(
    gpu: &Device,
    keys: &[K],
    items: &[T],
) -> Outcome {
    let (offsets, len) = (runs(keys), items.len());
    let (k, x) = (Guarded::new(gpu, keys)?, Guarded::new(gpu, items)?);
    let (mut inclusive, mut exclusive) = (Guarded::random(gpu, len)?, Guarded::random(gpu, len)?);
    gpu.run(ops::prefix_sum_by_key(k.slice(), x.slice(), inclusive.slice_mut()))?;
    gpu.run(ops::exclusive_prefix_sum_by_key(k.slice(), x.slice(), exclusive.slice_mut()))?;
    assert_exact(&inclusive, prefix_sums(&offsets, items, true));
    assert_exact(&exclusive, prefix_sums(&offsets, items, false));

    let count = offsets.len() - 1;
    let (mut distinct, mut sums) = (Guarded::random(gpu, count)?, Guarded::random(gpu, count)?);
    let result =
        gpu.run(ops::sum_by_key(k.slice(), x.slice(), distinct.slice_mut(), sums.slice_mut()))?;
    assert_exact(&sums, between(&offsets, items).map(check::total));
    if let Ok(actual) = result.get() {
        assert_eq!(actual, count as u64);
        distinct.assert_holds(between(&offsets, keys).map(|run| run[0]));
    }
    Ok(())
}

fn check_samples<K: Integer + Word, T: Sample + Word>(gpu: &Device) -> Outcome {
    let check = |keys: &Vec<K>| check_sums::<K, T>(gpu, keys, &summable_between(&runs(keys)));
    samples(gpu).iter().try_for_each(check)
}

fn runs_of_narrow_keys_are_summed<T: Sample + Word>(gpu: &Device) -> Outcome {
    check_samples::<i32, T>(gpu)
}

fn runs_of_wide_keys_are_summed<T: Sample + Word>(gpu: &Device) -> Outcome {
    check_samples::<u64, T>(gpu)?;
    check_sums(gpu, &[1i64, 1, 1 << 32 | 1, i64::MIN | 1], &[1, 2, 3, 4].map(T::of))
}

/// One run has the items far apart, so that a sum crosses tiles.
fn sums_are_exact_or_overflow<T: Integer + Word>(gpu: &Device) -> Outcome {
    for items in near_overflow::<T>() {
        check_sums(gpu, &[7u32, 7, 7], &items)?;
        check_sums(gpu, &[7u32, 8, 8], &items)?;
    }
    let mut items = vec![T::of(0); long(gpu)];
    (items[0], items[long(gpu) - 1]) = (T::GREATEST, T::of(1));
    check_sums(gpu, &vec![7u32; items.len()], &items)
}

fn bad_lengths_are_errors(gpu: &Device) -> Outcome {
    let (keys, x) = (gpu.upload(&[1, 2, 3])?, gpu.zeros::<f32>(3)?);
    let (mut distinct, mut short) = (gpu.zeros(3)?, Guarded::random(gpu, 2)?);
    let count = gpu.run(ops::sum_by_key(&keys, &x, &mut distinct, short.slice_mut()))?;
    assert_too_short(count.get(), (3, 2));
    assert_no_overrun(&mut short)?;

    let result = gpu.run(ops::sum_by_key(&keys, x.slice(1..), &mut distinct, short.slice_mut()));
    assert_fails!(result, Error::LengthMismatch { .. });
    for result in [
        gpu.run(ops::prefix_sum_by_key(&keys, &x, short.slice_mut())),
        gpu.run(ops::exclusive_prefix_sum_by_key(&keys, x.slice(1..), short.slice_mut())),
    ] {
        assert_fails!(result, Error::LengthMismatch { .. });
    }
    Ok(())
}
