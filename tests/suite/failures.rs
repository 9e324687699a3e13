//! A job that fails on the device fails what depends on it, and nothing else.

use warpfold_tests::prelude::*;

cases! {
    the_next_synchronize_reports_it_once,
    it_reaches_the_readers_of_an_output,
    it_reaches_the_users_of_a_result,
    a_failed_result_holds_no_value_of_another_type,
    it_reaches_other_streams,
    it_follows_a_copy,
    independent_jobs_succeed,
    overwriting_an_output_makes_it_usable_again,
    overwriting_a_part_mends_only_that_part,
    a_write_cut_short_on_the_device_does_not_mend_the_rest,
    every_one_of_many_failures_is_reported,
    a_failed_scan_writes_only_its_output,
    the_device_stays_usable,
}

/// The output of a scan that overflows in a middle tile.
fn spoiled_buffer(stream: &Stream) -> Outcome<Buffer<i32>> {
    let len = 3 * sizes::ragged::<i32>();
    let mut buffer = stream.upload(&vec![i32::MAX / len as i32 * 2; len])?;
    stream.run(ops::prefix_sum_in_place(&mut buffer))?;
    Ok(buffer)
}

fn spoiled_result(stream: &Stream) -> Outcome<Pending<u64>> {
    Ok(stream.run(ops::sum(&stream.upload(&[u64::MAX, 1])?))?)
}

fn the_next_synchronize_reports_it_once(gpu: &Device) -> Outcome {
    drop(spoiled_result(gpu)?);
    assert_fails!(gpu.synchronize(), Error::Overflow);
    gpu.synchronize()?;
    drop(spoiled_buffer(gpu)?);
    assert_fails!(gpu.synchronize(), Error::Overflow);
    Ok(gpu.synchronize()?)
}

fn it_reaches_the_readers_of_an_output(gpu: &Device) -> Outcome {
    let spoiled = spoiled_buffer(gpu)?;
    let mut derived = gpu.zeros(spoiled.len())?;
    gpu.run(ops::wrapping_prefix_sum(&spoiled, &mut derived))?;
    assert_fails!(gpu.run(ops::max(&derived))?.get(), Error::Overflow);
    assert_fails!(derived.to_vec(), Error::Overflow);

    // Being reported does not mend a buffer.
    assert_fails!(gpu.synchronize(), Error::Overflow);
    assert_fails!(spoiled.to_vec(), Error::Overflow);
    assert_fails!(spoiled.copy_to(&mut vec![0; spoiled.len()]), Error::Overflow);
    assert_fails!(gpu.run(ops::min(&spoiled)).and_then(|min| min.get()), Error::Overflow);
    Ok(())
}

fn it_reaches_the_users_of_a_result(gpu: &Device) -> Outcome {
    let (input, mut output) = (gpu.upload(&[1u64, 2, 3])?, gpu.zeros(3)?);
    let spoiled = spoiled_result(gpu)?;
    let as_length = gpu.run(ops::sum(input.slice(..).take(&spoiled)))?;
    gpu.run(ops::wrapping_prefix_sum(&input, &mut output).init(&spoiled))?;
    assert_fails!(as_length.get(), Error::Overflow);
    assert_fails!(output.to_vec(), Error::Overflow);
    assert_fails!(spoiled.get(), Error::Overflow);
    assert_eq!(input.to_vec()?, [1, 2, 3]);
    Ok(())
}

/// The jobs that take it still run, and not all bytes are a value of every type.
fn a_failed_result_holds_no_value_of_another_type(gpu: &Device) -> Outcome {
    let gpu = gpu.inner();
    let (large, mut out) = (gpu.upload(&[i64::MAX, 1])?, gpu.upload(&[0i64])?);
    assert_eq!(gpu.run(ops::sum(&gpu.upload(&[77u64])?))?.get()?, 77);
    let failed = gpu.run(ops::sum(&large))?;
    gpu.run(ops::prefix_sum_in_place(&mut out).init(&failed))?;
    assert_fails!(gpu.synchronize(), Error::Overflow);
    // SAFETY: the buffer outlives this view of it, and no job is in flight.
    assert_eq!(unsafe { gpu.raw_buffer::<i64>(out.as_device_ptr(), 1) }?.to_vec()?, [0]);
    Ok(())
}

fn it_reaches_other_streams(gpu: &Device) -> Outcome {
    let (reader, bystander) = (gpu.stream()?, gpu.stream()?);
    let spoiled = spoiled_buffer(gpu)?;
    assert_fails!(reader.run(ops::argmin(&spoiled))?.get(), Error::Overflow);
    Ok(bystander.synchronize()?)
}

