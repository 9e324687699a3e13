//! Histograms and searches.

use warpfold_tests::prelude::*;

use super::assert_no_overrun;
use super::data::{self, RAGGED};

cases! {
    any_number_of_bins_is_counted,
    integers_fall_in_exact_even_bins for [u8, i32, i64],
    floats_outside_even_bins_are_not_counted,
    an_infinite_range_panics,
    edges_bound_the_bins,
    a_bin_out_of_range_is_an_error,
    needles_find_their_bounds,
}

#[gpu]
pub(super) mod plans {
    use core::ops::Bound;

    #[gpu(T = [u8, i32, i64, f32])]
    pub(crate) fn even<T: Element + warpfold::kernels::op::Binned>(
        x: In<T>,
        ends: [T; 2],
        has_high: bool,
        counts: Out<u64>,
    ) -> impl Plan<Output = ()> {
        let high = if has_high { Bound::Included(ends[1]) } else { Bound::Excluded(ends[1]) };
        x.histogram_even((Bound::Included(ends[0]), high), counts)
    }

    pub(crate) fn by_edges(x: In<f32>, edges: In<f32>, counts: Out<u64>) -> impl Plan<Output = ()> {
        x.histogram_by_edges(edges, counts)
    }

    pub(crate) fn halves_of_evens(x: In<i32>, counts: Out<u64>) -> impl Plan<Output = ()> {
        x.filter(|x| x % 2 == 0).map(|x| x / 2).histogram(counts)
    }

    pub(crate) fn bounds(
        needles: In<f32>,
        sorted: In<f32>,
        lower: Out<u64>,
        upper: Out<u64>,
    ) -> impl Plan<Output = ()> {
        needles.lower_bounds(sorted).zip(needles.upper_bounds(sorted)).write((lower, upper))
    }
}

fn tally(bins: usize, items: impl Iterator<Item = usize>) -> Vec<u64> {
    let mut counts = vec![0; bins];
    items.for_each(|bin| counts[bin] += 1);
    counts
}

/// Up to 8,192 bins are counted in shared memory.
fn some_bins() -> usize {
    fastrand::choice([1, 2, 3, 100, 256, 257, 4097, 8192, 8193]).unwrap()
}

fn any_number_of_bins_is_counted(gpu: &Device) -> Outcome {
    let many = repeats(gpu, 3_000_001, 100_001);
    let large = [(RAGGED, many), (0, 8193), (repeats(gpu, LARGE, RAGGED), 2)];
    let large = large.map(|(len, bins)| (random(len), bins));
    for (items, bins) in data::samples::<u32>(gpu).map(|items| (items, some_bins())).chain(large) {
        let items: Vec<i32> = items.iter().map(|item| (item % (2 * bins as u32)) as i32).collect();
        let (x, mut counts) = (Guarded::new(gpu, &items)?, Guarded::random(gpu, bins)?);
        gpu.run(plans::halves_of_evens(x.slice(), counts.slice_mut()))?;
        counts.assert_holds(tally(bins, x.iter().filter(|x| x % 2 == 0).map(|x| x as usize / 2)));
    }
    Ok(())
}

/// Calls the kernel of a type, since a generic caller cannot name the types that were built.
trait Even: Integer {
    fn count(
        gpu: &Device,
        x: &Guarded<Self>,
        range: ([Self; 2], bool),
        counts: &mut Guarded<u64>,
    ) -> warpfold::Result<Pending<()>>;
}

macro_rules! even {
    ($($type:ty),*) => {$(
        impl Even for $type {
            fn count(
                gpu: &Device,
                x: &Guarded<Self>,
                (ends, has_high): ([Self; 2], bool),
                counts: &mut Guarded<u64>,
            ) -> warpfold::Result<Pending<()>> {
                gpu.run(plans::even::<Self>(x.slice(), ends, has_high, counts.slice_mut()))
            }
        }
    )*};
}

even!(u8, i32, i64);

fn integers_fall_in_exact_even_bins<T: Even>(gpu: &Device) -> Outcome {
    for mut items in data::samples::<T>(gpu) {
        let (a, b) = (T::random(), T::random());
        let ends = fastrand::choice([[T::LEAST, T::GREATEST], [a, b], [b, a], [a, a]]).unwrap();
        let (has_high, bins) = (fastrand::bool(), some_bins());
        let (low, count) = (ends[0].whole(), bins as i128);
        let width = ends[1].whole() - low + i128::from(has_high);
        // Rounding would show on either side of an edge.
        for item in items.iter_mut().step_by(7) {
            *item = T::of(low + fastrand::i128(0..=count) * width / count + fastrand::i128(-1..=1));
        }
        let (x, mut counts) = (Guarded::new(gpu, &items)?, Guarded::random(gpu, bins)?);
        T::count(gpu, &x, (ends, has_high), &mut counts)?;
        let inside = x.iter().map(|x| x.whole() - low).filter(|above| (0..width).contains(above));
        counts.assert_holds(tally(bins, inside.map(|above| (above * count / width) as usize)));
    }
    Ok(())
}

