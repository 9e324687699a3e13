//! Queues of work.

use std::ffi::c_void;
use std::fmt;
use std::sync::Arc;

use warpfold_kernels::op::{Element, Item};

use crate::backend::{RawStream, Step};
use crate::bindings::Bindings;
use crate::context::{Allocation, Context};
use crate::error::check_lengths;
use crate::foreign::Borrowed;
use crate::ledger::{Access, Mode, ReadyJob, ResultType};
use crate::{Buffer, Error, Job, Pending, Result, Slice, SliceMut};

/// A queue of work on a [`Device`](crate::Device), which runs in order. Clones share the queue.
///
/// Any buffer of the device can be used on any of its streams. Where two jobs touch the same buffer
/// and one writes it, the later waits for the earlier.
///
/// ```
/// use warpfold::prelude::*;
///
/// let gpu = Device::simulated();
/// let other = gpu.stream()?;
/// let mut x = gpu.upload(&[1u32, 2, 3])?;
/// gpu.run(ops::prefix_sum_in_place(&mut x))?;
/// assert_eq!(other.run(ops::max(&x))?.get()?, Some(6));
/// # Ok::<(), warpfold::Error>(())
/// ```
#[derive(Clone)]
pub struct Stream(Arc<Lease>);

struct Lease {
    context: Arc<Context>,
    index: usize,
    borrowed: Option<Borrowed>,
}

impl Drop for Lease {
    fn drop(&mut self) {
        self.context.ledger().close_stream(self.index);
    }
}

impl Stream {
    pub(crate) fn open(context: Arc<Context>, borrowed: Option<Borrowed>) -> Result<Self> {
        let index = context.ledger().open_stream()?;
        if let Some(borrowed) = &borrowed {
            context.ledger().divert(index, borrowed.raw);
        }
        Ok(Self(Arc::new(Lease { context, index, borrowed })))
    }

    /// The other library's stream, if this stands for one.
    #[inline]
    pub(crate) fn borrowed(&self) -> Option<RawStream> {
        self.0.borrowed.as_ref().map(|borrowed| borrowed.raw)
    }

    pub(crate) fn context(&self) -> &Arc<Context> {
        &self.0.context
    }

    pub(crate) fn index(&self) -> usize {
        self.0.index
    }

    pub(crate) fn check_device(&self, owner: &Context) -> Result<()> {
        if std::ptr::eq(&**self.context(), owner) { Ok(()) } else { Err(Error::WrongDevice) }
    }

