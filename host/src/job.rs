//! A plan with its arguments.

use std::fmt;
use std::marker::PhantomData;
use std::mem::{self, offset_of};

use warpfold_kernels::entry::{self, Params, Program, Wire};
use warpfold_kernels::grid::Shape;
use warpfold_kernels::op::{Item, MAX_ITEM_BYTES};

use crate::backend::Dispatch;
use crate::bindings::{Bindings, BoxedBindings};
use crate::code::{Code, Kernel};
use crate::error::catch_panic;
use crate::ledger::{Mode, ReadyJob, Room, Scratch};
use crate::{Arg, Destination, Error, Result, SliceMut};

/// A computation with its arguments, from one of the [`ops`](crate::ops) or a `#[gpu]` function.
///
/// It borrows its buffers until [`Stream::run`](crate::Stream::run) or
/// [`Recording::run`](crate::Recording::run) takes it.
#[must_use = "a job does nothing until it is given to `run`"]
pub struct Job<'a, O> {
    pub(crate) bindings: BoxedBindings<'a>,
    output: PhantomData<O>,
}

impl<'a, O: Item> Job<'a, O> {
    /// # Safety
    ///
    /// `code` is the PTX of `export_kernel!` for `P`.
    #[doc(hidden)]
    pub unsafe fn new<P: Program<Output = O>>(code: Code, args: impl Arg<'a, P::Args<'a>>) -> Self {
        let mut bindings = BoxedBindings::new();
        let wire = args.bind(&mut bindings);
        // SAFETY: the caller's promise, and that of `Arg`.
        unsafe { Self::from_wire::<P>(code, bindings, wire) }
    }

    /// # Safety
    ///
    /// As for [`new`](Self::new), and `bindings` lists all that the plan touches through `wire`.
    #[inline(always)]
    pub(crate) unsafe fn from_wire<P: Program<Output = O>>(
        code: Code,
        mut bindings: BoxedBindings<'a>,
        wire: Wire<'a, P>,
    ) -> Self {
        if bindings.error.is_none()
            && let Err(error) = lay_out::<P>(&mut bindings, code, wire)
        {
            bindings.fail(error);
        }
        Self { bindings, output: PhantomData }
    }

    /// Writes the result into the caller's own memory too: a buffer or slice of one element, or for a
    /// pair, two of them. A result of `None` is then [`Error::Empty`].
    ///
    /// ```
    /// use warpfold::prelude::*;
    ///
    /// let gpu = Device::simulated();
    /// let x = gpu.upload(&[1.0f32, 3.0, 2.0])?;
    /// let (mut indices, mut values) = (gpu.zeros::<u64>(2)?, gpu.zeros::<f32>(2)?);
    /// gpu.run(ops::argmax(&x).write_to((indices.slice_mut(1..), values.slice_mut(1..))))?;
    /// assert_eq!((indices.to_vec()?, values.to_vec()?), (vec![0, 1], vec![0.0, 3.0]));
    /// # Ok::<(), warpfold::Error>(())
    /// ```
    pub fn write_to(mut self, destination: impl Destination<'a, O>) -> Self {
        let parts = destination.bind(&mut self.bindings);
        if let Some(job) = &mut self.bindings.job {
            job.result_parts = parts;
        }
        self
    }

    /// The bytes that [`with_scratch`](Self::with_scratch) needs. They depend on the plan and its
    /// lengths alone, and do not fall as lengths grow.
    pub fn scratch_bytes(&self) -> Result<usize> {
        Ok(Room::for_job(&self.bindings.job()?.dispatch).unaligned_bytes())
    }

    /// Works in the caller's memory instead of the stream's scratch. It may hold any bytes and have
    /// any alignment; clearing it costs one more step before the kernel.
    ///
    /// ```
    /// use warpfold::prelude::*;
    ///
    /// let gpu = Device::simulated();
    /// let x = gpu.upload(&[1u8; 1000])?;
    /// let mut scratch = gpu.zeros::<u8>(ops::sum(&x).scratch_bytes()?)?;
    /// assert_eq!(gpu.run(ops::sum(&x).with_scratch(&mut scratch))?.get()?, 1000);
    /// # Ok::<(), warpfold::Error>(())
    /// ```
    pub fn with_scratch(mut self, scratch: impl Into<SliceMut<'a, u8>>) -> Self {
        let memory = scratch.into().into_slice();
        self.bindings.slice(memory, Mode::Write);
        if let Bindings { job: Some(job), error: None, .. } = &mut *self.bindings {
            match Scratch::within(&memory.access(Mode::Write), Room::for_job(&job.dispatch)) {
                Ok(scratch) => job.scratch = Some(scratch),
                Err(error) => self.bindings.fail(error),
            }
        }
        self
    }
}

/// Builds the plan on the host, to learn its shape, and lays out the kernel's parameter.
#[inline(always)]
fn lay_out<'a, P: Program>(
    bindings: &mut Bindings<'_>,
    code: Code,
    wire: Wire<'a, P>,
) -> Result<()> {
    const {
        assert!(
            size_of::<Params<Wire<'a, P>>>() <= 4096,
            "a job takes at most 4,000 bytes of arguments"
        );
        assert!(
            size_of::<<P::Output as Item>::Wire>() <= MAX_ITEM_BYTES,
            "warpfold gives results of at most 1,280 bytes"
        );
    }
    let words = size_of::<Params<Wire<'a, P>>>() / 8;
    let mut params = mem::take(&mut bindings.spare_params);
    params.clear();
    params.reserve(words);
    // SAFETY: there is room for the words, which need no value, and so for the parameter.
    unsafe {
        params.set_len(words);
        let args = params.as_mut_ptr().byte_add(offset_of!(Params<Wire<'a, P>>, args));
        args.cast::<Wire<'a, P>>().write_unaligned(wire);
    }
    // The blueprint is large, so it goes straight to its place, and not out through the results.
    catch_panic(|| {
        // SAFETY: a kernel cannot make jobs.
        unsafe { entry::blueprint::<P>(wire) }.map(|blueprint| {
            let kernel = Kernel::of::<P>(code);
            let dispatch = Dispatch { kernel, blueprint, params, pass: 0, function: 0 };
            bindings.job =
                Some(ReadyJob { dispatch, result_parts: [0; 2], scratch: None, task: None });
        })
    })??;
    bindings.job.as_mut().map_or(Ok(()), |job| make_launchable(&mut job.dispatch.blueprint.shape))
}

fn make_launchable(shape: &mut Shape) -> Result<()> {
    if !shape.geometry.is_valid() {
        return Err(Error::Geometry(shape.geometry));
    } else if shape.geometry.blocks() == 0 {
        // The driver refuses an empty grid. The kernel knows that it has nothing to do.
        shape.geometry.grid = [1; 3];
        shape.passes.first_blocks = 1;
    }
    Ok(())
}

impl<O> fmt::Debug for Job<'_, O> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Job").finish_non_exhaustive()
    }
}
