//! Segments between offsets.

use warpfold_tests::prelude::*;

use super::assert_no_overrun;
use super::data::{self, RAGGED, TILE, between};
use super::ordered::{self, join, then};
use crate::closures::prefixes;

cases! {
    segments_are_summed,
    long_segments_are_summed,
    segments_are_reduced_in_order,
    each_segment_has_its_argmax,
    segments_are_scanned,
    bad_offsets_fail_a_reduction,
    bad_offsets_fail_a_scan,
    an_empty_segment_sums_to_zero,
    the_output_has_an_element_for_each_segment,
}

#[gpu]
pub(super) mod plans {
    pub(crate) fn sums(offsets: In<i32>, x: In<i32>, out: Out<i64>) -> impl Plan<Output = ()> {
        x.segments(offsets).sum().write(out)
    }

    pub(crate) fn argmax(offsets: In<u32>, x: In<f32>, out: Out<u64>) -> impl Plan<Output = ()> {
        x.segments(offsets).argmax().map(|best| best.map_or(u64::MAX, |best| best.0)).write(out)
    }
}

/// Adds so many empty segments that a reduction of `len` items uses no [teams](super::teams).
fn outnumber_teams<O: Copy>(offsets: &mut Vec<O>, len: usize) {
    offsets.resize(offsets.len() + 6000 + len / 100, offsets[offsets.len() - 1]);
}

/// A number of items, and offsets into them. Some have empty segments, alone or in runs of several
/// tiles, and some start above 0 or end early.
fn layouts(gpu: &Device) -> impl Iterator<Item = (usize, Vec<usize>)> + use<> {
    let random = data::cuts(gpu).map(|mut offsets| {
        let len = offsets[offsets.len() - 1];
        if fastrand::bool() {
            let copies = |offset| vec![offset; fastrand::usize(1..3)];
            offsets = offsets.into_iter().flat_map(copies).collect();
        }
        if fastrand::u8(..3) == 0 {
            offsets.drain(..fastrand::usize(..offsets.len()));
            offsets.truncate(fastrand::usize(1..=offsets.len()));
        }
        if fastrand::bool() {
            outnumber_teams(&mut offsets, len);
        }
        (len, offsets)
    });
    random.chain([
        (0, vec![0; TILE + 2]),
        (9, [vec![0; TILE], vec![4; TILE], vec![9; TILE]].concat()),
        (RAGGED, [vec![3], vec![TILE; TILE], vec![RAGGED - 1]].concat()),
        (RAGGED, vec![TILE + 1, TILE + 2]),
    ])
}

fn upload<O: Integer>(gpu: &Device, offsets: &[usize]) -> Outcome<Guarded<O>> {
    Guarded::new(gpu, &offsets.iter().map(|&offset| O::of(offset as i128)).collect::<Vec<_>>())
}

fn segments_are_summed(gpu: &Device) -> Outcome {
    for (len, offsets) in layouts(gpu) {
        let x = Guarded::<i32>::random(gpu, len)?;
        let mut out = Guarded::random(gpu, offsets.len() - 1)?;
        gpu.run(plans::sums(upload(gpu, &offsets)?.slice(), x.slice(), out.slice_mut()))?;
        out.assert_holds(between(&offsets, x.items()).map(|items| check::total(items) as i64));
    }
    Ok(())
}

/// So many items that a warp's share has whole batches in which no segment ends.
fn long_segments_are_summed(gpu: &Device) -> Outcome {
    const LEN: usize = 3_000_001;
    let mut offsets = Vec::from_iter((0..500).map(|_| fastrand::usize(..=LEN)));
    offsets.extend((0..LEN).step_by(100 << 10).flat_map(|edge| [edge, edge + 1024, edge + 2049]));
    offsets.sort_unstable();
    outnumber_teams(&mut offsets, LEN);
    let (x, mut out) =
        (Guarded::<i32>::random(gpu, LEN)?, Guarded::random(gpu, offsets.len() - 1)?);
    gpu.run(plans::sums(upload(gpu, &offsets)?.slice(), x.slice(), out.slice_mut()))?;
    out.assert_holds(between(&offsets, x.items()).map(|items| check::total(items) as i64));
    Ok(())
}

fn segments_are_reduced_in_order(gpu: &Device) -> Outcome {
    for (len, offsets) in layouts(gpu) {
        let x = Guarded::new(gpu, &data::spans(len))?;
        let mut out = Guarded::random(gpu, offsets.len() - 1)?;
        gpu.run(ordered::join_segments(
            upload(gpu, &offsets)?.slice(),
            x.slice(),
            out.slice_mut(),
        ))?;
        let joined = between(&offsets, x.items()).map(|items| items.iter().copied().reduce(join));
        out.assert_holds(joined.map(Option::unwrap_or_default));
    }
    Ok(())
}

