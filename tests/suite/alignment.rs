//! Sub-slices that start anywhere within a 16-byte access, with guards on both sides.

use warpfold_tests::prelude::*;

cases! {
    reductions for all,
    scans for [u8, i16, f16, i32, f32, u64, f64],
    scans_in_place for [u8, i16, f16, i32, f32, u64, f64],
}

fn offsets<T>() -> std::ops::RangeInclusive<usize> {
    0..=16 / size_of::<T>()
}

/// Within one access, past a warp's, and past a tile, each ending at a random alignment.
fn lengths<T>() -> [usize; 3] {
    [0, 500, sizes::tile::<T>()].map(|len| len + fastrand::usize(offsets::<T>()))
}

/// `items` after `offset` guards and before more. A kernel that reads a guard gets a wrong result.
fn guarded<T: Sample>(offset: usize, items: &[T]) -> Vec<T> {
    let guards = || [T::GREATEST, T::LEAST, T::of(77)].into_iter().cycle();
    guards().take(offset).chain(items.iter().copied()).chain(guards().take(32)).collect()
}

fn reductions<T: Sample>(gpu: &Device) -> Outcome {
    for offset in sizes::some(offsets::<T>(), 2) {
        for len in lengths::<T>() {
            let items = T::summable(len);
            let input = gpu.upload(&guarded(offset, &items))?;
            check::sum(gpu, input.slice(offset..offset + len), &items)?;
            check::extremes(gpu, input.slice(offset..offset + len), &items)?;
        }
    }
    Ok(())
}

/// A random kind of scan, items for it, and what it makes of them.
fn problem<T: Sample>(len: usize) -> (Scan<T>, Vec<T>, Vec<T>) {
    let scan = fastrand::choice(T::scans()).unwrap();
    let items = if scan.wrapping { random(len) } else { T::summable(len) };
    let sums = scan.expected(None, &items).unwrap();
    (scan, items, sums)
}

fn scans<T: Sample>(gpu: &Device) -> Outcome {
    let pairs = offsets::<T>().flat_map(|from| offsets::<T>().map(move |to| (from, to)));
    for (from, to) in sizes::some(pairs, 4) {
        for len in lengths::<T>() {
            let (scan, items, sums) = problem::<T>(len);
            let input = gpu.upload(&guarded(from, &items))?;
            let mut output = gpu.upload(&guarded(to, &vec![T::of(99); len]))?;
            gpu.run((scan.job)(input.slice(from..from + len), output.slice_mut(to..to + len)))?;
            let what = format!("{scan} from offset {from} to offset {to}");
            assert_same(&output.to_vec()?, &guarded(to, &sums), what);
        }
    }
    Ok(())
}

fn scans_in_place<T: Sample>(gpu: &Device) -> Outcome {
    for offset in sizes::some(offsets::<T>(), 2) {
        for len in lengths::<T>() {
            let (scan, items, sums) = problem::<T>(len);
            let mut buffer = gpu.upload(&guarded(offset, &items))?;
            gpu.run((scan.job_in_place)(buffer.slice_mut(offset..offset + len)))?;
            let what = format!("{scan} at offset {offset}");
            assert_same(&buffer.to_vec()?, &guarded(offset, &sums), what);
        }
    }
    Ok(())
}
