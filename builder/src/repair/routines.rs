//! The routines that a repaired module calls. This file is compiled for the GPU as a crate of its
//! own, and for the CPU to be tested. It must not use the operations that it stands in for.

const TWO_TO_64: f64 = (1u128 << 64) as f64;

#[unsafe(no_mangle)]
pub(crate) fn warpfold_rem_float(x: f32, y: f32) -> f32 {
    libm::fmodf(x, y)
}

#[unsafe(no_mangle)]
pub(crate) fn warpfold_rem_double(x: f64, y: f64) -> f64 {
    libm::fmod(x, y)
}

/// `x` as `significand * scale`, where the significand rounds to a float just as `x` does.
fn narrow(x: u128) -> (u64, f64) {
    let excess = 64 - ((x >> 64) as u64).leading_zeros();
    let inexact = x & ((1 << excess) - 1) != 0;
    ((x >> excess) as u64 | u64::from(inexact), f64::from_bits(u64::from(1023 + excess) << 52))
}

#[unsafe(no_mangle)]
pub(crate) fn warpfold_u128_to_float(x: u128) -> f32 {
    let (significand, scale) = narrow(x);
    significand as f32 * scale as f32
}

#[unsafe(no_mangle)]
pub(crate) fn warpfold_u128_to_double(x: u128) -> f64 {
    let (significand, scale) = narrow(x);
    significand as f64 * scale
}

#[unsafe(no_mangle)]
pub(crate) fn warpfold_s128_to_float(x: i128) -> f32 {
    let magnitude = warpfold_u128_to_float(x.unsigned_abs());
    if x < 0 { -magnitude } else { magnitude }
}

#[unsafe(no_mangle)]
pub(crate) fn warpfold_s128_to_double(x: i128) -> f64 {
    let magnitude = warpfold_u128_to_double(x.unsigned_abs());
    if x < 0 { -magnitude } else { magnitude }
}

#[unsafe(no_mangle)]
pub(crate) fn warpfold_double_to_u128(x: f64) -> u128 {
    if x >= TWO_TO_64 * TWO_TO_64 {
        return u128::MAX;
    }
    let high = (x / TWO_TO_64) as u64;
    let low = (x - high as f64 * TWO_TO_64) as u64;
    u128::from(high) << 64 | u128::from(low)
}

#[unsafe(no_mangle)]
pub(crate) fn warpfold_double_to_s128(x: f64) -> i128 {
    let magnitude = warpfold_double_to_u128(x.abs());
    if x < 0.0 {
        0i128.saturating_sub_unsigned(magnitude)
    } else {
        0i128.saturating_add_unsigned(magnitude)
    }
}

#[unsafe(no_mangle)]
pub(crate) fn warpfold_float_to_u128(x: f32) -> u128 {
    warpfold_double_to_u128(x.into())
}

#[unsafe(no_mangle)]
pub(crate) fn warpfold_float_to_s128(x: f32) -> i128 {
    warpfold_double_to_s128(x.into())
}

/// C's `memcmp`.
///
/// # Safety
/// `a` and `b` point to `length` bytes each.
#[unsafe(no_mangle)]
pub(crate) unsafe fn warpfold_compare(a: *const u8, b: *const u8, length: usize) -> i32 {
    // SAFETY: the index is below `length`.
    let difference = |index| unsafe { i32::from(*a.add(index)) - i32::from(*b.add(index)) };
    (0..length).map(difference).find(|&difference| difference != 0).unwrap_or(0)
}

#[cfg(target_arch = "nvptx64")]
#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    // SAFETY: no routine panics, on any input.
    unsafe { core::hint::unreachable_unchecked() }
}
