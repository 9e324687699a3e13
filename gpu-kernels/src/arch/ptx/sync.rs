//! Barriers, shuffles and the control of a launch.
//!
//! Collectives are intrinsics: LLVM does not know that `asm!` is convergent, and would clone it into
//! divergent branches. It can still clone a call to a Rust function, so barriers are of the kind
//! that allows divergence.

use core::arch::asm;
use core::mem::MaybeUninit;

use crate::arch::Shuffle;

const ALL_LANES: u32 = u32::MAX;

unsafe extern "C" {
    #[link_name = "llvm.nvvm.barrier.cta.sync.all"]
    fn barrier_sync(id: u32);
    #[link_name = "llvm.nvvm.barrier.cta.red.popc.all"]
    fn barrier_count(id: u32, predicate: bool) -> u32;
    #[link_name = "llvm.nvvm.bar.warp.sync"]
    fn warp_sync(mask: u32);
    #[link_name = "llvm.nvvm.vote.ballot.sync"]
    fn vote_ballot(mask: u32, predicate: bool) -> u32;
    #[link_name = "llvm.nvvm.shfl.sync.idx.i32"]
    fn shuffle_index(mask: u32, value: u32, lane: u32, clamp: u32) -> u32;
    #[link_name = "llvm.nvvm.shfl.sync.up.i32"]
    fn shuffle_up(mask: u32, value: u32, distance: u32, clamp: u32) -> u32;
    #[link_name = "llvm.nvvm.shfl.sync.down.i32"]
    fn shuffle_down(mask: u32, value: u32, distance: u32, clamp: u32) -> u32;
}

/// Waits for the block, and orders its memory accesses.
///
/// # Safety
///
/// Every thread of the block that has not exited makes this call.
#[inline(always)]
pub(crate) unsafe fn barrier() {
    // SAFETY: the caller's promise.
    unsafe { barrier_sync(0) }
}

/// A [`barrier`] that exits unless all `threads` reach it.
///
/// # Safety
///
/// As for [`barrier`].
#[inline(always)]
pub(crate) unsafe fn barrier_or_exit(threads: u32) {
    // SAFETY: the caller's promise.
    if unsafe { barrier_count(0, true) } != threads {
        exit();
    }
}

/// Waits for the warp, and orders its memory accesses.
///
/// # Safety
///
/// Every lane of the warp that has not exited makes this call.
#[inline(always)]
pub(crate) unsafe fn sync_warp() {
    // SAFETY: the caller's promise.
    unsafe { warp_sync(ALL_LANES) }
}

/// Each lane's predicate, as one bit a lane.
///
/// # Safety
///
/// As for [`sync_warp`].
#[inline(always)]
pub(crate) unsafe fn ballot(predicate: bool) -> u32 {
    // SAFETY: the caller's promise.
    unsafe { vote_ballot(ALL_LANES, predicate) }
}

/// Another lane's `value`.
///
/// # Safety
///
/// As for [`sync_warp`].
#[inline(always)]
pub(crate) unsafe fn shuffle(value: u32, from: Shuffle) -> u32 {
    // SAFETY: the caller's promise.
    unsafe {
        match from {
            Shuffle::Index(lane) => shuffle_index(ALL_LANES, value, lane, 31),
            Shuffle::Up(distance) => shuffle_up(ALL_LANES, value, distance, 0),
            Shuffle::Down(distance) => shuffle_down(ALL_LANES, value, distance, 31),
        }
    }
}

/// Gives a fixed, arbitrary value to the bytes of `word` that are padding.
#[inline(always)]
pub(crate) fn freeze(word: MaybeUninit<u32>) -> u32 {
    let frozen;
    // SAFETY: a move between registers.
    unsafe {
        asm!("mov.b32 {}, {};", out(reg32) frozen, in(reg32) word, options(pure, nomem, nostack));
    }
    frozen
}

/// One turn of a spin loop: lets other warps and their memory traffic go first.
#[inline(always)]
pub(crate) fn pause() {
    // SAFETY: touches no state.
    unsafe { asm!("nanosleep.u32 {};", const crate::tune!("SLEEP", 40), options(nostack)) }
}

/// Ends this thread. Unlike a trap, it leaves the context alive.
#[inline(always)]
pub(crate) fn exit() -> ! {
    // SAFETY: barriers and shuffles stop counting a thread that has exited.
    unsafe { asm!("exit;", options(noreturn, nostack)) }
}

/// Waits until the stream's previous kernel has finished, where a launch can overlap it.
#[inline(always)]
pub(crate) fn await_previous_kernel() {
    #[cfg(target_feature = "sm_90")]
    // SAFETY: does nothing in a launch without the attribute.
    unsafe {
        asm!("griddepcontrol.wait;", options(nostack));
    }
}

/// Lets the stream's next kernel take up free room, where it will [wait](await_previous_kernel).
#[inline(always)]
pub(crate) fn admit_next_kernel() {
    #[cfg(target_feature = "sm_90")]
    // SAFETY: a hint to the scheduler.
    unsafe {
        asm!("griddepcontrol.launch_dependents;", options(nostack));
    }
}
