//! Runs of equal keys, and differences of neighbours.

use warpfold_tests::prelude::*;

use super::data::{self, RAGGED, TILE, between};
use super::ordered::{self, join, then};
use super::{assert_no_overrun, assert_too_short};
use crate::closures::{exclusive_prefixes, prefixes};

cases! {
    runs_are_counted,
    runs_are_summed,
    runs_are_reduced_in_order,
    runs_are_scanned,
    runs_are_scanned_exclusively_in_place,
    neighbours_are_subtracted,
    a_short_output_is_an_error,
    keys_and_values_must_be_equally_long,
}

#[gpu]
pub(super) mod plans {
    pub(crate) fn run_lengths(
        keys: In<u8>,
        firsts: Out<u8>,
        lengths: Out<u64>,
    ) -> impl Plan<Output = u64> {
        keys.run_lengths(firsts, lengths)
    }

    pub(crate) fn sums(
        keys: In<u32>,
        x: In<u32>,
        firsts: Out<u32>,
        sums: Out<u64>,
    ) -> impl Plan<Output = u64> {
        x.by_key(keys).sum().write(firsts, sums)
    }

    pub(crate) fn differences(x: In<i16>, out: Out<i16>) -> impl Plan<Output = ()> {
        x.with_previous().map(|(previous, x)| x.wrapping_sub(previous.unwrap_or(0))).write(out)
    }
}

/// A key for each item, and one for each run. Runs that do not touch can have the same key.
fn keys<K: Integer>(gpu: &Device, cuts: &[usize]) -> Outcome<(Guarded<K>, Vec<K>)> {
    let firsts: Vec<K> = (1..cuts.len()).map(|run| K::of(run as i128 % 3 - 1)).collect();
    let runs = cuts.windows(2).zip(&firsts);
    let keys: Vec<K> = runs.flat_map(|(ends, &key)| vec![key; ends[1] - ends[0]]).collect();
    Ok((Guarded::new(gpu, &keys)?, firsts))
}

fn runs_are_counted(gpu: &Device) -> Outcome {
    for cuts in data::cuts(gpu) {
        let ((keys, expected), runs) = (keys(gpu, &cuts)?, cuts.len() - 1);
        let (mut firsts, mut lengths) = (Guarded::random(gpu, runs)?, Guarded::random(gpu, runs)?);
        let job = plans::run_lengths(keys.slice(), firsts.slice_mut(), lengths.slice_mut());
        assert_eq!(gpu.run(job)?.get()?, runs as u64);
        firsts.assert_holds(expected);
        lengths.assert_holds(between(&cuts, keys.items()).map(|run| run.len() as u64));
    }
    Ok(())
}

fn runs_are_summed(gpu: &Device) -> Outcome {
    for cuts in data::cuts(gpu) {
        let ((keys, expected), runs) = (keys(gpu, &cuts)?, cuts.len() - 1);
        let x = Guarded::<u32>::random(gpu, cuts[runs])?;
        let (mut firsts, mut sums) = (Guarded::random(gpu, runs)?, Guarded::random(gpu, runs)?);
        let job = plans::sums(keys.slice(), x.slice(), firsts.slice_mut(), sums.slice_mut());
        assert_eq!(gpu.run(job)?.get()?, runs as u64);
        firsts.assert_holds(expected);
        sums.assert_holds(between(&cuts, x.items()).map(|run| check::total(run) as u64));
    }
    Ok(())
}

fn runs_are_reduced_in_order(gpu: &Device) -> Outcome {
    for cuts in data::cuts(gpu) {
        let ((keys, expected), runs) = (keys(gpu, &cuts)?, cuts.len() - 1);
        let x = Guarded::new(gpu, &data::spans(cuts[runs]))?;
        let (mut firsts, mut out) = (Guarded::random(gpu, runs)?, Guarded::random(gpu, runs)?);
        let job =
            ordered::join_by_key(keys.slice(), x.slice(), firsts.slice_mut(), out.slice_mut());
        assert_eq!(gpu.run(job)?.get()?, runs as u64);
        firsts.assert_holds(expected);
        out.assert_holds(
            between(&cuts, x.items()).flat_map(|run| run.iter().copied().reduce(join)),
        );
    }
    Ok(())
}

fn runs_are_scanned(gpu: &Device) -> Outcome {
    for cuts in data::cuts(gpu) {
        let ((keys, _), len) = (keys(gpu, &cuts)?, cuts[cuts.len() - 1]);
        let (x, mut out) = (Guarded::new(gpu, &data::spans(len))?, Guarded::random(gpu, len)?);
        gpu.run(ordered::scan_by_key(keys.slice(), x.slice(), out.slice_mut()))?;
        let runs = between(&cuts, x.items());
        out.assert_holds(runs.flat_map(|run| prefixes(None, run.iter().copied(), join)));
    }
    Ok(())
}

fn runs_are_scanned_exclusively_in_place(gpu: &Device) -> Outcome {
    for cuts in data::cuts(gpu) {
        let ((keys, _), len) = (keys(gpu, &cuts)?, cuts[cuts.len() - 1]);
        let (mut x, init) = (Guarded::new(gpu, &data::affine_maps(len))?, [3, u32::random()]);
        gpu.run(ordered::exclusive_scan_by_key(keys.slice(), init, x.slice_mut()))?;
        let runs = between(&cuts, x.items());
        x.assert_holds(runs.flat_map(|run| exclusive_prefixes(init, run.iter().copied(), then)));
    }
    Ok(())
}

fn neighbours_are_subtracted(gpu: &Device) -> Outcome {
    for items in data::samples::<i16>(gpu) {
        let (x, mut out) = (Guarded::new(gpu, &items)?, Guarded::random(gpu, items.len())?);
        gpu.run(plans::differences(x.slice(), out.slice_mut()))?;
        let previous = [0].into_iter().chain(x.iter());
        out.assert_holds(x.iter().zip(previous).map(|(x, previous)| x.wrapping_sub(previous)));
    }
    Ok(())
}

fn a_short_output_is_an_error(gpu: &Device) -> Outcome {
    let cases =
        [(1, [0, 1]), (1, [1, 0]), (RAGGED, [RAGGED, TILE]), (RAGGED, [RAGGED - 1, RAGGED])];
    for (runs, room) in cases {
        let (cuts, expected) = (data::cut(runs, || 1), (runs, room[0].min(room[1])));
        let mut totals = Guarded::random(gpu, room[1])?;

        let ((narrow, _), mut firsts) = (keys(gpu, &cuts)?, Guarded::random(gpu, room[0])?);
        let job = plans::run_lengths(narrow.slice(), firsts.slice_mut(), totals.slice_mut());
        assert_too_short(gpu.run(job)?.get(), expected);
        assert_no_overrun(&mut firsts)?;

        let ((wide, _), mut firsts) = (keys(gpu, &cuts)?, Guarded::random(gpu, room[0])?);
        let job = plans::sums(wide.slice(), wide.slice(), firsts.slice_mut(), totals.slice_mut());
        assert_too_short(gpu.run(job)?.get(), expected);
        assert_no_overrun(&mut firsts)?;
        assert_no_overrun(&mut totals)?;
    }
    Ok(())
}

fn keys_and_values_must_be_equally_long(gpu: &Device) -> Outcome {
    let (x, mut firsts, mut sums) = (gpu.zeros(9)?, gpu.zeros(9)?, gpu.zeros(9)?);
    let result = gpu.run(plans::sums(x.slice(1..), &x, &mut firsts, &mut sums));
    assert_fails!(result, Error::LengthMismatch { .. });
    Ok(())
}
