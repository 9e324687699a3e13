//! Arithmetic on several narrow numbers in one word.

use core::arch::asm;

/// Adds the products of corresponding bytes to `sum`, wrapping.
#[inline(always)]
pub(crate) fn dot_bytes(left: u32, right: u32, sum: u32) -> u32 {
    let total;
    // SAFETY: arithmetic on registers.
    unsafe {
        asm!("dp4a.u32.u32 {}, {}, {}, {};", out(reg32) total, in(reg32) left, in(reg32) right,
            in(reg32) sum, options(pure, nomem, nostack));
    }
    total
}

/// The greater of each pair of unsigned halves.
#[inline(always)]
pub(crate) fn max_halves(left: u32, right: u32) -> u32 {
    if cfg!(not(any(target_feature = "sm_90", target_feature = "compute_90"))) {
        return crate::arch::max_each_half(left, right);
    }
    let greater;
    // SAFETY: arithmetic on registers.
    unsafe {
        asm!("max.u16x2 {}, {}, {};", out(reg32) greater, in(reg32) left, in(reg32) right,
            options(pure, nomem, nostack));
    }
    greater
}

/// Four of the eight bytes of two words. Each hexadecimal digit of `picks`, from 0 to 7, names one.
#[inline(always)]
pub(crate) fn pick_bytes([low, high]: [u32; 2], picks: u32) -> u32 {
    let picked;
    // SAFETY: arithmetic on registers.
    unsafe {
        asm!("prmt.b32 {}, {}, {}, {};", out(reg32) picked, in(reg32) low, in(reg32) high,
            in(reg32) picks, options(pure, nomem, nostack));
    }
    picked
}
