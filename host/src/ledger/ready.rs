//! A job without its types and borrows.

use std::cell::RefCell;
use std::mem::{ManuallyDrop, MaybeUninit};
use std::ops::{Deref, DerefMut};

use smallvec::SmallVec;
use warpfold_kernels::entry::Blueprint;

use super::{Access, Scratch, TaskName};
use crate::backend::Dispatch;
use crate::code::Kernel;

/// What the ledger needs to launch a job.
#[derive(Clone)]
pub(crate) struct ReadyJob {
    pub(crate) dispatch: Dispatch,
    /// All that the kernel touches. Its result is added last.
    pub(crate) accesses: SmallVec<[Access; 8]>,
    pub(crate) result_parts: [u64; 2],
    /// The caller's scratch, which is among the accesses.
    pub(crate) scratch: Option<Scratch>,
    pub(crate) task: Option<TaskName>,
}

/// The most boxes that a thread keeps.
const MAX_SPARE_BOXES: usize = 64;

type EmptyBox = Box<MaybeUninit<ReadyJob>>;

thread_local! {
    static SPARE_BOXES: RefCell<Vec<EmptyBox>> = const { RefCell::new(Vec::new()) };
}

/// A job in a box that the thread uses again. Moving one by value costs as much as the rest of the
/// host's work for a launch, and a warm job must not allocate.
pub(crate) struct BoxedJob(ManuallyDrop<Box<ReadyJob>>);

impl BoxedJob {
    /// A job with no parameter and no accesses yet.
    #[inline]
    pub(crate) fn new(kernel: Kernel, blueprint: Blueprint) -> Self {
        let spare = SPARE_BOXES.try_with(|boxes| boxes.borrow_mut().pop());
        let spare = spare.ok().flatten().unwrap_or_else(Box::new_uninit);
        let job = ReadyJob {
            dispatch: Dispatch { kernel, blueprint, params: SmallVec::new(), pass: 0, function: 0 },
            accesses: SmallVec::new(),
            result_parts: [0; 2],
            scratch: None,
            task: None,
        };
        Self(ManuallyDrop::new(Box::write(spare, job)))
    }
}

impl Drop for BoxedJob {
    fn drop(&mut self) {
        // SAFETY: the box is taken once, and its job is not used again.
        let spare = unsafe {
            let job = Box::into_raw(ManuallyDrop::take(&mut self.0));
            job.drop_in_place();
            Box::from_raw(job.cast())
        };
        // A thread that is ending keeps nothing.
        _ = SPARE_BOXES.try_with(|boxes| {
            let mut boxes = boxes.borrow_mut();
            if boxes.len() < MAX_SPARE_BOXES {
                boxes.push(spare);
            }
        });
    }
}

impl Deref for BoxedJob {
    type Target = ReadyJob;

    fn deref(&self) -> &ReadyJob {
        &self.0
    }
}

impl DerefMut for BoxedJob {
    fn deref_mut(&mut self) -> &mut ReadyJob {
        &mut self.0
    }
}
