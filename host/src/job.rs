//! A plan with its arguments.

use std::fmt;
use std::marker::PhantomData;
use std::mem::offset_of;

use warpfold_kernels::entry::{self, Params, Program, Wire};
use warpfold_kernels::op::{Item, MAX_ITEM_BYTES};

use crate::arg::Bindings;
use crate::code::{Code, Kernel};
use crate::context::Context;
use crate::error::catch_panic;
use crate::ledger::{BoxedJob, Mode, ReadyJob, Room, Scratch};
use crate::task::Uses;
use crate::{Arg, Destination, Error, Result, SliceMut, Stream};

/// A computation with its arguments, from one of the [`ops`](crate::ops) or a `#[gpu]` function.
///
/// It borrows its buffers until [`Stream::run`] or [`Recording::run`](crate::Recording::run) takes it.
#[must_use = "a job does nothing until it is given to `run`"]
pub struct Job<'a, O> {
    /// An error is kept until the job is run, so that making one cannot fail.
    launch: Result<BoxedJob, Box<Error>>,
    context: Option<&'a Context>,
    uses: Uses<'a>,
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
    #[inline(always)]
    pub(crate) unsafe fn from_wire<P: Program<Output = O>>(
        code: Code,
        mut bindings: Bindings<'a>,
        wire: Wire<'a, P>,
    ) -> Self {
        let launch = lay_out::<P>(code, wire).map_err(Box::new);
        let mut job = Self { launch, context: None, uses: Uses::default(), output: PhantomData };
        job.take_over(&mut bindings);
        job
    }

    /// Adds an argument that the plan does not see.
    fn bind<T>(&mut self, bind: impl FnOnce(&mut Bindings<'a>) -> T) -> T {
        let mut bindings = Bindings::default();
        (bindings.context, bindings.uses) = (self.context, self.take_uses());
        let bound = bind(&mut bindings);
        self.take_over(&mut bindings);
        bound
    }

    #[inline]
    fn take_over(&mut self, bindings: &mut Bindings<'a>) {
        self.context = bindings.context;
        if !bindings.uses.is_empty() {
            self.uses = std::mem::take(&mut bindings.uses);
        }
        match (&bindings.error, &mut self.launch) {
            (Some(error), launch) => *launch = Err(error.clone().into()),
            (None, Ok(job)) => {
                bindings.accesses.iter().for_each(|it| job.accesses.push(it.clone()))
            }
            (None, Err(_)) => {}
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
        let parts = self.bind(|bindings| destination.bind(bindings));
        if let Ok(job) = &mut self.launch {
            job.result_parts = parts;
        }
        self
    }

    /// The bytes that [`with_scratch`](Self::with_scratch) needs. They depend on the plan and its
    /// lengths alone, and do not fall as lengths grow.
    pub fn scratch_bytes(&self) -> Result<usize> {
        let job = self.launch.as_ref().map_err(|error| Error::clone(error))?;
        Ok(Room::for_job(&job.dispatch).unaligned_bytes())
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
        self.bind(|bindings| bindings.slice(memory, Mode::Write));
        if let Ok(job) = &mut self.launch {
            match Scratch::within(&memory.access(Mode::Write), Room::for_job(&job.dispatch)) {
                Ok(scratch) => job.scratch = Some(scratch),
                Err(error) => self.launch = Err(error.into()),
            }
        }
        self
    }

    /// The logical data among the arguments, which the caller now answers for.
    pub(crate) fn take_uses(&mut self) -> Uses<'a> {
        std::mem::take(&mut self.uses)
    }

    /// Makes the host's checks, and loads the kernel.
    pub(crate) fn ready_for(&mut self, stream: &Stream) -> Result<&mut ReadyJob> {
        let job = self.launch.as_mut().map_err(|error| Error::clone(error))?;
        self.uses.check_none()?;
        self.context.map_or(Ok(()), |context| stream.check_device(context))?;
        job.dispatch.function = stream.context().backend.load(&job.dispatch)?;
        Ok(job)
    }
}

/// Builds the plan on the host, to learn its shape, and lays out the kernel's parameter.
#[inline(always)]
fn lay_out<'a, P: Program>(code: Code, wire: Wire<'a, P>) -> Result<BoxedJob> {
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
    let mut job = BoxedJob::new(Kernel::of::<P>(code), blueprint);
    let (params, words) = (&mut job.dispatch.params, size_of::<Params<Wire<'a, P>>>() / 8);
    if words > params.inline_size() {
        params.grow(words);
    }
    // SAFETY: there is room for the words, which need no value, and so for the parameter.
    unsafe {
        params.set_len(words);
        let args = params.as_mut_ptr().byte_add(offset_of!(Params<Wire<'a, P>>, args));
        args.cast::<Wire<'a, P>>().write_unaligned(wire);
    }
    Ok(job)
}

impl<O> fmt::Debug for Job<'_, O> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Job").finish_non_exhaustive()
    }
}
