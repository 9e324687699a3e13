//! Radix sorts, against the stable sort of `std`.

use std::cmp::Ordering;

use warpfold_tests::prelude::*;

use super::assert_no_overrun;
use super::data::{self, TILE};

cases! {
    doubles_are_sorted,
    keys_are_sorted,
    bytes_are_sorted,
    pairs_are_sorted_in_place,
    many_pairs_pass_through_their_output,
    argsort_is_stable,
    floats_are_in_total_order,
    only_the_chosen_bits_are_compared,
    large_items_are_sorted_by_a_closure,
    a_key_that_changes_stays_in_bounds,
    a_panic_in_a_key_fails_the_job,
    bad_arguments_are_errors,
    scratch_is_about_one_copy,
}

#[gpu]
pub(super) mod plans {
    use warpfold::kernels::grid::Sort;
    use warpfold::kernels::op::RadixKey;

    fn directed<S: Source, K: RadixKey, F: Fn(&S::Item) -> K>(
        sort: Sort<S, F>,
        down: bool,
    ) -> Sort<S, F> {
        if down { sort.descending() } else { sort }
    }

    #[gpu(T = [u8, u32, f64])]
    pub(crate) fn keys<T: Element + RadixKey>(
        x: In<T>,
        bits: [u32; 2],
        down: bool,
        out: Out<T>,
    ) -> impl Plan<Output = ()> {
        directed(x.sort(), down).bits(bits[0]..bits[1]).write(out)
    }

    pub(crate) fn in_place(x: InOut<u32>, bits: [u32; 2], down: bool) -> impl Plan<Output = ()> {
        let (x, out) = x.split();
        directed(x.sort(), down).bits(bits[0]..bits[1]).write(out)
    }

    pub(crate) fn pairs(keys: InOut<i16>, x: InOut<u32>, down: bool) -> impl Plan<Output = ()> {
        let ((keys, new_keys), (x, new_x)) = (keys.split(), x.split());
        directed(keys.zip(x).sort_by_key(|pair| pair.0), down).write((new_keys, new_x))
    }

    pub(crate) fn argsort(
        x: In<f32>,
        down: bool,
        order: Out<u64>,
        out: Out<f32>,
    ) -> impl Plan<Output = ()> {
        directed(x.enumerate().sort_by_key(|pair| pair.1), down).write((order, out))
    }

    /// Has few values, of both signs and with both ends in use.
    pub(crate) fn key_of(record: &[i64; 16]) -> i64 {
        record[15] & (0b11 << 62 | 0b11)
    }

    pub(crate) fn records(x: In<[i64; 16]>, out: Out<[i64; 16]>) -> impl Plan<Output = ()> {
        x.sort_by_key(key_of).write(out)
    }

    /// Its key changes by `drift` from call to call, and panics for the item `refused`.
    pub(crate) fn unruly(
        x: In<u16>,
        drift: u32,
        refused: u32,
        keys: Atomics<u32>,
        out: Out<u16>,
    ) -> impl Plan<Output = ()> {
        let key = move |&x: &u16| keys.fetch_add(checked(x, refused) % 64, drift) as u16;
        x.sort_by_key(key).write(out)
    }

    pub(crate) const IN_KEY: u32 = line!() + 2;
    fn checked(x: u16, refused: u32) -> usize {
        assert!(u32::from(x) != refused);
        x.into()
    }
}

/// Equal items keep their order in both directions.
fn sorted<T: Copy>(items: &[T], down: bool, compare: impl Fn(&T, &T) -> Ordering) -> Vec<T> {
    let mut items = items.to_vec();
    items.sort_by(|a, b| if down { compare(b, a) } else { compare(a, b) });
    items
}

macro_rules! key_tests {
    ($($test:ident: $type:ty, $compare:expr;)*) => {$(
        fn $test(gpu: &Device) -> Outcome {
            for items in data::samples::<$type>(gpu) {
                let (bits, down) = ([0, 8 * size_of::<$type>() as u32], fastrand::bool());
                let (x, mut out) = (Guarded::new(gpu, &items)?, Guarded::random(gpu, items.len())?);
                gpu.run(plans::keys::<$type>(x.slice(), bits, down, out.slice_mut()))?;
                out.assert_holds(sorted(&items, down, $compare));
                x.assert_holds(items);
            }
            Ok(())
        }
    )*};
}

