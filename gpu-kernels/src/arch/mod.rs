//! The only code that knows the target: PTX on a GPU, calls into the simulator elsewhere.
//!
//! Both halves export the same names, documented in `ptx`.

#[cfg_attr(target_arch = "nvptx64", path = "ptx/mod.rs")]
#[cfg_attr(not(target_arch = "nvptx64"), path = "sim/mod.rs")]
mod target;

pub(crate) use target::*;

/// The bytes in each access that moves a `T`, and so the alignment that its address needs.
///
/// A `wide` access is the widest that divides the size; any other needs only the type's alignment.
pub(crate) const fn access_width<T>(wide: bool) -> usize {
    let alignment = if wide { size_of::<T>() } else { align_of::<T>() };
    1 << (alignment | 16).trailing_zeros()
}

/// What `best_halves` does, where it is no instruction.
#[inline(always)]
pub(crate) fn best_of_each_half(left: u32, right: u32, max: bool, is_signed: bool) -> u32 {
    let flips = if is_signed { 0x8000_8000 } else { 0 } ^ if max { 0 } else { u32::MAX };
    let (left, right) = (left ^ flips, right ^ flips);
    (left.max(right) & !0xffff | (left & 0xffff).max(right & 0xffff)) ^ flips
}

/// Which lane a shuffle reads. Only the low five bits count, and a source that takes no part gives garbage.
#[derive(Clone, Copy)]
pub(crate) enum Shuffle {
    Index(u32),
    Up(u32),
    Down(u32),
    Xor(u32),
}

/// A reduction that a warp can do in one instruction.
#[doc(hidden)]
#[derive(Clone, Copy)]
pub enum Redux {
    Add,
    Min,
    Max,
}

/// A type that device memory can update in one indivisible step, with relaxed ordering.
///
/// # Safety
///
/// In each method, `at` is aligned global memory that other threads access only atomically.
#[doc(hidden)]
pub trait AtomicWord: Copy {
    unsafe fn atomic_load(at: *const Self) -> Self;
    unsafe fn atomic_add(at: *mut Self, value: Self) -> Self;
    unsafe fn atomic_swap(at: *mut Self, value: Self) -> Self;
    /// Compares bits, and returns the old value.
    unsafe fn atomic_compare_swap(at: *mut Self, expected: Self, value: Self) -> Self;
}

/// An [`AtomicWord`] whose minimum and maximum are single instructions.
///
/// # Safety
///
/// As for [`AtomicWord`].
pub(crate) trait AtomicInteger: AtomicWord {
    unsafe fn atomic_min(at: *mut Self, value: Self) -> Self;
    unsafe fn atomic_max(at: *mut Self, value: Self) -> Self;
}
