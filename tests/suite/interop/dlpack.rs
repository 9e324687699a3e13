//! Tensors that go out and come back in. `cargo xtask demo torch` checks them against PyTorch.

use std::sync::atomic::{AtomicBool, Ordering};

use warpfold::TensorElement;
use warpfold::dlpk::sys::{DLManagedTensorVersioned, DLPACK_FLAG_BITMASK_READ_ONLY};
use warpfold::dlpk::{DLDevice, DLPackTensor};
use warpfold_tests::prelude::*;

use super::assert_refused;

cases! {
    a_tensor_is_scanned_in_its_own_memory for [u8, i64, f16, bf16, f32],
    any_contiguous_shape_is_taken,
    a_wrong_type_stride_or_device_is_refused,
    a_read_only_tensor_can_only_be_read,
    the_deleter_runs_after_the_last_use,
    a_failed_buffer_is_not_exported,
}

/// A tensor of 0 to 5, with its description changed by `edit`.
fn edited(gpu: &Device, edit: impl FnOnce(&mut DLManagedTensorVersioned)) -> Outcome<DLPackTensor> {
    let mut tensor = gpu.export_dlpack(gpu.upload(&[0i32, 1, 2, 3, 4, 5])?)?.into_raw();
    // SAFETY: the tensor is this function's, and the edits keep it inside its memory.
    unsafe {
        edit(tensor.as_mut());
        Ok(DLPackTensor::from_raw(tensor))
    }
}

fn shaped(
    gpu: &Device,
    offset: u64,
    shape: &'static [i64],
    strides: Option<&'static [i64]>,
) -> Outcome<DLPackTensor> {
    edited(gpu, |it| {
        let tensor = &mut it.dl_tensor;
        (tensor.ndim, tensor.shape) = (shape.len() as i32, shape.as_ptr().cast_mut());
        tensor.strides =
            strides.map_or(std::ptr::null_mut(), |strides| strides.as_ptr().cast_mut());
        tensor.byte_offset = 4 * offset;
    })
}

fn import<T: TensorElement>(gpu: &Device, tensor: DLPackTensor) -> warpfold::Result<Buffer<T>> {
    // SAFETY: warpfold made the tensor, and nothing else uses it.
    unsafe { gpu.import_dlpack(tensor) }
}

fn a_tensor_is_scanned_in_its_own_memory<T: Sample + TensorElement>(gpu: &Device) -> Outcome {
    for items in [vec![], [1, 2, 3].map(T::of).to_vec()] {
        let buffer = gpu.upload(&items)?;
        let address = buffer.as_device_ptr();
        let tensor = gpu.export_dlpack(buffer)?;
        assert_eq!((tensor.shape(), tensor.strides()), (&[items.len() as i64][..], Some(&[1][..])));
        let mut buffer = import::<T>(gpu, tensor)?;
        assert!(items.is_empty() || buffer.as_device_ptr() == address);
        gpu.run(ops::prefix_sum_in_place(&mut buffer))?;
        assert_same(&buffer.to_vec()?, &[1, 3, 6].map(T::of)[..items.len()], "the scan");
    }
    Ok(())
}

fn any_contiguous_shape_is_taken(gpu: &Device) -> Outcome {
    let contents = |tensor| import::<i32>(gpu, tensor)?.to_vec();
    assert_eq!(contents(shaped(gpu, 0, &[2, 3], Some(&[3, 1]))?)?, [0, 1, 2, 3, 4, 5]);
    assert_eq!(contents(shaped(gpu, 1, &[2, 2], None)?)?, [1, 2, 3, 4]);
    assert_eq!(contents(shaped(gpu, 0, &[2, 1], Some(&[1, 99]))?)?, [0, 1]);
    assert_eq!(contents(shaped(gpu, 5, &[], Some(&[]))?)?, [5]);
    assert_eq!(contents(shaped(gpu, 0, &[0, 3], Some(&[7, 7]))?)?, []);
    Ok(())
}

fn a_wrong_type_stride_or_device_is_refused(gpu: &Device) -> Outcome {
    assert_refused(import::<f32>(gpu, edited(gpu, |_| ())?), "holds i32, not f32");
    assert_refused(import::<i64>(gpu, edited(gpu, |_| ())?), "holds i32, not i64");
    assert_refused(import::<i32>(gpu, shaped(gpu, 0, &[3], Some(&[2]))?), "strides [2]");
    assert_refused(import::<i32>(gpu, shaped(gpu, 0, &[3, 2], Some(&[1, 3]))?), "not contiguous");
    assert_refused(import::<i32>(gpu, shaped(gpu, 0, &[-1], None)?), "shape [-1]");
    let elsewhere = edited(gpu, |it| it.dl_tensor.device = DLDevice::cuda(77))?;
    assert_refused(import::<i32>(gpu, elsewhere), "is on CUDA:77");
    Ok(())
}

fn a_read_only_tensor_can_only_be_read(gpu: &Device) -> Outcome {
    let read_only = || edited(gpu, |it| it.flags = DLPACK_FLAG_BITMASK_READ_ONLY);
    assert_refused(import::<i32>(gpu, read_only()?), "read-only");
    // SAFETY: warpfold made the tensor, and nothing else uses it.
    let x = unsafe { gpu.import_dlpack_to_read::<i32>(read_only()?) }?;
    assert_eq!(gpu.run(ops::sum(&*x))?.get()?, 15);
    Ok(())
}

fn the_deleter_runs_after_the_last_use(gpu: &Device) -> Outcome {
    struct Watched {
        deleter: unsafe extern "C" fn(*mut DLManagedTensorVersioned),
        is_deleted: AtomicBool,
    }
    unsafe extern "C" fn delete(tensor: *mut DLManagedTensorVersioned) {
        // SAFETY: the context was set below, and outlives the tensor.
        unsafe {
            let watched = &*(*tensor).manager_ctx.cast::<Watched>();
            assert!(!watched.is_deleted.swap(true, Ordering::Relaxed));
            (watched.deleter)(tensor);
        }
    }
    let mut watched = None;
    let tensor = edited(gpu, |it| {
        let deleter = it.deleter.replace(delete).unwrap();
        it.manager_ctx =
            (&raw mut *watched.insert(Watched { deleter, is_deleted: false.into() })).cast();
    })?;
    let is_deleted = || watched.as_ref().unwrap().is_deleted.load(Ordering::Relaxed);

    let (x, other) = (import::<i32>(gpu, tensor)?, gpu.stream()?);
    let (graph, sum) = gpu.record(|recording| recording.run(ops::sum(&x)))?;
    drop(x);
    crate::streams::keep_busy(gpu, &other)?;
    other.replay(&graph)?;
    assert!(!is_deleted());
    drop(graph);
    assert!(is_deleted());
    let _likely_the_same_memory = gpu.zeros::<i32>(6)?;
    assert_eq!(sum.get()?, 15);
    Ok(())
}

fn a_failed_buffer_is_not_exported(gpu: &Device) -> Outcome {
    let mut x = gpu.upload(&[u8::MAX; 2])?;
    gpu.run(ops::prefix_sum_in_place(&mut x))?;
    assert_fails!(gpu.export_dlpack(x), Error::Overflow);
    Ok(())
}
