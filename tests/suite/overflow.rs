//! Exact sums fail when, and only when, a value that they output does not fit.

use warpfold_tests::prelude::*;

cases! {
    a_sum_fails_one_past_its_limit for [i64, u64],
    a_sum_may_pass_through_values_that_do_not_fit,
    a_single_prefix_that_does_not_fit_is_found for integers,
    an_exclusive_scan_ignores_its_last_item for integers,
    init_counts_towards_overflow for integers,
}

/// The limits that a sum can cross, each with the step that crosses it.
fn limits<T: Integer>() -> Vec<(T, T)> {
    let steps = [(T::GREATEST, 1), (T::LEAST, -1)];
    steps.into_iter().filter_map(|(limit, step)| Some((limit, T::checked(step)?))).collect()
}

fn a_sum_fails_one_past_its_limit<T: Integer<Sum = T>>(gpu: &Device) -> Outcome {
    for (limit, step) in limits::<T>() {
        for position in sizes::positions::<T>() {
            let input = gpu.upload(&[&[limit][..], &vec![T::of(0); position], &[step]].concat())?;
            assert_eq!(gpu.run(ops::sum(input.slice(..position + 1)))?.get()?, limit);
            assert_fails!(gpu.run(ops::sum(&input))?.get(), Error::Overflow);
        }
    }
    Ok(())
}

fn a_sum_may_pass_through_values_that_do_not_fit(gpu: &Device) -> Outcome {
    for half in [2, 33, sizes::ragged::<i64>()] {
        let items = [vec![i64::MAX; half], vec![i64::MIN; half]].concat();
        assert_eq!(gpu.run(ops::sum(&gpu.upload(&items)?))?.get()?, -(half as i64));
    }
    Ok(())
}

/// In a signed type the next item brings the sum back, so only one prefix is at fault.
fn a_single_prefix_that_does_not_fit_is_found<T: Integer>(gpu: &Device) -> Outcome {
    let positions = sizes::positions::<T>().into_iter().skip(1);
    for (position, (limit, step)) in positions.zip(limits::<T>().into_iter().cycle()) {
        let mut items = vec![T::of(0); position + 2];
        (items[0], items[position]) = (limit, step);
        items[position + 1] = T::checked(-step.whole()).unwrap_or(T::of(0));
        for scan in Scan::exact() {
            assert_eq!(scan.expected(None, &items), None);
            check::scan(gpu, scan, None, &items)?;
        }
    }
    Ok(())
}

fn an_exclusive_scan_ignores_its_last_item<T: Integer>(gpu: &Device) -> Outcome {
    for len in sizes::edges::<T>().into_iter().filter(|&len| len > 1) {
        let mut items = vec![T::of(0); len];
        (items[0], items[len - 1]) = (T::GREATEST, T::of(1));
        let (input, mut sums) = (gpu.upload(&items)?, gpu.zeros(len)?);
        gpu.run(ops::exclusive_prefix_sum(&input, &mut sums))?;
        assert_eq!(sums.to_vec()?[len - 1], T::GREATEST, "of {len} items");
        assert_fails!(gpu.run(ops::prefix_sum(&input, &mut sums))?.get(), Error::Overflow);
    }
    Ok(())
}

fn init_counts_towards_overflow<T: Integer>(gpu: &Device) -> Outcome {
    for (limit, step) in limits::<T>() {
        let init = T::of(limit.whole() - 40 * step.whole());
        for scan in T::scans() {
            for len in [0, 40, 41, 42] {
                check::scan_in_place(gpu, scan, Some(init), &vec![step; len])?;
            }
        }
    }
    Ok(())
}
