//! Ordering between streams, and use from several threads.

use std::thread;

use warpfold_tests::prelude::*;

cases! {
    a_reader_waits_for_a_writer,
    a_writer_waits_for_every_reader,
    a_result_crosses_streams,
    a_dropped_input_lasts_until_it_is_read,
    scans_run_on_eight_streams_at_once,
    threads_share_a_stream,
    threads_share_a_buffer,
}

const LEN: usize = 3 * sizes::ragged::<u32>();

/// Enqueues enough work that what follows on `stream` runs late.
pub(crate) fn keep_busy(gpu: &Device, stream: &Stream) -> Outcome {
    let mut buffer = stream.zeros::<u32>(repeats(gpu, 1 << 20, 1))?;
    for _ in 0..12 {
        stream.run(ops::wrapping_prefix_sum_in_place(&mut buffer))?;
    }
    Ok(())
}

fn a_reader_waits_for_a_writer(gpu: &Device) -> Outcome {
    let (writer, reader) = (gpu.stream()?, gpu.stream()?);
    for _ in 0..4 {
        let mut buffer = gpu.upload(&vec![1u32; LEN])?;
        keep_busy(gpu, &writer)?;
        writer.run(ops::prefix_sum_in_place(&mut buffer))?;
        assert_eq!(reader.run(ops::max(&buffer))?.get()?, Some(LEN as u32));
    }
    Ok(())
}

fn a_writer_waits_for_every_reader(gpu: &Device) -> Outcome {
    let (slow, quick, writer) = (gpu.stream()?, gpu.stream()?, gpu.stream()?);
    for from_host in [false, true, false, true] {
        let mut buffer = gpu.upload(&vec![1u32; LEN])?;
        keep_busy(gpu, &slow)?;
        let sums = [slow.run(ops::sum(&buffer))?, quick.run(ops::sum(&buffer))?];
        if from_host {
            buffer.copy_from(&Vec::from_iter(1..=LEN as u32))?;
        } else {
            writer.run(ops::prefix_sum_in_place(&mut buffer))?;
        }
        assert_eq!(buffer.to_vec()?[LEN - 1], LEN as u32);
        for sum in sums {
            assert_eq!(sum.get()?, LEN as u64);
        }
    }
    Ok(())
}

fn a_result_crosses_streams(gpu: &Device) -> Outcome {
    let (producer, consumer) = (gpu.stream()?, gpu.stream()?);
    let (input, mut output) = (gpu.upload(&[1u64, 1, 5, 7])?, gpu.zeros(4)?);
    keep_busy(gpu, &producer)?;
    let two = producer.run(ops::sum(input.slice(..2)))?;
    let twelve = consumer.run(ops::sum(input.slice(2..).take(&two)))?;
    keep_busy(gpu, gpu)?;
    gpu.run(ops::prefix_sum(&input, &mut output).init(&twelve))?;

    // A dropped result must keep its value until its last user has run.
    drop((two, twelve));
    for _ in 0..4 {
        consumer.run(ops::sum(input.slice(..1)))?.get()?;
    }
    assert_eq!(output.to_vec()?, [13, 14, 19, 26]);
    Ok(())
}

fn a_dropped_input_lasts_until_it_is_read(gpu: &Device) -> Outcome {
    let other = gpu.stream()?;
    for _ in 0..4 {
        let input = gpu.upload(&vec![3u32; LEN])?;
        keep_busy(gpu, &other)?;
        let sum = other.run(ops::sum(&input))?;
        drop(input);
        let _likely_the_same_memory = gpu.zeros::<u32>(LEN)?;
        gpu.synchronize()?;
        assert_eq!(sum.get()?, 3 * LEN as u64);
    }
    Ok(())
}

/// Enqueues scans of about `len` items on eight streams before waiting for any.
pub(crate) fn check_eight_streams(gpu: &Device, len: usize, rounds: usize) -> Outcome {
    let scan = Scan::<u32>::wrapping()[0];
    let mut lanes = Vec::new();
    for extra in 0..8 {
        let (stream, items) = (gpu.stream()?, random::<u32>(len + extra));
        lanes.push((stream.upload(&items)?, stream, items));
    }
    for _ in 0..rounds {
        for (buffer, stream, _) in &mut lanes {
            stream.run((scan.job_in_place)(buffer.slice_mut(..)))?;
        }
    }
    for (buffer, _, items) in lanes {
        let expected = (0..rounds).fold(items, |items, _| scan.expected(None, &items).unwrap());
        assert_same(&buffer.to_vec()?, &expected, "a repeated scan");
    }
    Ok(())
}

fn scans_run_on_eight_streams_at_once(gpu: &Device) -> Outcome {
    check_eight_streams(gpu, LEN, 3)
}

fn on_four_threads(work: impl Fn() -> Outcome + Sync) -> Outcome {
    thread::scope(|scope| {
        let threads = [(); 4].map(|()| {
            let (seed, work) = (fastrand::u64(..), &work);
            scope.spawn(move || {
                fastrand::seed(seed);
                (0..4).try_for_each(|_| work())
            })
        });
        threads.into_iter().try_for_each(|thread| thread.join().unwrap())
    })
}

fn threads_share_a_stream(gpu: &Device) -> Outcome {
    on_four_threads(|| check::one_of_each::<i32>(gpu, fastrand::usize(..LEN)))
}

fn threads_share_a_buffer(gpu: &Device) -> Outcome {
    let items = i32::summable(LEN);
    let input = gpu.upload(&items)?;
    on_four_threads(|| check::sum(&gpu.stream()?, &input, &items))
}
