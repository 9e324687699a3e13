//! Compiles Rust to PTX for warpfold.
