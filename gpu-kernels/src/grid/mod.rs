//! The device-wide algorithms. Each is a [`Plan`], and all but a large sort or histogram take one launch.

mod carry;
mod claim;
mod early;
mod flags;
mod geometry;
pub(crate) mod hand_written;
mod histogram;
mod look_back;
mod mailbox;
mod nested;
mod packer;
mod reduce;
mod run_lengths;
mod running;
mod scan;
mod scope;
mod segmented;
mod select;
mod shape;
mod sort;
mod staging;
mod tiling;
mod transform;
mod tuning;
mod verdict;

pub use self::geometry::{Dimensions, Geometry, Place};
pub use self::hand_written::Provided;
pub(crate) use self::histogram::Histogram;
pub(crate) use self::reduce::Reduce;
pub(crate) use self::run_lengths::RunLengths;
pub use self::running::{Grid, Scratch};
pub use self::scan::{Scan, ScanInto};
pub use self::scope::{Alone, Done, Scope, Team, Together, Workspace};
pub(crate) use self::segmented::{
    ReduceByKey, ReduceChunks, ReduceSegments, ScanByKey, ScanSegments,
};
pub(crate) use self::select::Select;
pub use self::shape::{Passes, Resources, Shape};
pub use self::sort::Sort;
pub(crate) use self::transform::Transform;
use crate::fault::Fault;
use crate::op::Item;

/// A computation that one kernel carries out. Its type says what the kernel does.
///
/// The host builds a plan to learn its shape. Each thread of the kernel builds it again, from
/// the same arguments, and runs it. Only this crate implements it.
///
/// # Safety
///
/// Given a grid that matches the constants and is at least as large as the shape, `execute` stays
/// inside the plan's buffers, its shared memory and its scratch, and races with nothing.
#[must_use = "a plan does nothing unless its function returns it"]
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a plan",
    note = "end a source in a reduction such as `sum`, or in `write`; a scan also needs `write`"
)]
pub unsafe trait Plan: Sized {
    /// The result, which `get` brings to the host.
    type Output: Item;

    #[doc(hidden)]
    const RESOURCES: Resources;

    #[doc(hidden)]
    fn shape(&self) -> Result<Shape, Fault>;

    /// Runs the plan. Exactly one thread of the grid gets a result that has any size.
    ///
    /// # Safety
    ///
    /// Every thread of such a grid calls this once.
    #[doc(hidden)]
    unsafe fn execute(self, grid: &Grid) -> Option<Self::Output>;

    /// Runs a reduction, a scan or an element-wise plan inside a hand-written kernel, with no launch.
    ///
    /// ```
    /// use warpfold_kernels::prelude::*;
    ///
    /// fn normalize(block: Block, workspace: &mut Workspace, row: Global<f32>) {
    ///     let sum = row.source().sum().run_by(block.together(workspace)).unwrap().result;
    ///     row.in_place().update(|x| x / sum).run_by(block.together(workspace)).unwrap();
    /// }
    /// ```
    #[expect(unused_variables)]
    fn run_by(self, scope: impl Scope) -> Result<Done<Self::Output>, Fault> {
        const {
            assert!(
                align_of::<Self>() == 0,
                "only reductions, scans and element-wise plans run inside a kernel"
            )
        }
        Err(Fault::PlanMismatch)
    }

    /// Calls a closure on the result, on the device.
    ///
    /// ```
    /// use warpfold_kernels::prelude::*;
    ///
    /// fn norm(x: In<f32>) -> impl Plan<Output = f32> {
    ///     x.map(|x| x * x).sum().map(f32::sqrt)
    /// }
    /// ```
    #[inline(always)]
    fn map<U: Item>(self, f: impl FnOnce(Self::Output) -> U) -> impl Plan<Output = U> {
        MapOutput { plan: self, f }
    }
}

struct MapOutput<P, F> {
    plan: P,
    f: F,
}

// SAFETY: as the inner plan.
unsafe impl<P: Plan, U: Item, F: FnOnce(P::Output) -> U> Plan for MapOutput<P, F> {
    type Output = U;
    const RESOURCES: Resources = P::RESOURCES;

    #[inline(always)]
    fn shape(&self) -> Result<Shape, Fault> {
        self.plan.shape()
    }

    #[inline(always)]
    unsafe fn execute(self, grid: &Grid) -> Option<U> {
        // SAFETY: the caller's promise.
        unsafe { self.plan.execute(grid) }.map(self.f)
    }

    #[inline(always)]
    fn run_by(self, scope: impl Scope) -> Result<Done<U>, Fault> {
        let Done { result, items } = self.plan.run_by(scope)?;
        Ok(Done { result: (self.f)(result), items })
    }
}
