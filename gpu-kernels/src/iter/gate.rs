//! Whether a warp may use [`Atomics`](super::Atomics) yet.

use crate::arch;
use crate::fault::Alarm;

/// Keeps atomics from the body of a plan. Each thread would get another value there, and could build a
/// plan that does not fit its neighbours'. It is a word of shared memory for each warp.
pub(crate) struct Gate;

impl Gate {
    /// Where the gates end. They follow the alarms.
    pub(crate) const SHARED_BYTES: u32 = Alarm::SHARED_BYTES + 32 * 4;

    #[inline(always)]
    fn address() -> u32 {
        arch::shared_base() + Alarm::SHARED_BYTES + arch::thread_index() / 32 * 4
    }

    /// # Safety
    ///
    /// The whole warp calls this, in a kernel that has the shared memory.
    #[inline(always)]
    pub(crate) unsafe fn set(is_open: bool) {
        // SAFETY: the caller's promise. One lane writes, between the warp's barriers.
        unsafe {
            arch::sync_warp(u32::MAX);
            if arch::thread_index().is_multiple_of(32) {
                arch::store_shared::<u32, true>(Self::address(), is_open.into());
            }
            arch::sync_warp(u32::MAX);
        }
    }

    #[inline(always)]
    pub(super) unsafe fn is_open() -> bool {
        // SAFETY: the caller's promise.
        unsafe { arch::load_shared::<u32, true>(Self::address()) != 0 }
    }
}
