//! Results that stay on the device: in the caller's buffers, as lengths and as initial values.

use warpfold_tests::prelude::*;

cases! {
    results_go_into_the_callers_buffers for all,
    a_result_needs_room_for_exactly_one,
    an_absent_result_cannot_be_written,
    a_count_need_not_pass_through_the_host,
    reductions_take_a_length_from_the_device for [u8, f32, i64],
    scans_take_a_length_from_the_device for [u8, f32, i64],
    unequal_device_lengths_fail_the_job,
    a_result_is_the_next_scans_init for integers,
    results_wait_to_be_read_in_any_order,
}

/// A result that only the device knows.
fn on_device(gpu: &Device, value: usize) -> Outcome<Pending<u64>> {
    Ok(gpu.run(ops::sum(&gpu.upload(&[value as u64])?))?)
}

fn results_go_into_the_callers_buffers<T: Sample>(gpu: &Device) -> Outcome {
    let mut items = vec![T::of(3); sizes::ragged::<T>()];
    (items[40], items[1000]) = (T::of(1), T::of(5));
    let input = gpu.upload(&items)?;
    let mut sums = gpu.upload(&[T::Sum::of(9); 3])?;
    let (mut indices, mut values) = (gpu.upload(&[9u64; 4])?, gpu.upload(&[T::of(9); 6])?);

    gpu.run(ops::sum(&input).write_to(sums.slice_mut(1..2)))?;
    gpu.run(ops::min(&input).write_to(values.slice_mut(1..2)))?;
    gpu.run(ops::max(&input).write_to(values.slice_mut(2..3)))?;
    gpu.run(ops::argmin(&input).write_to((indices.slice_mut(1..2), values.slice_mut(3..4))))?;
    gpu.run(ops::argmax(&input).write_to((indices.slice_mut(2..3), values.slice_mut(4..5))))?;

    assert_eq!(sums.to_vec()?, [9, check::total(&items), 9].map(T::Sum::of));
    assert_eq!(indices.to_vec()?, [9, 40, 1000, 9]);
    assert_eq!(values.to_vec()?, [9, 1, 5, 1, 5, 9].map(T::of));

    gpu.run(ops::sum(input.slice(0..0)).write_to(sums.slice_mut(1..2)))?;
    assert_eq!(sums.to_vec()?, [9, 0, 9].map(T::Sum::of), "the sum of nothing");
    Ok(())
}

fn a_result_needs_room_for_exactly_one(gpu: &Device) -> Outcome {
    let (input, mut sums) = (gpu.upload(&[1i32, 2])?, gpu.zeros::<i64>(2)?);
    for len in [0, 2] {
        let job = ops::sum(&input).write_to(sums.slice_mut(0..len));
        assert_fails!(gpu.run(job), Error::LengthMismatch { .. });
    }
    Ok(())
}

fn an_absent_result_cannot_be_written(gpu: &Device) -> Outcome {
    let (nothing, mut value) = (gpu.zeros::<i32>(0)?, gpu.zeros::<i32>(1)?);
    gpu.run(ops::min(&nothing).write_to(&mut value))?;
    assert_fails!(value.to_vec(), Error::Empty);
    Ok(())
}

fn a_count_need_not_pass_through_the_host(gpu: &Device) -> Outcome {
    let is_even = gpu.upload(&[1u8, 0, 1, 0, 1, 0, 1, 0, 1, 0])?;
    let evens_first = gpu.upload(&[0i32, 2, 4, 6, 8, 1, 3, 5, 7, 9])?;
    let count = gpu.run(ops::sum(&is_even))?;
    let sum = gpu.run(ops::sum(evens_first.slice(..).take(&count)))?;
    assert_eq!((sum.get()?, count.get()?), (20, 5));
    Ok(())
}

/// Counts for an input of `ragged` items, the last ones too large for it.
fn counts<T>() -> [usize; 9] {
    let (tile, len) = (sizes::tile::<T>(), sizes::ragged::<T>());
    [0, 1, 33, tile - 1, tile, tile + 1, len, len + 1, usize::MAX]
}

fn reductions_take_a_length_from_the_device<T: Sample>(gpu: &Device) -> Outcome {
    let items = T::summable(sizes::ragged::<T>());
    let input = gpu.upload(&items)?;
    for count in counts::<T>() {
        let (taken, count) = (&items[..count.min(items.len())], on_device(gpu, count)?);
        check::sum(gpu, input.slice(..).take(&count), taken)?;
        check::extremes(gpu, input.slice(..).take(&count), taken)?;
    }
    Ok(())
}

fn scans_take_a_length_from_the_device<T: Sample>(gpu: &Device) -> Outcome {
    let items = T::summable(sizes::ragged::<T>());
    let input = gpu.upload(&items)?;
    for count in counts::<T>() {
        let (taken, rest) = items.split_at(count.min(items.len()));
        let expected = [&Scan::exact()[0].expected(None, taken).unwrap(), rest].concat();
        let (what, count) = (format!("a scan of the first {count}"), on_device(gpu, count)?);

        let mut output = gpu.upload(&items)?;
        let (from, to) = (input.slice(..).take(&count), output.slice_mut(..).take(&count));
        gpu.run(ops::prefix_sum(from, to))?;
        assert_same(&output.to_vec()?, &expected, &what);

        output.copy_from(&items)?;
        gpu.run(ops::prefix_sum_in_place(output.slice_mut(..).take(&count)))?;
        assert_same(&output.to_vec()?, &expected, what + " in place");
    }
    Ok(())
}

fn unequal_device_lengths_fail_the_job(gpu: &Device) -> Outcome {
    let len = sizes::ragged::<i32>();
    let (input, mut output) = (gpu.zeros::<i32>(len)?, gpu.zeros(len)?);
    let (five, three) = (on_device(gpu, 5)?, on_device(gpu, 3)?);
    let job = ops::prefix_sum(input.slice(..).take(&five), output.slice_mut(..).take(&three));
    assert_fails!(gpu.run(job)?.get(), Error::LengthMismatch { left: 5, right: 3 });
    check::one_of_each::<i32>(gpu, len)
}

/// Scans the second half of an input from the sum of the first.
fn a_result_is_the_next_scans_init<T: Integer>(gpu: &Device) -> Outcome {
    let half = sizes::ragged::<T>();
    let items = T::summable(2 * half);
    let (input, mut output) = (gpu.upload(&items)?, gpu.zeros::<T>(half)?);
    for scan in T::scans() {
        let carry = gpu.run(ops::wrapping_sum(input.slice(..half)))?;
        gpu.run((scan.job)(input.slice(half..), output.slice_mut(..)).init(&carry))?;
        drop(carry);
        assert_same(&output.to_vec()?, &scan.expected(None, &items).unwrap()[half..], scan);
    }
    Ok(())
}

fn results_wait_to_be_read_in_any_order(gpu: &Device) -> Outcome {
    let ones = gpu.upload(&[1u8; 600])?;
    let mut sums = Vec::new();
    for len in 0..600 {
        let sum = gpu.run(ops::sum(ones.slice(..len)))?;
        // The others are dropped unread, and their places reused.
        if len % 3 != 0 {
            sums.push((len as u64, sum));
        }
    }
    fastrand::shuffle(&mut sums);
    for (len, sum) in sums {
        assert_eq!(sum.get()?, len);
    }
    Ok(())
}
