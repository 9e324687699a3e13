//! The harness, test data and reference results of the integration suite in `suite/`.

pub mod check;
pub mod guarded;
pub mod harness;
mod options;
mod runner;
pub mod sample;
mod sanitize;
pub mod scan;
pub mod sizes;
pub mod way;

/// What the suite's modules import.
pub mod prelude {
    pub use warpfold::Error;
    pub use warpfold::prelude::*;

    pub use crate::check::{self, assert_same};
    pub use crate::guarded::{Arbitrary, Guarded, arbitrary};
    pub use crate::harness::{Case, Outcome, Stop, direct_only, skip_if_brief};
    pub use crate::options::is_brief;
    pub use crate::sample::{Float, Integer, Sample, random};
    pub use crate::scan::Scan;
    pub use crate::sizes::{self, LARGE, repeats};
    pub use crate::way::{Device, Stream};
    pub use crate::{assert_fails, cases};
}
