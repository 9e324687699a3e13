//! Barriers, shuffles and the control of a launch.

pub(crate) use core::convert::{identity as opaque, identity as opaque_address};
use core::mem::MaybeUninit;

use warpfold_sim::lane;
pub(crate) use warpfold_sim::lane::{abort as exit, pause};

use super::lane_index;
use crate::arch::{Redux, Shuffle};

#[track_caller]
pub(crate) unsafe fn barrier() {
    lane::barrier();
}

#[track_caller]
pub(crate) unsafe fn barrier_count(predicate: bool) -> u32 {
    lane::barrier_count(predicate)
}

#[track_caller]
pub(crate) unsafe fn sync_warp(members: u32) {
    lane::sync_warp(members);
}

#[track_caller]
pub(crate) unsafe fn ballot(members: u32, predicate: bool) -> u32 {
    lane::ballot(members, predicate)
}

#[track_caller]
pub(crate) unsafe fn shuffle(members: u32, value: u32, from: Shuffle) -> u32 {
    let source = match from {
        Shuffle::Index(lane) => lane,
        Shuffle::Up(distance) => lane_index().wrapping_sub(distance),
        Shuffle::Down(distance) => lane_index().wrapping_add(distance),
        Shuffle::Xor(bits) => lane_index() ^ bits,
    };
    lane::shuffle(members, value, source)
}

#[track_caller]
pub(crate) unsafe fn match_any(members: u32, value: u32) -> u32 {
    let mut equal = lane::ballot(members, true);
    for bit in 0..u32::BITS {
        let is_set = value >> bit & 1 != 0;
        let set = lane::ballot(members, is_set);
        equal &= if is_set { set } else { !set };
    }
    equal
}

pub(crate) unsafe fn redux<T>(_members: u32, _value: T, _how: Redux) -> Option<T> {
    None
}

#[inline]
pub(crate) fn freeze(mut word: MaybeUninit<u32>) -> u32 {
    // SAFETY: for all that the compiler knows, the empty assembly writes the word.
    unsafe {
        core::arch::asm!("/* {} */", in(reg) word.as_mut_ptr(), options(nostack, preserves_flags));
        word.assume_init()
    }
}

pub(crate) fn clock() -> u32 {
    0
}

pub(crate) fn sleep(_start: u32, _cycles: u32) {}

pub(crate) fn await_previous_kernel() {}

pub(crate) fn admit_next_kernel() {}
