//! Filters, partitions and `dedup`.

use warpfold_tests::prelude::*;

use super::data::{self, RAGGED, TILE};
use super::{assert_no_overrun, assert_starts_with, assert_too_short};
use crate::streams;

cases! {
    retain_repeats_under_load,
    filter_keeps_the_order,
    flags_select_into_two_outputs,
    two_outputs_can_differ_in_length,
    large_items_are_selected,
    retain_works_in_place,
    retain_moves_items_across_many_tiles,
    partition_is_stable,
    dedup_keeps_the_first_of_each_run,
    nothing_selected_overwrites_the_count,
    a_short_output_is_an_error,
}

#[gpu]
pub(super) mod plans {
    pub(crate) fn below(x: In<u32>, limit: u32, out: Out<u32>) -> impl Plan<Output = u64> {
        x.filter(move |&x| x < limit).write(out)
    }

    pub(crate) fn flagged(
        x: In<u8>,
        flags: In<bool>,
        indices: Out<u64>,
        out: Out<u8>,
    ) -> impl Plan<Output = u64> {
        x.enumerate().zip(flags).filter_map(|(x, flag)| flag.then_some(x)).write((indices, out))
    }

    pub(crate) fn rising_ends(x: In<[u32; 32]>, out: Out<[u32; 32]>) -> impl Plan<Output = u64> {
        x.filter(|x| x[0] < x[31]).write(out)
    }

    pub(crate) fn retain_parity(x: InOut<i16>, parity: i16) -> impl Plan<Output = u64> {
        x.retain(move |x| x & 1 == parity)
    }

    pub(crate) fn move_out_negatives(x: InOut<i64>, out: Out<i64>) -> impl Plan<Output = u64> {
        let (x, rest) = x.split();
        x.partition(|&x| x >= 0, rest, out)
    }

    pub(crate) fn dedup(x: In<f32>, out: Out<f32>) -> impl Plan<Output = u64> {
        x.dedup().write(out)
    }
}

fn filter_keeps_the_order(gpu: &Device) -> Outcome {
    for items in data::samples::<u32>(gpu) {
        let limit = fastrand::choice([0, 1 << 22, 1 << 31, u32::random(), u32::MAX]).unwrap();
        let kept: Vec<u32> = items.iter().copied().filter(|&x| x < limit).collect();
        let room = kept.len() + fastrand::usize(..3);
        let (x, mut out) = (Guarded::new(gpu, &items)?, Guarded::random(gpu, room)?);
        let count = gpu.run(plans::below(x.slice(), limit, out.slice_mut()))?;
        assert_eq!(count.get()?, kept.len() as u64);
        assert_starts_with(&out, &kept)?;
        x.assert_holds(items);
    }
    Ok(())
}

fn check_flagged(gpu: &Device, flags: &[bool], spare: [usize; 2]) -> Outcome {
    let (x, flags) = (Guarded::<u8>::random(gpu, flags.len())?, Guarded::new(gpu, flags)?);
    let chosen = (0..).zip(x.iter()).zip(flags.iter()).filter_map(|(x, flag)| flag.then_some(x));
    let (at, kept): (Vec<u64>, Vec<u8>) = chosen.unzip();
    let mut indices = Guarded::random(gpu, kept.len() + spare[0])?;
    let mut out = Guarded::random(gpu, kept.len() + spare[1])?;
    let job = plans::flagged(x.slice(), flags.slice(), indices.slice_mut(), out.slice_mut());
    assert_eq!(gpu.run(job)?.get()?, kept.len() as u64);
    assert_starts_with(&indices, &at)?;
    assert_starts_with(&out, &kept)
}

fn flags_select_into_two_outputs(gpu: &Device) -> Outcome {
    data::samples::<i8>(gpu).try_for_each(|signs| {
        check_flagged(gpu, &signs.iter().map(|&sign| sign < 0).collect::<Vec<_>>(), [0, 0])
    })
}

fn two_outputs_can_differ_in_length(gpu: &Device) -> Outcome {
    check_flagged(gpu, &arbitrary(100), [5, 0])?;
    check_flagged(gpu, &arbitrary(100), [0, 5])
}

fn large_items_are_selected(gpu: &Device) -> Outcome {
    for len in sizes::lengths::<[u32; 32]>(gpu) {
        let x = Guarded::<[u32; 32]>::random(gpu, len)?;
        let kept: Vec<_> = x.iter().filter(|x| x[0] < x[31]).collect();
        let mut out = Guarded::random(gpu, kept.len())?;
        let count = gpu.run(plans::rising_ends(x.slice(), out.slice_mut()))?;
        assert_eq!(count.get()?, kept.len() as u64);
        out.assert_holds(kept);
    }
    Ok(())
}

