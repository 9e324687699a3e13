#![no_std]

pub fn wrap_degrees(angle: f32) -> f32 {
    angle % 360.0
}

#[cfg(feature = "halve")]
pub fn halve(x: f32) -> f32 {
    x * 0.5
}
