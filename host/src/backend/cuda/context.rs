//! Makes a context current for a call, and leaves the thread as it was.

use std::ffi::c_int;

use super::driver::{self, Handle, call};
use crate::Result;

/// A device's primary context, which other libraries share.
pub(super) struct PrimaryContext {
    pub(super) handle: Handle,
    device: c_int,
}

impl PrimaryContext {
    pub(super) fn retain(device: c_int) -> Result<Self> {
        // SAFETY: the driver checks the device.
        Ok(Self { handle: unsafe { call!(cuDevicePrimaryCtxRetain(_, device)) }?, device })
    }

    /// Runs `work` with this context current, and leaves the thread's own as it was.
    ///
    /// While another library captures a graph, the driver by default lets no thread allocate or wait.
    /// `work` may, since it does so only on streams that are not captured.
    pub(super) fn enter<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        // SAFETY: the pointer is to a live local.
        self.enter_to_enqueue(|| unsafe {
            let mut mode = driver::CAPTURE_RELAXED;
            call!(cuThreadExchangeStreamCaptureMode(&raw mut mode))?;
            let result = work();
            call!(cuThreadExchangeStreamCaptureMode(&raw mut mode)).and(result)
        })
    }

    /// As [`enter`](Self::enter), for calls that every capture allows.
    #[inline]
    pub(super) fn enter_to_enqueue<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        // SAFETY: this context is retained.
        unsafe { with_context(self.handle, work) }
    }
}

/// # Safety
///
/// The context is alive.
#[inline]
pub(super) unsafe fn with_context<T>(
    context: Handle,
    work: impl FnOnce() -> Result<T>,
) -> Result<T> {
    // SAFETY: the caller's promise, and the other context was current a moment ago.
    unsafe {
        let previous: Handle = call!(cuCtxGetCurrent(_))?;
        if previous == context {
            return work();
        }
        call!(cuCtxSetCurrent(context))?;
        let result = work();
        call!(cuCtxSetCurrent(previous))?;
        result
    }
}

impl Drop for PrimaryContext {
    fn drop(&mut self) {
        // SAFETY: balances `retain`.
        unsafe { driver::cuDevicePrimaryCtxRelease_v2(self.device) };
    }
}
