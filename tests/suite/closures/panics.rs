//! A panic in a closure fails its job with its place, fails what depends on it, and nothing else.

use plans::{IN_MAP, IN_OPERATOR, LIMIT};
use warpfold_tests::prelude::*;

cases! {
    in_any_tile_of_a_reduction,
    in_any_tile_of_a_scan,
    in_any_tile_of_a_transform,
    in_any_tile_of_a_select,
    in_any_tile_of_segments,
    in_any_tile_of_runs_of_keys,
    in_any_tile_of_a_histogram,
    in_the_combining_of_tiles,
    in_every_thread,
    in_core,
    overflow_follows_the_profile,
}

#[gpu]
mod plans {
    pub(crate) const LIMIT: i32 = 1 << 20;

    pub(crate) const IN_MAP: u32 = line!() + 2;
    fn positive(x: i32) -> i32 {
        assert!(x > 0, "{x} is not positive");
        x
    }

    pub(crate) const IN_OPERATOR: u32 = line!() + 2;
    fn add_below(limit: i32, a: i32, b: i32) -> i32 {
        if a + b < limit { a + b } else { panic!("too large") }
    }

    pub(crate) fn reduce(x: In<i32>, limit: i32) -> impl Plan<Output = i32> {
        x.map(positive).fold(0, move |a, b| add_below(limit, a, b))
    }

    pub(crate) fn scan(x: In<i32>, limit: i32, out: Out<i32>) -> impl Plan<Output = ()> {
        x.map(positive).scan(move |a, b| add_below(limit, a, b)).write(out)
    }

    pub(crate) fn transform(x: In<i32>, out: Out<i32>) -> impl Plan<Output = ()> {
        x.map(positive).write(out)
    }

    pub(crate) fn select(x: In<i32>, out: Out<i32>) -> impl Plan<Output = u64> {
        x.filter(|&x| positive(x) == 1).write(out)
    }

    pub(crate) fn segments(x: In<i32>, len: u64, out: Out<i32>) -> impl Plan<Output = ()> {
        let sums = x.map(positive).chunks(len).reduce(|a, b| add_below(LIMIT, a, b));
        sums.map(|sum| sum.unwrap_or(0)).write(out)
    }

    pub(crate) fn runs(x: In<i32>, len: u32, out: Out<i32>) -> impl Plan<Output = u64> {
        let keys = x.enumerate().map(move |(index, _)| index as u32 / len);
        let sums = x.map(positive).by_key(keys).reduce(|a, b| add_below(LIMIT, a, b));
        sums.write(warpfold::kernels::iter::Discard, out)
    }

    pub(crate) fn histogram(x: In<i32>, counts: Out<u64>) -> impl Plan<Output = ()> {
        x.map(positive).histogram(counts)
    }

    pub(crate) fn clamp(x: InOut<f32>, low: f32) -> impl Plan<Output = ()> {
        x.update(move |x| x.clamp(low, 1.0))
    }

    pub(crate) const IN_INCREMENT: u32 = line!() + 2;
    pub(crate) fn increment(x: InOut<u8>) -> impl Plan<Output = ()> {
        x.update(|x| x + 1)
    }
}

const LEN: usize = 5 * sizes::tile::<i32>() + 37;

#[track_caller]
fn assert_panicked<T>(result: warpfold::Result<T>, expected: u32) {
    match result {
        Err(Error::Panic { file, line, .. }) => assert_eq!((&*file, line), (file!(), expected)),
        other => panic!("expected a panic at line {expected}, got {:?}", other.err()),
    }
}

/// Ones, but for an item in the first, a middle or the last tile that makes `line` panic. Some fall to
/// a warp's last lane, which speaks for the others.
fn spoiled(line: u32) -> impl Iterator<Item = (Vec<i32>, u32)> {
    [0, 100, 255, 511, LEN / 2, LEN - 30, LEN - 1].into_iter().map(move |position| {
        let mut items = vec![1; LEN];
        items[position] = if line == IN_MAP { 0 } else { LIMIT };
        (items, line)
    })
}

/// Checks that `fail` fails at `line`, between jobs that share its stream and must succeed.
fn among_other_jobs(
    gpu: &Device,
    line: u32,
    fail: impl FnOnce() -> Outcome<Pending<i32>>,
) -> Outcome {
    let (ones, mut counts) = (gpu.upload(&vec![1; LEN])?, Guarded::random(gpu, LEN)?);
    let before = gpu.run(plans::reduce(&ones, LIMIT))?;
    let failed = fail()?;
    let mut dependant = gpu.zeros(1)?;
    gpu.run(ops::prefix_sum_in_place(&mut dependant).init(&failed))?;
    gpu.run(plans::scan(&ones, LIMIT, counts.slice_mut()))?;
    let after = gpu.run(plans::reduce(&ones, LIMIT))?;

    assert_eq!([after.get()?, before.get()?], [LEN as i32; 2]);
    counts.assert_holds(1..=LEN as i32);
    assert_panicked(dependant.to_vec(), line);
    assert_panicked(failed.get(), line);
    assert_panicked(gpu.synchronize(), line);
    Ok(gpu.synchronize()?)
}

