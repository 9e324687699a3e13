//! Reductions and prefix sums between offsets of each type, and of chunks.

use warpfold::ops::Word;
use warpfold_tests::prelude::*;

use super::{assert_exact, near_overflow, odd_floats, prefix_sums, samples, summable_between};
use crate::toolbox::assert_no_overrun;
use crate::toolbox::data::{between, cut};

cases! {
    segments_are_summed_and_searched for [i32, i64, u32, u64, f32, f64],
    chunks_are_summed_and_searched for [i32, i64, u32, u64, f32, f64],
    sums_are_exact_or_overflow for [i32, i64, u32, u64],
    the_first_nan_or_zero_wins for [f32, f64],
    an_empty_segment_needs_a_value,
    bad_offsets_are_errors for [i32, i64, u32, u64],
    offsets_can_have_a_length_from_the_device for [i32, u64],
    a_chunk_can_have_the_greatest_length,
    bad_lengths_are_errors,
}

/// Where to cut: at the offsets, as `O`s, or else into chunks of a length that gives them.
enum Cuts<O: Element> {
    Offsets(Guarded<O>),
    Chunks(usize),
}

impl<O: Integer> Cuts<O> {
    fn at(gpu: &Device, offsets: &[usize]) -> Outcome<Self> {
        let offsets: Vec<_> = offsets.iter().map(|&offset| O::of(offset as i128)).collect();
        Guarded::new(gpu, &offsets).map(Self::Offsets)
    }
}

fn check_sums<T: Sample + Word, O: Integer + Word>(
    gpu: &Device,
    items: &[T],
    (cuts, offsets): (&Cuts<O>, &[usize]),
) -> Outcome {
    let (x, mut sums) = (Guarded::new(gpu, items)?, Guarded::random(gpu, offsets.len() - 1)?);
    let mut prefixes = Guarded::random(gpu, items.len())?;
    let jobs = match cuts {
        Cuts::Offsets(at) => [
            ops::segmented_sum(x.slice(), at.slice(), sums.slice_mut()),
            ops::segmented_prefix_sum(x.slice(), at.slice(), prefixes.slice_mut()),
        ],
        &Cuts::Chunks(len) => [
            ops::chunked_sum(x.slice(), len, sums.slice_mut()),
            ops::chunked_prefix_sum(x.slice(), len, prefixes.slice_mut()),
        ],
    };
    jobs.into_iter().try_for_each(|job| gpu.run(job).map(drop))?;
    assert_exact(&sums, between(offsets, items).map(check::total));
    assert_exact(&prefixes, prefix_sums(offsets, items, true));
    Ok(())
}

fn check_extremes<T: Sample + Word, O: Integer + Word>(
    gpu: &Device,
    items: &[T],
    (cuts, offsets): (&Cuts<O>, &[usize]),
) -> Outcome {
    let (input, count, filler) = (Guarded::new(gpu, items)?, offsets.len() - 1, T::random());
    for greatest in [false, true] {
        let (mut plain, mut values) = (Guarded::random(gpu, count)?, Guarded::random(gpu, count)?);
        let mut indices = Guarded::random(gpu, count)?;
        let (x, out) = (input.slice(), plain.slice_mut());
        let (arg, arg_out) = (indices.slice_mut(), values.slice_mut());
        let jobs: [warpfold::Job<'_, ()>; 2] = match (cuts, greatest) {
            (Cuts::Offsets(at), false) => [
                ops::segmented_min(x, at.slice(), out).if_empty(filler).into(),
                ops::segmented_argmin(x, at.slice(), arg, arg_out).if_empty(filler).into(),
            ],
            (Cuts::Offsets(at), true) => [
                ops::segmented_max(x, at.slice(), out).if_empty(filler).into(),
                ops::segmented_argmax(x, at.slice(), arg, arg_out).if_empty(filler).into(),
            ],
            (&Cuts::Chunks(len), false) => {
                [ops::chunked_min(x, len, out), ops::chunked_argmin(x, len, arg, arg_out)]
            }
            (&Cuts::Chunks(len), true) => {
                [ops::chunked_max(x, len, out), ops::chunked_argmax(x, len, arg, arg_out)]
            }
        };
        jobs.into_iter().try_for_each(|job| gpu.run(job).map(drop))?;

        let beats = if greatest { T::gt } else { T::lt };
        let winner = |ends: &[usize]| {
            let nan = (ends[0]..ends[1]).find(|&at| items[at].partial_cmp(&items[at]).is_none());
            let better = |best, next| if beats(&items[next], &items[best]) { next } else { best };
            let at = nan.or((ends[0]..ends[1]).reduce(better));
            at.map_or((u64::MAX, filler), |at| (at as u64, items[at]))
        };
        let (expected_indices, expected): (Vec<_>, Vec<_>) = offsets.windows(2).map(winner).unzip();
        indices.assert_holds(expected_indices);
        for mut output in [plain, values] {
            assert_same(&output.slice().to_vec()?, &expected, "the extremes");
            assert_no_overrun(&mut output)?;
        }
    }
    Ok(())
}

fn check_all<T: Sample + Word, O: Integer + Word>(
    gpu: &Device,
    items: &[T],
    cuts @ (_, offsets): (&Cuts<O>, &[usize]),
) -> Outcome {
    check_sums::<T, O>(gpu, &summable_between(offsets), cuts)?;
    check_extremes(gpu, items, cuts)
}

