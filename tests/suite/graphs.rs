//! Recording jobs once and replaying them on new data.

use warpfold_tests::prelude::*;

cases! {
    replays_see_new_data for [u8, i32, f32, i64],
    recording_runs_nothing,
    copies_are_recorded_between_jobs,
    replays_and_plain_jobs_interleave,
    a_replay_follows_a_new_device_length,
    a_replay_is_ordered_with_other_streams,
    a_graph_keeps_its_buffers,
    graphs_for_another_stream_leak_nothing,
    a_failed_replay_does_not_spoil_the_next,
    a_failed_recording_leaves_the_stream_usable,
}

/// Records on a stream that has run nothing, so that no scratch is ready.
pub(crate) fn check_replays<T: Sample>(gpu: &Device, len: usize, replays: usize) -> Outcome {
    let stream = gpu.stream()?;
    let (mut input, mut output) = (stream.zeros::<T>(len)?, stream.zeros::<T>(len)?);
    let (graph, (sum, max)) = stream.record(|recording| {
        recording.run(ops::prefix_sum(&input, &mut output))?;
        Ok((recording.run(ops::sum(&input))?, recording.run(ops::max(&output))?))
    })?;
    for replay in 0..replays {
        let items = T::summable(len);
        let sums = Scan::exact()[0].expected(None, &items).unwrap();
        input.copy_from(&items)?;
        stream.replay(&graph)?;
        let what = format!("replay {replay} on {len} items");
        assert_eq!(sum.get()?, T::Sum::of(check::total(&items)), "{what}");
        assert_eq!(max.get()?, sums.iter().copied().max_by_key(|sum| sum.whole()), "{what}");
        assert_same(&output.to_vec()?, &sums, what);
    }
    Ok(())
}

fn replays_see_new_data<T: Sample>(gpu: &Device) -> Outcome {
    [0, 1, sizes::tile::<T>() + 1, 3 * sizes::ragged::<T>()]
        .into_iter()
        .try_for_each(|len| check_replays::<T>(gpu, len, 3))
}

fn recording_runs_nothing(gpu: &Device) -> Outcome {
    let mut buffer = gpu.upload(&[1i32; 4])?;
    let (graph, done) = gpu.record(|it| it.run(ops::prefix_sum_in_place(&mut buffer)))?;
    assert_fails!(done.get(), Error::NotReplayed);
    assert_eq!(buffer.to_vec()?, [1, 1, 1, 1]);
    gpu.replay(&graph)?;
    gpu.replay(&graph)?;
    assert_eq!(buffer.to_vec()?, [1, 3, 6, 10]);
    Ok(())
}

fn copies_are_recorded_between_jobs(gpu: &Device) -> Outcome {
    let (mut x, mut y) = (gpu.upload(&[1u8, 0, 0])?, gpu.upload(&[9u8; 4])?);
    let (empty_graph, ()) =
        gpu.record(|recording| recording.copy(x.slice(..0), y.slice_mut(..0)))?;
    let (graph, sum) = gpu.record(|recording| {
        recording.run(ops::prefix_sum_in_place(&mut x))?;
        recording.copy(&x, y.slice_mut(1..))?;
        recording.run(ops::sum(&y))
    })?;
    for expected in [9 + 3, 9 + 6] {
        gpu.replay(&empty_graph)?;
        gpu.replay(&graph)?;
        assert_eq!(sum.get()?, expected);
    }
    Ok(())
}

/// The plain jobs make the stream's own scratch grow after the recording.
fn replays_and_plain_jobs_interleave(gpu: &Device) -> Outcome {
    let scan = Scan::<u32>::wrapping()[0];
    let mut items = random::<u32>(sizes::ragged::<u32>());
    let mut buffer = gpu.upload(&items)?;
    let (graph, _) = gpu.record(|it| it.run((scan.job_in_place)(buffer.slice_mut(..))))?;
    for tiles in [0, 2, 40, 1] {
        gpu.replay(&graph)?;
        items = scan.expected(None, &items).unwrap();
        check::one_of_each::<i32>(gpu, tiles * sizes::tile::<i32>() + 1)?;
    }
    assert_same(&buffer.to_vec()?, &items, "four replays");
    Ok(())
}

