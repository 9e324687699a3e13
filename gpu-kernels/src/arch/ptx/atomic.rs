//! Relaxed atomics at the scope of the device.

use core::arch::asm;

use crate::arch::{AtomicInteger, AtomicWord};

macro_rules! update {
    ($name:ident, $register:ident, $operation:literal, $type:literal) => {
        #[inline(always)]
        unsafe fn $name(at: *mut Self, value: Self) -> Self {
            let old;
            // SAFETY: the caller's promise.
            unsafe {
                asm!(concat!("atom.relaxed.gpu.global.", $operation, ".", $type, " {}, [{}], {};"),
                    out($register) old, in(reg64) at, in($register) value, options(nostack));
            }
            old
        }
    };
}

macro_rules! atomic {
    ($number:ty: $register:ident, $bits:literal, add $add:literal $(, order $order:literal)?) => {
        impl AtomicWord for $number {
            #[inline(always)]
            unsafe fn atomic_load(at: *const Self) -> Self {
                let value;
                // SAFETY: the caller's promise.
                unsafe {
                    asm!(concat!("ld.relaxed.gpu.global.", $bits, " {}, [{}];"),
                        out($register) value, in(reg64) at, options(nostack));
                }
                value
            }

            update!(atomic_add, $register, "add", $add);
            update!(atomic_swap, $register, "exch", $bits);

            #[inline(always)]
            unsafe fn atomic_compare_swap(at: *mut Self, expected: Self, value: Self) -> Self {
                let old;
                // SAFETY: the caller's promise.
                unsafe {
                    asm!(concat!("atom.relaxed.gpu.global.cas.", $bits, " {}, [{}], {}, {};"),
                        out($register) old, in(reg64) at, in($register) expected,
                        in($register) value, options(nostack));
                }
                old
            }
        }

        $(impl AtomicInteger for $number {
            update!(atomic_min, $register, "min", $order);
            update!(atomic_max, $register, "max", $order);
        })?
    };
}

atomic!(u32: reg32, "b32", add "u32", order "u32");
atomic!(i32: reg32, "b32", add "u32", order "s32");
atomic!(u64: reg64, "b64", add "u64", order "u64");
atomic!(i64: reg64, "b64", add "u64", order "s64");
atomic!(f32: reg32, "b32", add "f32");
atomic!(f64: reg64, "b64", add "f64");
