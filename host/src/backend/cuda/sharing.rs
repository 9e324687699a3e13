//! What other libraries have on the same GPU.

use std::ffi::c_void;
use std::sync::LazyLock;
use std::sync::mpsc::{self, Sender};
use std::{ptr, thread};

use super::Cuda;
use super::context::with_context;
use super::driver::{self, Handle, call};
use crate::backend::{RawStream, Sharing};
use crate::{Error, Result};

/// Drops what it is sent. The driver's own thread, which learns that a graph is gone, may not call
/// the driver.
static DISCARDS: LazyLock<Sender<Box<dyn Send>>> = LazyLock::new(|| {
    let (sender, receiver) = mpsc::channel();
    thread::spawn(|| receiver.into_iter().for_each(drop));
    sender
});

unsafe extern "C" fn discard(kept: *mut c_void) {
    // SAFETY: `keep_with_capture` made the box, and the driver calls this once.
    if let Err(unsent) = DISCARDS.send(*unsafe { Box::from_raw(kept.cast::<Box<dyn Send>>()) }) {
        std::mem::forget(unsent);
    }
}

impl Cuda {
    pub(crate) fn ordinal_of(context: &cust::context::Context) -> Result<usize> {
        let context = Handle(context.as_raw() as usize);
        // SAFETY: the borrow keeps the context alive.
        let device: i32 = unsafe { with_context(context, || call!(cuCtxGetDevice(_))) }?;
        Ok(device as usize)
    }

    /// # Safety
    ///
    /// The stream is alive.
    unsafe fn capture_info(&self, stream: RawStream) -> Result<Option<(u64, Handle)>> {
        let (mut status, mut id, mut graph) = (0, 0, Handle::default());
        // SAFETY: the caller's promise, and each pointer is null or to a live local.
        self.context.enter_to_enqueue(|| unsafe {
            call!(cuStreamGetCaptureInfo_v2(
                Handle(stream.0),
                &raw mut status,
                &raw mut id,
                &raw mut graph,
                ptr::null_mut(),
                ptr::null_mut()
            ))
        })?;
        if status == driver::CAPTURE_INVALIDATED {
            return Err(Error::Foreign(
                "an earlier call has broken the stream's capture: end it".into(),
            ));
        }
        Ok((status != 0).then_some((id, graph)))
    }
}

impl Sharing for Cuda {
    fn check_memory(&self, address: u64) -> Result<()> {
        // SAFETY: the driver only looks the address up.
        let found: Result<i32> = self.context.enter(|| unsafe {
            call!(cuPointerGetAttribute(_, driver::POINTER_DEVICE_ORDINAL, address))
        });
        Err(Error::Foreign(match found {
            Ok(ordinal) if ordinal as usize == self.ordinal => return Ok(()),
            Ok(ordinal) => {
                format!(
                    "the memory is on GPU {ordinal}, not on GPU {}: open that one",
                    self.ordinal
                )
            }
            Err(Error::Driver { code: driver::INVALID_VALUE, .. }) => {
                format!("{address:#x} is not an address of GPU memory: upload the data instead")
            }
            Err(other) => return Err(other),
        }))
    }

    unsafe fn check_stream(&self, stream: RawStream) -> Result<()> {
        let (context, mut owner) = (&self.context, Handle::default());
        // SAFETY: the caller's promise.
        context.enter(|| unsafe { call!(cuStreamGetCtx(Handle(stream.0), &raw mut owner)) })?;
        if owner != context.handle {
            return Err(Error::Foreign(format!(
                "the stream is not in the primary context of GPU {}: create it there",
                self.ordinal
            )));
        }
        Ok(())
    }

    unsafe fn capture_of(&self, stream: RawStream) -> Result<Option<u64>> {
        // SAFETY: the caller's promise.
        Ok(unsafe { self.capture_info(stream) }?.map(|(id, _)| id))
    }

    unsafe fn keep_with_capture(&self, stream: RawStream, kept: Box<dyn Send>) -> Result<()> {
        // SAFETY: the caller's promise.
        let (_, graph) = unsafe { self.capture_info(stream) }?.unwrap_or_default();
        // SAFETY: the object owns the box, and the graph's reference replaces this one.
        self.context.enter(|| unsafe {
            let (kept, flags) =
                (Box::into_raw(Box::new(kept)), driver::USER_OBJECT_NO_DESTRUCTOR_SYNC);
            let object = call!(cuUserObjectCreate(_, kept.cast(), discard, 1, flags))?;
            let retained = call!(cuGraphRetainUserObject(graph, object, 1, 0));
            retained.and(call!(cuUserObjectRelease(object, 1)))
        })
    }
}
