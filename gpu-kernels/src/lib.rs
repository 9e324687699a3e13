//! Thread, warp, block and device-wide GPU primitives, in `no_std` Rust.
//!
//! The same source compiles to PTX and, for the simulator, to the host. Most programs use it
//! through the `warpfold` crate, which runs [plans](plan) on a device.
//!
//! Each module uses only those above it:
//!
//! | Module | Holds |
//! |---|---|
//! | `arch` | all that knows the target: shuffles, barriers, atomics, loads |
//! | [`fault`] | how a kernel stops and says why |
//! | [`op`] | item types and operators |
//! | [`thread`], [`warp`], [`block`] | collectives at each scope |
//! | [`iter`] | lazy sources and sinks |
//! | [`grid`] | the device-wide algorithms |
//! | [`plan`] | the methods that end a source in an algorithm |
//! | `entry` | what a kernel does around its plan |
//! | `builtin` | the plans that ship compiled |
#![no_std]
#![cfg_attr(target_arch = "nvptx64", allow(internal_features))]
#![cfg_attr(
    target_arch = "nvptx64",
    feature(asm_experimental_arch, core_float_math, link_llvm_intrinsics)
)]

mod arch;
pub mod block;
#[doc(hidden)]
pub mod builtin;
#[doc(hidden)]
pub mod entry;
pub mod fault;
pub mod grid;
pub mod iter;
pub mod op;
pub mod plan;
pub mod thread;
pub mod warp;

/// All that the body of a plan or a kernel needs.
pub mod prelude {
    pub use half::{bf16, f16};

    pub use crate::block::{Block, Exchange, Shared, Storage};
    pub use crate::grid::{Geometry, Place, Plan, Workspace};
    pub use crate::iter::{Atomic, Atomics, Global, In, InOut, Out, Source, Val, range, repeat};
    pub use crate::op::{Binned, Element, FloatMath, RadixKey};
    pub use crate::plan::{Histograms, Reductions, Scans, Segmenting, Selections, Sorts, Writes};
    pub use crate::warp::Warp;
    pub use crate::zip;
}

/// The folder that holds this crate's manifest.
#[cfg(not(target_arch = "nvptx64"))]
#[doc(hidden)]
pub const SOURCE_DIR: &str = env!("CARGO_MANIFEST_DIR");

/// A hash of this crate's source.
#[cfg(not(target_arch = "nvptx64"))]
#[doc(hidden)]
pub const SOURCE_HASH: &str = env!("WARPFOLD_SOURCE_HASH");
