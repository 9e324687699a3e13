//! Buffers of `cust` and `cudarc`, for the length of a scope.

use std::marker::PhantomData;

use cust::memory::{DeviceBuffer, DeviceCopy};
use warpfold_kernels::op::Element;

use crate::backend::RawStream;
use crate::context::Allocation;
use crate::{Result, Slice, SliceMut, Stream};

/// Where `cust` makes its copies, in order with all its streams.
const LEGACY: RawStream = RawStream(0);

/// Lends the buffers of other libraries to warpfold, in place. See [`Stream::with_loans`].
pub struct Loans<'env> {
    stream: &'env Stream,
    loans: boxcar::Vec<Loan<'env>>,
    invariant: PhantomData<&'env mut &'env ()>,
}

struct Loan<'env> {
    memory: Allocation,
    /// The stream on which the owner uses the memory.
    home: RawStream,
    /// Tells the owner, when it is dropped, to wait for `home`. Without one, the host must wait.
    guard: Option<Box<dyn Send + Sync + 'env>>,
}

impl Stream {
    /// Runs `body`, in which buffers of `cust` and `cudarc` can be used as slices.
    ///
    /// Jobs on them, on any stream, come after their owner's earlier work and before its later work.
    /// For `cudarc` that takes no wait on the host. `cust` frees memory regardless of streams, so a
    /// scope with a buffer of its waits at the end.
    ///
    /// ```no_run
    /// use cust::memory::DeviceBuffer;
    /// use warpfold::prelude::*;
    ///
    /// let context = cust::quick_init()?;
    /// let mut x = DeviceBuffer::from_slice(&[1, 2, 3])?;
    /// let gpu = Device::from_cust(&context)?;
    /// gpu.with_loans(|loans| gpu.run(ops::prefix_sum_in_place(loans.cust_mut(&mut x)?)))?.get()?;
    /// assert_eq!(x.as_host_vec()?, [1, 3, 6]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn with_loans<'env, T>(
        &'env self,
        body: impl FnOnce(&Loans<'env>) -> Result<T>,
    ) -> Result<T> {
        self.check_is_gpu()?;
        let mut loans = Loans { stream: self, loans: boxcar::Vec::new(), invariant: PhantomData };
        let returned = body(&loans);
        let ended = loans.end();
        returned.and_then(|returned| ended.map(|()| returned))
    }
}

impl<'env> Loans<'env> {
    /// A buffer of `cust`, to read.
    pub fn cust<T: Element + DeviceCopy>(
        &self,
        buffer: &'env DeviceBuffer<T>,
    ) -> Result<Slice<'_, T>> {
        // SAFETY: the buffer is borrowed until the scope has waited for its jobs.
        unsafe { self.add(buffer.as_device_ptr().as_raw(), buffer.len(), LEGACY, None) }
    }

    /// A buffer of `cust`, to write.
    pub fn cust_mut<T: Element + DeviceCopy>(
        &self,
        buffer: &'env mut DeviceBuffer<T>,
    ) -> Result<SliceMut<'_, T>> {
        // SAFETY: the buffer is borrowed mutably.
        self.cust(buffer).map(|slice| unsafe { SliceMut::new(slice) })
    }

    /// # Safety
    ///
    /// The memory holds `len` elements after the present work of `home`. Both stay valid for `'env`,
    /// and after that until `home` is done, if there is a guard.
    unsafe fn add<T: Element>(
        &self,
        address: u64,
        len: usize,
        home: RawStream,
        guard: Option<Box<dyn Send + Sync + 'env>>,
    ) -> Result<Slice<'_, T>> {
        // SAFETY: the caller's promise, and `end` refuses later jobs.
        let buffer = unsafe { self.stream.borrow_memory::<T>(address, len, Some(home)) }?;
        let loan = Loan { memory: buffer.slice(..).hold(), home, guard };
        Ok(Slice::whole(&self.loans[self.loans.push(loan)].memory, len))
    }

    fn end(&mut self) -> Result<()> {
        let (stream, context) = (self.stream, self.stream.context());
        let end = |Loan { memory, home, guard }: Loan<'_>| {
            context.ledger().end_loan(stream.index(), memory.region)?;
            let Some(guard) = guard else { return context.drain(stream.index()) };
            // SAFETY: the guard keeps the stream alive.
            if let Some(home) = unsafe { stream.unless_captured(Some(home)) }? {
                let own = context.ledger().raw(stream.index());
                context.backend.order(own, home)?;
            }
            drop(guard);
            Ok(())
        };
        // Every loan ends, even after an error.
        let mut ended = Ok(());
        for loan in std::mem::take(&mut self.loans) {
            ended = ended.and(end(loan));
        }
        ended
    }
}

impl Drop for Loans<'_> {
    /// Has work to do only after a panic.
    fn drop(&mut self) {
        _ = self.end();
    }
}

#[cfg(feature = "cudarc")]
mod with_cudarc {
    use std::sync::Arc;

    use cudarc::driver::{CudaStream, DevicePtr, DevicePtrMut};

    use super::{Element, Loans, Result, Slice, SliceMut};

    impl<'env> Loans<'env> {
        /// A slice or view of `cudarc`, to read.
        pub fn cudarc<T: Element>(&self, slice: &'env impl DevicePtr<T>) -> Result<Slice<'_, T>> {
            let home = self.stream.cudarc_handle(slice.stream())?;
            let (address, guard) = slice.device_ptr(slice.stream());
            // SAFETY: cudarc has ordered its stream, and the guard makes it wait for that again.
            unsafe { self.add(address, slice.len(), home, Some(Box::new(guard))) }
        }

        /// A slice or view of `cudarc`, to write.
        pub fn cudarc_mut<T: Element>(
            &self,
            slice: &'env mut impl DevicePtrMut<T>,
        ) -> Result<SliceMut<'_, T>> {
            let (stream, len) = (slice.stream().clone(), slice.len());
            let home = self.stream.cudarc_handle(&stream)?;
            // SAFETY: as for reading, with the slice borrowed mutably. The pair drops the guard before
            // the stream that it refers to.
            unsafe {
                let lasting: &'env CudaStream = &*Arc::as_ptr(&stream);
                let (address, guard) = slice.device_ptr_mut(lasting);
                Ok(SliceMut::new(self.add(address, len, home, Some(Box::new((guard, stream))))?))
            }
        }
    }
}