fn it_follows_a_copy(gpu: &Device) -> Outcome {
    let spoiled = spoiled_buffer(gpu)?;
    let mut copy = gpu.zeros(spoiled.len())?;
    gpu.copy(&spoiled, &mut copy)?;
    assert_fails!(copy.to_vec(), Error::Overflow);
    Ok(())
}

fn independent_jobs_succeed(gpu: &Device) -> Outcome {
    let len = 3 * sizes::ragged::<i32>();
    let (ones, mut counts) = (gpu.upload(&vec![1i32; len])?, gpu.zeros(len)?);
    let before = gpu.run(ops::sum(&ones))?;
    let spoiled = (spoiled_buffer(gpu)?, spoiled_result(gpu)?);
    gpu.run(ops::exclusive_prefix_sum(&ones, &mut counts))?;
    let after = gpu.run(ops::max(&counts))?;

    assert_eq!((after.get()?, before.get()?), (Some(len as i32 - 1), len as i64));
    assert_same(&counts.to_vec()?, &Vec::from_iter(0..len as i32), "the later scan");
    assert_fails!(spoiled.0.to_vec(), Error::Overflow);
    assert_fails!(spoiled.1.get(), Error::Overflow);
    Ok(())
}

fn overwriting_an_output_makes_it_usable_again(gpu: &Device) -> Outcome {
    let (mut by_host, mut by_job) = (spoiled_buffer(gpu)?, spoiled_buffer(gpu)?);
    let zeros = vec![0; by_host.len()];
    by_host.copy_from(&zeros)?;
    gpu.run(ops::prefix_sum(&by_host, &mut by_job))?;
    assert_same(&by_job.to_vec()?, &zeros, "the overwritten buffer");
    Ok(())
}

fn overwriting_a_part_mends_only_that_part(gpu: &Device) -> Outcome {
    let mut spoiled = spoiled_buffer(gpu)?;
    spoiled.slice_mut(1..3).copy_from(&[7, 8])?;
    assert_eq!(spoiled.slice(1..3).to_vec()?, [7, 8]);
    assert_fails!(spoiled.slice(..2).to_vec(), Error::Overflow);
    assert_fails!(spoiled.slice(2..).to_vec(), Error::Overflow);
    Ok(())
}

fn a_write_cut_short_on_the_device_does_not_mend_the_rest(gpu: &Device) -> Outcome {
    let mut spoiled = spoiled_buffer(gpu)?;
    let (zeros, one) = (gpu.zeros(spoiled.len())?, gpu.run(ops::sum(&gpu.upload(&[1u8])?))?);
    gpu.run(ops::prefix_sum(zeros.slice(..).take(&one), spoiled.slice_mut(..).take(&one)))?;
    assert_fails!(spoiled.slice(1..).to_vec(), Error::Overflow);
    Ok(())
}

/// So many that the places where jobs report are reused, by failing and succeeding jobs alike.
fn every_one_of_many_failures_is_reported(gpu: &Device) -> Outcome {
    let input = gpu.upload(&[u64::MAX, 1])?;
    for batch in [1, 1, 63, 64, 65, 300] {
        let lengths: Vec<usize> = (0..batch).map(|_| fastrand::usize(1..=2)).collect();
        let run = |&len: &usize| gpu.run(ops::sum(input.slice(..len)));
        let sums = lengths.iter().map(run).collect::<Result<Vec<_>, _>>()?;
        for (len, sum) in lengths.into_iter().zip(sums) {
            match len {
                1 => assert_eq!(sum.get()?, u64::MAX),
                _ => assert_fails!(sum.get(), Error::Overflow),
            }
        }
    }
    Ok(())
}

fn a_failed_scan_writes_only_its_output(gpu: &Device) -> Outcome {
    let items = vec![200u8; sizes::ragged::<u8>()];
    let len = items.len();
    let (input, mut output) = (gpu.upload(&items)?, gpu.upload(&items.repeat(3))?);
    let job = ops::prefix_sum(&input, output.slice_mut(len..2 * len));
    assert_fails!(gpu.run(job)?.get(), Error::Overflow);
    for neighbour in [input.slice(..), output.slice(..len), output.slice(2 * len..)] {
        assert_same(&neighbour.to_vec()?, &items, "a neighbour of the output");
    }
    Ok(())
}

/// Scratch that a failed job leaves behind must not mislead the next.
fn the_device_stays_usable(gpu: &Device) -> Outcome {
    for len in [1, sizes::ragged::<i32>(), 40 * sizes::tile::<i32>()] {
        check::scan(gpu, Scan::exact()[0], Some(1), &vec![i32::MAX; len])?;
        check::one_of_each::<i32>(gpu, len)?;
    }
    Ok(())
}
