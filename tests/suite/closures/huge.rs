//! Lazy sources whose lengths do not fit in 32 bits.

use warpfold_tests::prelude::*;

use super::sources::plans::sum_of_copies;

cases! {
    reductions_count_past_32_bits,
    scans_and_transforms_count_past_32_bits,
    a_length_that_no_launch_covers_is_an_error,
}

#[gpu]
mod plans {
    pub(crate) fn largest(len: u64) -> impl Plan<Output = Option<(u64, u64)>> {
        range(0..len).argmax()
    }

    pub(crate) fn span(len: u64) -> impl Plan<Output = Option<(u64, u64)>> {
        range(0..len).map(|index| (index, index + 1)).reduce(|left, right| {
            assert!(left.1 == right.0);
            (left.0, right.1)
        })
    }

    /// Counts in `tally[i]` how often the value is `last - i`.
    fn tally_near(last: u64, value: u64, tally: Atomics<u32>) {
        if last - value < tally.len() {
            tally.fetch_add((last - value) as usize, 1);
        }
    }

    pub(crate) fn last_prefixes(len: u64, tally: Atomics<u32>) -> impl Plan<Output = ()> {
        repeat(1u64, len)
            .prefix_sum()
            .map(move |sum| tally_near(len, sum, tally))
            .write(warpfold::kernels::iter::Discard)
    }

    pub(crate) fn last_items(len: u64, tally: Atomics<u32>) -> impl Plan<Output = ()> {
        range(1..=len).for_each(move |item| tally_near(len, item, tally))
    }
}

/// The simulator cannot go that far, and checks only that the tests themselves are right.
fn lengths(gpu: &Device) -> &[u64] {
    if gpu.is_slow() { &[20_005] } else { &[(1 << 31) - 1, (1 << 32) - 1, (1 << 32) + 5] }
}

fn reductions_count_past_32_bits(gpu: &Device) -> Outcome {
    for &len in lengths(gpu) {
        assert_eq!(gpu.run(sum_of_copies(1, len))?.get()?, len);
        assert_eq!(gpu.run(plans::largest(len))?.get()?, Some((len - 1, len - 1)));
        assert_eq!(gpu.run(plans::span(len))?.get()?, Some((0, len)));
    }
    sizes::past_32_bits(gpu)
}

fn scans_and_transforms_count_past_32_bits(gpu: &Device) -> Outcome {
    for &len in lengths(gpu) {
        let (mut prefixes, mut items) = (gpu.zeros(10)?, gpu.zeros(10)?);
        gpu.run(plans::last_prefixes(len, &mut prefixes))?;
        gpu.run(plans::last_items(len, &mut items))?;
        assert_eq!((prefixes.to_vec()?, items.to_vec()?), (vec![1; 10], vec![1; 10]), "of {len}");
    }
    sizes::past_32_bits(gpu)
}

fn a_length_that_no_launch_covers_is_an_error(gpu: &Device) -> Outcome {
    let mut tally = gpu.zeros(10)?;
    for len in [1 << 63, u64::MAX - 1, u64::MAX] {
        assert_fails!(gpu.run(sum_of_copies(1, len)), Error::TooLong);
        assert_fails!(gpu.run(plans::span(len)), Error::TooLong);
    }
    for len in [1 << 50, 1 << 63, u64::MAX] {
        assert_fails!(gpu.run(plans::last_prefixes(len, &mut tally)), Error::TooLong);
        assert_fails!(gpu.run(plans::last_items(len, &mut tally)), Error::TooLong);
    }
    gpu.run(plans::last_items(3, &mut tally))?;
    assert_eq!(tally.to_vec()?, [1, 1, 1, 0, 0, 0, 0, 0, 0, 0]);
    Ok(())
}
