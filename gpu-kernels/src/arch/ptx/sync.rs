//! Barriers, shuffles and the control of a launch.
//!
//! Collectives are intrinsics: LLVM does not know that `asm!` is convergent, and would clone it into
//! divergent branches. It can still clone a call to a Rust function, so barriers are of the kind
//! that allows divergence, unless the build has turned that off and says so with `calls_stay_whole`.
//! The other kind makes kernels a fifth shorter.

use core::arch::asm;
use core::mem::MaybeUninit;

use crate::arch::{Redux, Shuffle};

unsafe extern "C" {
    #[cfg_attr(calls_stay_whole, link_name = "llvm.nvvm.barrier.cta.sync.aligned.all")]
    #[cfg_attr(target_feature = "compute_75", link_name = "llvm.nvvm.barrier.sync")]
    #[cfg_attr(
        not(any(calls_stay_whole, target_feature = "compute_75")),
        link_name = "llvm.nvvm.barrier.cta.sync.all"
    )]
    fn barrier_sync(id: u32);
    #[cfg(calls_stay_whole)]
    #[link_name = "llvm.nvvm.barrier.cta.red.popc.aligned.all"]
    fn barrier_popc(id: u32, predicate: bool) -> u32;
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
    #[link_name = "llvm.nvvm.shfl.sync.bfly.i32"]
    fn shuffle_xor(mask: u32, value: u32, bits: u32, clamp: u32) -> u32;
    #[link_name = "llvm.nvvm.match.any.sync.i32"]
    fn match_word(mask: u32, value: u32) -> u32;
}

/// LLVM 7's only intrinsic for this is of the kind that forbids divergence.
#[cfg(not(calls_stay_whole))]
#[inline(always)]
unsafe fn barrier_popc(id: u32, predicate: bool) -> u32 {
    let count;
    // SAFETY: the caller's promise. Copies in divergent branches still meet at the one barrier.
    unsafe {
        asm!("{{ .reg .pred p; setp.ne.u32 p, {2}, 0; barrier.red.popc.u32 {0}, {1}, p; }}",
            out(reg32) count, in(reg32) id, in(reg32) u32::from(predicate), options(nostack));
    }
    count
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

/// A [`barrier`] that counts the threads whose predicate is true.
///
/// # Safety
///
/// As for [`barrier`].
#[inline(always)]
pub(crate) unsafe fn barrier_count(predicate: bool) -> u32 {
    // SAFETY: the caller's promise.
    unsafe { barrier_popc(0, predicate) }
}

/// Waits for the lanes in `members`, and orders their memory accesses.
///
/// # Safety
///
/// The caller is a member, and every member that exists and has not exited makes this call.
#[inline(always)]
pub(crate) unsafe fn sync_warp(members: u32) {
    // SAFETY: the caller's promise.
    unsafe { warp_sync(members) }
}

/// Each lane's predicate, as one bit a lane.
///
/// # Safety
///
/// As for [`sync_warp`].
#[inline(always)]
pub(crate) unsafe fn ballot(members: u32, predicate: bool) -> u32 {
    // SAFETY: the caller's promise.
    unsafe { vote_ballot(members, predicate) }
}

/// Another lane's `value`.
///
/// # Safety
///
/// As for [`sync_warp`].
#[inline(always)]
pub(crate) unsafe fn shuffle(members: u32, value: u32, from: Shuffle) -> u32 {
    // SAFETY: the caller's promise.
    unsafe {
        match from {
            Shuffle::Index(lane) => shuffle_index(members, value, lane, 31),
            Shuffle::Up(distance) => shuffle_up(members, value, distance, 0),
            Shuffle::Down(distance) => shuffle_down(members, value, distance, 31),
            Shuffle::Xor(bits) => shuffle_xor(members, value, bits, 31),
        }
    }
}

/// The members whose `value` equals this lane's, as one bit a lane.
///
/// # Safety
///
/// As for [`sync_warp`].
#[inline(always)]
pub(crate) unsafe fn match_any(members: u32, value: u32) -> u32 {
    // SAFETY: the caller's promise.
    unsafe { match_word(members, value) }
}

/// Reduces the members' values, if the chip has an instruction for `T`.
///
/// # Safety
///
/// As for [`sync_warp`].
#[inline(always)]
#[cfg_attr(
    not(any(target_feature = "sm_90", target_feature = "compute_90")),
    expect(unused_variables)
)]
pub(crate) unsafe fn redux<T: Copy + 'static>(members: u32, value: T, how: Redux) -> Option<T> {
    #[cfg(any(target_feature = "sm_90", target_feature = "compute_90"))]
    {
        use core::any::TypeId;
        use core::mem::transmute_copy;

        macro_rules! instruction {
            ($intrinsic:literal, $ptx:literal) => {{
                #[cfg(not(target_feature = "compute_75"))]
                unsafe extern "C" {
                    #[link_name = concat!("llvm.nvvm.redux.sync.", $intrinsic)]
                    fn reduce(value: u32, mask: u32) -> u32;
                }
                #[cfg(target_feature = "compute_75")]
                #[inline(always)]
                unsafe fn reduce(value: u32, mask: u32) -> u32 {
                    let total;
                    // SAFETY: the caller's promise. LLVM 7 has no intrinsic.
                    unsafe {
                        asm!(concat!("redux.sync.", $ptx, " {}, {}, {};"), out(reg32) total,
                            in(reg32) value, in(reg32) mask, options(nostack));
                    }
                    total
                }
                // SAFETY: the caller's promise, and `T` is a 32-bit integer.
                Some(unsafe { transmute_copy(&reduce(transmute_copy(&value), members)) })
            }};
        }

        let is_signed = TypeId::of::<T>() == TypeId::of::<i32>();
        if is_signed || TypeId::of::<T>() == TypeId::of::<u32>() {
            return match (how, is_signed) {
                (Redux::Add, _) => instruction!("add", "add.u32"),
                (Redux::Min, true) => instruction!("min", "min.s32"),
                (Redux::Max, true) => instruction!("max", "max.s32"),
                (Redux::Min, false) => instruction!("umin", "min.u32"),
                (Redux::Max, false) => instruction!("umax", "max.u32"),
            };
        }
    }
    None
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

