//! A plan with its arguments.

use std::fmt;
use std::marker::PhantomData;
use std::mem::{MaybeUninit, offset_of};

use smallvec::smallvec;
use warpfold_kernels::entry::{self, Params, Program, Wire};
use warpfold_kernels::op::{Item, MAX_ITEM_BYTES};

use crate::arg::Bindings;
use crate::backend::{self, Dispatch};
use crate::code::{Code, Kernel};
use crate::error::catch_panic;
use crate::ledger::{Mode, ReadyJob, Room, Scratch};
use crate::task::Uses;
use crate::{Arg, Destination, Error, Result, SliceMut, Stream};

/// A computation with its arguments, from one of the [`ops`](crate::ops) or a `#[gpu]` function.
///
/// It borrows its buffers until [`Stream::run`] or [`Recording::run`](crate::Recording::run) takes it.
#[must_use = "a job does nothing until it is given to `run`"]
pub struct Job<'a, O> {
    dispatch: Result<Dispatch>,
    bindings: Bindings<'a>,
    result_parts: [u64; 2],
    /// Which of the accesses is the caller's scratch.
    scratch: Option<usize>,
    output: PhantomData<O>,
}

impl<'a, O: Item> Job<'a, O> {
    /// # Safety
    ///
    /// `code` is the PTX of `export_kernel!` for `P`.
    #[doc(hidden)]
    pub unsafe fn new<P: Program<Output = O>>(code: Code, args: impl Arg<'a, P::Args<'a>>) -> Self {
        let mut bindings = Bindings::default();
        let wire = args.bind(&mut bindings);
        // SAFETY: the caller's promise, and that of `Arg`.
        unsafe { Self::from_wire::<P>(code, bindings, wire) }
    }

    /// # Safety
    ///
    /// As for [`new`](Self::new), and `bindings` lists all that the plan touches through `wire`.
    pub(crate) unsafe fn from_wire<P: Program<Output = O>>(
        code: Code,
        bindings: Bindings<'a>,
        wire: Wire<'a, P>,
    ) -> Self {
        Self {
            dispatch: dispatch::<P>(code, wire),
            bindings,
            result_parts: [0; 2],
            scratch: None,
            output: PhantomData,
        }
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
        self.result_parts = destination.bind(&mut self.bindings);
        self
    }

    /// The bytes that [`with_scratch`](Self::with_scratch) needs. They depend on the plan and its
    /// lengths alone, and do not fall as lengths grow.
    pub fn scratch_bytes(&self) -> Result<usize> {
        let dispatch = self.dispatch.as_ref().map_err(Error::clone)?;
        Ok(Room::for_job(dispatch).unaligned_bytes())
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
        self.scratch = Some(self.bindings.accesses.len());
        self.bindings.slice(scratch.into().into_slice(), Mode::Write);
        self
    }

    /// The logical data among the arguments, which the caller now answers for.
    pub(crate) fn take_uses(&mut self) -> Uses<'a> {
        std::mem::take(&mut self.bindings.uses)
    }

    pub(crate) fn ready_for(self, stream: &Stream) -> Result<ReadyJob> {
        let Bindings { accesses, context, uses, error } = self.bindings;
        error.map_or(Ok(()), Err)?;
        uses.check_none()?;
        context.map_or(Ok(()), |context| stream.check_device(context))?;
        let dispatch = self.dispatch?;
        let room = Room::for_job(&dispatch);
        let scratch =
            self.scratch.map(|index| Scratch::within(&accesses[index], room)).transpose()?;
        stream.context().backend.load(&dispatch)?;
        Ok(ReadyJob { dispatch, accesses, result_parts: self.result_parts, scratch, task: None })
    }
}

/// Builds the plan on the host, to learn its shape, and lays out the kernel's parameter.
fn dispatch<'a, P: Program>(code: Code, wire: Wire<'a, P>) -> Result<Dispatch> {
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
    // SAFETY: a kernel cannot make jobs.
    let mut blueprint = catch_panic(|| unsafe { entry::blueprint::<P>(wire) })??;
    let geometry = &mut blueprint.shape.geometry;
    if !geometry.is_valid() {
        return Err(Error::Geometry(*geometry));
    } else if geometry.blocks() == 0 {
        // The driver refuses an empty grid. The kernel knows that it has nothing to do.
        geometry.grid = [1; 3];
        blueprint.shape.passes.first_blocks = 1;
    }
    let mut params: backend::Params =
        smallvec![MaybeUninit::uninit(); size_of::<Params<Wire<'a, P>>>() / 8];
    // SAFETY: the words have room for the parameter.
    unsafe {
        let args = params.as_mut_ptr().byte_add(offset_of!(Params<Wire<'a, P>>, args));
        args.cast::<Wire<'a, P>>().write_unaligned(wire);
    }
    Ok(Dispatch { kernel: Kernel::of::<P>(code), blueprint, params })
}

impl<O> fmt::Debug for Job<'_, O> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Job").finish_non_exhaustive()
    }
}
