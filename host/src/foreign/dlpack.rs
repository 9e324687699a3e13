//! Tensors from and to other frameworks.

use std::ops::Deref;
use std::ptr::NonNull;

use dlpk::sys::{DLManagedTensorVersioned, DLTensor};
use dlpk::{DLDataType, DLDataTypeCode, DLDevice, DLPackTensor, DLPackVersion};
use warpfold_kernels::prelude::{Element, bf16, f16};

use crate::ledger::Mode;
use crate::{Buffer, Error, Result, Stream};

/// An element type that DLPack can name.
///
/// # Safety
///
/// Every value of that kind and of this type's size is a valid `Self`.
pub unsafe trait TensorElement: Element {
    /// Its kind.
    const CODE: DLDataTypeCode;
}

macro_rules! tensor_elements {
    ($($code:ident: $($type:ty),*;)*) => {$($(
        // SAFETY: DLPack defines the type in the same way.
        unsafe impl TensorElement for $type {
            const CODE: DLDataTypeCode = DLDataTypeCode::$code;
        }
    )*)*};
}

tensor_elements! {
    kDLBool: bool;
    kDLInt: i8, i16, i32, i64;
    kDLUInt: u8, u16, u32, u64;
    kDLFloat: f16, f32, f64;
    kDLBfloat: bf16;
}

fn data_type<T: TensorElement>() -> DLDataType {
    DLDataType { code: T::CODE, bits: 8 * size_of::<T>() as u8, lanes: 1 }
}

struct Imported(#[expect(dead_code, reason = "dropping it calls the deleter")] DLPackTensor);

// SAFETY: the importer promises that the deleter works on any thread.
unsafe impl Send for Imported {}

/// What an exported tensor points to, starting with the part that its consumer sees.
#[repr(C)]
struct Exported<T> {
    managed: DLManagedTensorVersioned,
    shape: i64,
    stride: i64,
    buffer: Buffer<T>,
    stream: Stream,
}

unsafe extern "C" fn delete<T: Element>(managed: *mut DLManagedTensorVersioned) {
    // SAFETY: `export_dlpack` made the box, and a deleter is called once.
    let exported = unsafe { Box::from_raw(managed.cast::<Exported<T>>()) };
    // The consumer may still have work in flight, which the freeing must follow.
    if exported.stream.touch(&[exported.buffer.slice(..).access(Mode::Update)]).is_err() {
        std::mem::forget(exported);
    }
}

/// The number of elements of a tensor that has no gaps and is in row-major order.
fn contiguous_len(tensor: &DLPackTensor) -> Result<usize> {
    let shape = tensor.shape();
    let len = shape.iter().try_fold(1usize, |len, &side| len.checked_mul(side.try_into().ok()?));
    let len = len.ok_or_else(|| Error::Foreign(format!("no tensor has the shape {shape:?}")))?;
    let strides = tensor.strides().filter(|_| len > 0).unwrap_or_default();
    let mut expected = 1;
    for (&side, &stride) in shape.iter().zip(strides).rev() {
        if side != 1 && stride != expected {
            return Err(Error::Foreign(format!(
                "a tensor of shape {shape:?} with strides {strides:?} is not contiguous in row-major \
                 order: make it so first"
            )));
        }
        expected = expected.saturating_mul(side);
    }
    Ok(len)
}

impl Stream {
    /// A [`Buffer`] over the memory of a contiguous tensor, of any shape. Its jobs, on any stream, run
    /// after the work that this stream has now.
    ///
    /// The buffer owns the tensor. Dropping it waits for its jobs, and then calls the deleter.
    ///
    /// # Safety
    ///
    /// The tensor was exported for this stream, and its deleter works on any thread. Other code uses its
    /// memory only in order with the buffer's jobs: on the same stream, say.
    pub unsafe fn import_dlpack<T: TensorElement>(
        &self,
        tensor: DLPackTensor,
    ) -> Result<Buffer<T>> {
        if tensor.is_read_only() {
            return Err(Error::Foreign(
                "the tensor is read-only: use `import_dlpack_to_read`".into(),
            ));
        }
        // SAFETY: the caller's promise.
        unsafe { self.import(tensor) }
    }

    /// As [`import_dlpack`](Self::import_dlpack), for a tensor that may be read-only.
    ///
    /// # Safety
    ///
    /// As for that.
    pub unsafe fn import_dlpack_to_read<T: TensorElement>(
        &self,
        tensor: DLPackTensor,
    ) -> Result<impl Deref<Target = Buffer<T>> + use<T>> {
        // SAFETY: the caller's promise, and the result gives no way to write.
        unsafe { self.import(tensor) }.map(Box::new)
    }

    unsafe fn import<T: TensorElement>(&self, tensor: DLPackTensor) -> Result<Buffer<T>> {
        let (device, wanted) = (tensor.device(), self.dlpack_device());
        if device != wanted {
            return Err(Error::Foreign(format!("the tensor is on {device}: move it to {wanted}")));
        }
        let (held, wanted) = (tensor.dtype(), data_type::<T>());
        if held != wanted {
            return Err(Error::Foreign(format!(
                "the tensor holds {held}, not {wanted}: convert it, or import it as what it holds"
            )));
        }
        let DLTensor { data, byte_offset, .. } = *tensor.as_dltensor();
        // SAFETY: the caller's promise, and the region keeps the tensor until its jobs are done.
        let buffer =
            unsafe { self.raw_buffer(data as u64 + byte_offset, contiguous_len(&tensor)?) }?;
        let region = buffer.slice(..).access(Mode::Read).region;
        self.context().ledger().keep_owner(region, Box::new(Imported(tensor)));
        Ok(buffer)
    }

    /// Waits for the jobs that use a buffer, and makes it a tensor of one dimension for a consumer
    /// that works on this stream. The deleter frees it after that stream's work.
    pub fn export_dlpack<T: TensorElement>(&self, buffer: Buffer<T>) -> Result<DLPackTensor> {
        let all = buffer.slice(..).access(Mode::Update);
        self.check_device(buffer.slice(..).context())?;
        self.context().await_conflicts(&all)?;
        self.context().ledger().check(&all)?;

        let dl_tensor = DLTensor {
            data: if buffer.is_empty() { 0 } else { buffer.as_device_ptr() } as _,
            device: self.dlpack_device(),
            ndim: 1,
            dtype: data_type::<T>(),
            shape: std::ptr::null_mut(),
            strides: std::ptr::null_mut(),
            byte_offset: 0,
        };
        let managed = DLManagedTensorVersioned {
            version: DLPackVersion::current(),
            manager_ctx: std::ptr::null_mut(),
            deleter: Some(delete::<T>),
            flags: 0,
            dl_tensor,
        };
        let (shape, stream) = (buffer.len() as i64, self.clone());
        let exported =
            Box::into_raw(Box::new(Exported { managed, shape, stride: 1, buffer, stream }));
        // SAFETY: the box lasts until the deleter is called.
        unsafe {
            (*exported).managed.dl_tensor.shape = &raw mut (*exported).shape;
            (*exported).managed.dl_tensor.strides = &raw mut (*exported).stride;
            Ok(DLPackTensor::from_raw(NonNull::new_unchecked(exported).cast()))
        }
    }

    /// The simulator's memory is the host's.
    fn dlpack_device(&self) -> DLDevice {
        self.context().backend.ordinal().map_or(DLDevice::cpu(), |gpu| DLDevice::cuda(gpu as i32))
    }
}
