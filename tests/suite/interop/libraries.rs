//! Programs written with cudarc and cust.

use std::sync::Arc;
use std::thread;

use cudarc::driver::{CudaContext, DevicePtr, result, sys};
use cust::memory::DeviceBuffer;
use cust::stream::StreamFlags;
use warpfold_tests::prelude::*;

use super::{assert_refused, cudarc_stream, ordinal, take_turn};
use crate::streams::keep_busy;

cases! {
    cudarc_slices_are_reduced_and_scanned_in_place,
    cust_buffers_are_reduced_and_scanned_in_place,
    a_graph_cannot_outlive_a_loan,
    a_panic_ends_the_loans,
    another_context_is_refused,
    the_current_context_and_the_flags_are_left_alone,
    a_closure_task_can_use_the_raw_stream,
}

fn len(gpu: &Device) -> usize {
    repeats(gpu, 1 << 22, 1 << 16)
}

fn cudarc_slices_are_reduced_and_scanned_in_place(gpu: &Device) -> Outcome {
    let _turn = take_turn();
    let theirs = cudarc_stream(gpu)?;
    let homes =
        [theirs.context().default_stream(), theirs.context().per_thread_stream(), theirs.clone()];
    let items = [vec![77], i32::summable(len(gpu) - 1)].concat();
    let sums = Scan::exact()[0].expected(None, &items[1..]).unwrap();
    for home in homes {
        for stream in [gpu.inner().cudarc_stream(home.clone())?, gpu.inner().stream()?] {
            let (x, mut out) =
                (home.clone_htod(&items).unwrap(), home.alloc_zeros::<i32>(len(gpu) - 1).unwrap());
            let (address, tail) = (x.device_ptr(&home).0, x.slice(1..));
            let sum = stream.with_loans(|loans| {
                let tail = loans.cudarc(&tail)?;
                assert_eq!(tail.as_device_ptr(), address + 4);
                keep_busy(gpu, gpu).unwrap();
                gpu.run(ops::prefix_sum(tail, loans.cudarc_mut(&mut out)?))?;
                stream.run(ops::sum(tail))
            })?;
            // Only the guard orders this other stream.
            assert_same(&theirs.clone_dtoh(&out).unwrap(), &sums, "the scan");
            assert_eq!(i128::from(sum.get()?), check::total(&items[1..]));
        }
    }
    Ok(())
}

fn cust_buffers_are_reduced_and_scanned_in_place(gpu: &Device) -> Outcome {
    let _turn = take_turn();
    let device = cust::device::Device::get_device(ordinal(gpu)? as u32).unwrap();
    let context = cust::context::Context::new(device).unwrap();
    let ours = warpfold::Device::from_cust(&context)?;
    assert_eq!(ours.ordinal(), gpu.inner().ordinal());
    let theirs = Arc::new(cust::stream::Stream::new(StreamFlags::DEFAULT, None).unwrap());
    let items = i32::summable(len(gpu));
    for stream in [ours.cust_stream(theirs)?, ours.stream()?] {
        let (mut x, empty) = (
            DeviceBuffer::from_slice(&items).unwrap(),
            DeviceBuffer::<i32>::from_slice(&[]).unwrap(),
        );
        let [sum, zero] = stream.with_loans(|loans| {
            let x = loans.cust_mut(&mut x)?;
            let sums = [stream.run(ops::sum(&x))?, stream.run(ops::sum(loans.cust(&empty)?))?];
            stream.run(ops::prefix_sum_in_place(x)).map(|_| sums)
        })?;
        assert_same(
            &x.as_host_vec().unwrap(),
            &Scan::exact()[0].expected(None, &items).unwrap(),
            "the scan",
        );
        assert_eq!((i128::from(sum.get()?), zero.get()?), (check::total(&items), 0));
    }
    Ok(())
}

fn a_graph_cannot_outlive_a_loan(gpu: &Device) -> Outcome {
    let _turn = take_turn();
    let x = cudarc_stream(gpu)?.clone_htod(&[1u32, 2]).unwrap();
    let (graph, sum) = gpu.with_loans(|loans| {
        let (graph, sum) = gpu.record(|recording| recording.run(ops::sum(loans.cudarc(&x)?)))?;
        gpu.replay(&graph).map(|()| (graph, sum))
    })?;
    assert_fails!(gpu.replay(&graph), Error::LoanEnded);
    assert_eq!(sum.get()?, 3);
    Ok(())
}