fn floats_outside_even_bins_are_not_counted(gpu: &Device) -> Outcome {
    let (low, high) = (-0.7f32, 0.4f32);
    for (bins, has_high) in [(2, false), (2, true), (1000, true), (10_000, false)] {
        let ends = vec![low.next_down(), low, high.next_down(), high, high.next_up()];
        let x = Guarded::new(gpu, &[data::odd_floats(RAGGED), ends].concat())?;
        let mut counts = Guarded::random(gpu, bins)?;
        gpu.run(plans::even::<f32>(x.slice(), [low, high], has_high, counts.slice_mut()))?;
        let inside = x.iter().filter(|&x| (low..high).contains(&x) || (has_high && x == high));
        let bin = |x: f32| (((x - low) * (bins as f32 / (high - low))) as usize).min(bins - 1);
        counts.assert_holds(tally(bins, inside.map(bin)));
    }
    Ok(())
}

fn an_infinite_range_panics(gpu: &Device) -> Outcome {
    let (x, mut counts) = (gpu.zeros(4)?, gpu.zeros(4)?);
    for ends in [[0.0, f32::INFINITY], [f32::NAN, 1.0]] {
        let result = gpu.run(plans::even::<f32>(&x, ends, false, &mut counts));
        assert_fails!(result, Error::Panic { .. });
    }
    Ok(())
}

fn edges_bound_the_bins(gpu: &Device) -> Outcome {
    for bins in [1, 2, 100, 9000] {
        let mut edges = [random(bins), vec![0.0]].concat();
        edges.sort_by(f32::total_cmp);
        let x = Guarded::new(gpu, &[&data::odd_floats(5000), &edges[..]].concat())?;
        let mut counts = Guarded::random(gpu, bins)?;
        gpu.run(plans::by_edges(
            x.slice(),
            Guarded::new(gpu, &edges)?.slice(),
            counts.slice_mut(),
        ))?;
        let inside = x.iter().filter(|x| (edges[0]..edges[bins]).contains(x));
        counts.assert_holds(tally(bins, inside.map(|x| edges.partition_point(|&at| at <= x) - 1)));
    }
    let x = gpu.zeros(4)?;
    assert_fails!(gpu.run(plans::by_edges(&x, &x, &mut gpu.zeros(4)?)), Error::Panic { .. });
    Ok(())
}

fn a_bin_out_of_range_is_an_error(gpu: &Device) -> Outcome {
    for bins in [2, 8193] {
        for (at, bin) in [(0, bins), (RAGGED / 2, -1), (RAGGED - 1, i32::MAX / 2)] {
            let (mut items, mut counts) = (vec![0; RAGGED], Guarded::random(gpu, bins as usize)?);
            items[at] = 2 * bin;
            let done = gpu.run(plans::halves_of_evens(&gpu.upload(&items)?, counts.slice_mut()))?;
            assert_fails!(done.get(), Error::OutOfRange { .. });
            assert_no_overrun(&mut counts)?;
        }
    }
    Ok(())
}

fn needles_find_their_bounds(gpu: &Device) -> Outcome {
    for len in [0, 1, 2, 33, RAGGED] {
        let mut sorted = data::odd_floats(len);
        sorted.sort_by(f32::total_cmp);
        let present = sorted.iter().copied().step_by(17);
        let needles: Vec<f32> = present.chain(data::odd_floats(1000)).collect();
        let (x, table) = (Guarded::new(gpu, &needles)?, Guarded::new(gpu, &sorted)?);
        let mut lower = Guarded::random(gpu, needles.len())?;
        let mut upper = Guarded::random(gpu, needles.len())?;
        gpu.run(plans::bounds(x.slice(), table.slice(), lower.slice_mut(), upper.slice_mut()))?;
        let count =
            |x, test: fn(_) -> _| sorted.partition_point(|at| test(at.total_cmp(&x))) as u64;
        lower.assert_holds(x.iter().map(|x| count(x, std::cmp::Ordering::is_lt)));
        upper.assert_holds(x.iter().map(|x| count(x, std::cmp::Ordering::is_le)));
    }
    Ok(())
}
