//! Loads and stores of any type, which the simulator checks.

use core::mem::MaybeUninit;
use core::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};

use warpfold_sim::lane;
pub(crate) use warpfold_sim::lane::draw_shared;

use super::freeze;
use crate::arch::{AtomicWord, access_width};

pub(crate) fn shared_base() -> u32 {
    0
}

#[track_caller]
pub(crate) unsafe fn load_global<T, const WIDE: bool>(from: *const T) -> T {
    let mut value = MaybeUninit::<T>::uninit();
    let width = const { access_width::<T>(WIDE) };
    // SAFETY: the caller's promise.
    unsafe {
        lane::read_global(from.cast(), value.as_mut_ptr().cast(), size_of::<T>(), width);
        value.assume_init()
    }
}

#[track_caller]
pub(crate) unsafe fn load_shared<T, const WIDE: bool>(from: u32) -> T {
    let mut value = MaybeUninit::<T>::uninit();
    let width = const { access_width::<T>(WIDE) };
    // SAFETY: the caller's promise.
    unsafe {
        lane::read_shared(from, value.as_mut_ptr().cast(), size_of::<T>(), width);
        value.assume_init()
    }
}

#[track_caller]
pub(crate) unsafe fn store_global<T: Copy, const WIDE: bool>(to: *mut T, value: T) {
    let width = const { access_width::<T>(WIDE) };
    // SAFETY: the caller's promise.
    unsafe { lane::write_global((&raw const value).cast(), to.cast(), size_of::<T>(), width) }
}

#[track_caller]
pub(crate) unsafe fn store_shared<T: Copy, const WIDE: bool>(to: u32, value: T) {
    let width = const { access_width::<T>(WIDE) };
    // SAFETY: the caller's promise.
    unsafe { lane::write_shared((&raw const value).cast(), to, size_of::<T>(), width) }
}

#[track_caller]
pub(crate) unsafe fn store_relaxed<T: Copy, const WIDE: bool>(to: *mut T, value: T) {
    let width = access_width::<T>(WIDE).min(8);
    for offset in (0..size_of::<T>()).step_by(width) {
        let mut halves = [MaybeUninit::<u32>::zeroed(); 2];
        // SAFETY: the piece lies within `value` and the target, and fits in `halves`.
        unsafe {
            let from = (&raw const value).cast::<u8>().add(offset);
            halves.as_mut_ptr().cast::<u8>().copy_from_nonoverlapping(from, width);
            let bits = u64::from(freeze(halves[0])) | u64::from(freeze(halves[1])) << 32;
            lane::atomic_store(to.cast::<u8>().add(offset), width, bits, Relaxed);
        }
    }
}

pub(crate) use store_relaxed as store_for_host;

pub(crate) unsafe fn load_acquire(from: *const u64) -> u64 {
    // SAFETY: the caller's promise.
    unsafe { lane::atomic_load(from.cast(), size_of::<u64>(), Acquire) }
}

pub(crate) unsafe fn load_relaxed_pair(from: *const u64) -> [u64; 2] {
    assert!(from.addr().is_multiple_of(16));
    // SAFETY: the caller's promise.
    unsafe { [u64::atomic_load(from), u64::atomic_load(from.add(1))] }
}

pub(crate) unsafe fn store_relaxed_pair(to: *mut u64, words: [u64; 2]) {
    // SAFETY: the caller's promise.
    unsafe { store_relaxed::<_, true>(to.cast(), words) }
}

#[track_caller]
pub(crate) unsafe fn increment_shared(at: u32) {
    // SAFETY: the caller's promise.
    unsafe { lane::update_shared(at, |word| word.wrapping_add(1)) }
}

#[track_caller]
pub(crate) unsafe fn or_shared(at: u32, bits: u32) {
    // SAFETY: the caller's promise.
    unsafe { lane::update_shared(at, |word| word | bits) }
}

pub(crate) fn fence() {
    lane::fence(AcqRel);
}

pub(crate) use fence as fence_for_host;

pub(crate) unsafe fn prefetch(_from: *const u8, _bytes: u32) {}