fn a_replay_follows_a_new_device_length(gpu: &Device) -> Outcome {
    let len = sizes::ragged::<u32>() as u64;
    let (mut count, twos) = (gpu.zeros::<u64>(1)?, gpu.upload(&vec![2u32; len as usize])?);
    let (graph, sum) = gpu.record(|recording| {
        let count = recording.run(ops::sum(&count))?;
        recording.run(ops::sum(twos.slice(..).take(&count)))
    })?;
    for taken in [5, len, 0, len / 2] {
        count.copy_from(&[taken])?;
        gpu.replay(&graph)?;
        assert_eq!(sum.get()?, 2 * taken);
    }
    Ok(())
}

fn a_replay_is_ordered_with_other_streams(gpu: &Device) -> Outcome {
    let streams = [gpu.stream()?, gpu.stream()?];
    let mut buffer = gpu.upload(&[1i32, 0, 0])?;
    let (graph, _) = gpu.record(|it| it.run(ops::prefix_sum_in_place(&mut buffer)))?;
    for stream in &streams {
        crate::streams::keep_busy(gpu, stream)?;
        stream.replay(&graph)?;
    }
    assert_eq!(gpu.run(ops::sum(&buffer))?.get()?, 1 + 2 + 3);
    Ok(())
}

fn a_graph_keeps_its_buffers(gpu: &Device) -> Outcome {
    let input = gpu.upload(&[7u32; 1000])?;
    let (graph, sum) = gpu.record(|recording| recording.run(ops::sum(&input)))?;
    drop(input);
    let _likely_the_same_memory = gpu.zeros::<u32>(1000)?;
    gpu.replay(&graph)?;
    drop(graph);
    assert_eq!(sum.get()?, 7000);
    Ok(())
}

fn graphs_for_another_stream_leak_nothing(gpu: &Device) -> Outcome {
    let (other, input) = (gpu.stream()?, gpu.upload(&[7u32])?);
    let used_bytes_after_one = || -> Outcome<u64> {
        let (graph, sum) = gpu.record(|recording| recording.run(ops::sum(&input)))?;
        other.replay(&graph)?;
        assert_eq!(sum.get()?, 7);
        drop((graph, sum));
        Ok(gpu.inner().used_bytes()?)
    };
    assert_eq!(used_bytes_after_one()?, used_bytes_after_one()?);
    Ok(())
}

fn a_failed_replay_does_not_spoil_the_next(gpu: &Device) -> Outcome {
    let len = 3 * sizes::ragged::<i32>();
    let (mut input, mut output) = (gpu.zeros::<i32>(len)?, gpu.zeros(len)?);
    let (graph, max) = gpu.record(|recording| {
        recording.run(ops::prefix_sum(&input, &mut output))?;
        recording.run(ops::max(&output))
    })?;
    for item in [1, 2] {
        input.copy_from(&vec![i32::MAX; len])?;
        gpu.replay(&graph)?;
        assert_fails!(max.get(), Error::Overflow);
        assert_fails!(output.to_vec(), Error::Overflow);
        assert_fails!(gpu.synchronize(), Error::Overflow);

        input.copy_from(&vec![item; len])?;
        gpu.replay(&graph)?;
        assert_eq!(max.get()?, Some(item * len as i32));
        assert_eq!(output.to_vec()?[len - 1], item * len as i32);
        gpu.synchronize()?;
    }
    Ok(())
}

fn a_failed_recording_leaves_the_stream_usable(gpu: &Device) -> Outcome {
    let (mut three, mut two) = (gpu.upload(&[1i32; 3])?, gpu.zeros::<i32>(2)?);
    let recorded = gpu.record(|recording| {
        recording.run(ops::prefix_sum_in_place(&mut three))?;
        recording.run(ops::prefix_sum(&three, &mut two))
    });
    assert_fails!(recorded, Error::LengthMismatch { .. });
    assert_eq!(gpu.run(ops::sum(&three))?.get()?, 3);
    Ok(())
}
