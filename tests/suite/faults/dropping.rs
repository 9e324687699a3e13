//! Handles that are dropped or forgotten while their work is in flight.

use std::any::Any;

use warpfold_tests::prelude::*;

use crate::streams::keep_busy;

cases! {
    a_result_outlives_all_that_made_it,
    a_device_can_be_dropped_with_a_backlog,
    a_stream_gives_back_the_scratch_of_a_sort,
    forgotten_handles_only_leak,
}

const LEN: usize = sizes::ragged::<u32>();

type Handles = Vec<Box<dyn Any>>;

/// Enqueues a graph and then a job on another stream, which counts to `LEN`.
fn in_flight(gpu: &Device) -> Outcome<(Pending<Option<u32>>, Handles)> {
    let (first, second) = (gpu.stream()?, gpu.stream()?);
    let (ones, mut counts) = (gpu.upload(&vec![1u32; LEN])?, first.zeros(LEN)?);
    let mut scratch = gpu.zeros(ops::max(&counts).scratch_bytes()?)?;
    let (graph, done) = first.record(|it| it.run(ops::prefix_sum(&ones, &mut counts)))?;
    keep_busy(gpu, &first)?;
    first.replay(&graph)?;
    let max = second.run(ops::max(&counts).with_scratch(&mut scratch))?;
    let mut handles: Handles = vec![Box::new(first), Box::new(second), Box::new(graph)];
    handles.extend([Box::new(ones) as _, Box::new(counts) as _, Box::new(scratch) as _]);
    handles.push(Box::new(done));
    Ok((max, handles))
}

fn a_result_outlives_all_that_made_it(gpu: &Device) -> Outcome {
    for _ in 0..repeats(gpu, 8, 4) {
        let (max, mut handles) = in_flight(gpu)?;
        fastrand::shuffle(&mut handles);
        for handle in handles {
            drop(handle);
            let _likely_the_same_memory = gpu.stream()?.zeros::<u32>(LEN)?;
        }
        assert_eq!(max.get()?, Some(LEN as u32));
    }
    let (max, _) = in_flight(&gpu.another()?)?;
    assert_eq!(max.get()?, Some(LEN as u32));
    Ok(())
}

/// The host looks at how far a stream has come every 256 steps. With these backlogs, that falls among
/// the frees at the device's end.
fn a_device_can_be_dropped_with_a_backlog(gpu: &Device) -> Outcome {
    let mut sum = gpu.zeros::<u64>(1)?;
    for steps in if gpu.is_simulated() { 500..515 } else { 507..508 } {
        let doomed = gpu.another()?;
        let (first, second, x) = (doomed.stream()?, doomed.stream()?, doomed.upload(&[1u64, 2])?);
        let (one, mut nothing) = (first.run(ops::sum(x.slice(..1)))?, doomed.zeros(0)?);
        (0..steps).try_for_each(|_| first.copy(x.slice(..0), &mut nothing))?;
        drop(nothing);
        first.run(ops::sum(&x))?;
        second.run(ops::sum(x.take(&one)))?;
        if !gpu.is_simulated() {
            gpu.synchronize()?;
            (0..repeats(gpu, 50, 1)).try_for_each(|_| keep_busy(gpu, &first))?;
            // SAFETY: `sum` outlives the device, whose end waits for the job.
            let mut out = unsafe { first.raw_buffer::<u64>(sum.as_device_ptr(), 1) }?;
            first.run(ops::sum(&x).write_to(&mut out))?;
        }
    }
    if !gpu.is_simulated() {
        assert_eq!(sum.to_vec()?, [3], "the last job of a device that was dropped");
    }
    sum.copy_from(&[5])?;
    check::sum(gpu, &sum, &[5])
}

fn a_stream_gives_back_the_scratch_of_a_sort(gpu: &Device) -> Outcome {
    let mut items = random::<u32>(LEN);
    let (mut x, stream) = (gpu.upload(&items)?, gpu.stream()?);
    let before = gpu.inner().used_bytes()?;
    stream.run(ops::sort_in_place(&mut x))?;
    assert!(stream.scratch_bytes() > size_of_val(&items[..]), "the sort needs a copy");
    drop(stream);
    let kept = gpu.inner().used_bytes()? - before;
    assert!(kept < size_of_val(&items[..]) as u64, "{kept} bytes are still in use");
    items.sort_unstable();
    assert_same(&x.to_vec()?, &items, "the sort");
    Ok(())
}

fn forgotten_handles_only_leak(gpu: &Device) -> Outcome {
    let (max, handles) = in_flight(gpu)?;
    std::mem::forget(handles);
    let mut x = gpu.upload(&[1u32, 2])?;
    std::mem::forget(ops::prefix_sum_in_place(&mut x));
    std::mem::forget(gpu.run(ops::prefix_sum_in_place(&mut x))?);
    assert_eq!((max.get()?, x.to_vec()?), (Some(LEN as u32), vec![1, 3]));
    Ok(())
}
