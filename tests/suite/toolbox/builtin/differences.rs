//! Adjacent differences.

use warpfold::ops::Word;
use warpfold_tests::prelude::*;

use super::{assert_exact, long, near_overflow, samples};

cases! {
    differences_undo_a_prefix_sum for [i32, i64, u32, u64, f32, f64],
    integers_are_exact_or_wrap for [i32, i64, u32, u64],
    unequal_lengths_are_errors,
}

fn differences_undo_a_prefix_sum<T: Sample + Word>(gpu: &Device) -> Outcome {
    for len in [0, 1, 33, long(gpu)] {
        let items = T::summable(len);
        let sums: Vec<_> =
            super::prefix_sums(&[0, len], &items, true).into_iter().map(T::of).collect();
        let (x, mut out) = (Guarded::new(gpu, &sums)?, Guarded::random(gpu, len)?);
        gpu.run(ops::adjacent_difference(x.slice(), out.slice_mut()))?;
        out.assert_holds(items);
    }
    Ok(())
}

fn integers_are_exact_or_wrap<T: Integer + Word>(gpu: &Device) -> Outcome {
    for items in samples::<T>(gpu).into_iter().chain(near_overflow().into_iter().map(Vec::from)) {
        let previous = [0].into_iter().chain(items.iter().map(|item| item.whole()));
        let expected = items.iter().zip(previous).map(|(item, previous)| item.whole() - previous);
        let (x, mut out) = (Guarded::new(gpu, &items)?, Guarded::random(gpu, items.len())?);
        gpu.run(ops::wrapping_adjacent_difference(x.slice(), out.slice_mut()))?;
        out.assert_holds(expected.clone().map(T::of));
        gpu.run(ops::adjacent_difference(x.slice(), out.slice_mut()))?;
        assert_exact(&out, expected);
    }
    Ok(())
}

fn unequal_lengths_are_errors(gpu: &Device) -> Outcome {
    let (x, mut out) = (gpu.zeros::<i32>(9)?, gpu.zeros(8)?);
    assert_fails!(gpu.run(ops::adjacent_difference(&x, &mut out)), Error::LengthMismatch { .. });
    let result = gpu.run(ops::wrapping_adjacent_difference(&x, &mut out));
    assert_fails!(result, Error::LengthMismatch { .. });
    Ok(())
}