key_tests! {
    bytes_are_sorted: u8, u8::cmp;
    keys_are_sorted: u32, u32::cmp;
    doubles_are_sorted: f64, f64::total_cmp;
}

fn pairs_are_sorted_in_place(gpu: &Device) -> Outcome {
    for items in data::samples::<i16>(gpu) {
        let (mut keys, mut x) = (Guarded::new(gpu, &items)?, Guarded::random(gpu, items.len())?);
        let down = fastrand::bool();
        gpu.run(plans::pairs(keys.slice_mut(), x.slice_mut(), down))?;
        let pairs: Vec<(i16, u32)> = keys.iter().zip(x.iter()).collect();
        let pairs = sorted(&pairs, down, |a, b| a.0.cmp(&b.0));
        keys.assert_holds(pairs.iter().map(|pair| pair.0));
        x.assert_holds(pairs.iter().map(|pair| pair.1));
    }
    Ok(())
}

fn check_argsort(gpu: &Device, items: &[f32], down: bool) -> Outcome {
    let (x, mut order) = (Guarded::new(gpu, items)?, Guarded::random(gpu, items.len())?);
    let mut out = gpu.zeros(items.len())?;
    gpu.run(plans::argsort(x.slice(), down, order.slice_mut(), &mut out))?;
    let indices: Vec<u64> = (0..items.len() as u64).collect();
    order.assert_holds(sorted(&indices, down, |&a, &b| {
        items[a as usize].total_cmp(&items[b as usize])
    }));
    assert_same(&out.to_vec()?, &sorted(items, down, f32::total_cmp), "the sorted floats");
    Ok(())
}

/// Between passes, the two arrays hold whole pairs, whatever their length and alignment.
fn many_pairs_pass_through_their_output(gpu: &Device) -> Outcome {
    skip_if_brief("full tiles")?;
    const LEAST: usize = 128 * 3072;
    let shapes = [(LEAST + 1, 1), (LEAST + fastrand::usize(..TILE), 16), (3 * LEAST + 15, 3)];
    for (len, offset) in shapes.into_iter().take(repeats(gpu, 3, 1)) {
        let (keys, values) = (Guarded::<u64>::random(gpu, len)?, Guarded::<u64>::random(gpu, len)?);
        let output = || Guarded::at(gpu, offset, &arbitrary(len));
        let (mut new_keys, mut new_values) = (output()?, output()?);
        let (to_keys, to_values) = (new_keys.slice_mut(), new_values.slice_mut());
        let bits = fastrand::u32(17..=repeats(gpu, 40, 24) as u32);
        gpu.run(ops::sort_pairs(keys.slice(), values.slice(), to_keys, to_values).bits(0..bits))?;
        let mut pairs = Vec::from_iter(keys.iter().zip(values.iter()));
        pairs.sort_by_key(|pair| pair.0 % (1 << bits));
        new_keys.assert_holds(pairs.iter().map(|pair| pair.0));
        new_values.assert_holds(pairs.iter().map(|pair| pair.1));
    }
    Ok(())
}

fn argsort_is_stable(gpu: &Device) -> Outcome {
    data::samples(gpu).try_for_each(|items| check_argsort(gpu, &items, fastrand::bool()))
}

fn floats_are_in_total_order(gpu: &Device) -> Outcome {
    for (len, down) in [(100, false), (100, true), (5000, false), (5000, true)] {
        check_argsort(gpu, &data::odd_floats(len), down)?;
    }
    Ok(())
}

