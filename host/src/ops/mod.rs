//! The built-in operations: the plans that need no closure, for the primitive types.
//!
//! They ship compiled, so they need no kernel toolchain, and give the same bits on every run. Each takes
//! every [`Primitive`], or only those of 32 and 64 bits, the [`Word`]s.
//!
//! ```
//! use warpfold::prelude::*;
//!
//! let gpu = Device::simulated();
//! let (mut shops, mut sales) = (gpu.upload(&[7u32, 3, 7])?, gpu.upload(&[1.5f32, 2.0, 4.0])?);
//! let (mut distinct, mut totals) = (gpu.zeros(3)?, gpu.zeros(3)?);
//!
//! gpu.run(ops::sort_pairs_in_place(&mut shops, &mut sales))?;
//! let count = gpu.run(ops::sum_by_key(&shops, &sales, &mut distinct, &mut totals))?;
//! assert_eq!(distinct.take(&count).to_vec()?, [3, 7]);
//! assert_eq!(totals.take(&count).to_vec()?, [2.0, 5.5]);
//! # Ok::<(), warpfold::Error>(())
//! ```
//!
//! Another type is a compile error:
//!
//! ```compile_fail,E0277
//! # use warpfold::prelude::*;
//! fn differences(bytes: &Buffer<u8>, out: &mut Buffer<u8>) {
//!     let _ = ops::adjacent_difference(bytes, out);
//! }
//! ```

mod by_key;
mod histograms;
mod jobs;
mod reductions;
mod scans;
mod segments;
mod selections;
mod sorts;

pub use warpfold_kernels::builtin::{Primitive, Word};

pub use self::by_key::*;
pub use self::histograms::*;
pub use self::reductions::*;
pub use self::scans::*;
pub use self::segments::*;
pub use self::selections::*;
pub use self::sorts::*;
