//! Histograms, against counting one by one.

use warpfold::ops::Word;
use warpfold_tests::prelude::*;

use super::{odd_floats, samples, total_order};

cases! {
    integers_fall_in_even_bins for integers,
    floats_fall_in_even_bins for floats,
    items_fall_between_edges for [i32, i64, u32, u64, f32, f64],
    nan_is_between_no_edges for [f32, f64],
    bad_arguments_are_errors,
}

/// Few bins, and more than fit in shared memory. Each is a power of two.
fn bin_counts() -> impl Iterator<Item = usize> {
    [2, 256, 1 << 16].into_iter().cycle().skip(fastrand::usize(..3))
}

fn count(len: usize, bins: impl Iterator<Item = usize>) -> Vec<u64> {
    let mut counts = vec![0; len];
    bins.for_each(|bin| counts[bin] += 1);
    counts
}

fn integers_fall_in_even_bins<T: Integer>(gpu: &Device) -> Outcome {
    for (items, bins) in samples::<T>(gpu).into_iter().zip(bin_counts()) {
        let (bins, is_whole) = (bins + fastrand::usize(..2), fastrand::bool());
        let (x, mut counts) = (Guarded::new(gpu, &items)?, Guarded::random(gpu, bins)?);
        let (a, b) = (T::random(), T::random());
        let (low, end) = if is_whole {
            gpu.run(ops::histogram_even(x.slice(), T::LEAST..=T::GREATEST, counts.slice_mut()))?;
            (T::LEAST.whole(), T::GREATEST.whole() + 1)
        } else {
            gpu.run(ops::histogram_even(x.slice(), a.min(b)..a.max(b), counts.slice_mut()))?;
            (a.min(b).whole(), a.max(b).whole())
        };
        let inside = items.iter().map(|item| item.whole()).filter(|item| (low..end).contains(item));
        let bin = |item| ((item - low) * bins as i128 / (end - low)) as usize;
        counts.assert_holds(count(bins, inside.map(bin)));
    }
    Ok(())
}

/// The range starts at zero and the scale is a power of two, so nothing is rounded.
fn floats_fall_in_even_bins<T: Float>(gpu: &Device) -> Outcome {
    for (items, bins) in samples::<T>(gpu).into_iter().zip(bin_counts()) {
        let (items, has_one) = ([items, odd_floats(40)].concat(), fastrand::bool());
        let (x, mut counts) = (gpu.upload(&items)?, Guarded::random(gpu, bins)?);
        gpu.run(match has_one {
            true => ops::histogram_even(&x, T::of(0)..=T::of(1), counts.slice_mut()),
            false => ops::histogram_even(&x, T::of(0)..T::of(1), counts.slice_mut()),
        })?;
        let is_inside = |&item: &f64| (0.0..1.0).contains(&item) || (has_one && item == 1.0);
        let inside = items.iter().map(|&item| item.into()).filter(is_inside);
        counts.assert_holds(count(
            bins,
            inside.map(|item| (bins - 1).min((item * bins as f64) as usize)),
        ));
    }
    Ok(())
}

fn check_edges<T: Sample + Word>(gpu: &Device, items: &[T], edges: &[T]) -> Outcome {
    let (x, mut counts) = (Guarded::new(gpu, items)?, Guarded::random(gpu, edges.len() - 1)?);
    gpu.run(ops::histogram_by_edges(x.slice(), &gpu.upload(edges)?, counts.slice_mut()))?;
    let inside = items.iter().filter(|&item| (&edges[0]..&edges[edges.len() - 1]).contains(&item));
    let bins = inside.map(|item| edges.partition_point(|edge| edge <= item) - 1);
    counts.assert_holds(count(edges.len() - 1, bins));
    Ok(())
}

fn items_fall_between_edges<T: Sample + Word>(gpu: &Device) -> Outcome {
    for (items, bins) in samples::<T>(gpu).into_iter().zip(bin_counts()) {
        let mut edges = [&random(bins + 1), &items[..items.len().min(3)]].concat();
        edges.sort_by(total_order);
        check_edges(gpu, &items, &edges)?;
    }
    Ok(())
}

fn nan_is_between_no_edges<T: Float + Word>(gpu: &Device) -> Outcome {
    check_edges(gpu, &odd_floats(500), &[T::LEAST, T::of(0), T::of(1), T::GREATEST])
}

fn bad_arguments_are_errors(gpu: &Device) -> Outcome {
    let (x, mut counts) = (gpu.zeros::<f32>(9)?, gpu.zeros(9)?);
    for result in [
        gpu.run(ops::histogram_even(&x, 0.0.., &mut counts)),
        gpu.run(ops::histogram_even(&x, 0.0..f32::INFINITY, &mut counts)),
        gpu.run(ops::histogram_by_edges(&x, &x, &mut counts)),
    ] {
        assert_fails!(result, Error::Panic { .. });
    }
    Ok(())
}