fn each_segment_has_its_argmax(gpu: &Device) -> Outcome {
    for (len, offsets) in layouts(gpu) {
        let x = if fastrand::bool() { data::odd_floats(len) } else { random(len) };
        let (input, mut out) = (Guarded::new(gpu, &x)?, Guarded::random(gpu, offsets.len() - 1)?);
        gpu.run(plans::argmax(upload(gpu, &offsets)?.slice(), input.slice(), out.slice_mut()))?;
        out.assert_holds(offsets.windows(2).map(|ends| {
            let nan = (ends[0]..ends[1]).find(|&at| x[at].is_nan());
            let best = (ends[0]..ends[1]).reduce(|a, b| if x[b] > x[a] { b } else { a });
            nan.or(best).map_or(u64::MAX, |at| at as u64)
        }));
    }
    Ok(())
}

fn segments_are_scanned(gpu: &Device) -> Outcome {
    for (len, offsets) in layouts(gpu) {
        let (x, mut out) =
            (Guarded::new(gpu, &data::affine_maps(len))?, Guarded::random(gpu, len)?);
        gpu.run(ordered::scan_segments(
            upload(gpu, &offsets)?.slice(),
            x.slice(),
            out.slice_mut(),
        ))?;
        let with_both_ends = [&[0], &offsets[..], &[len]].concat();
        let segments = between(&with_both_ends, x.items());
        out.assert_holds(segments.flat_map(|items| prefixes(None, items.iter().copied(), then)));
    }
    Ok(())
}

/// A number of items, and offsets that fall, are negative or pass the end.
fn bad_layouts(gpu: &Device) -> Vec<(i32, Vec<i32>)> {
    const LEN: i32 = 6000;
    let good: Vec<i32> = (0..=LEN).step_by(3).collect();
    let mut cases = vec![
        (4, vec![0, 3, 2, 4]),
        (4, vec![-1, 4]),
        (4, vec![0, 5]),
        (4, vec![5]),
        (0, vec![0, 1]),
    ];
    for at in [1, 255, 256, 512, 1023, 1024, 1025, good.len() - 1] {
        let spoiled = [good[at - 1] - 1, -1, i32::MIN, LEN + 1, i32::MAX];
        for bad in fastrand::choose_multiple(spoiled, repeats(gpu, 5, 2)) {
            cases.push((LEN, [&good[..at], &[bad], &good[at + 1..]].concat()));
        }
    }
    cases.extend([
        (LEN, vec![0, LEN, 0, LEN]),
        (LEN, good.iter().copied().rev().collect()),
        (LEN, good.iter().map(|_| fastrand::i32(0..=LEN)).collect()),
        (LEN, random(good.len())),
        (4, vec![0, 3, 1, 3, 4]),
    ]);
    cases
}

fn bad_offsets_fail_a_reduction(gpu: &Device) -> Outcome {
    for (len, mut offsets) in bad_layouts(gpu) {
        if fastrand::bool() {
            outnumber_teams(&mut offsets, len as usize);
        }
        let mut out = Guarded::random(gpu, offsets.len() - 1)?;
        let (offsets, x) = (Guarded::new(gpu, &offsets)?, gpu.zeros(len as usize)?);
        let sums = gpu.run(plans::sums(offsets.slice(), &x, out.slice_mut()))?;
        assert_fails!(sums.get(), Error::BadOffsets);
        assert_no_overrun(&mut out)?;
    }
    an_empty_segment_sums_to_zero(gpu)
}

fn bad_offsets_fail_a_scan(gpu: &Device) -> Outcome {
    for (len, offsets) in bad_layouts(gpu) {
        let offsets = Guarded::new(gpu, &offsets)?;
        let (x, mut out) =
            (Guarded::random(gpu, len as usize)?, Guarded::random(gpu, len as usize)?);
        let job = ordered::scan_segments(offsets.slice(), x.slice(), out.slice_mut());
        assert_fails!(gpu.run(job)?.get(), Error::BadOffsets);
        assert_no_overrun(&mut out)?;
    }
    Ok(())
}

fn an_empty_segment_sums_to_zero(gpu: &Device) -> Outcome {
    let (x, mut out) = (gpu.upload(&[1, 2, 3, 4])?, gpu.upload(&[99; 3])?);
    gpu.run(plans::sums(&gpu.upload(&[0, 0, 3, 4])?, &x, &mut out))?;
    assert_eq!(out.to_vec()?, [0, 6, 4]);
    Ok(())
}

fn the_output_has_an_element_for_each_segment(gpu: &Device) -> Outcome {
    let (x, offsets) = (gpu.zeros(4)?, gpu.upload(&[0, 1, 4])?);
    for len in [1, 3] {
        let result = gpu.run(plans::sums(&offsets, &x, &mut gpu.zeros(len)?));
        assert_fails!(result, Error::LengthMismatch { .. });
    }
    // Arrow allows an empty list array to have no offsets at all.
    Ok(gpu.run(plans::sums(offsets.slice(..0), &x, &mut gpu.zeros(0)?))?.get()?)
}