fn retain_works_in_place(gpu: &Device) -> Outcome {
    for mut items in data::samples::<i16>(gpu) {
        let mut x = Guarded::new(gpu, &items)?;
        let count = gpu.run(plans::retain_parity(x.slice_mut(), 1))?;
        items.retain(|x| x & 1 == 1);
        assert_eq!(count.get()?, items.len() as u64);
        assert_starts_with(&x, &items)?;
    }
    Ok(())
}

/// Few are kept, so late tiles overwrite what the first have read. They hear of those only through the
/// second level of the look-back, which takes more than 128 tiles.
fn retain_moves_items_across_many_tiles(gpu: &Device) -> Outcome {
    let item = |_| 2 * fastrand::i16(-999..999) + i16::from(fastrand::u8(..64) == 0);
    let mut items: Vec<_> = (0..70 * TILE).map(item).collect();
    let mut x = Guarded::new(gpu, &items)?;
    let count = gpu.run(plans::retain_parity(x.slice_mut(), 1))?;
    items.retain(|x| x & 1 == 1);
    assert_eq!(count.get()?, items.len() as u64);
    assert_starts_with(&x, &items)
}

fn retain_repeats_under_load(gpu: &Device) -> Outcome {
    let mut items = random::<i16>(repeats(gpu, LARGE, 8 * TILE));
    let (original, mut x) = (gpu.upload(&items)?, gpu.zeros(items.len())?);
    items.retain(|x| x & 1 == 1);
    let (other, mut kept) = (gpu.stream()?, vec![0; items.len()]);
    for round in 0..repeats(gpu, 1000, 3) {
        gpu.copy(&original, &mut x)?;
        streams::keep_busy(gpu, &other)?;
        assert_eq!(gpu.run(plans::retain_parity(&mut x, 1))?.get()?, items.len() as u64);
        x.slice(..items.len()).copy_to(&mut kept)?;
        assert!(kept == items, "round {round} kept other items");
    }
    Ok(())
}

fn partition_is_stable(gpu: &Device) -> Outcome {
    for items in data::samples::<i64>(gpu) {
        let (passed, failed): (Vec<i64>, Vec<i64>) = items.iter().partition(|&&x| x >= 0);
        let (mut x, mut out) = (Guarded::new(gpu, &items)?, Guarded::random(gpu, failed.len())?);
        let count = gpu.run(plans::move_out_negatives(x.slice_mut(), out.slice_mut()))?;
        assert_eq!(count.get()?, passed.len() as u64);
        assert_starts_with(&x, &passed)?;
        out.assert_holds(failed);
    }
    Ok(())
}

/// As for `Vec::dedup`, no NaN equals another, and the two zeros are equal.
fn dedup_keeps_the_first_of_each_run(gpu: &Device) -> Outcome {
    for mut items in data::samples::<f32>(gpu).chain([data::odd_floats(RAGGED)]) {
        let (x, mut out) = (Guarded::new(gpu, &items)?, gpu.zeros(items.len())?);
        let count = gpu.run(plans::dedup(x.slice(), &mut out))?.get()?;
        items.dedup();
        assert_same(&out.slice(..count as usize).to_vec()?, &items, "dedup");
    }
    Ok(())
}

fn nothing_selected_overwrites_the_count(gpu: &Device) -> Outcome {
    for len in [0, 1, RAGGED] {
        let (x, mut out, mut count) = (gpu.zeros(len)?, gpu.zeros(0)?, gpu.upload(&[99u64])?);
        gpu.run(plans::below(&x, 0, &mut out).write_to(&mut count))?;
        assert_eq!(count.to_vec()?, [0]);
    }
    Ok(())
}

fn a_short_output_is_an_error(gpu: &Device) -> Outcome {
    for (len, room) in [(1, 0), (33, 32), (RAGGED, 0), (RAGGED, TILE + 1), (RAGGED, RAGGED - 1)] {
        let mut out = Guarded::random(gpu, room)?;
        let count = gpu.run(plans::below(&gpu.zeros(len)?, 1, out.slice_mut()))?;
        assert_too_short(count.get(), (len, room));
        assert_no_overrun(&mut out)?;

        let (mut x, mut out) = (gpu.upload(&vec![-1; len])?, Guarded::random(gpu, room)?);
        let count = gpu.run(plans::move_out_negatives(&mut x, out.slice_mut()))?;
        assert_too_short(count.get(), (len, room));
        assert_no_overrun(&mut out)?;
    }
    Ok(())
}
