//! What a device must do, whether it is a GPU or the simulator.

#[cfg(feature = "cuda")]
pub(crate) mod cuda;
#[cfg(feature = "sim")]
pub(crate) mod sim;

use std::mem::MaybeUninit;
use std::ptr::NonNull;

use warpfold_kernels::entry::{Blueprint, Launch};
use warpfold_kernels::grid::Geometry;

use crate::Result;
use crate::code::Kernel;

/// A back end's name for a stream.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct RawStream(pub(crate) usize);

/// A launch of a job's kernel.
#[derive(Clone)]
pub(crate) struct Dispatch {
    pub(crate) kernel: Kernel,
    pub(crate) blueprint: Blueprint,
    pub(crate) params: Params,
    pub(crate) pass: u32,
    /// What [`Backend::load`] has returned for it.
    pub(crate) function: usize,
}

/// The bytes of a kernel's `Params`.
pub(crate) type Params = Vec<MaybeUninit<u64>>;

impl Dispatch {
    /// Becomes the launch of each pass in turn.
    pub(crate) fn each_pass(&mut self, mut launch: impl FnMut(&Self) -> Result<()>) -> Result<()> {
        (0..self.blueprint.shape.passes.count).try_for_each(|pass| {
            self.pass = pass;
            // SAFETY: `Params` starts with a `Launch`.
            unsafe { (*self.params.as_mut_ptr().cast::<Launch>()).pass = pass };
            launch(self)
        })
    }

    pub(crate) fn geometry(&self) -> Geometry {
        self.blueprint.shape.geometry_of(self.pass)
    }

    pub(crate) fn set_launch(&mut self, launch: Launch) {
        // SAFETY: `Params` starts with a `Launch`.
        unsafe { self.params.as_mut_ptr().cast::<Launch>().write(launch) }
    }
}

/// What a stream or a graph can be given to do.
pub(crate) enum Step {
    Launch(Dispatch),
    Zero { address: u64, bytes: usize },
    Copy { from: u64, to: u64, bytes: usize },
}

impl Step {
    pub(crate) fn is_empty(&self) -> bool {
        matches!(self, Self::Zero { bytes: 0, .. } | Self::Copy { bytes: 0, .. })
    }
}

/// Memory, streams and launches. Work is enqueued, and runs in the order of its stream.
///
/// Device and host addresses share one space. In the unsafe methods, memory must stay valid until
/// the work is done, and be ordered against all other work that touches it.
pub(crate) trait Backend: Send + Sync {
    fn name(&self) -> &str;

    /// The GPU's number, or `None` for the simulator.
    fn ordinal(&self) -> Option<usize>;

    /// A stream that lasts as long as the back end.
    fn create_stream(&self) -> Result<RawStream>;

    /// Memory that the stream's later work can use, aligned to 256 bytes.
    fn allocate(&self, stream: RawStream, bytes: usize) -> Result<u64>;

    /// Memory that kernels and the host share, for as long as the back end lasts.
    fn allocate_pinned(&self, bytes: usize) -> Result<NonNull<u8>>;

    /// The memory that has been allocated and not freed.
    fn used_bytes(&self) -> Result<u64>;

    unsafe fn free(&self, stream: RawStream, address: u64) -> Result<()>;

    unsafe fn zero(&self, stream: RawStream, address: u64, bytes: usize) -> Result<()>;

    unsafe fn copy(&self, stream: RawStream, from: u64, to: u64, bytes: usize) -> Result<()>;

    /// The back end's name for a kernel. The first call for each is slow, so it is made under no lock.
    fn load(&self, dispatch: &Dispatch) -> Result<usize>;

    /// With `may_overlap`, the kernel can start before the one ahead of it has ended.
    unsafe fn launch(
        &self,
        stream: RawStream,
        dispatch: &Dispatch,
        may_overlap: bool,
    ) -> Result<()>;

    unsafe fn perform(&self, stream: RawStream, step: &Step) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe {
            match *step {
                Step::Launch(ref dispatch) => self.launch(stream, dispatch, false),
                _ if step.is_empty() => Ok(()),
                Step::Zero { address, bytes } => self.zero(stream, address, bytes),
                Step::Copy { from, to, bytes } => self.copy(stream, from, to, bytes),
            }
        }
    }

    /// Prepares steps to be enqueued as one, any number of times.
    fn graph(&self, steps: Vec<Step>) -> Result<Box<dyn Replay>>;

    /// Holds back the later work of `then` until the present work of `first` is done.
    fn order(&self, first: RawStream, then: RawStream) -> Result<()>;

    /// If the stream has passed its last checkpoint, sets a new one at its end and returns true.
    fn renew_checkpoint(&self, stream: RawStream) -> Result<bool>;

    fn synchronize(&self, stream: RawStream) -> Result<()>;

    /// `None` for a device that has no other users.
    fn sharing(&self) -> Option<&dyn Sharing>;
}

/// Questions about what other libraries have on a device. Their streams must be alive.
pub(crate) trait Sharing {
    /// Fails unless the address is in this device's memory.
    fn check_memory(&self, address: u64) -> Result<()>;

    /// Fails unless the stream is in this device's context.
    unsafe fn check_stream(&self, stream: RawStream) -> Result<()>;

    /// The number of the capture that the stream is in, if any.
    unsafe fn capture_of(&self, stream: RawStream) -> Result<Option<u64>>;

    /// Drops `kept` once the graph that the stream is capturing, and all made from it, are gone.
    unsafe fn keep_with_capture(&self, stream: RawStream, kept: Box<dyn Send>) -> Result<()>;
}

/// Prepared steps, which must be dropped before their back end.
pub(crate) trait Replay: Send + Sync {
    unsafe fn launch(&self, stream: RawStream) -> Result<()>;
}