/// The number of digits decides which pass writes the output, and differently in place.
fn only_the_chosen_bits_are_compared(gpu: &Device) -> Outcome {
    for bits @ [low, high] in [[0, 0], [32, 32], [31, 32], [3, 11], [0, 9], [5, 26], [7, 32]] {
        for len in [700, repeats(gpu, 20 * TILE, TILE / 2) + 1] {
            let (mut x, mut out) = (Guarded::random(gpu, len)?, Guarded::random(gpu, len)?);
            let down = fastrand::bool();
            gpu.run(plans::keys::<u32>(x.slice(), bits, down, out.slice_mut()))?;
            gpu.run(plans::in_place(x.slice_mut(), bits, down))?;
            let key = |&x: &u32| (u64::from(x) % (1 << high)) >> low;
            let expected = sorted(x.items(), down, |a, b| key(a).cmp(&key(b)));
            out.assert_holds(expected.clone());
            x.assert_holds(expected);
        }
    }
    Ok(())
}

fn large_items_are_sorted_by_a_closure(gpu: &Device) -> Outcome {
    for len in [0, 1, 33, 511, 512, 513, repeats(gpu, 200_000, 1500)] {
        let (x, mut out) = (Guarded::random(gpu, len)?, Guarded::random(gpu, len)?);
        gpu.run(plans::records(x.slice(), out.slice_mut()))?;
        out.assert_holds(sorted(x.items(), false, |a, b| plans::key_of(a).cmp(&plans::key_of(b))));
    }
    Ok(())
}

/// The job fails, or leaves the items in any order.
fn a_key_that_changes_stays_in_bounds(gpu: &Device) -> Outcome {
    for len in [1000, TILE / 2, TILE / 2 + 1, repeats(gpu, 100 * TILE, TILE)] {
        let (x, mut out) = (Guarded::random(gpu, len)?, Guarded::random(gpu, len)?);
        let mut keys = gpu.zeros(64)?;
        let job = plans::unruly(x.slice(), 40_503, u32::MAX, &mut keys, out.slice_mut());
        match gpu.run(job)?.get() {
            Err(Error::ChangedKey) => {}
            result => result?,
        }
        assert_no_overrun(&mut out)?;
        x.assert_holds(x.iter());
    }
    Ok(())
}

fn a_panic_in_a_key_fails_the_job(gpu: &Device) -> Outcome {
    for (len, at) in [(1, 0), (1000, 999), (TILE + 1, 0), (TILE + 1, TILE / 2), (TILE + 1, TILE)] {
        let (mut items, mut out) = (vec![1; len], Guarded::random(gpu, len)?);
        items[at] = 0;
        let (x, mut keys) = (gpu.upload(&items)?, gpu.zeros(64)?);
        match gpu.run(plans::unruly(&x, 0, 0, &mut keys, out.slice_mut()))?.get() {
            Err(Error::Panic { file, line, .. }) => {
                assert_eq!((&*file, line), (file!(), plans::IN_KEY));
            }
            other => panic!("expected a panic, got {other:?}"),
        }
        assert_no_overrun(&mut out)?;
    }
    check_argsort(gpu, &random(5000), false)
}

fn bad_arguments_are_errors(gpu: &Device) -> Outcome {
    let (x, mut out) = (gpu.zeros(9)?, gpu.zeros(9)?);
    let result = gpu.run(plans::keys::<u32>(&x, [0, 32], false, out.slice_mut(1..)));
    assert_fails!(result, Error::LengthMismatch { .. });
    for bits in [[0, 33], [9, 8]] {
        assert_fails!(gpu.run(plans::keys::<u32>(&x, bits, false, &mut out)), Error::Panic { .. });
    }
    Ok(())
}

fn scratch_is_about_one_copy(gpu: &Device) -> Outcome {
    if gpu.is_simulated() {
        return Err(Stop::Skipped(
            "the bound shows only in more than the simulator can sort".into(),
        ));
    }
    skip_if_brief("a sort of 1 GiB")?;
    const BYTES: usize = 1 << 30;
    gpu.run(plans::in_place(&mut gpu.zeros(BYTES / 4)?, [0, 32], false))?.get()?;
    let scratch = gpu.scratch_bytes();
    assert!(scratch <= BYTES + BYTES / 20 + (64 << 20), "{scratch} bytes of scratch for {BYTES}");
    Ok(())
}
