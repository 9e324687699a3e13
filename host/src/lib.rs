//! Reduce, scan and transform on NVIDIA GPUs, driven by Rust closures.
