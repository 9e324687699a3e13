//! A hand-written kernel as a plan, so that it makes a job like any other.

use core::marker::PhantomData;

use super::{Geometry, Grid, Place, Plan, Resources, Shape, Workspace};
use crate::block::{Block, Exchange, Layout, Shared, Storage};
use crate::fault::Fault;
use crate::op::Item;

/// A parameter of a `#[kernel]` that its launch provides, and its caller does not pass. A list of
/// them is nested pairs that end in `()`.
#[diagnostic::on_unimplemented(message = "`{Self}` is nothing that a launch provides")]
#[doc(hidden)]
pub trait Provided {
    /// Takes the shared memory that it needs.
    #[doc(hidden)]
    fn reserve(_layout: &mut Layout, _threads: u32) {}

    /// # Safety
    ///
    /// Every thread of a launch with this geometry and the reserved memory calls this once.
    #[doc(hidden)]
    unsafe fn provide(layout: &mut Layout, geometry: Geometry) -> Self;
}

impl Provided for () {
    #[inline(always)]
    unsafe fn provide(_: &mut Layout, _: Geometry) {}
}

impl<A: Provided, B: Provided> Provided for (A, B) {
    #[inline(always)]
    fn reserve(layout: &mut Layout, threads: u32) {
        A::reserve(layout, threads);
        B::reserve(layout, threads);
    }

    #[inline(always)]
    unsafe fn provide(layout: &mut Layout, geometry: Geometry) -> Self {
        // SAFETY: the caller's promise.
        unsafe { (A::provide(layout, geometry), B::provide(layout, geometry)) }
    }
}

impl Provided for Block {
    #[inline(always)]
    unsafe fn provide(_: &mut Layout, _: Geometry) -> Self {
        // SAFETY: the promise of whoever launches the kernel.
        unsafe { Block::current() }
    }
}

impl Provided for Place {
    #[inline(always)]
    unsafe fn provide(_: &mut Layout, geometry: Geometry) -> Self {
        Place::current(geometry)
    }
}

macro_rules! shared_memory {
    ($([$($generics:tt)*] $Type:ty = |$layout:ident, $threads:pat_param| $new:expr;)*) => {$(
        impl<$($generics)*> Provided for $Type {
            #[inline(always)]
            fn reserve($layout: &mut Layout, $threads: u32) {
                // SAFETY: the value is not used.
                let _: Self = unsafe { $new };
            }

            #[inline(always)]
            unsafe fn provide($layout: &mut Layout, geometry: Geometry) -> Self {
                let $threads = geometry.threads();
                // SAFETY: the caller's promise, and that of whoever launches the kernel.
                unsafe { $new }
            }
        }
    )*};
}

shared_memory! {
    [T: Item] Storage<T> = |layout, threads| Storage::roomy(layout, threads);
    [T: Item, const N: usize] Exchange<T, N> = |layout, threads| Exchange::new(layout, threads);
    [const BYTES: usize] Workspace<BYTES> = |layout, threads| Workspace::new(layout, threads);
}

impl<T: Item, const LEN: usize> Provided for Shared<T, LEN> {
    #[inline(always)]
    fn reserve(layout: &mut Layout, _: u32) {
        // SAFETY: the value is not used.
        let _ = unsafe { Self::new(layout) };
    }

    #[inline(always)]
    unsafe fn provide(layout: &mut Layout, _: Geometry) -> Self {
        // SAFETY: the caller's promise, and that of whoever launches the kernel.
        unsafe { Self::new(layout).made_valid(Block::current()) }
    }
}

/// What `#[kernel]` makes of a function: a plan that runs `body` in every thread.
///
/// # Safety
///
/// No two threads of `body` race, and all that share a [`Block`] or a warp make the same calls on it.
#[doc(hidden)]
#[inline(always)]
pub unsafe fn hand_written<P: Provided>(
    geometry: Geometry,
    body: impl FnOnce(P),
) -> impl Plan<Output = ()> {
    HandWritten { geometry, body, provided: PhantomData }
}

struct HandWritten<P, F> {
    geometry: Geometry,
    body: F,
    provided: PhantomData<P>,
}

// SAFETY: the promise of `hand_written`.
unsafe impl<P: Provided, F: FnOnce(P)> Plan for HandWritten<P, F> {
    type Output = ();

    const RESOURCES: Resources =
        Resources { threads: None, ..Resources::new(0, &Grid::shared_header().1) };

    #[inline(always)]
    fn shape(&self) -> Result<Shape, Fault> {
        let (_, mut layout) = Grid::shared_header();
        P::reserve(&mut layout, self.geometry.threads().min(1024));
        Ok(Shape { resident_blocks: 0, ..Shape::of_one_pass(self.geometry, layout.bytes(), 0) })
    }

    #[inline(always)]
    unsafe fn execute(self, _: &Grid) -> Option<()> {
        let (_, mut layout) = const { Grid::shared_header() };
        if self.geometry.blocks() > 0 {
            // SAFETY: the launch has this plan's shape.
            (self.body)(unsafe { P::provide(&mut layout, self.geometry) });
        }
        None
    }
}
