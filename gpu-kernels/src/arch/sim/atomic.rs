//! Atomic updates of global memory.

use core::sync::atomic::Ordering::Relaxed;

use warpfold_sim::lane;

use crate::arch::{AtomicInteger, AtomicWord};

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