/// As [`among_other_jobs`], for a job with an output. That one's neighbours and the input must stay as
/// they are.
fn with_an_output<O>(
    gpu: &Device,
    (items, line): (&[i32], u32),
    fail: impl FnOnce(&Buffer<i32>, warpfold::SliceMut<'_, i32>) -> warpfold::Result<Pending<O>>,
) -> Outcome {
    let (x, mut out) = (gpu.upload(items)?, gpu.upload(&vec![9; LEN + 2])?);
    among_other_jobs(gpu, line, || {
        fail(&x, out.slice_mut(1..=LEN))?;
        Ok(gpu.run(ops::wrapping_sum(&out))?)
    })?;
    assert_panicked(out.to_vec(), line);
    assert_eq!([out.slice(..1).to_vec()?, out.slice(LEN + 1..).to_vec()?], [[9], [9]]);
    assert_same(&x.to_vec()?, items, "the input");
    Ok(())
}

fn reduce(gpu: &Device, items: &[i32], limit: i32, line: u32) -> Outcome {
    let x = gpu.upload(items)?;
    among_other_jobs(gpu, line, || Ok(gpu.run(plans::reduce(&x, limit))?))
}

fn scan(gpu: &Device, items: &[i32], limit: i32, line: u32) -> Outcome {
    with_an_output(gpu, (items, line), |x, out| gpu.run(plans::scan(x, limit, out)))
}

fn transform(gpu: &Device, items: &[i32], line: u32) -> Outcome {
    with_an_output(gpu, (items, line), |x, out| gpu.run(plans::transform(x, out)))
}

fn in_any_tile_of_a_reduction(gpu: &Device) -> Outcome {
    spoiled(IN_MAP)
        .chain(spoiled(IN_OPERATOR))
        .try_for_each(|(x, line)| reduce(gpu, &x, LIMIT, line))
}

fn in_any_tile_of_a_scan(gpu: &Device) -> Outcome {
    spoiled(IN_MAP).chain(spoiled(IN_OPERATOR)).try_for_each(|(x, line)| scan(gpu, &x, LIMIT, line))
}

fn in_any_tile_of_a_transform(gpu: &Device) -> Outcome {
    spoiled(IN_MAP).try_for_each(|(x, line)| transform(gpu, &x, line))
}

fn in_any_tile_of_a_select(gpu: &Device) -> Outcome {
    for (items, line) in spoiled(IN_MAP) {
        with_an_output(gpu, (&items, line), |x, out| gpu.run(plans::select(x, out)))?;
        // One block alone waits for no other, so nothing else stops it before it writes.
        with_an_output(gpu, (&items, line), |x, out| {
            let at = items.iter().position(|&item| item == 0).unwrap();
            gpu.run(plans::select(x.slice(at.saturating_sub(543)..LEN.min(at + 300)), out))
        })?;
    }
    Ok(())
}

/// Each of the [`spoiled`] inputs, with a length for its segments.
fn segmented() -> impl Iterator<Item = ((Vec<i32>, u32), usize)> {
    spoiled(IN_MAP)
        .chain(spoiled(IN_OPERATOR))
        .zip([3, LEN, 100, 4, 2, 7, 5000].into_iter().cycle())
}

fn in_any_tile_of_segments(gpu: &Device) -> Outcome {
    for ((items, line), len) in segmented() {
        with_an_output(gpu, (&items, line), |x, mut out| {
            gpu.run(plans::segments(x, len as u64, out.slice_mut(..LEN.div_ceil(len))))
        })?;
    }
    Ok(())
}

fn in_any_tile_of_runs_of_keys(gpu: &Device) -> Outcome {
    segmented().try_for_each(|((items, line), len)| {
        with_an_output(gpu, (&items, line), |x, out| gpu.run(plans::runs(x, len as u32, out)))
    })
}

/// Many bins take two passes.
fn in_any_tile_of_a_histogram(gpu: &Device) -> Outcome {
    for ((items, line), bins) in spoiled(IN_MAP).zip([2, 10_000].into_iter().cycle()) {
        let (x, mut counts) = (gpu.upload(&items)?, gpu.zeros(bins)?);
        among_other_jobs(gpu, line, || {
            gpu.run(plans::histogram(&x, &mut counts))?;
            Ok(gpu.run(ops::wrapping_sum(x.take(counts.slice(..1))))?)
        })?;
        assert_same(&x.to_vec()?, &items, "the input");
    }
    Ok(())
}

/// As the limit rises, the panic moves from a thread's fold through a warp's and a block's to the last.
fn in_the_combining_of_tiles(gpu: &Device) -> Outcome {
    let ones = vec![1; LEN];
    for limit in [2, 20, 200, 1500, 5000, LEN as i32 / 2, LEN as i32] {
        reduce(gpu, &ones, limit, IN_OPERATOR)?;
        scan(gpu, &ones, limit, IN_OPERATOR)?;
    }
    Ok(())
}

fn in_every_thread(gpu: &Device) -> Outcome {
    let zeros = vec![0; LEN];
    reduce(gpu, &zeros, LIMIT, IN_MAP)?;
    scan(gpu, &zeros, LIMIT, IN_MAP)?;
    transform(gpu, &zeros, IN_MAP)
}

/// `clamp` does not track its caller, so the place is not in this file.
fn in_core(gpu: &Device) -> Outcome {
    let result = gpu.run(plans::clamp(&mut gpu.zeros(3)?, 2.0))?.get();
    let Err(Error::Panic { file, .. }) = result else { panic!("{result:?}") };
    assert!(file.ends_with("f32.rs"), "{file}");
    Ok(())
}

fn overflow_follows_the_profile(gpu: &Device) -> Outcome {
    let mut x = gpu.upload(&[1, u8::MAX])?;
    gpu.run(plans::increment(&mut x))?;
    match warpfold_sim::catch_panic(|| std::hint::black_box(u8::MAX) + 1) {
        Ok(wrapped) => assert_eq!(x.to_vec()?, [2, wrapped]),
        Err(_) => assert_panicked(x.to_vec(), plans::IN_INCREMENT),
    }
    Ok(())
}
