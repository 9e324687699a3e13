//! Where a job is put together, from its first argument to its launch.

use std::cell::RefCell;
use std::mem::{self, ManuallyDrop};
use std::ops::{Deref, DerefMut};

use warpfold_kernels::entry::SliceWire;
use warpfold_kernels::op::{Element, Item};

use crate::backend::Params;
use crate::context::Context;
use crate::error::check_lengths;
use crate::ledger::{Access, Mode, ReadyJob};
use crate::task::Uses;
use crate::{Error, Pending, Result, Slice, Stream};

/// What a job's arguments let it touch, and then the job that they make.
#[doc(hidden)]
#[derive(Default)]
pub struct Bindings<'a> {
    pub(crate) accesses: Vec<Access>,
    pub(crate) context: Option<&'a Context>,
    /// The logical data among the arguments.
    pub(crate) uses: Uses<'a>,
    /// Kept until the job is run, so that making one cannot fail.
    pub(crate) error: Option<Box<Error>>,
    pub(crate) job: Option<ReadyJob>,
    /// Memory for the parameter of `job`, until there is one.
    pub(crate) spare_params: Params,
}

impl<'a> Bindings<'a> {
    #[cold]
    pub(crate) fn fail(&mut self, error: Error) {
        self.error = Some(error.into());
    }

    #[inline(always)]
    fn touch(&mut self, context: &'a Context, access: Access) -> u64 {
        if !std::ptr::eq(*self.context.get_or_insert(context), context) {
            self.fail(Error::WrongDevice);
        }
        let address = access.addresses.start;
        self.accesses.push(access);
        address
    }

    #[inline]
    pub(crate) fn slice<T: Element>(&mut self, slice: Slice<'a, T>, mode: Mode) -> SliceWire {
        let address = self.touch(slice.context(), slice.access(mode));
        SliceWire { address, len: slice.len() as u64, limit: 0 }
    }

    /// The address of a slice that must have one element.
    #[inline]
    pub(crate) fn element<T: Element>(&mut self, slice: Slice<'a, T>, mode: Mode) -> u64 {
        if let Err(error) = check_lengths(1, slice.len()) {
            self.fail(error);
        }
        self.slice(slice, mode).address
    }

    pub(crate) fn result<O: Item>(&mut self, result: &'a Pending<O>) -> u64 {
        self.touch(&result.allocation.context, result.access())
    }

    /// The job, unless something was wrong with its arguments.
    pub(crate) fn job(&self) -> Result<&ReadyJob> {
        match &self.error {
            Some(error) => Err(Error::clone(error)),
            None => Ok(self.job.as_ref().expect("a job with no error is laid out")),
        }
    }

    /// Makes the host's checks, and loads the kernel. Returns the job and its accesses.
    #[inline]
    pub(crate) fn ready_for(
        &mut self,
        stream: &Stream,
    ) -> Result<(&mut ReadyJob, &mut Vec<Access>)> {
        let dispatch = &self.job()?.dispatch;
        self.uses.check_none()?;
        self.context.map_or(Ok(()), |context| stream.check_device(context))?;
        let function = stream.context().backend.load(dispatch)?;
        let job = self.job.as_mut().expect("it has just been loaded");
        job.dispatch.function = function;
        Ok((job, &mut self.accesses))
    }

    /// Empties them, and keeps their memory.
    fn clear(&mut self) {
        let Self { accesses, context, uses, error, job, spare_params } = self;
        accesses.clear();
        uses.clear();
        (*context, *error) = (None, None);
        if let Some(job) = job {
            *spare_params = mem::take(&mut job.dispatch.params);
        }
        *job = None;
    }
}

/// The most boxes that a thread keeps.
const MAX_SPARE_BOXES: usize = 64;

thread_local! {
    #[expect(clippy::vec_box, reason = "the boxes are what is kept")]
    static SPARE_BOXES: RefCell<Vec<Box<Bindings<'static>>>> = const { RefCell::new(Vec::new()) };
}

/// Bindings in a box that the thread uses again. Moving them by value costs as much as the rest of
/// the host's work for a launch, and a warm job must not allocate.
pub(crate) struct BoxedBindings<'a>(ManuallyDrop<Box<Bindings<'a>>>);

/// # Safety
///
/// The bindings are empty, so they borrow nothing.
unsafe fn with_any_lifetime<'a>(bindings: Box<Bindings<'_>>) -> Box<Bindings<'a>> {
    // SAFETY: the caller's promise.
    unsafe { mem::transmute(bindings) }
}

impl BoxedBindings<'_> {
    pub(crate) fn new() -> Self {
        let spare = SPARE_BOXES.try_with(|boxes| boxes.borrow_mut().pop());
        // SAFETY: spare bindings are empty, as new ones are.
        Self(ManuallyDrop::new(unsafe {
            with_any_lifetime(spare.ok().flatten().unwrap_or_default())
        }))
    }
}

impl Drop for BoxedBindings<'_> {
    fn drop(&mut self) {
        self.clear();
        // SAFETY: the bindings are empty, and their box is taken once.
        let spare = unsafe { with_any_lifetime(ManuallyDrop::take(&mut self.0)) };
        // A thread that is ending keeps nothing.
        _ = SPARE_BOXES.try_with(|boxes| {
            let mut boxes = boxes.borrow_mut();
            if boxes.len() < MAX_SPARE_BOXES {
                boxes.push(spare);
            }
        });
    }
}

impl<'a> Deref for BoxedBindings<'a> {
    type Target = Bindings<'a>;

    #[inline]
    fn deref(&self) -> &Bindings<'a> {
        &self.0
    }
}

impl DerefMut for BoxedBindings<'_> {
    #[inline]
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.0
    }
}
