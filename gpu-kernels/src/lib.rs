//! Thread, warp, block and device-wide GPU primitives in no_std Rust.
