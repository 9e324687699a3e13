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

/// The greater of each pair of halves, or unless `max` the lesser.
#[inline(always)]
pub(crate) fn best_halves(left: u32, right: u32, max: bool, is_signed: bool) -> u32 {
    if cfg!(not(any(target_feature = "sm_90", target_feature = "compute_90"))) {
        return crate::arch::best_of_each_half(left, right, max, is_signed);
    }
    macro_rules! instruction {
        ($name:literal) => {{
            let best;
            // SAFETY: arithmetic on registers.
            unsafe {
                asm!(concat!($name, " {}, {}, {};"), out(reg32) best, in(reg32) left, in(reg32) right,
                    options(pure, nomem, nostack));
            }
            best
        }};
    }
    match (max, is_signed) {
        (false, false) => instruction!("min.u16x2"),
        (false, true) => instruction!("min.s16x2"),
        (true, false) => instruction!("max.u16x2"),
        (true, true) => instruction!("max.s16x2"),
    }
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
