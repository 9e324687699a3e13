//! A library that reduces and scans PyTorch's tensors in their own memory. `main.py` calls it.

use std::ffi::c_void;
use std::ptr::NonNull;
use std::sync::LazyLock;

use warpfold::dlpk::DLPackTensor;
use warpfold::dlpk::sys::DLManagedTensorVersioned;
use warpfold::prelude::*;

type RawTensor = NonNull<DLManagedTensorVersioned>;

static GPU: LazyLock<warpfold::Result<Device>> = LazyLock::new(|| Device::new(0));

/// Replaces a tensor of `f32` by its prefix sums, and returns a new tensor that holds its sum. After an
/// error, which it prints, it returns null.
///
/// # Safety
///
/// The tensor was exported for this `CUstream`, and the caller gives it up.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn sum_and_scan(tensor: RawTensor, stream: *mut c_void) -> Option<RawTensor> {
    // SAFETY: the caller's promise.
    let tensor = unsafe { DLPackTensor::from_raw(tensor) };
    let work = || {
        // SAFETY: the caller's promise. PyTorch's streams last as long as the process.
        let stream = unsafe { GPU.clone()?.raw_stream(stream) }?;
        // SAFETY: the caller's promise.
        let (mut x, mut sum) = (unsafe { stream.import_dlpack::<f32>(tensor) }?, stream.zeros(1)?);
        stream.run(ops::sum(&x).write_to(&mut sum))?;
        stream.run(ops::prefix_sum_in_place(&mut x))?;
        stream.export_dlpack(sum)
    };
    work().inspect_err(|error| println!("refused: {error}")).ok().map(DLPackTensor::into_raw)
}
