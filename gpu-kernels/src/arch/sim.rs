//! The simulator. Each function has the meaning and the safety conditions of its twin in `ptx`.

use core::mem::MaybeUninit;
use core::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};

use half::{bf16, f16};
pub(crate) use libm::{fma as fma_f64, fmaf as fma_f32, sqrt as sqrt_f64, sqrtf as sqrt_f32};
use warpfold_sim::lane;
pub(crate) use warpfold_sim::lane::{
    abort as exit, block_count, block_index, block_size as thread_count, is_running as on_device,
    pause, thread_index, thread_index as thread_x,
};

use super::{AtomicInteger, AtomicWord, Redux, Shuffle, access_width};

/// The simulator's launches have one dimension, which this folds into three.
fn unflatten(index: u32, [width, height, _]: [u32; 3]) -> [u32; 3] {
    [index % width, index / width % height, index / width / height]
}

pub(crate) fn thread_xyz(size: [u32; 3]) -> [u32; 3] {
    unflatten(thread_index(), size)
}

pub(crate) fn block_xyz(size: [u32; 3]) -> [u32; 3] {
    unflatten(block_index(), size)
}

pub(crate) fn lane_index() -> u32 {
    thread_index() % 32
}

macro_rules! unroll {
    ($count:expr, |$index:pat_param| $body:expr) => {
        for $index in 0..$count {
            $body
        }
    };
}

pub(crate) use unroll;

pub(crate) fn keep_loop_rolled() {}

pub(crate) use keep_loop_rolled as keep_short_loop_rolled;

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

pub(crate) use core::convert::identity as opaque;

pub(crate) fn clock() -> u32 {
    0
}

pub(crate) fn sleep(_start: u32, _cycles: u32) {}

pub(crate) use core::convert::identity as opaque_address;

pub(crate) fn await_previous_kernel() {}

pub(crate) fn admit_next_kernel() {}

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
pub(crate) unsafe fn draw_shared(at: u32) -> u32 {
    let mut old = 0;
    // SAFETY: the caller's promise.
    unsafe {
        lane::update_shared(at, |word| {
            old = word;
            word.wrapping_add(1)
        });
    }
    old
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

pub(crate) fn f16_to_f32(value: f16) -> f32 {
    value.to_f32()
}

pub(crate) fn f32_to_f16(value: f32) -> f16 {
    f16::from_f32(value)
}

pub(crate) fn f32_to_bf16(value: f32) -> bf16 {
    bf16::from_f32(value)
}

/// A number as the simulator's atomics hold it.
trait Bits: Copy {
    fn pack(self) -> u64;
    fn unpack(bits: u64) -> Self;
}

unsafe fn update<T: Bits>(at: *mut T, update: impl FnOnce(T) -> Option<T>) -> T {
    let update = |old| update(T::unpack(old)).map(T::pack);
    // SAFETY: the caller's promise.
    T::unpack(unsafe { lane::atomic_update(at.cast(), size_of::<T>(), Relaxed, update) })
}

macro_rules! updates {
    ($($name:ident = $combine:expr;)*) => {$(
        unsafe fn $name(at: *mut Self, value: Self) -> Self {
            // SAFETY: the caller's promise.
            unsafe { update(at, |old| Some($combine(old, value))) }
        }
    )*};
}

macro_rules! atomic {
    ($($number:ty as $bits:ty, $add:expr;)*) => {$(
        impl Bits for $number {
            fn pack(self) -> u64 {
                <$bits>::from_ne_bytes(self.to_ne_bytes()).into()
            }

            fn unpack(bits: u64) -> Self {
                Self::from_ne_bytes((bits as $bits).to_ne_bytes())
            }
        }

        impl AtomicWord for $number {
            unsafe fn atomic_load(at: *const Self) -> Self {
                // SAFETY: the caller's promise.
                Self::unpack(unsafe { lane::atomic_load(at.cast(), size_of::<Self>(), Relaxed) })
            }

            updates! {
                atomic_add = $add;
                atomic_swap = |_, new| new;
            }

            unsafe fn atomic_compare_swap(at: *mut Self, expected: Self, value: Self) -> Self {
                // SAFETY: the caller's promise.
                unsafe { update(at, |old| (old.pack() == expected.pack()).then_some(value)) }
            }
        }
    )*};
}

atomic! {
    u32 as u32, u32::wrapping_add;
    i32 as u32, i32::wrapping_add;
    u64 as u64, u64::wrapping_add;
    i64 as u64, i64::wrapping_add;
    f32 as u32, core::ops::Add::add;
    f64 as u64, core::ops::Add::add;
}

impl<T: AtomicWord + Bits + Ord> AtomicInteger for T {
    updates! {
        atomic_min = T::min;
        atomic_max = T::max;
    }
}

pub(crate) fn dot_bytes(left: u32, right: u32, sum: u32) -> u32 {
    let pairs = left.to_le_bytes().into_iter().zip(right.to_le_bytes());
    pairs.fold(sum, |sum, (left, right)| sum.wrapping_add(u32::from(left) * u32::from(right)))
}

pub(crate) fn pick_bytes([low, high]: [u32; 2], picks: u32) -> u32 {
    let bytes = (u64::from(high) << 32 | u64::from(low)).to_le_bytes();
    u32::from_le_bytes([0, 4, 8, 12].map(|digit| bytes[(picks >> digit & 0xf) as usize]))
}

pub(crate) use super::max_each_half as max_halves;
