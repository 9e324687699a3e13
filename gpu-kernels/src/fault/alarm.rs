//! How a thread that fails tells the others, and finds its job's report.

use super::Report;
use crate::arch::{self, AtomicWord};

/// Where the running job reports a failure.
#[derive(Clone, Copy)]
#[repr(C)]
#[doc(hidden)]
pub struct Alarm {
    /// The job's report.
    pub report: *mut Report,
    /// A word of device memory, shared by a stream's jobs: the report of the last to fail.
    pub abort_flag: *mut u64,
}

impl Alarm {
    /// The shared memory that [`install`](Self::install) takes, at the start.
    pub(crate) const SHARED_BYTES: u32 = 32 * size_of::<Self>() as u32;

    /// A panic handler has no arguments, so it finds the alarm in shared memory. Each warp has a
    /// copy, which spares a barrier.
    #[inline(always)]
    fn address(thread: u32) -> u32 {
        arch::shared_base() + thread / 32 * size_of::<Self>() as u32
    }

    /// # Safety
    ///
    /// The whole warp calls this, with its index in the block, before anything that can fail. The pointers are valid for the job.
    #[inline(always)]
    pub(crate) unsafe fn install(self, thread: u32) {
        // SAFETY: the caller's promise; each warp has its own slot.
        unsafe {
            if thread.is_multiple_of(32) {
                arch::store_shared::<_, true>(Self::address(thread), self);
            }
            arch::sync_warp(u32::MAX);
        }
    }

    /// Polls until messages from blocks that have started arrive. Exits if the job fails first.
    #[inline(always)]
    pub(crate) fn wait_for<T>(self, mut poll: impl FnMut() -> Option<T>) -> T {
        /// The abort flag is one address that all waiting blocks share, so they read it seldom.
        const POLLS_BETWEEN_ABORT_CHECKS: u32 = 64;
        let mut polls = 0u32;
        loop {
            arch::keep_loop_rolled();
            if let Some(value) = poll() {
                return value;
            }
            polls = polls.wrapping_add(1);
            if polls.is_multiple_of(POLLS_BETWEEN_ABORT_CHECKS) {
                self.exit_if_raised();
            }
            arch::pause();
        }
    }

    /// Exits if another thread has failed the job.
    #[inline(always)]
    pub(crate) fn exit_if_raised(self) {
        // SAFETY: the flag is accessed only atomically.
        if unsafe { u64::atomic_load(self.abort_flag) } == self.report as u64 {
            arch::exit();
        }
    }
}

/// Sets the abort flag, and gives the report to the first thread of the job to do so.
#[inline(always)]
pub(super) fn claim() -> Option<*mut Report> {
    // SAFETY: every kernel installs its alarm first, and the flag is accessed only atomically.
    unsafe {
        let alarm = arch::load_shared::<Alarm, true>(Alarm::address(arch::thread_index()));
        let job = alarm.report as u64;
        (u64::atomic_swap(alarm.abort_flag, job) != job).then_some(alarm.report)
    }
}
