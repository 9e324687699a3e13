//! Sorts and searches, against the stable sort and the binary search of `std`.

use std::cmp::Ordering;
use std::ops::Range;

use warpfold::ops::{Sort, Word};
use warpfold_tests::prelude::*;

use super::{long, odd_floats, picks, samples, total_order};

cases! {
    keys_are_sorted for all,
    pairs_are_sorted_stably for [u8, i16, u32, f32, i64],
    argsort_is_stable for [i8, f16, i32, f32, f64],
    floats_are_in_total_order for floats,
    only_the_chosen_bits_are_compared for [u8, i32],
    needles_are_found for all,
    the_callers_scratch_will_do,
    bad_arguments_are_errors,
    indices_must_fit_their_type,
}

fn directed(sort: Sort<'_>, down: bool) -> Sort<'_> {
    if down { sort.descending() } else { sort }
}

/// The indices of the keys once sorted. Equal keys keep their order in both directions.
fn order<K>(keys: &[K], down: bool, compare: impl Fn(&K, &K) -> Ordering) -> Vec<usize> {
    let mut order = Vec::from_iter(0..keys.len());
    order.sort_by(
        |&a, &b| if down { compare(&keys[b], &keys[a]) } else { compare(&keys[a], &keys[b]) },
    );
    order
}

fn gathered<T: Copy>(items: &[T], order: &[usize]) -> Vec<T> {
    order.iter().map(|&index| items[index]).collect()
}

fn keys_are_sorted<K: Sample>(gpu: &Device) -> Outcome {
    for items in samples::<K>(gpu) {
        let (mut keys, mut out) = (Guarded::new(gpu, &items)?, Guarded::random(gpu, items.len())?);
        let down = fastrand::bool();
        gpu.run(directed(ops::sort(keys.slice(), out.slice_mut()), down))?;
        out.assert_holds(gathered(&items, &order(&items, down, total_order)));
        keys.assert_holds(keys.iter());
        gpu.run(directed(ops::sort_in_place(keys.slice_mut()), !down))?;
        keys.assert_holds(gathered(&items, &order(&items, !down, total_order)));
    }
    Ok(())
}

fn pairs_are_sorted_stably<K: Sample>(gpu: &Device) -> Outcome {
    fn check<K: Sample, V: Sample + Word>(gpu: &Device, items: &[K], in_place: bool) -> Outcome {
        let (len, down) = (items.len(), fastrand::bool());
        let (mut keys, mut values) = (Guarded::new(gpu, items)?, Guarded::<V>::random(gpu, len)?);
        let order = order(items, down, total_order);
        let (sorted_keys, sorted_values) =
            (gathered(items, &order), gathered(values.items(), &order));
        if in_place {
            gpu.run(directed(
                ops::sort_pairs_in_place(keys.slice_mut(), values.slice_mut()),
                down,
            ))?;
        } else {
            let (mut k, mut v) = (Guarded::random(gpu, len)?, Guarded::random(gpu, len)?);
            let sort = ops::sort_pairs(keys.slice(), values.slice(), k.slice_mut(), v.slice_mut());
            gpu.run(directed(sort, down))?;
            keys.assert_holds(keys.iter());
            values.assert_holds(values.iter());
            (keys, values) = (k, v);
        }
        keys.assert_holds(sorted_keys);
        values.assert_holds(sorted_values);
        Ok(())
    }
    for (items, in_place) in samples::<K>(gpu).into_iter().zip([false, true].repeat(3)) {
        check::<K, f32>(gpu, &items, in_place)?;
        check::<K, i64>(gpu, &items, !in_place)?;
    }
    Ok(())
}

fn check_argsort<K: Sample, I: Integer + Word>(
    gpu: &Device,
    items: &[K],
    bits: Range<u32>,
    compare: impl Fn(&K, &K) -> Ordering,
) -> Outcome {
    let (keys, down) = (Guarded::new(gpu, items)?, fastrand::bool());
    let (mut indices, mut out) = (Guarded::<I>::random(gpu, items.len())?, gpu.zeros(items.len())?);
    gpu.run(directed(ops::argsort(keys.slice(), indices.slice_mut(), &mut out), down).bits(bits))?;
    let order = order(items, down, compare);
    indices.assert_holds(order.iter().map(|&index| I::of(index as i128)));
    assert_same(&out.to_vec()?, &gathered(items, &order), "the sorted keys");
    Ok(())
}

fn all_bits<K>() -> Range<u32> {
    0..8 * size_of::<K>() as u32
}

fn argsort_is_stable<K: Sample>(gpu: &Device) -> Outcome {
    for items in samples::<K>(gpu) {
        check_argsort::<K, u32>(gpu, &items, all_bits::<K>(), total_order)?;
        check_argsort::<K, i64>(gpu, &items, all_bits::<K>(), total_order)?;
    }
    Ok(())
}

fn floats_are_in_total_order<K: Float>(gpu: &Device) -> Outcome {
    let compare = |&a: &K, &b: &K| f64::total_cmp(&a.into(), &b.into());
    let mut items = odd_floats::<K>(300);
    check_argsort::<K, u32>(gpu, &items, all_bits::<K>(), compare)?;
    let mut keys = gpu.upload(&items)?;
    gpu.run(ops::sort_in_place(&mut keys))?;
    items.sort_by(compare);
    assert_same(&keys.to_vec()?, &items, "the sorted keys");
    check_bounds(gpu, &items, &odd_floats(50), compare)
}

/// An integer's rank is its distance from the least.
fn only_the_chosen_bits_are_compared<K: Integer>(gpu: &Device) -> Outcome {
    let end = all_bits::<K>().end;
    for (len, bits) in
        [(700, 0..0), (700, 1..6), (long(gpu), end - 3..end), (long(gpu), 2..end - 1)]
    {
        let key = |key: &K| ((key.whole() - K::LEAST.whole()) % (1 << bits.end)) >> bits.start;
        let (items, compare) = (random::<K>(len), |a: &K, b: &K| key(a).cmp(&key(b)));
        check_argsort::<K, u32>(gpu, &items, bits.clone(), compare)?;
        let (mut keys, mut out) = (Guarded::new(gpu, &items)?, Guarded::random(gpu, len)?);
        gpu.run(ops::sort(keys.slice(), out.slice_mut()).bits(bits.clone()))?;
        gpu.run(ops::sort_in_place(keys.slice_mut()).bits(bits.clone()))?;
        for output in [keys, out] {
            output.assert_holds(gathered(&items, &order(&items, false, compare)));
        }
    }
    Ok(())
}

fn check_bounds<T: Sample>(
    gpu: &Device,
    sorted: &[T],
    needles: &[T],
    compare: impl Fn(&T, &T) -> Ordering,
) -> Outcome {
    let (table, x) = (Guarded::new(gpu, sorted)?, Guarded::new(gpu, needles)?);
    let (mut lower, mut upper) =
        (Guarded::random(gpu, needles.len())?, Guarded::random(gpu, needles.len())?);
    gpu.run(ops::lower_bounds(table.slice(), x.slice(), lower.slice_mut()))?;
    gpu.run(ops::upper_bounds(table.slice(), x.slice(), upper.slice_mut()))?;
    for (output, last) in [(lower, Ordering::Less), (upper, Ordering::Equal)] {
        let bound = |needle| sorted.partition_point(|at| compare(at, needle) <= last) as u64;
        output.assert_holds(needles.iter().map(bound));
    }
    Ok(())
}

fn needles_are_found<T: Sample>(gpu: &Device) -> Outcome {
    for mut sorted in samples::<T>(gpu) {
        let candidates = [&sorted[..], &random(sorted.len()), &[T::LEAST, T::GREATEST]].concat();
        sorted.sort_by(total_order);
        check_bounds(gpu, &sorted, &picks(&candidates, fastrand::usize(..3000)), total_order)?;
    }
    Ok(())
}

fn the_callers_scratch_will_do(gpu: &Device) -> Outcome {
    let mut items = random::<u16>(long(gpu));
    let mut keys = gpu.upload(&items)?;
    let mut scratch = Guarded::random(gpu, ops::sort_in_place(&mut keys).scratch_bytes()?)?;
    gpu.run(ops::sort_in_place(&mut keys).with_scratch(scratch.slice_mut()))?;
    items.sort();
    assert_same(&keys.to_vec()?, &items, "the sorted keys");
    crate::toolbox::assert_no_overrun(&mut scratch)
}

fn bad_arguments_are_errors(gpu: &Device) -> Outcome {
    let (mut keys, mut out, mut short) =
        (gpu.zeros::<i16>(9)?, gpu.zeros(9)?, gpu.zeros::<u64>(8)?);
    for [start, end] in [[0, 17], [9, 8]] {
        assert_fails!(gpu.run(ops::sort(&keys, &mut out).bits(start..end)), Error::Panic { .. });
    }
    for result in [
        gpu.run(ops::sort(&keys, out.slice_mut(1..))),
        gpu.run(ops::sort_pairs_in_place(&mut keys, &mut short)),
        gpu.run(ops::argsort(&keys, &mut short, &mut out)),
        gpu.run(ops::lower_bounds(&keys, &keys, &mut short)),
    ] {
        assert_fails!(result, Error::LengthMismatch { .. });
    }
    Ok(())
}

fn indices_must_fit_their_type(gpu: &Device) -> Outcome {
    if gpu.is_simulated() {
        return Err(Stop::Skipped("it needs 2 GiB of keys".into()));
    }
    let (keys, mut out) = (gpu.zeros::<u8>((1 << 31) + 1)?, gpu.zeros(0)?);
    let mut indices = gpu.zeros::<i32>(0)?;
    assert_fails!(gpu.run(ops::argsort(&keys, &mut indices, &mut out)), Error::Overflow);
    let result = gpu.run(ops::argsort(keys.slice(1..), &mut indices, &mut out));
    assert_fails!(result, Error::LengthMismatch { .. });
    Ok(())
}