    /// Enqueues a job and returns without waiting.
    ///
    /// The error here is one that the host can see, such as unequal lengths; nothing has then been
    /// touched. A failure on the device comes from whatever later depends on the job.
    pub fn run<'a, O: Item>(&self, job: impl Into<Job<'a, O>>) -> Result<Pending<O>> {
        self.run_untyped(&mut job.into().bindings, ResultType::of::<O>()).map(Pending::new)
    }

    fn run_untyped(&self, bindings: &mut Bindings<'_>, result: ResultType) -> Result<Allocation> {
        let (job, accesses) = bindings.ready_for(self)?;
        match self.capture()? {
            None => self.launch(job, accesses, result),
            Some(capture) => {
                self.add_to_capture(capture, |recording| recording.add_job(job, accesses, result))
            }
        }
    }

    /// Adds a result to a job's accesses, and enqueues the job.
    #[inline]
    pub(crate) fn launch(
        &self,
        job: &mut ReadyJob,
        accesses: &mut Vec<Access>,
        result: ResultType,
    ) -> Result<Allocation> {
        let mut ledger = self.context().ledger();
        let result = ledger.take_result(self.index(), result)?;
        accesses.push(result.clone());
        let launched = ledger.launch(self.index(), job, accesses);
        drop(ledger);
        let result = Allocation::of_result(self.context(), &result);
        launched.map(|()| result)
    }

    /// Enqueues a step that is no job.
    ///
    /// # Safety
    ///
    /// `accesses` has all that the step touches, and the caller's borrows allow that.
    pub(crate) unsafe fn submit(&self, step: Step, accesses: &[Access]) -> Result<()> {
        // SAFETY: the caller's promise, and the ledger orders the step.
        unsafe {
            match self.capture()? {
                None => self
                    .context()
                    .ledger()
                    .submit(self.index(), accesses, |backend, raw| backend.perform(raw, &step)),
                Some(capture) => self.add_to_capture(capture, |recording| {
                    recording.add_step(step, accesses);
                    Ok(())
                }),
            }
        }
    }

    /// Orders and notes accesses that other code makes on this stream.
    pub(crate) fn touch(&self, accesses: &[Access]) -> Result<()> {
        // SAFETY: the step touches nothing.
        unsafe { self.submit(Step::Zero { address: 0, bytes: 0 }, accesses) }
    }

    /// A new buffer with a copy of `values`.
    pub fn upload<T: Element>(&self, values: &[T]) -> Result<Buffer<T>> {
        let context = self.context();
        // SAFETY: it is filled before anyone sees it.
        let mut buffer =
            unsafe { Buffer::unfilled(context, context.transfer_stream, values.len()) }?;
        buffer.copy_from(values)?;
        Ok(buffer)
    }

    /// A new buffer of `len` elements whose bytes are all zero. It does not wait.
    pub fn zeros<T: Element>(&self, len: usize) -> Result<Buffer<T>> {
        let context = self.context();
        // SAFETY: it is filled before anyone sees it.
        let buffer = unsafe { Buffer::unfilled(context, self.index(), len) }?;
        let all = buffer.slice(..);
        let step = Step::Zero { address: all.as_device_ptr(), bytes: all.bytes() };
        let accesses = [all.access(Mode::Write)];
        // SAFETY: the buffer is new, and was allocated on the stream that the ledger keeps for this one.
        unsafe {
            if self.capture()?.is_some() {
                // It can be read before the graph has run.
                context.backend.perform(context.ledger().raw(self.index()), &step)?;
            }
            self.submit(step, &accesses)?;
        }
        Ok(buffer)
    }

    /// Enqueues a copy between two buffers or slices of equal length.
    pub fn copy<'a, T: Element>(
        &self,
        from: impl Into<Slice<'a, T>>,
        to: impl Into<SliceMut<'a, T>>,
    ) -> Result<()> {
        let (step, accesses) = self.copy_step(from.into(), to.into())?;
        // SAFETY: the borrows keep the two apart.
        unsafe { self.submit(step, &accesses) }
    }

    pub(crate) fn copy_step<T: Element>(
        &self,
        from: Slice<'_, T>,
        to: SliceMut<'_, T>,
    ) -> Result<(Step, [Access; 2])> {
        let to = to.into_slice();
        check_lengths(from.len(), to.len())?;
        self.check_device(from.context())?;
        self.check_device(to.context())?;
        let step =
            Step::Copy { from: from.as_device_ptr(), to: to.as_device_ptr(), bytes: to.bytes() };
        Ok((step, [from.access(Mode::Read), to.access(Mode::Write)]))
    }

    /// Waits for all work on this stream. Returns the first failure since the last such call.
    pub fn synchronize(&self) -> Result<()> {
        self.refuse_capture()?;
        if let Some(raw) = self.borrowed() {
            self.context().ledger().follow(self.index(), raw)?;
        }
        self.context().drain(self.index())?;
        self.context().ledger().take_failure(self.index())
    }

    /// The device memory that this stream keeps for its jobs' scratch.
    pub fn scratch_bytes(&self) -> usize {
        self.context().ledger().scratch_bytes(self.index())
    }

    /// The `CUstream` of a GPU's stream, for other CUDA code. That code must not capture a stream that
    /// warpfold made: [borrow](crate::Device::raw_stream) one for that.
    pub fn as_raw(&self) -> *mut c_void {
        self.borrowed().unwrap_or_else(|| self.context().ledger().raw(self.index())).0 as _
    }
}

impl fmt::Debug for Stream {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Stream").field(&self.index()).finish()
    }
}
