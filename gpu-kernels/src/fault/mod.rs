//! How a kernel stops and says why, without the trap that would kill the context.
//!
//! The first thread of a job to fail sets the abort flag, fills in the job's [`Report`] and exits.
//! Later ones just exit, and so does every wait that sees the flag.

mod alarm;
mod report;

pub use self::alarm::Alarm;
use self::alarm::claim;
pub use self::report::{Failure, Report};
use crate::arch;

/// Why a job failed, other than by a panic.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// Two sequences that must be equally long are not.
    LengthMismatch {
        /// The length of the first.
        left: u64,
        /// The length of the second.
        right: u64,
    },
    /// An index lies past the end of a table.
    OutOfRange {
        /// The index, with a negative one in two's complement.
        index: u64,
        /// The length of the table.
        len: u64,
    },
    /// An output is too short for the items that were selected.
    TooShort {
        /// Their number.
        needed: u64,
        /// The length of the output.
        len: u64,
    },
    /// The offsets of segments fall, or pass the end of their items.
    BadOffsets,
    /// A sort's source or key gave different answers for one item.
    ChangedKey,
    /// An exact result does not fit in its type.
    Overflow,
    /// A result of `None` was to be written into a buffer.
    Empty,
    /// The kernel built another plan than the host did.
    PlanMismatch,
    /// The plan has more items than one launch can cover.
    TooLong,
}

impl Fault {
    /// Fails the running job.
    #[inline(always)]
    pub(crate) fn raise(self) -> ! {
        let (code, first, second) = self.encode();
        raise_code(code, first, second)
    }
}

/// Takes scalars, so that the call needs no stack frame.
#[cold]
#[inline(never)]
fn raise_code(code: u64, first: u64, second: u64) -> ! {
    if let Some(report) = claim() {
        // SAFETY: the claim makes this thread the only writer.
        unsafe { Report::complete(report, code, [first, second]) }
    }
    arch::exit()
}

/// The value of a result, or else the failure of the running job.
#[inline(always)]
pub(crate) fn or_raise<T>(result: Result<T, Fault>) -> T {
    match result {
        Ok(value) => value,
        Err(fault) => fault.raise(),
    }
}

/// Fails the running job with a panic, and ends the thread.
///
/// # Safety
///
/// The caller is a thread of a kernel that [`entry::run`](crate::entry::run) started.
#[doc(hidden)]
#[inline(always)]
pub unsafe fn raise_panic(file: &str, line: u32, message: &str) -> ! {
    if let Some(report) = claim() {
        // SAFETY: the claim makes this thread the only writer.
        unsafe { Report::complete_with_panic(report, file, line, message) }
    }
    arch::exit()
}