/// The same word. What is computed from it is computed here, not earlier and then kept in a register.
#[inline(always)]
pub(crate) fn opaque(word: u32) -> u32 {
    let same;
    // SAFETY: a move between registers.
    unsafe { asm!("mov.b32 {}, {};", out(reg32) same, in(reg32) word, options(nomem, nostack)) }
    same
}

/// The same address. What is added to it is not regrouped with the sum that made it.
#[inline(always)]
#[expect(clippy::pointers_in_nomem_asm_block, reason = "the address is not followed")]
pub(crate) fn opaque_address<T>(address: *mut T) -> *mut T {
    let same;
    // SAFETY: a move between registers.
    unsafe { asm!("mov.b64 {}, {};", out(reg64) same, in(reg64) address, options(nomem, nostack)) }
    same
}

/// One turn of a spin loop: lets other warps and their memory traffic go first.
#[inline(always)]
pub(crate) fn pause() {
    // SAFETY: touches no state.
    unsafe { asm!("nanosleep.u32 40;", options(nostack)) }
}

/// The multiprocessor's cycles, wrapping.
#[inline(always)]
pub(crate) fn clock() -> u32 {
    let cycles;
    // SAFETY: reads a special register.
    unsafe { asm!("mov.u32 {}, %clock;", out(reg32) cycles, options(nomem, nostack)) }
    cycles
}

/// Waits until `cycles` have passed since the [`clock`] read `start`.
#[inline(always)]
pub(crate) fn sleep(start: u32, cycles: u32) {
    while clock().wrapping_sub(start) < cycles {
        super::keep_loop_rolled();
        pause();
    }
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
    #[cfg(any(target_feature = "sm_90", target_feature = "compute_90"))]
    // SAFETY: does nothing in a launch without the attribute.
    unsafe {
        asm!("griddepcontrol.wait;", options(nostack));
    }
}

/// Lets the stream's next kernel start once every block has called this or ended. It still waits for the end.
///
/// On a busy GPU that does harm: its blocks crowd onto the first multiprocessors to have room.
#[inline(always)]
pub(crate) fn admit_next_kernel() {
    #[cfg(any(target_feature = "sm_90", target_feature = "compute_90"))]
    // SAFETY: touches no state.
    unsafe {
        asm!("griddepcontrol.launch_dependents;", options(nostack));
    }
}
