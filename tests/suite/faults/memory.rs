//! Running out of memory at each allocation in turn.
//!
//! The device is told to refuse, since other tests share its memory. `huge.rs` has a refusal by the driver.

use warpfold::Result;
use warpfold_tests::prelude::*;

cases! {
    in_making_a_buffer,
    in_a_first_job,
    in_growing_the_scratch,
    in_recording_a_graph,
    in_tasks,
}

const LEN: usize = sizes::ragged::<u32>();

fn is_out_of_memory(error: &Error) -> bool {
    match error {
        Error::Task { cause, .. } => is_out_of_memory(cause),
        other => matches!(other, Error::OutOfMemory { .. }),
    }
}

/// Lets `attempt` make ever more allocations until it succeeds, and returns the number of failures. It
/// gets a buffer and the items that it holds, which each failure must leave as they are.
fn refuse_each(
    gpu: &Device,
    attempt: impl Fn(&mut Buffer<u32>, &[u32]) -> Result<()>,
) -> Outcome<usize> {
    let (device, items) = (gpu.inner(), u32::summable(LEN));
    let until_success = || -> Outcome<usize> {
        let (mut x, mut failures) = (gpu.upload(&items)?, 0usize);
        loop {
            // An attempt keeps some of what it got, so the next goes further with the same limit.
            device.limit_allocations(Some(failures.div_ceil(3)));
            let result = attempt(&mut x, &items);
            device.limit_allocations(None);
            match result {
                Err(error) if is_out_of_memory(&error) && failures < 100 => failures += 1,
                other => return Ok(other.map(|()| failures)?),
            }
            gpu.synchronize()?;
            assert_same(&x.to_vec()?, &items, format_args!("the input after failure {failures}"));
        }
    };
    let failures = until_success()?;
    let before = device.used_bytes()?;
    until_success()?;
    assert!(device.used_bytes()? <= before, "the failures leaked memory");
    check::sum(gpu, &gpu.upload(&items)?, &items)?;
    Ok(failures)
}

fn prefix_sums(items: &[u32]) -> Vec<u32> {
    Scan::exact()[0].expected(None, items).unwrap()
}

fn in_making_a_buffer(gpu: &Device) -> Outcome {
    let failures = refuse_each(gpu, |x, items| {
        let (copy, mut zeros) = (gpu.upload(items)?, gpu.zeros(LEN)?);
        gpu.copy(&*x, &mut zeros)?;
        assert_eq!(zeros.to_vec()?, copy.to_vec()?);
        Ok(())
    })?;
    assert_eq!(failures, 4);
    Ok(())
}

fn in_a_first_job(gpu: &Device) -> Outcome {
    let failures = refuse_each(gpu, |x, items| {
        gpu.run(ops::prefix_sum_in_place(&mut *x))?;
        assert_same(&x.to_vec()?, &prefix_sums(items), "the scan");
        Ok(())
    })?;
    assert_eq!(failures, 3, "one each for the result, the scratch and the report");
    Ok(())
}

fn in_growing_the_scratch(gpu: &Device) -> Outcome {
    check::one_of_each::<u32>(gpu, 1)?;
    let failures = refuse_each(gpu, |x, items| {
        // The scratch that the stream has must outlast the failure to replace it.
        assert_eq!(i128::from(gpu.run(ops::sum(&*x))?.get()?), check::total(items));
        gpu.run(ops::sort_in_place(&mut *x))?;
        let mut sorted = items.to_vec();
        sorted.sort();
        assert_same(&x.to_vec()?, &sorted, "the sort");
        Ok(())
    })?;
    assert_eq!(failures, 1);
    Ok(())
}

fn in_recording_a_graph(gpu: &Device) -> Outcome {
    let failures = refuse_each(gpu, |x, items| {
        let (graph, sum) = gpu.record(|recording| {
            let sum = recording.run(ops::sum(&*x))?;
            recording.run(ops::prefix_sum_in_place(&mut *x)).map(|_| sum)
        })?;
        gpu.replay(&graph)?;
        assert_eq!(i128::from(sum.get()?), check::total(items));
        assert_same(&x.to_vec()?, &prefix_sums(items), "the scan");
        Ok(())
    })?;
    assert!(failures >= 4, "two results, the scratch and the reports, but {failures} failures");
    Ok(())
}

/// The task reads and writes one slice, which takes a second copy on the device.
fn in_tasks(gpu: &Device) -> Outcome {
    for schedule in [Schedule::Streams, Schedule::Graph] {
        let failures = refuse_each(gpu, |_, items| {
            let mut x = items.to_vec();
            let ended = gpu.inner().tasks(schedule, |tasks| {
                let x = tasks.slice_mut("x", &mut x)?;
                tasks.run("scan", ops::prefix_sum(x, x)).map(drop)
            });
            let expected = if ended.is_ok() { &prefix_sums(items) } else { items };
            assert_same(&x, expected, format_args!("the slice after {ended:?}"));
            ended
        })?;
        assert!(failures >= 4, "two copies, a result and the scratch, but {failures} failures");
    }
    Ok(())
}
