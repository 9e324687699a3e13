//! Prefix sums of every kind, at every length where the kernel changes course.

use warpfold_tests::prelude::*;

cases! {
    into_another_buffer for all,
    in_place for all,
    constant_items for all,
    across_groups_of_tiles for [u8, f16, i32, f32, u64],
    full_sized_tiles,
    init_is_added_once,
    the_accumulator_is_as_wide_as_the_items,
}

/// Runs `check` on every scan and length, with and without an initial value in turn.
fn sweep<T: Sample>(mut check: impl FnMut(Scan<T>, Option<T>, &[T]) -> Outcome) -> Outcome {
    for len in sizes::edges::<T>() {
        for scan in T::scans() {
            let items = if scan.wrapping { random(len + 1) } else { T::summable(len + 1) };
            match fastrand::bool() {
                true => check(scan, Some(items[0]), &items[1..])?,
                false => check(scan, None, &items[..len])?,
            }
        }
    }
    Ok(())
}

fn into_another_buffer<T: Sample>(gpu: &Device) -> Outcome {
    sweep::<T>(|scan, init, items| check::scan(gpu, scan, init, items))
}

fn in_place<T: Sample>(gpu: &Device) -> Outcome {
    sweep::<T>(|scan, init, items| check::scan_in_place(gpu, scan, init, items))
}

fn constant_items<T: Sample>(gpu: &Device) -> Outcome {
    sweep::<T>(|scan, _, items| check::scan(gpu, scan, None, &vec![T::of(1); items.len()]))
}

/// The look-back sums tiles in groups of 32, whatever their size.
fn across_groups_of_tiles<T: Sample>(gpu: &Device) -> Outcome {
    // An input this small gets tiles of a quarter of the full size.
    let tiles = if is_brief() { 16 } else { 64 };
    let lengths = sizes::around_powers_of_two(tiles * sizes::tile::<T>());
    let lengths = lengths.into_iter().filter(|&len| len > 3 * sizes::tile::<T>());
    for (len, scan) in lengths.zip(T::scans().into_iter().cycle()) {
        check::scan(gpu, scan, None, &T::summable(len))?;
    }
    Ok(())
}

/// The only test of a brief run whose input is too large to be spread over smaller tiles.
fn full_sized_tiles(gpu: &Device) -> Outcome {
    check::scan(gpu, Scan::exact()[0], None, &u64::summable(200 * sizes::tile::<u64>() + 1))
}

fn init_is_added_once(gpu: &Device) -> Outcome {
    let items = gpu.upload(&[1, 2, 3, 4, 5, 6])?;
    let mut sums = gpu.zeros::<i32>(6)?;
    gpu.run(ops::prefix_sum(&items, &mut sums).init(10))?;
    assert_eq!(sums.to_vec()?, [11, 13, 16, 20, 25, 31]);
    gpu.run(ops::exclusive_prefix_sum(&items, &mut sums).init(10))?;
    assert_eq!(sums.to_vec()?, [10, 11, 13, 16, 20, 25]);
    Ok(())
}

fn the_accumulator_is_as_wide_as_the_items(gpu: &Device) -> Outcome {
    for position in sizes::positions::<i64>() {
        let items = [&vec![0i64; position][..], &[1 << 40, 1, 0]].concat();
        let mut sums = gpu.upload(&items)?;
        gpu.run(ops::exclusive_prefix_sum_in_place(&mut sums).init(0))?;
        assert_eq!(sums.to_vec()?[position..], [0, 1 << 40, (1 << 40) + 1], "at {position}");
    }
    Ok(())
}
