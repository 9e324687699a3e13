//! Jobs inside a capture that cudarc began.

use std::sync::Arc;

use cudarc::driver::sys::{CUgraphInstantiate_flags, CUstreamCaptureMode};
use cudarc::driver::{CudaGraph, CudaStream};
use warpfold_tests::prelude::*;

use super::{cudarc_stream, take_turn};

cases! {
    first_calls_are_captured_and_replayed_on_new_data,
    the_graph_keeps_buffers_and_the_device,
    lent_slices_are_captured,
    zeros_can_be_read_before_the_graph_runs,
    a_failure_in_the_graph_is_reported,
    waiting_is_refused_and_spoils_nothing,
}

/// The strictest mode that leaves the tests on other threads alone.
fn capture<T>(
    stream: &Arc<CudaStream>,
    body: impl FnOnce() -> Outcome<T>,
) -> Outcome<(CudaGraph, T)> {
    stream.begin_capture(CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_THREAD_LOCAL).unwrap();
    let returned = body();
    let graph = stream
        .end_capture(CUgraphInstantiate_flags::CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH);
    let returned = returned?;
    Ok((graph.unwrap().unwrap(), returned))
}

fn first_calls_are_captured_and_replayed_on_new_data(gpu: &Device) -> Outcome {
    let _turn = take_turn();
    let theirs = cudarc_stream(gpu)?;
    let stream = gpu.inner().cudarc_stream(theirs.clone())?;
    for len in [0, 1, sizes::tile::<i32>() + 1, repeats(gpu, 1 << 24, 1 << 16)] {
        let (mut x, mut out) = (gpu.zeros::<i32>(len)?, gpu.zeros(len)?);
        let mut scratch = gpu.upload(&vec![0xFF; ops::sum(&x).scratch_bytes()?])?;
        let (graph, sum) = capture(&theirs, || {
            let mut temporary = stream.zeros(len)?;
            stream.run(ops::prefix_sum(&x, &mut temporary))?;
            stream.copy(&temporary, &mut out)?;
            Ok(stream.run(ops::sum(&x).with_scratch(&mut scratch))?)
        })?;
        for _ in 0..2 {
            let items = i32::summable(len);
            x.copy_from(&items)?;
            graph.launch().unwrap();
            let last = stream.run(ops::sum(out.slice(len.saturating_sub(1)..)))?;
            theirs.synchronize().unwrap();
            assert_eq!([sum.get()?, last.get()?].map(i128::from), [check::total(&items); 2]);
            assert_same(
                &out.to_vec()?,
                &Scan::exact()[0].expected(None, &items).unwrap(),
                "the scan",
            );
        }
    }
    Ok(())
}

fn the_graph_keeps_buffers_and_the_device(gpu: &Device) -> Outcome {
    let _turn = take_turn();
    let theirs = cudarc_stream(gpu)?;
    let out = gpu.upload(&[0u64])?;
    let ours = warpfold::Device::new(theirs.context().ordinal())?;
    let (x, stream) = (ours.upload(&vec![7u32; 1 << 20])?, ours.cudarc_stream(theirs.clone())?);
    // SAFETY: `out` outlives the graph, and is read only after a wait.
    let mut same = unsafe { stream.raw_buffer::<u64>(out.as_device_ptr(), 1) }?;
    let (graph, _) =
        capture(&theirs, || Ok(stream.run(ops::sum(&x).write_to(&mut same)).map(drop)?))?;
    drop((x, same));
    drop(ours.zeros::<u32>(1 << 20)?);
    drop((stream, ours));
    graph.launch().unwrap();
    theirs.synchronize().unwrap();
    assert_eq!(out.to_vec()?, [7 << 20]);
    Ok(())
}

fn lent_slices_are_captured(gpu: &Device) -> Outcome {
    let _turn = take_turn();
    let theirs = cudarc_stream(gpu)?;
    // SAFETY: one stream uses the slice. cudarc's own events cannot cross into a capture.
    unsafe { theirs.context().disable_event_tracking() };
    let (stream, mut x) =
        (gpu.inner().cudarc_stream(theirs.clone())?, theirs.clone_htod(&[1u32, 0, 0]).unwrap());
    let (graph, _) = capture(&theirs, || {
        Ok(stream
            .with_loans(|loans| stream.run(ops::prefix_sum_in_place(loans.cudarc_mut(&mut x)?)))?)
    })?;
    (0..3).for_each(|_| graph.launch().unwrap());
    assert_eq!(theirs.clone_dtoh(&x).unwrap(), [1, 3, 6]);
    Ok(())
}

fn zeros_can_be_read_before_the_graph_runs(gpu: &Device) -> Outcome {
    let _turn = take_turn();
    let theirs = cudarc_stream(gpu)?;
    let stream = gpu.inner().cudarc_stream(theirs.clone())?;
    drop(gpu.upload(&[0x77u8; 1000])?);
    let (_graph, zeros) = capture(&theirs, || Ok(stream.zeros::<u8>(1000)?))?;
    assert_eq!(zeros.to_vec()?, [0; 1000]);
    Ok(())
}

fn a_failure_in_the_graph_is_reported(gpu: &Device) -> Outcome {
    let _turn = take_turn();
    let theirs = cudarc_stream(gpu)?;
    let stream = gpu.inner().cudarc_stream(theirs.clone())?;
    let (x, mut out) = (gpu.upload(&vec![i32::MAX; 1 << 20])?, gpu.zeros(1 << 20)?);
    let (graph, max) = capture(&theirs, || {
        stream.run(ops::prefix_sum(&x, &mut out))?;
        Ok(stream.run(ops::max(&out))?)
    })?;
    graph.launch().unwrap();
    assert_fails!(stream.synchronize(), Error::Overflow);
    assert_fails!(max.get(), Error::Overflow);
    assert_fails!(gpu.run(ops::min(&out))?.get(), Error::Overflow);
    drop(graph);
    assert_fails!(out.to_vec(), Error::Overflow);
    assert_eq!(stream.run(ops::max(&x))?.get()?, Some(i32::MAX));
    Ok(())
}

fn waiting_is_refused_and_spoils_nothing(gpu: &Device) -> Outcome {
    let _turn = take_turn();
    let theirs = cudarc_stream(gpu)?;
    let stream = gpu.inner().cudarc_stream(theirs.clone())?;
    let mut x = gpu.upload(&[1u32, 1])?;
    let (recorded, _) = gpu.record(|recording| recording.run(ops::sum(&x)))?;
    stream.run(ops::prefix_sum_in_place(&mut x))?;
    let (graph, sum) = capture(&theirs, || {
        assert_fails!(stream.synchronize(), Error::Capturing);
        assert_fails!(stream.replay(&recorded), Error::Capturing);
        // This waits for what the stream was given before the capture.
        assert_eq!(gpu.run(ops::max(&x))?.get()?, Some(2));
        Ok(stream.run(ops::sum(&x))?)
    })?;
    graph.launch().unwrap();
    stream.synchronize()?;
    assert_eq!(sum.get()?, 3);
    Ok(())
}
