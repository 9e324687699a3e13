//! The streams and memory of other libraries.

mod capture;
#[cfg(feature = "dlpack")]
mod dlpack;
#[cfg(feature = "cuda")]
mod loans;

use std::ffi::c_void;
#[cfg(feature = "cuda")]
use std::sync::Arc;

use warpfold_kernels::op::Element;

#[cfg(feature = "dlpack")]
pub use self::dlpack::TensorElement;
#[cfg(feature = "cuda")]
pub use self::loans::Loans;
use crate::backend::RawStream;
use crate::context::Allocation;
use crate::{Buffer, Device, Error, Result, Stream};

/// Stands in for the null pointer of an empty buffer, since kernels take none.
const NOWHERE: u64 = 256;

/// Another library's stream.
pub(crate) struct Borrowed {
    pub(crate) raw: RawStream,
    _owner: Box<dyn Send + Sync>,
}

impl Device {
    /// A [`Stream`] whose work runs on the `CUstream` given, in order with all else there. Null is
    /// the legacy default stream.
    ///
    /// If its owner begins a capture, then `run`, `copy` and `zeros` become part of that graph, which
    /// keeps their buffers and scratch alive.
    ///
    /// # Safety
    ///
    /// The stream is alive at each call on the result; on the simulator, it comes from this device's
    /// [`Stream::as_raw`]. While a graph that was captured from it runs, nothing touches what that
    /// graph writes, or writes what it reads. Later work on the same stream is safe in that.
    pub unsafe fn raw_stream(&self, stream: *mut c_void) -> Result<Stream> {
        // SAFETY: the caller's promise.
        unsafe { self.borrow_stream(RawStream(stream as usize), ()) }
    }

    /// As [`raw_stream`](Self::raw_stream), for a stream of `cust`.
    #[cfg(feature = "cuda")]
    pub fn cust_stream(&self, stream: Arc<cust::stream::Stream>) -> Result<Stream> {
        self.check_is_gpu()?;
        // SAFETY: the result keeps the stream alive.
        unsafe { self.borrow_stream(RawStream(stream.as_inner() as usize), stream) }
    }

    /// As [`raw_stream`](Self::raw_stream), for a stream of `cudarc`.
    #[cfg(feature = "cudarc")]
    pub fn cudarc_stream(&self, stream: Arc<cudarc::driver::CudaStream>) -> Result<Stream> {
        // SAFETY: the result keeps the stream alive.
        unsafe { self.borrow_stream(self.cudarc_handle(&stream)?, stream) }
    }

    /// # Safety
    ///
    /// As for [`raw_stream`](Self::raw_stream).
    unsafe fn borrow_stream(
        &self,
        raw: RawStream,
        owner: impl Send + Sync + 'static,
    ) -> Result<Stream> {
        if let Some(sharing) = self.context().backend.sharing() {
            // SAFETY: the caller's promise.
            unsafe { sharing.check_stream(raw) }?;
        }
        Stream::open(self.context().clone(), Some(Borrowed { raw, _owner: Box::new(owner) }))
    }
}

impl Stream {
    /// A [`Buffer`] over `len` elements of device memory that someone else allocated. Dropping it
    /// frees nothing. Its jobs, on any stream, run after the work that this stream has now.
    ///
    /// # Safety
    ///
    /// After that work, the memory holds `len` valid elements. Until the buffer and all graphs that use
    /// it are dropped, and its jobs are done, the memory stays allocated, and other code uses it only
    /// in order with those jobs: on the same stream, say.
    pub unsafe fn raw_buffer<T: Element>(&self, address: u64, len: usize) -> Result<Buffer<T>> {
        // SAFETY: the caller's promise.
        unsafe { self.borrow_memory(address, len, self.borrowed()) }
    }

    /// # Safety
    ///
    /// As for [`raw_buffer`](Self::raw_buffer), with the memory ready after the work of `home` too.
    /// That stream is alive.
    unsafe fn borrow_memory<T: Element>(
        &self,
        address: u64,
        len: usize,
        home: Option<RawStream>,
    ) -> Result<Buffer<T>> {
        let (context, bytes) = (self.context(), len.saturating_mul(size_of::<T>()) as u64);
        let address = if bytes == 0 { NOWHERE } else { address };
        if address == 0 || !address.is_multiple_of(align_of::<T>() as u64) {
            let (name, align) = (std::any::type_name::<T>(), align_of::<T>());
            return Err(Error::Foreign(format!(
                "{name} cannot lie at {address:#x}: it needs a multiple of {align} that is not null"
            )));
        }
        if let Some(sharing) = context.backend.sharing().filter(|_| bytes > 0) {
            sharing.check_memory(address)?;
            sharing.check_memory(address.saturating_add(bytes - 1))?;
        }
        // SAFETY: the caller's promise.
        if let Some(home) = unsafe { self.unless_captured(home) }? {
            context.ledger().follow(self.index(), home)?;
        }
        let region = context.ledger().borrow(self.index(), address);
        // SAFETY: the caller's promise.
        Ok(unsafe {
            Buffer::from_allocation(Allocation { context: context.clone(), region, address }, len)
        })
    }

    #[cfg(feature = "cuda")]
    fn check_is_gpu(&self) -> Result<()> {
        self.context().backend.ordinal().map(drop).ok_or(Error::WrongDevice)
    }

    /// A default stream's handle means another stream in each context, so this checks the context.
    #[cfg(feature = "cudarc")]
    fn cudarc_handle(&self, stream: &cudarc::driver::CudaStream) -> Result<RawStream> {
        let context = stream.context();
        if self.context().backend.ordinal() != Some(context.ordinal()) {
            return Err(Error::WrongDevice);
        } else if !context.is_primary() {
            return Err(Error::Foreign(
                "warpfold works in the primary context: use `CudaContext::new`".into(),
            ));
        }
        Ok(RawStream(stream.cu_stream() as usize))
    }
}
