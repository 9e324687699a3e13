//! Raw pointers and raw streams. Another of warpfold's streams plays the other library.

use warpfold_tests::prelude::*;

use super::assert_refused;
use crate::streams::keep_busy;

cases! {
    jobs_are_in_order_with_the_owner_of_a_stream,
    a_borrowed_stream_is_ordered_with_the_others,
    raw_memory_is_not_freed,
    a_bad_address_is_refused,
}

/// The ledger does not know that the two buffers are the same memory.
fn jobs_are_in_order_with_the_owner_of_a_stream(gpu: &Device) -> Outcome {
    for _ in 0..4 {
        let (owner, mut theirs) = (gpu.stream()?, gpu.upload(&[1u32, 0, 0])?);
        keep_busy(gpu, &owner)?;
        owner.run(ops::prefix_sum_in_place(&mut theirs))?;
        // SAFETY: the stream and the buffer outlive their use, and all writes are on that stream.
        let (stream, mut ours) = unsafe {
            let stream = gpu.inner().raw_stream(owner.as_raw())?;
            let ours = stream.raw_buffer::<u32>(theirs.as_device_ptr(), 3)?;
            (stream, ours)
        };
        assert_eq!(stream.as_raw(), owner.as_raw());
        assert_eq!(gpu.run(ops::sum(&ours))?.get()?, 3);
        keep_busy(gpu, &owner)?;
        stream.run(ops::prefix_sum_in_place(&mut ours))?;
        drop((stream, ours));
        owner.run(ops::prefix_sum_in_place(&mut theirs))?;
        assert_eq!(theirs.to_vec()?, [1, 3, 6]);
    }
    Ok(())
}

fn a_borrowed_stream_is_ordered_with_the_others(gpu: &Device) -> Outcome {
    for _ in 0..4 {
        let (owner, mut x) = (gpu.stream()?, gpu.upload(&[1u32, 0, 0])?);
        // SAFETY: the owner outlives it.
        let stream = unsafe { gpu.inner().raw_stream(owner.as_raw()) }?;
        for _ in 0..2 {
            keep_busy(gpu, gpu)?;
            gpu.run(ops::prefix_sum_in_place(&mut x))?;
            keep_busy(gpu, &owner)?;
            stream.run(ops::prefix_sum_in_place(&mut x))?;
        }
        drop(stream);
        assert_eq!(gpu.run(ops::max(&x))?.get()?, Some(10));
    }
    Ok(())
}

fn raw_memory_is_not_freed(gpu: &Device) -> Outcome {
    let theirs = gpu.upload(&[1u16, 2, 3])?;
    // SAFETY: both are only read, and the owner outlives them.
    let (tail, empty) = unsafe {
        (gpu.raw_buffer::<u16>(theirs.as_device_ptr() + 2, 2)?, gpu.raw_buffer::<u16>(0, 0)?)
    };
    assert_eq!((gpu.run(ops::sum(&tail))?.get()?, gpu.run(ops::sum(&empty))?.get()?), (5, 0));
    drop((tail, empty));
    let _likely_the_same_memory = gpu.zeros::<u16>(3)?;
    gpu.synchronize()?;
    assert_eq!(theirs.to_vec()?, [1, 2, 3]);
    Ok(())
}

fn a_bad_address_is_refused(gpu: &Device) -> Outcome {
    let (theirs, on_host) = (gpu.zeros::<u32>(2)?, [0u32]);
    // SAFETY: each is refused.
    unsafe {
        assert_refused(gpu.raw_buffer::<u32>(0, 1), "not null");
        assert_refused(gpu.raw_buffer::<u32>(theirs.as_device_ptr() + 2, 1), "a multiple of 4");
        if !gpu.is_simulated() {
            assert_refused(gpu.raw_buffer::<u32>(on_host.as_ptr() as u64, 1), "GPU memory");
        }
    }
    Ok(())
}
