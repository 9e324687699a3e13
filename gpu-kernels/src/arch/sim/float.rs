//! What a GPU has a float instruction for, in software.

use half::{bf16, f16};
pub(crate) use libm::{fma as fma_f64, fmaf as fma_f32, sqrt as sqrt_f64, sqrtf as sqrt_f32};

pub(crate) fn f16_to_f32(value: f16) -> f32 {
    value.to_f32()
}

pub(crate) fn f32_to_f16(value: f32) -> f16 {
    f16::from_f32(value)
}

pub(crate) fn f32_to_bf16(value: f32) -> bf16 {
    bf16::from_f32(value)
}
