//! What can go wrong.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use warpfold_kernels::fault::Fault;
use warpfold_kernels::grid::Geometry;

/// The result of a call that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong, on the host or in a job.
///
/// A job's failure is returned by every `get`, `to_vec` and `synchronize` that depends on it. The
/// job's outputs are then unspecified until they are overwritten; all else stays usable.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// There is no such GPU.
    #[error(
        "there is no CUDA device {ordinal} ({count} found): check `nvidia-smi` and \
         CUDA_VISIBLE_DEVICES, or use `Device::simulated()`"
    )]
    NoDevice {
        /// The device that was asked for.
        ordinal: usize,
        /// The number of devices.
        count: usize,
    },
    /// The driver is older than CUDA 12.0.
    #[error("the NVIDIA driver supports CUDA {major}.{minor}: install one for 12.0 (525) or later")]
    DriverTooOld {
        /// The first number of its CUDA version.
        major: i32,
        /// The second.
        minor: i32,
    },
    /// The GPU is older than Turing.
    #[error("{name} has compute capability {major}.{minor}: use a GPU with 7.5 (Turing) or later")]
    DeviceTooOld {
        /// The GPU's name.
        name: String,
        /// The first number of its compute capability.
        major: i32,
        /// The second.
        minor: i32,
    },
    /// The embedded PTX was built from other source than this program.
    #[error("the built-in kernels are older than their source: run `cargo xtask build-ptx`")]
    StaleKernels,
    /// The device has too little free memory.
    #[error("the device has no room for {bytes} bytes: drop buffers, or work in smaller pieces")]
    OutOfMemory {
        /// The size that was asked for.
        bytes: u128,
    },
    /// Two sequences that must be equally long are not.
    #[error("lengths differ, {left} and {right}: slice the longer one to match")]
    LengthMismatch {
        /// The length of the first.
        left: u64,
        /// The length of the second.
        right: u64,
    },
    /// A gather, a scatter or an atomic update has an index past the end of its buffer.
    #[error("index {} is out of range for a buffer of {len} elements", *index as i64)]
    OutOfRange {
        /// The index, with a negative one in two's complement.
        index: u64,
        /// The length of the buffer.
        len: u64,
    },
    /// An output is too short for the items that were selected. None was written past its end.
    #[error("{needed} items were selected, and the output has room for {len}")]
    TooShort {
        /// Their number.
        needed: u64,
        /// The length of the output.
        len: u64,
    },
    /// The offsets of segments fall, or pass the end of their items.
    #[error("the offsets of segments must not fall, be negative, or pass the number of items")]
    BadOffsets,
    /// A sort's source or key gave different answers for one item.
    #[error("a sort reads each item and its key more than once, and they must not change")]
    ChangedKey,
    /// An exact sum or product does not fit in its type.
    #[error("an exact result does not fit in its type: widen the items, or use a `wrapping` form")]
    Overflow,
    /// A result of `None` was to be written into a buffer.
    #[error("the input is empty, so there is no result to write")]
    Empty,
    /// A source has more items than one launch can cover.
    #[error("the source has more items than one job can cover: split it")]
    TooLong,
    /// A `#[gpu]` function built another plan on the device than on the host.
    #[error("a `#[gpu]` function must build the same plan on the device as on the host")]
    PlanMismatch,
    /// No GPU can launch a `#[kernel]` with this geometry.
    #[error(
        "cannot launch {:?} blocks of {:?} threads: a block has 1 to 1,024 threads, at most 64 along \
         z, and a grid at most 2^31 - 1 blocks along x and 65,535 along y and z",
        .0.grid, .0.block
    )]
    Geometry(Geometry),
    /// A `#[kernel]` needs more shared memory than the GPU has.
    #[error("a block needs {bytes} bytes of shared memory, and this GPU has {limit}")]
    SharedMemory {
        /// What its parameters take.
        bytes: u32,
        /// The most that a block can have.
        limit: u32,
    },
    /// A closure or the body of a `#[gpu]` function panicked.
    #[error("a job panicked at {file}:{line}{}", message.as_ref().map_or(String::new(), |text| format!(": {text}")))]
    Panic {
        /// The source file.
        file: String,
        /// The line, from 1.
        line: u32,
        /// What the panic said. A GPU does not keep it; the simulator does.
        message: Option<String>,
    },
    /// A buffer, result or graph belongs to another [`Device`](crate::Device).
    #[error("an argument belongs to another `Device`: copy it through the host")]
    WrongDevice,
    /// The result of a recorded job was used before its graph ran.
    #[error("the result comes from a graph that has not been replayed yet")]
    NotReplayed,
    /// The memory given to [`Job::with_scratch`](crate::Job::with_scratch) is too small.
    #[error("the job needs {needed} bytes of scratch and was given {given}: ask `scratch_bytes`")]
    ScratchTooSmall {
        /// What the job needs.
        needed: usize,
        /// What it was given.
        given: usize,
    },
    /// A task failed.
    #[error("task {number} `{name}` failed: {cause}")]
    Task {
        /// Its place among the tasks of its scope, from 0.
        number: u64,
        /// The name that it was given.
        name: &'static str,
        /// What went wrong in it.
        cause: Box<Error>,
    },
    /// Two arguments of one task write the same logical data.
    #[error("`{0}` is written through two arguments of one task: pass it once, or use two tasks")]
    WrittenTwice(&'static str),
    /// Logical data was used other than through the [`Tasks`](crate::task::Tasks) that made it.
    #[error("`{0}` is logical data: only the `Tasks` that registered it can use it")]
    WrongScope(&'static str),
    /// Another library's memory, stream or tensor cannot be used as it is.
    #[error("{0}")]
    Foreign(String),
    /// A graph uses memory that was lent to warpfold, and has been given back.
    #[error("the graph uses memory whose loan has ended: replay it inside `with_loans`")]
    LoanEnded,
    /// A stream that is being captured was asked for what cannot be captured.
    #[error("the stream is being captured: end the capture before `synchronize` or `replay`")]
    Capturing,
    /// What a task's closure returned. See [`Error::other`].
    #[error(transparent)]
    Other(Arc<dyn std::error::Error + Send + Sync>),
    /// The CUDA driver refused a call.
    #[error("{call} failed with CUDA error {code}: {message}")]
    Driver {
        /// The driver's function.
        call: &'static str,
        /// Its `CUresult`.
        code: u32,
        /// The driver's description.
        message: String,
    },
    /// The simulator found what would hang a GPU or be undefined there. The device is then dead.
    #[cfg(feature = "sim")]
    #[error(transparent)]
    Simulator(#[from] warpfold_sim::Error),
}

impl Error {
    /// Wraps a message or an error of the caller's own, to fail a task with.
    pub fn other(error: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> Self {
        Self::Other(error.into().into())
    }
}

impl From<Fault> for Error {
    fn from(fault: Fault) -> Self {
        match fault {
            Fault::LengthMismatch { left, right } => Self::LengthMismatch { left, right },
            Fault::OutOfRange { index, len } => Self::OutOfRange { index, len },
            Fault::TooShort { needed, len } => Self::TooShort { needed, len },
            Fault::BadOffsets => Self::BadOffsets,
            Fault::ChangedKey => Self::ChangedKey,
            Fault::Overflow => Self::Overflow,
            Fault::Empty => Self::Empty,
            Fault::PlanMismatch => Self::PlanMismatch,
            Fault::TooLong => Self::TooLong,
        }
    }
}

/// Runs the user's code, and turns its panic into an error.
#[inline]
pub(crate) fn catch_panic<T>(code: impl FnOnce() -> T) -> Result<T> {
    warpfold_sim::catch_panic(code).map_err(|at| Error::Panic {
        file: at.file,
        line: at.line,
        message: Some(at.message),
    })
}

/// Ignores poisoning: destructors need these locks while a panic unwinds.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

#[inline]
pub(crate) fn check_lengths(left: usize, right: usize) -> Result<()> {
    if left != right {
        return Err(Error::LengthMismatch { left: left as u64, right: right as u64 });
    }
    Ok(())
}
