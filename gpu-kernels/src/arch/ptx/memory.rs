//! Loads and stores of any type, in a named state space and at a chosen width.

use core::arch::{asm, global_asm};
use core::mem::MaybeUninit;

use crate::arch::{access_width, unroll};

global_asm!(".extern .shared .align 16 .b8 warpfold_shared[];");

/// The address of the block's dynamic shared memory, a multiple of 16.
#[inline(always)]
pub(crate) fn shared_base() -> u32 {
    let base;
    // SAFETY: takes the address of the symbol declared above.
    unsafe { asm!("mov.u32 {}, warpfold_shared;", out(reg32) base, options(pure, nomem, nostack)) }
    base
}

macro_rules! loader {
    ($(#[$doc:meta])* $name:ident($address:ty, $register:ident), $load:literal) => {
        $(#[$doc])*
        ///
        /// # Safety
        ///
        /// `from` is aligned to [`access_width`] and holds a `T` that no other thread is writing.
        #[inline(always)]
        pub(crate) unsafe fn $name<T, const WIDE: bool>(from: $address) -> T {
            let mut value = MaybeUninit::<T>::uninit();
            let bytes = value.as_mut_ptr().cast::<u8>();
            unroll!(size_of::<T>() / access_width::<T>(WIDE), |piece| {
                let offset = piece * const { access_width::<T>(WIDE) };
                // SAFETY: the piece lies within both the source and `value`.
                unsafe {
                    let (from, to) = (from as u64 + offset as u64, bytes.add(offset));
                    let from = from as address_bits!($register);
                    let (a, b, c, d): (u32, u32, u32, u32);
                    if const { access_width::<T>(WIDE) == 16 } {
                        asm!(concat!($load, ".v4.u32 {{{}, {}, {}, {}}}, [{}];"), out(reg32) a,
                            out(reg32) b, out(reg32) c, out(reg32) d, in($register) from,
                            options(nostack));
                        to.cast::<u32>().write_unaligned(a);
                        to.cast::<u32>().add(1).write_unaligned(b);
                        to.cast::<u32>().add(2).write_unaligned(c);
                        to.cast::<u32>().add(3).write_unaligned(d);
                    } else if const { size_of::<T>() == 8 && align_of::<T>() == 8 } {
                        let double: u64;
                        asm!(concat!($load, ".u64 {}, [{}];"), out(reg64) double, in($register) from,
                            options(nostack));
                        to.cast::<u64>().write(double);
                    } else if const { access_width::<T>(WIDE) == 8 } {
                        asm!(concat!($load, ".v2.u32 {{{}, {}}}, [{}];"), out(reg32) a,
                            out(reg32) b, in($register) from, options(nostack));
                        to.cast::<u32>().write_unaligned(a);
                        to.cast::<u32>().add(1).write_unaligned(b);
                    } else if const { access_width::<T>(WIDE) == 4 } {
                        asm!(concat!($load, ".u32 {}, [{}];"), out(reg32) a, in($register) from,
                            options(nostack));
                        to.cast::<u32>().write_unaligned(a);
                    } else if const { access_width::<T>(WIDE) == 2 } {
                        asm!(concat!($load, ".u16 {}, [{}];"), out(reg32) a, in($register) from,
                            options(nostack));
                        to.cast::<u16>().write_unaligned(a as u16);
                    } else {
                        asm!(concat!($load, ".u8 {}, [{}];"), out(reg32) a, in($register) from,
                            options(nostack));
                        to.write(a as u8);
                    }
                }
            });
            // SAFETY: the pieces cover it.
            unsafe { value.assume_init() }
        }
    };
}

macro_rules! storer {
    ($(#[$doc:meta])* $name:ident($address:ty, $register:ident), $store:literal) => {
        $(#[$doc])*
        ///
        /// # Safety
        ///
        /// `to` is aligned to [`access_width`], has room for a `T`, and the store races with nothing.
        #[inline(always)]
        pub(crate) unsafe fn $name<T: Copy, const WIDE: bool>(to: $address, value: T) {
            let bytes = (&raw const value).cast::<u8>();
            unroll!(size_of::<T>() / access_width::<T>(WIDE), |piece| {
                let offset = piece * const { access_width::<T>(WIDE) };
                // SAFETY: the piece lies within both `value` and the target. Padding stays
                // `MaybeUninit` up to the instruction.
                unsafe {
                    let (from, to) = (bytes.add(offset), to as u64 + offset as u64);
                    let to = to as address_bits!($register);
                    let word = |index| from.cast::<MaybeUninit<u32>>().add(index).read_unaligned();
                    if const { access_width::<T>(WIDE) == 16 } {
                        asm!(concat!($store, ".v4.u32 [{}], {{{}, {}, {}, {}}};"), in($register) to,
                            in(reg32) word(0), in(reg32) word(1), in(reg32) word(2),
                            in(reg32) word(3), options(nostack));
                    } else if const { access_width::<T>(WIDE) == 8 } {
                        asm!(concat!($store, ".u64 [{}], {};"), in($register) to,
                            in(reg64) from.cast::<MaybeUninit<u64>>().read_unaligned(),
                            options(nostack));
                    } else if const { access_width::<T>(WIDE) == 4 } {
                        asm!(concat!($store, ".u32 [{}], {};"), in($register) to,
                            in(reg32) word(0), options(nostack));
                    } else if const { access_width::<T>(WIDE) == 2 } {
                        asm!(concat!($store, ".u16 [{}], {};"), in($register) to,
                            in(reg16) from.cast::<MaybeUninit<u16>>().read_unaligned(),
                            options(nostack));
                    } else {
                        let low = from.cast::<MaybeUninit<u8>>().read();
                        asm!(concat!($store, ".u8 [{}], {};"), in($register) to, in(reg16) low,
                            options(nostack));
                    }
                }
            });
        }
    };
}

macro_rules! address_bits {
    (reg32) => {
        u32
    };
    (reg64) => {
        u64
    };
}

loader! {
    /// Loads from global memory.
    load_global(*const T, reg64), "ld.global"
}

loader! {
    /// Loads from shared memory.
    load_shared(u32, reg32), "ld.shared"
}

storer! {
    /// Stores to global memory.
    store_global(*mut T, reg64), "st.global"
}

storer! {
    /// Stores to shared memory.
    store_shared(u32, reg32), "st.shared"
}

storer! {
    /// Stores to global memory, atomically in pieces of up to 8 bytes: it does not race with other
    /// atomic accesses.
    store_relaxed(*mut T, reg64), "st.relaxed.gpu.global"
}

storer! {
    /// As [`store_relaxed`], for pinned memory that the host may be polling.
    store_for_host(*mut T, reg64), "st.relaxed.sys.global"
}

/// An atomic load that acquires. Unlike a [`fence`], it does not wait for this thread's stores.
///
/// # Safety
///
/// `from` is aligned, and other threads access the word only atomically.
#[inline(always)]
pub(crate) unsafe fn load_acquire(from: *const u64) -> u64 {
    let word;
    // SAFETY: the caller's promise.
    unsafe {
        asm!("ld.acquire.gpu.global.u64 {}, [{}];", out(reg64) word, in(reg64) from, options(nostack));
    }
    word
}

/// Two relaxed atomic loads in one request. The pair is not atomic as a whole.
///
/// # Safety
///
/// `from` is aligned to 16 bytes, and other threads access the words only atomically.
#[inline(always)]
pub(crate) unsafe fn load_relaxed_pair(from: *const u64) -> [u64; 2] {
    let (first, second);
    // SAFETY: the caller's promise.
    unsafe {
        asm!("ld.relaxed.gpu.global.v2.u64 {{{}, {}}}, [{}];", out(reg64) first, out(reg64) second,
            in(reg64) from, options(nostack));
    }
    [first, second]
}

/// Two relaxed atomic stores in one request.
///
/// # Safety
///
/// As for [`load_relaxed_pair`].
#[inline(always)]
pub(crate) unsafe fn store_relaxed_pair(to: *mut u64, [first, second]: [u64; 2]) {
    // SAFETY: the caller's promise.
    unsafe {
        asm!("st.relaxed.gpu.global.v2.u64 [{}], {{{}, {}}};", in(reg64) to, in(reg64) first,
            in(reg64) second, options(nostack));
    }
}

/// Adds one to a word of shared memory, atomically.
///
/// # Safety
///
/// `at` is an aligned word that other threads access only so, or across a barrier.
#[inline(always)]
pub(crate) unsafe fn increment_shared(at: u32) {
    // SAFETY: the caller's promise.
    unsafe { asm!("red.shared.add.u32 [{}], 1;", in(reg32) at, options(nostack)) }
}

/// As [`increment_shared`], but adds `count` and returns the old value.
///
/// # Safety
///
/// As for [`increment_shared`].
#[inline(always)]
pub(crate) unsafe fn draw_shared(at: u32, count: u32) -> u32 {
    let old;
    // SAFETY: the caller's promise.
    unsafe {
        asm!("atom.shared.add.u32 {}, [{}], {};", out(reg32) old, in(reg32) at, in(reg32) count,
            options(nostack))
    }
    old
}

/// Sets bits in a word of shared memory, atomically.
///
/// # Safety
///
/// As for [`increment_shared`].
#[inline(always)]
pub(crate) unsafe fn or_shared(at: u32, bits: u32) {
    // SAFETY: the caller's promise.
    unsafe { asm!("red.shared.or.b32 [{}], {};", in(reg32) at, in(reg32) bits, options(nostack)) }
}

/// Makes this thread's earlier relaxed loads acquire, and its later relaxed stores release.
#[inline(always)]
pub(crate) fn fence() {
    // SAFETY: only orders accesses.
    unsafe { asm!("fence.acq_rel.gpu;", options(nostack)) }
}

/// A [`fence`] for the host too.
#[inline(always)]
pub(crate) fn fence_for_host() {
    // SAFETY: only orders accesses.
    unsafe { asm!("fence.acq_rel.sys;", options(nostack)) }
}

/// Starts to bring `bytes` bytes of global memory into the L2 cache, where one instruction can.
///
/// # Safety
///
/// The range lies within one allocation.
#[inline(always)]
#[cfg_attr(
    not(any(target_feature = "sm_90", target_feature = "compute_90")),
    expect(unused_variables)
)]
pub(crate) unsafe fn prefetch(from: *const u8, bytes: u32) {
    #[cfg(any(target_feature = "sm_90", target_feature = "compute_90"))]
    if bytes >= 32 {
        let skipped = (from as u32).wrapping_neg() % 16;
        // SAFETY: the range is shrunk to the whole 16-byte units that the instruction needs.
        unsafe {
            asm!("cp.async.bulk.prefetch.L2.global [{}], {};", in(reg64) from.add(skipped as usize),
                in(reg32) (bytes - skipped) & !15, options(nostack));
        }
    }
}