fn a_panic_ends_the_loans(gpu: &Device) -> Outcome {
    let _turn = take_turn();
    let theirs = cudarc_stream(gpu)?;
    let mut x = theirs.clone_htod(&[1u32, 2]).unwrap();
    let panicked = warpfold_sim::catch_panic(|| {
        gpu.with_loans::<()>(|loans| {
            keep_busy(gpu, gpu).unwrap();
            gpu.run(ops::prefix_sum_in_place(loans.cudarc_mut(&mut x)?))?;
            panic!("in the scope")
        })
    });
    assert_eq!(panicked.unwrap_err().message, "in the scope");
    assert_eq!(theirs.clone_dtoh(&x).unwrap(), [1, 3]);
    Ok(())
}

fn another_context_is_refused(gpu: &Device) -> Outcome {
    let _turn = take_turn();
    let theirs = CudaContext::new_non_primary(ordinal(gpu)?, 0).unwrap().new_stream().unwrap();
    let x = theirs.clone_htod(&[1u8]).unwrap();
    assert_refused(gpu.inner().cudarc_stream(theirs.clone()), "primary context");
    assert_refused(gpu.with_loans(|loans| loans.cudarc(&x).map(drop)), "primary context");
    // SAFETY: the stream is alive.
    assert_refused(unsafe { gpu.inner().raw_stream(theirs.cu_stream().cast()) }, "primary context");

    let (other, y) = (warpfold::Device::new(ordinal(gpu)?)?, gpu.zeros::<u8>(1)?);
    assert_fails!(other.run(ops::sum(&y)), Error::WrongDevice);
    assert_fails!(
        other.tasks(Schedule::Streams, |tasks| tasks.buffer("y", &y).map(drop)),
        Error::WrongDevice
    );
    Ok(())
}

fn the_current_context_and_the_flags_are_left_alone(gpu: &Device) -> Outcome {
    let _turn = take_turn();
    let ordinal = ordinal(gpu)?;
    let state = || {
        let (mut flags, mut is_active) = (0, 0);
        // SAFETY: the pointers are to live locals.
        unsafe { sys::cuDevicePrimaryCtxGetState(ordinal as i32, &mut flags, &mut is_active) }
            .result()
            .unwrap();
        (result::ctx::get_current().unwrap().map(|context| context as usize), flags)
    };
    let work = || -> Outcome {
        let before = state();
        let ours =
            Device::new(warpfold::Device::new(ordinal)?, &[warpfold_tests::way::Way::Graph])?;
        check::one_of_each::<i32>(&ours, 100)?;
        drop(ours);
        assert_eq!(state(), before);
        Ok(())
    };
    let on_a_new_thread = || {
        assert_eq!(state().0, None);
        work()?;
        let other = CudaContext::new_non_primary(ordinal, 0).unwrap();
        assert_eq!(state().0, Some(other.cu_ctx() as usize));
        work()
    };
    thread::scope(|scope| scope.spawn(on_a_new_thread).join().unwrap())
}

fn a_closure_task_can_use_the_raw_stream(gpu: &Device) -> Outcome {
    let _turn = take_turn();
    let _current = cudarc_stream(gpu)?;
    for schedule in [Schedule::Streams, Schedule::Graph] {
        let mut x = vec![0u32; len(gpu)];
        gpu.inner().tasks(schedule, |tasks| {
            let x = tasks.slice_mut("x", &mut x)?;
            tasks.run("earlier", ops::prefix_sum_in_place(x))?;
            tasks.on_stream("fill", x.write(), |stream, x| {
                // SAFETY: the task writes this memory on this stream.
                let filled = unsafe {
                    sys::cuMemsetD32Async(x.as_device_ptr(), 1, x.len(), stream.as_raw().cast())
                };
                filled.result().map_err(Error::other)
            })?;
            tasks.run("later", ops::prefix_sum_in_place(x))
        })?;
        assert!(x.into_iter().eq(1..=len(gpu) as u32), "{schedule:?}");
    }
    Ok(())
}
