//! Large inputs and many repetitions.

use warpfold_tests::prelude::*;

use crate::{floats, graphs, streams};

cases! {
    large_reductions for all,
    large_wrapping_sums for integers,
    large_scans for all,
    large_float_sums_are_close for [f16, f32],
    random_lengths for [u8, f16, i32, f64],
    scans_across_a_thousand_tiles,
    floats_repeat_under_load,
    scans_in_place_repeat_under_load,
    scans_run_on_eight_streams_at_once,
    a_large_graph_replays,
    scratch_stays_under_one_percent for [u8, u64],
}

fn large_reductions<T: Sample>(gpu: &Device) -> Outcome {
    let constant = (!gpu.is_simulated()).then(|| vec![T::of(1); LARGE]);
    for items in [T::summable(LARGE)].into_iter().chain(constant) {
        check::sum(gpu, &gpu.upload(&items)?, &items)?;
    }
    let items = random::<T>(LARGE);
    check::extremes(gpu, &gpu.upload(&items)?, &items)
}

fn large_wrapping_sums<T: Integer>(gpu: &Device) -> Outcome {
    let items = random::<T>(LARGE);
    check::wrapping_sum(gpu, &gpu.upload(&items)?, &items)
}

/// The simulator has time for one kind of scan, which the seed picks.
fn large_scans<T: Sample>(gpu: &Device) -> Outcome {
    let mut scans = T::scans();
    fastrand::shuffle(&mut scans);
    for scan in scans.into_iter().take(repeats(gpu, usize::MAX, 1)) {
        let items = if scan.wrapping { random(LARGE) } else { T::summable(LARGE) };
        check::scan(gpu, scan, None, &items)?;
        if !gpu.is_simulated() {
            check::scan_in_place(gpu, scan, Some(T::of(3)), &vec![T::of(1); items.len()])?;
        }
    }
    Ok(())
}

fn large_float_sums_are_close<T: Float>(gpu: &Device) -> Outcome {
    floats::check_rounding::<T>(gpu, repeats(gpu, LARGE, LARGE / 5))
}

fn random_lengths<T: Sample>(gpu: &Device) -> Outcome {
    for _ in 0..repeats(gpu, 40, 4) {
        let limit = 1 << fastrand::u32(10..=20);
        check::one_of_each::<T>(gpu, fastrand::usize(..limit))?;
    }
    Ok(())
}

/// The look-back gains a level at 32 * 32 tiles.
fn scans_across_a_thousand_tiles(gpu: &Device) -> Outcome {
    let tile = sizes::tile::<u64>();
    let lengths = [1057 * tile + 1, 1024 * tile + 1, 1024 * tile, 1024 * tile - 1];
    for (len, scan) in lengths.into_iter().zip(u64::scans()).take(repeats(gpu, 4, 1)) {
        check::scan_in_place(gpu, scan, None, &u64::summable(len))?;
    }
    Ok(())
}

fn floats_repeat_under_load(gpu: &Device) -> Outcome {
    let len = repeats(gpu, 1 << 24, 1 << 19);
    let (input, mut output) = (gpu.upload(&random::<f32>(len))?, gpu.zeros(len)?);
    let (other, mut sums, mut first) = (gpu.stream()?, vec![0.0; len], None);
    for round in 0..repeats(gpu, 100, 3) {
        streams::keep_busy(gpu, &other)?;
        gpu.run(ops::prefix_sum(&input, &mut output))?;
        let sum = gpu.run(ops::sum(&input))?.get()?;
        output.copy_to(&mut sums)?;
        let (first_sum, first_sums) = first.get_or_insert_with(|| (sum, sums.clone()));
        assert_eq!(sum.to_bits(), first_sum.to_bits(), "the sum in round {round}");
        assert_same(&sums, first_sums, format_args!("the scan in round {round}"));
    }
    Ok(())
}

/// Each round scans the last one's output, so a single wrong item spoils the final result.
fn scans_in_place_repeat_under_load(gpu: &Device) -> Outcome {
    let mut items = random::<i16>(repeats(gpu, LARGE, LARGE / 10));
    let (mut buffer, other) = (gpu.upload(&items)?, gpu.stream()?);
    let rounds = repeats(gpu, 300, 3);
    for _ in 0..rounds {
        streams::keep_busy(gpu, &other)?;
        gpu.run(ops::wrapping_prefix_sum_in_place(&mut buffer))?;
    }
    for _ in 0..rounds {
        items.iter_mut().fold(0, |sum, item| {
            *item = item.wrapping_add(sum);
            *item
        });
    }
    assert_same(&buffer.to_vec()?, &items, "a repeated scan");
    Ok(())
}

fn scans_run_on_eight_streams_at_once(gpu: &Device) -> Outcome {
    streams::check_eight_streams(gpu, repeats(gpu, LARGE, LARGE / 16), repeats(gpu, 8, 1))
}

fn a_large_graph_replays(gpu: &Device) -> Outcome {
    graphs::check_replays::<i32>(gpu, repeats(gpu, 1 << 24, 1 << 20), 2)
}

fn scratch_stays_under_one_percent<T: Integer>(gpu: &Device) -> Outcome {
    let bytes = repeats(gpu, 256 << 20, 16 << 20);
    let mut buffer = gpu.zeros::<T>(bytes / size_of::<T>())?;
    gpu.run(ops::prefix_sum_in_place(&mut buffer))?;
    gpu.run(ops::argmax(&buffer))?;
    gpu.run(ops::sum(&buffer))?;
    gpu.synchronize()?;
    let scratch = gpu.scratch_bytes();
    assert!((1..bytes / 100).contains(&scratch), "{scratch} bytes of scratch for {bytes}");
    Ok(())
}
