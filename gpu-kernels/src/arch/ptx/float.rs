//! Float operations that are one instruction here and a routine in `half` or `libm`.

use core::arch::asm;
pub(crate) use core::f32::math::{mul_add as fma_f32, sqrt as sqrt_f32};
pub(crate) use core::f64::math::{mul_add as fma_f64, sqrt as sqrt_f64};

use half::{bf16, f16};

#[inline(always)]
pub(crate) fn f16_to_f32(value: f16) -> f32 {
    let wide;
    // SAFETY: a conversion between registers.
    unsafe {
        asm!("cvt.f32.f16 {}, {};", out(reg32) wide, in(reg16) value.to_bits(),
            options(pure, nomem, nostack));
    }
    wide
}

/// Rounds to nearest, ties to even.
#[inline(always)]
pub(crate) fn f32_to_f16(value: f32) -> f16 {
    let bits;
    // SAFETY: a conversion between registers.
    unsafe {
        asm!("cvt.rn.f16.f32 {}, {};", out(reg16) bits, in(reg32) value,
            options(pure, nomem, nostack));
    }
    f16::from_bits(bits)
}

/// Rounds to nearest, ties to even.
#[inline(always)]
pub(crate) fn f32_to_bf16(value: f32) -> bf16 {
    if cfg!(not(any(target_feature = "sm_90", target_feature = "compute_90"))) {
        return bf16::from_f32(value);
    }
    let bits;
    // SAFETY: a conversion between registers.
    unsafe {
        asm!("cvt.rn.bf16.f32 {}, {};", out(reg16) bits, in(reg32) value,
            options(pure, nomem, nostack));
    }
    bf16::from_bits(bits)
}
