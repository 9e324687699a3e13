//! Scans of lazy sources, from values on the device, and mapped on the way out.

use warpfold_tests::prelude::*;

use super::{exclusive_prefixes, prefixes};

cases! {
    a_mapped_source_is_scanned,
    init_can_come_from_the_device,
    a_zip_is_scanned_into_two_outputs,
    a_reversed_source_gives_suffixes,
}

#[gpu]
fn running_peak(x: In<f32>, gain: f32, peaks: Out<f32>) -> impl Plan<Output = ()> {
    x.map(move |v| v * gain).scan(f32::max).write(peaks)
}

#[gpu]
mod plans {
    pub(crate) fn offsets(start: Val<u64>, sizes: In<u8>, out: Out<u64>) -> impl Plan<Output = ()> {
        sizes.map(u64::from).exclusive_scan(start, |a, b| a + b).write(out)
    }

    /// Starts again at each item that is flagged.
    pub(crate) fn add_in_segment(left: (bool, u32), right: (bool, u32)) -> (bool, u32) {
        if right.0 { right } else { (left.0, left.1.wrapping_add(right.1)) }
    }

    pub(crate) fn segment_sums(
        heads: In<bool>,
        x: InOut<u32>,
        low_bytes: Out<u8>,
    ) -> impl Plan<Output = ()> {
        let (x, sums) = x.split();
        heads.zip(x).scan(add_in_segment).map(|(_, sum)| (sum, sum as u8)).write((sums, low_bytes))
    }

    pub(crate) fn suffix_sums(x: In<i16>, halves: Out<f64>) -> impl Plan<Output = ()> {
        x.rev().map(i64::from).prefix_sum().map(|sum| sum as f64 / 2.0).write(halves)
    }
}

fn a_mapped_source_is_scanned(gpu: &Device) -> Outcome {
    let mut peaks = gpu.zeros(3)?;
    gpu.run(running_peak(&gpu.upload(&[1.0, 3.0, 2.0])?, 2.0, &mut peaks))?;
    assert_eq!(peaks.to_vec()?, [2.0, 6.0, 6.0]);

    for len in sizes::lengths::<f32>(gpu) {
        // A rising trend brings new peaks in every tile.
        let x: Vec<f32> = (0..len).map(|index| index as f32 + 50.0 * f32::random()).collect();
        let (x, mut peaks) = (Guarded::new(gpu, &x)?, Guarded::random(gpu, len)?);
        let gain = fastrand::f32();
        gpu.run(running_peak(x.slice(), gain, peaks.slice_mut()))?;
        peaks.assert_holds(prefixes(None, x.iter().map(|v| v * gain), f32::max));
    }
    Ok(())
}

fn init_can_come_from_the_device(gpu: &Device) -> Outcome {
    let start = gpu.run(ops::sum(&gpu.upload(&[1u64 << 40, 5])?))?;
    for len in sizes::lengths::<u64>(gpu) {
        let (x, mut out) = (Guarded::random(gpu, len)?, Guarded::random(gpu, len)?);
        gpu.run(plans::offsets(&start, x.slice(), out.slice_mut()))?;
        out.assert_holds(exclusive_prefixes((1 << 40) + 5, x.iter().map(u64::from), |a, b| a + b));
    }
    Ok(())
}

fn a_zip_is_scanned_into_two_outputs(gpu: &Device) -> Outcome {
    for len in sizes::lengths::<(bool, u32)>(gpu) {
        let spacing = fastrand::choice([2, 100, 5000]).unwrap();
        let heads: Vec<bool> = (0..len).map(|_| fastrand::u32(..spacing) == 0).collect();
        let heads = Guarded::new(gpu, &heads)?;
        let (mut x, mut low_bytes) = (Guarded::random(gpu, len)?, Guarded::random(gpu, len)?);
        gpu.run(plans::segment_sums(heads.slice(), x.slice_mut(), low_bytes.slice_mut()))?;
        let sums = || prefixes(None, heads.iter().zip(x.iter()), plans::add_in_segment);
        x.assert_holds(sums().map(|(_, sum)| sum));
        low_bytes.assert_holds(sums().map(|(_, sum)| sum as u8));
    }
    Ok(())
}

fn a_reversed_source_gives_suffixes(gpu: &Device) -> Outcome {
    for len in sizes::lengths::<i64>(gpu) {
        let (x, mut halves) = (Guarded::random(gpu, len)?, Guarded::random(gpu, len)?);
        gpu.run(plans::suffix_sums(x.slice(), halves.slice_mut()))?;
        let sums = prefixes(None, x.iter().rev().map(i64::from), |a, b| a + b);
        halves.assert_holds(sums.map(|sum| sum as f64 / 2.0));
    }
    Ok(())
}
