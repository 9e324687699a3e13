//! Select, partition, dedup and run-length encoding, against iterators.

use warpfold_tests::prelude::*;

use super::{long, odd_floats, runs, samples};
use crate::toolbox::{assert_no_overrun, assert_starts_with, assert_too_short};

cases! {
    flags_select_and_partition for all,
    runs_are_found for all,
    floats_are_compared_as_numbers for floats,
    a_short_output_is_an_error,
    unequal_lengths_are_errors,
}

fn flags_select_and_partition<T: Sample>(gpu: &Device) -> Outcome {
    for items in samples::<T>(gpu) {
        let (len, percent) = (items.len(), [0, 3, 50, 50, 100][fastrand::usize(..5)]);
        let flags: Vec<_> = (0..len).map(|_| fastrand::u8(..100) < percent).collect();
        let [kept, others] = [true, false].map(|wanted| {
            let pairs = items.iter().zip(&flags).filter(|&(_, &flag)| flag == wanted);
            pairs.map(|(&item, _)| item).collect::<Vec<_>>()
        });
        let (mut x, flags) = (Guarded::new(gpu, &items)?, Guarded::new(gpu, &flags)?);
        let (mut out, mut passed) = (Guarded::random(gpu, len)?, Guarded::random(gpu, kept.len())?);
        let mut failed = Guarded::random(gpu, others.len())?;
        let counts = [
            gpu.run(ops::select(x.slice(), flags.slice(), out.slice_mut()))?,
            gpu.run(ops::partition(
                x.slice(),
                flags.slice(),
                passed.slice_mut(),
                failed.slice_mut(),
            ))?,
            gpu.run(ops::select_in_place(x.slice_mut(), flags.slice()))?,
        ];
        for (count, output) in counts.iter().zip([out, passed, x]) {
            assert_eq!(count.get()?, kept.len() as u64);
            assert_starts_with(&output, &kept)?;
        }
        failed.assert_holds(others);
    }
    Ok(())
}

fn check_runs<T: Sample>(gpu: &Device, items: &[T]) -> Outcome {
    let (offsets, mut distinct) = (runs(items), items.to_vec());
    distinct.dedup();
    let x = Guarded::new(gpu, items)?;
    let (mut out, mut firsts) =
        (Guarded::random(gpu, items.len())?, Guarded::random(gpu, items.len())?);
    let mut lengths = Guarded::random(gpu, distinct.len())?;
    let counts = [
        gpu.run(ops::dedup(x.slice(), out.slice_mut()))?,
        gpu.run(ops::run_lengths(x.slice(), firsts.slice_mut(), lengths.slice_mut()))?,
    ];
    for (count, mut output) in counts.iter().zip([out, firsts]) {
        assert_same(&output.slice().take(count).to_vec()?, &distinct, "the first of each run");
        assert_no_overrun(&mut output)?;
    }
    lengths.assert_holds(offsets.windows(2).map(|ends| (ends[1] - ends[0]) as u64));
    Ok(())
}

fn runs_are_found<T: Sample>(gpu: &Device) -> Outcome {
    samples::<T>(gpu).iter().try_for_each(|items| check_runs(gpu, items))
}

fn floats_are_compared_as_numbers<T: Float>(gpu: &Device) -> Outcome {
    check_runs(gpu, &odd_floats::<T>(1000))
}

fn a_short_output_is_an_error(gpu: &Device) -> Outcome {
    let len = long(gpu);
    let (x, flags) = (gpu.upload(&Vec::from_iter(0..len as i32))?, gpu.upload(&vec![true; len])?);
    let (mut short, mut lengths) = (Guarded::random(gpu, len - 1)?, gpu.zeros(len)?);
    let counts = [
        gpu.run(ops::select(&x, &flags, short.slice_mut()))?,
        gpu.run(ops::partition(&x, &flags, short.slice_mut(), &mut gpu.zeros(0)?))?,
        gpu.run(ops::dedup(&x, short.slice_mut()))?,
        gpu.run(ops::run_lengths(&x, short.slice_mut(), &mut lengths))?,
    ];
    counts.iter().for_each(|count| assert_too_short(count.get(), (len, len - 1)));
    assert_no_overrun(&mut short)
}

fn unequal_lengths_are_errors(gpu: &Device) -> Outcome {
    let (mut x, flags) = (gpu.zeros::<i32>(9)?, gpu.zeros(8)?);
    let (mut out, mut rest) = (gpu.zeros(9)?, gpu.zeros(9)?);
    for result in [
        gpu.run(ops::select(&x, &flags, &mut out)),
        gpu.run(ops::partition(&x, &flags, &mut out, &mut rest)),
        gpu.run(ops::select_in_place(&mut x, &flags)),
    ] {
        assert_fails!(result, Error::LengthMismatch { left: 9, right: 8 });
    }
    Ok(())
}
