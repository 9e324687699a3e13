//! Reduce, scan, select and sort on NVIDIA GPUs, driven by ordinary Rust closures.
//!
//! ```
//! use warpfold::prelude::*;
//!
//! let gpu = Device::simulated(); // or Device::new(0)?
//! let x = gpu.upload(&[1.0f32, 3.0, 2.0])?;
//! let mut sums = gpu.zeros::<f32>(3)?;
//!
//! gpu.run(ops::prefix_sum(&x, &mut sums))?;
//! assert_eq!(sums.to_vec()?, [1.0, 4.0, 6.0]);
//! assert_eq!(gpu.run(ops::argmax(&x))?.get()?, Some((1, 3.0)));
//! # Ok::<(), warpfold::Error>(())
//! ```
//!
//! A [`Job`] is a computation with its arguments. [`Stream::run`] enqueues it and returns; its
//! result stays on the device, as a [`Pending`], until the host asks for it. Jobs that touch the same
//! [`Buffer`] run in the order in which they were enqueued, on whatever streams.
//!
//! | To | See |
//! |---|---|
//! | run a built-in algorithm on numbers | [`ops`] |
//! | use your own closures and types | [`macro@gpu`], and the methods of [`Source`](prelude::Source) and [`kernels::plan`] |
//! | write a kernel by hand | [`macro@kernel`], [`Block`](prelude::Block) and [`Warp`](prelude::Warp) |
//! | let copies and order follow from the data | [`task`] |
//! | record jobs once and replay them | [`Stream::record`] |
//!
//! | Feature | Gives |
//! |---|---|
//! | `cuda`, by default | real GPUs; it links with the NVIDIA driver, and `#[gpu]` then needs `rust-src` |
//! | `sim`, by default | the simulator, which needs nothing but stable Rust |
//! | `cudarc`, `dlpack` | the memory and streams of cudarc, and the tensors of other frameworks |

#[cfg(not(any(feature = "cuda", feature = "sim")))]
compile_error!("warpfold needs at least one of its features `cuda` and `sim`");

mod arg;
mod backend;
mod bindings;
mod buffer;
mod code;
mod context;
mod device;
mod error;
mod foreign;
mod graph;
mod job;
mod ledger;
pub mod ops;
mod pending;
mod slice;
mod stream;
mod take;
pub mod task;

#[cfg(feature = "dlpack")]
pub use dlpk;
pub use warpfold_kernels as kernels;
pub use warpfold_macros::{Element, gpu, kernel};

pub use self::arg::{Arg, Destination};
pub use self::buffer::Buffer;
pub use self::device::Device;
pub use self::error::{Error, Result};
#[cfg(feature = "cuda")]
pub use self::foreign::Loans;
#[cfg(feature = "dlpack")]
pub use self::foreign::TensorElement;
pub use self::graph::{Graph, Recording};
pub use self::job::Job;
pub use self::pending::Pending;
pub use self::slice::{Slice, SliceMut};
pub use self::stream::Stream;
pub use self::take::{Count, Take};

/// All that most programs need.
pub mod prelude {
    pub use warpfold_kernels::prelude::*;
    pub use warpfold_macros::{Element, gpu, kernel};

    pub use crate::task::Schedule;
    pub use crate::{Buffer, Device, Pending, Stream, ops};
}

/// The settings of the simulator, and the faults that it finds.
#[cfg(feature = "sim")]
pub mod sim {
    pub use warpfold_sim::{BlockOrder, Config, Error};
}

/// What the macros expand to.
#[doc(hidden)]
pub mod __private {
    pub use warpfold_kernels::entry::{Program, hand_written};
    pub use warpfold_kernels::op::Pair;

    pub use crate::code::{Code, Origin, Ptx};
}