fn segments_are_summed_and_searched<T: Sample + Word>(gpu: &Device) -> Outcome {
    fn check<T: Sample + Word, O: Integer + Word>(gpu: &Device, items: &[T]) -> Outcome {
        let longest = |odds| if fastrand::u8(..odds) == 0 { items.len() } else { 5 };
        let offsets = cut(items.len(), || fastrand::usize(..=longest(200)));
        check_all(gpu, items, (&Cuts::<O>::at(gpu, &offsets)?, &offsets))
    }
    let checks = [check::<T, i32>, check::<T, u64>, check::<T, u32>, check::<T, i64>];
    samples(gpu).iter().zip(checks.iter().cycle()).try_for_each(|(items, check)| check(gpu, items))
}

fn chunks_are_summed_and_searched<T: Sample + Word>(gpu: &Device) -> Outcome {
    for items in samples::<T>(gpu) {
        let len = [1, 4, 7, 32, 1000, 5000][fastrand::usize(..6)];
        check_all(gpu, &items, (&Cuts::<u32>::Chunks(len), &cut(items.len(), || len)))?;
    }
    Ok(())
}

fn sums_are_exact_or_overflow<T: Integer + Word>(gpu: &Device) -> Outcome {
    for items in near_overflow::<T>() {
        for (len, offsets) in [(3, &[0, 3][..]), (2, &[0, 2, 3])] {
            check_sums(gpu, &items, (&Cuts::<u32>::at(gpu, offsets)?, offsets))?;
            check_sums(gpu, &items, (&Cuts::<u32>::Chunks(len), offsets))?;
        }
    }
    Ok(())
}

fn the_first_nan_or_zero_wins<T: Float + Word>(gpu: &Device) -> Outcome {
    let (items, offsets) = (odd_floats::<T>(3000), cut(3000, || 3));
    check_extremes(gpu, &items, (&Cuts::<u32>::at(gpu, &offsets)?, &offsets))?;
    check_extremes(gpu, &items, (&Cuts::<u32>::Chunks(3), &offsets))
}

fn an_empty_segment_needs_a_value(gpu: &Device) -> Outcome {
    let (x, mut indices, mut out) = (gpu.upload(&[4, -2])?, gpu.zeros(2)?, gpu.zeros(2)?);
    let offsets = gpu.upload(&[0, 2, 2])?;
    assert_fails!(gpu.run(ops::segmented_min(&x, &offsets, &mut out))?.get(), Error::Empty);
    let result = gpu.run(ops::segmented_argmax(&x, &offsets, &mut indices, &mut out))?;
    assert_fails!(result.get(), Error::Empty);
    gpu.run(ops::segmented_min(&x, &gpu.upload(&[0, 1, 2])?, &mut out))?;
    assert_eq!(out.to_vec()?, [4, -2]);
    Ok(())
}

fn bad_offsets_are_errors<O: Integer + Word>(gpu: &Device) -> Outcome {
    let x = gpu.zeros::<f32>(4)?;
    let high_bit = 1 << (8 * size_of::<O>() - 1);
    for offsets in [[0, 3, 2], [0, 2, 5], [-1, 2, 4], [0, 2, high_bit | 4]] {
        let offsets = gpu.upload(&offsets.map(O::of))?;
        let (mut totals, mut prefixes) = (Guarded::random(gpu, 2)?, Guarded::random(gpu, 4)?);
        for result in [
            gpu.run(ops::segmented_sum(&x, &offsets, totals.slice_mut()))?,
            gpu.run(ops::segmented_max(&x, &offsets, totals.slice_mut()).if_empty(0.0))?,
            gpu.run(ops::segmented_prefix_sum(&x, &offsets, prefixes.slice_mut()))?,
        ] {
            assert_fails!(result.get(), Error::BadOffsets);
        }
        assert_no_overrun(&mut totals)?;
        assert_no_overrun(&mut prefixes)?;
    }
    Ok(())
}

fn offsets_can_have_a_length_from_the_device<O: Integer + Word>(gpu: &Device) -> Outcome {
    let (x, offsets) =
        (gpu.upload(&[1.0f32, 2.0, 3.0, 4.0])?, gpu.upload(&[0, 0, 3, 4].map(O::of))?);
    for (ends, expected) in [(0, [9.0; 3]), (3, [0.0, 6.0, 9.0]), (4, [0.0, 6.0, 4.0])] {
        let (counts, mut sums) = (gpu.upload(&[ends, ends.max(1) - 1])?, gpu.upload(&[9.0; 3])?);
        let (offsets, out) = (offsets.take(counts.slice(..1)), sums.take_mut(counts.slice(1..)));
        gpu.run(ops::segmented_sum(&x, offsets, out))?;
        assert_eq!(sums.to_vec()?, expected);
    }
    Ok(())
}

fn a_chunk_can_have_the_greatest_length(gpu: &Device) -> Outcome {
    check_all(gpu, &[4, -2, 9], (&Cuts::<u32>::Chunks(usize::MAX), &[0, 3]))
}

fn bad_lengths_are_errors(gpu: &Device) -> Outcome {
    let (x, offsets, mut out) = (gpu.zeros::<f32>(9)?, gpu.upload(&[0, 9])?, gpu.zeros(2)?);
    assert_fails!(gpu.run(ops::chunked_sum(&x, 0, &mut out)), Error::Panic { .. });
    for result in [
        gpu.run(ops::segmented_sum(&x, &offsets, &mut out)),
        gpu.run(ops::segmented_min(&x, &offsets, &mut out)),
        gpu.run(ops::segmented_prefix_sum(&x, &offsets, &mut out)),
        gpu.run(ops::chunked_max(&x, 4, &mut out)),
        gpu.run(ops::chunked_prefix_sum(&x, 5, &mut out)),
    ] {
        assert_fails!(result, Error::LengthMismatch { .. });
    }
    Ok(())
}
