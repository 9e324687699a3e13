//! Counts that stay on the device as the next job's length, in streams and in graphs.

use warpfold_tests::prelude::*;

use super::data::{RAGGED, TILE};
use super::{assert_starts_with, by_key, histograms, segments, selections, sorts};

cases! {
    a_pipeline_replays_on_new_data,
    a_sort_takes_its_length_from_the_device,
    segments_and_bins_take_lengths_from_the_device,
    evens_are_summed_without_a_wait,
    a_short_output_fails_the_jobs_that_take_its_count,
}

fn on_device(gpu: &Device, count: usize) -> Outcome<Pending<u64>> {
    Ok(gpu.run(ops::sum(&gpu.upload(&[count as u64])?))?)
}

fn evens_are_summed_without_a_wait(gpu: &Device) -> Outcome {
    let mut x = gpu.upload(&[0, 1, 2, 3, 4, 5, 6, 7, 8, 9])?;
    let count = gpu.run(selections::plans::retain_parity(&mut x, 0))?;
    let sum = gpu.run(ops::sum(x.slice(..).take(&count)))?;
    assert_eq!((sum.get()?, count.get()?), (20, 5));
    Ok(())
}

/// The host plans for many tiles, and the device may find one or none.
fn a_sort_takes_its_length_from_the_device(gpu: &Device) -> Outcome {
    let len = repeats(gpu, 300 * TILE, TILE) + 37;
    for count in [0, 1, TILE / 2, TILE / 2 + 1, len / 2 + 99, len] {
        let (mut x, mut out) = (Guarded::<u32>::random(gpu, len)?, Guarded::random(gpu, len)?);
        let (taken, bits) = (on_device(gpu, count)?, [0, 32]);
        let sink = out.slice_mut().take(&taken);
        gpu.run(sorts::plans::keys::<u32>(x.slice().take(&taken), bits, false, sink))?;
        gpu.run(sorts::plans::in_place(x.slice_mut().take(&taken), bits, false))?;
        let mut sorted = x.items()[..count].to_vec();
        sorted.sort_unstable();
        for output in [x, out] {
            output.assert_holds([&sorted, &output.items()[count..]].concat());
        }
    }
    Ok(())
}

fn segments_and_bins_take_lengths_from_the_device(gpu: &Device) -> Outcome {
    let ones = gpu.upload(&vec![1; RAGGED])?;
    let offsets = gpu.upload(&(0..RAGGED as i32).step_by(2).collect::<Vec<_>>())?;
    for pairs in [0, 1, TILE / 4 + 1, TILE] {
        let (items, ends) = (on_device(gpu, 2 * pairs)?, on_device(gpu, pairs + 1)?);
        let (x, taken) = (ones.slice(..).take(&items), on_device(gpu, pairs)?);
        let mut sums = Guarded::random(gpu, offsets.len())?;
        let sink = sums.slice_mut().take(&taken);
        gpu.run(segments::plans::sums(offsets.slice(..).take(&ends), x, sink))?;
        sums.assert_holds([&vec![2; pairs], &sums.items()[pairs..]].concat());

        for bins in [2, 9000] {
            let mut counts = Guarded::random(gpu, bins)?;
            let range = [0, bins as i32];
            gpu.run(histograms::plans::even::<i32>(x, range, false, counts.slice_mut()))?;
            counts.assert_holds((0..bins).map(|bin| if bin == 1 { 2 * pairs as u64 } else { 0 }));
        }
    }
    Ok(())
}

fn a_short_output_fails_the_jobs_that_take_its_count(gpu: &Device) -> Outcome {
    let (x, mut kept) = (gpu.zeros(RAGGED)?, gpu.zeros(TILE)?);
    let count = gpu.run(selections::plans::below(&x, 1, &mut kept))?;
    let sort = gpu.run(sorts::plans::in_place(kept.slice_mut(..).take(&count), [0, 32], false))?;
    assert_fails!(sort.get(), Error::TooShort { .. });
    Ok(())
}

/// Selects, sorts and sums by key, recorded on a stream that has run nothing.
fn a_pipeline_replays_on_new_data(gpu: &Device) -> Outcome {
    const LIMIT: u32 = 1000;
    for len in [0, 1, TILE + 1].into_iter().chain((!gpu.is_slow()).then_some(1 << 24)) {
        let stream = gpu.stream()?;
        let (mut x, mut kept) = (stream.zeros(len)?, stream.zeros(len)?);
        let room = LIMIT as usize;
        let (mut keys, mut sums) = (Guarded::random(gpu, room)?, Guarded::random(gpu, room)?);
        let (graph, runs) = stream.record(|it| {
            let count = it.run(selections::plans::below(&x, LIMIT, &mut kept))?;
            it.run(sorts::plans::in_place(kept.slice_mut(..).take(&count), [0, 10], false))?;
            let sorted = kept.slice(..).take(&count);
            it.run(by_key::plans::sums(sorted, sorted, keys.slice_mut(), sums.slice_mut()))
        })?;
        for values in [0..LIMIT, LIMIT..2 * LIMIT, 0..50 * LIMIT, 500..1200] {
            let mut items: Vec<u32> = (0..len).map(|_| fastrand::u32(values.clone())).collect();
            x.copy_from(&items)?;
            stream.replay(&graph)?;
            items.retain(|&item| item < LIMIT);
            items.sort_unstable();
            let total = |run: &[u32]| (run[0], check::total(run) as u64);
            let (firsts, totals): (Vec<_>, Vec<_>) = items.chunk_by(u32::eq).map(total).unzip();
            assert_eq!(runs.get()?, firsts.len() as u64);
            assert_starts_with(&keys, &firsts)?;
            assert_starts_with(&sums, &totals)?;
        }
    }
    Ok(())
}
