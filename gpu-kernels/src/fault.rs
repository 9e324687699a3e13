//! How a kernel stops and says why, without the trap that would kill the context.
//!
//! The first thread of a job to fail sets the abort flag, fills in the job's [`Report`] and exits.
//! Later ones just exit, and so does every wait that sees the flag.

use crate::arch::{self, AtomicWord};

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

const PANIC: u64 = 1;

impl Fault {
    /// Fails the running job.
    #[inline(always)]
    pub(crate) fn raise(self) -> ! {
        let (code, first, second) = match self {
            Self::LengthMismatch { left, right } => (2, left, right),
            Self::OutOfRange { index, len } => (3, index, len),
            Self::Overflow => (4, 0, 0),
            Self::Empty => (5, 0, 0),
            Self::PlanMismatch => (6, 0, 0),
            Self::TooShort { needed, len } => (7, needed, len),
            Self::BadOffsets => (8, 0, 0),
            Self::ChangedKey => (9, 0, 0),
            Self::TooLong => (10, 0, 0),
        };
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

/// What a failed job left in its [`Report`].
#[derive(Clone, Copy, Debug)]
#[doc(hidden)]
pub enum Failure<'a> {
    /// A panic. The texts are UTF-8, but may be cut in the middle of a character.
    Panic {
        /// The end of the source file's path.
        file: &'a [u8],
        /// The line, from 1.
        line: u32,
        /// The start of the message. A GPU leaves none.
        message: &'a [u8],
    },
    /// Anything else.
    Fault(Fault),
}

const TEXT_BYTES: usize = 208;

/// What one job tells the host, in memory that the host can poll. It starts zeroed.
#[repr(C, align(64))]
#[doc(hidden)]
pub struct Report {
    /// A short result: four bytes in the low half of each word, and non-zero in the high half.
    pub result: [u64; Self::RESULT_WORDS],
    /// Non-zero once the rest describes a failure.
    pub code: u64,
    details: [u64; 2],
    file: [u8; TEXT_BYTES],
    message: [u8; TEXT_BYTES],
}

impl Report {
    /// The most words of a result that a report holds.
    pub const RESULT_WORDS: usize = 8;

    /// The failure, if the job has recorded one.
    pub fn failure(&self) -> Option<Failure<'_>> {
        let [first, second] = self.details;
        Some(Failure::Fault(match self.code {
            0 => return None,
            PANIC => {
                return Some(Failure::Panic {
                    file: &self.file[..second as u32 as usize],
                    line: first as u32,
                    message: &self.message[..(second >> 32) as usize],
                });
            }
            2 => Fault::LengthMismatch { left: first, right: second },
            3 => Fault::OutOfRange { index: first, len: second },
            4 => Fault::Overflow,
            5 => Fault::Empty,
            6 => Fault::PlanMismatch,
            7 => Fault::TooShort { needed: first, len: second },
            8 => Fault::BadOffsets,
            9 => Fault::ChangedKey,
            _ => Fault::TooLong,
        }))
    }

    /// # Safety
    ///
    /// The caller holds the [`claim`] on `report`.
    #[inline(always)]
    unsafe fn complete(report: *mut Self, code: u64, details: [u64; 2]) {
        // SAFETY: the caller's promise. The first fence publishes the details with the code; the
        // second puts the code before any result that follows this thread's exit.
        unsafe {
            arch::store_for_host::<_, false>(&raw mut (*report).details, details);
            arch::fence_for_host();
            arch::store_for_host::<_, false>(&raw mut (*report).code, code);
            arch::fence_for_host();
        }
    }
}

/// Where the running job reports a failure.
#[derive(Clone, Copy)]
#[repr(C)]
#[doc(hidden)]
pub struct Alarm {
    /// The job's report.
    pub report: *mut Report,
    /// A word of device memory, shared by a stream's jobs: the report of the last to fail.
    pub abort_flag: *mut u64,
}

impl Alarm {
    /// The shared memory that [`install`](Self::install) takes, at the start.
    pub(crate) const SHARED_BYTES: u32 = 32 * size_of::<Self>() as u32;

    /// A panic handler has no arguments, so it finds the alarm in shared memory. Each warp has a
    /// copy, which spares a barrier.
    #[inline(always)]
    fn address(thread: u32) -> u32 {
        arch::shared_base() + thread / 32 * size_of::<Self>() as u32
    }

    /// # Safety
    ///
    /// The whole warp calls this, with its index in the block, before anything that can fail. The pointers are valid for the job.
    #[inline(always)]
    pub(crate) unsafe fn install(self, thread: u32) {
        // SAFETY: the caller's promise; each warp has its own slot.
        unsafe {
            if thread.is_multiple_of(32) {
                arch::store_shared::<_, true>(Self::address(thread), self);
            }
            arch::sync_warp(u32::MAX);
        }
    }

    /// Polls until messages from blocks that have started arrive. Exits if the job fails first.
    #[inline(always)]
    pub(crate) fn wait_for<T>(self, mut poll: impl FnMut() -> Option<T>) -> T {
        /// The abort flag is one address that all waiting blocks share, so they read it seldom.
        const POLLS_BETWEEN_ABORT_CHECKS: u32 = 64;
        let mut polls = 0u32;
        loop {
            arch::keep_loop_rolled();
            if let Some(value) = poll() {
                return value;
            }
            polls = polls.wrapping_add(1);
            if polls.is_multiple_of(POLLS_BETWEEN_ABORT_CHECKS) {
                self.exit_if_raised();
            }
            arch::pause();
        }
    }

    /// Exits if another thread has failed the job.
    #[inline(always)]
    pub(crate) fn exit_if_raised(self) {
        // SAFETY: the flag is accessed only atomically.
        if unsafe { u64::atomic_load(self.abort_flag) } == self.report as u64 {
            arch::exit();
        }
    }
}

/// Sets the abort flag, and gives the report to the first thread of the job to do so.
#[inline(always)]
fn claim() -> Option<*mut Report> {
    // SAFETY: every kernel installs its alarm first, and the flag is accessed only atomically.
    unsafe {
        let alarm = arch::load_shared::<Alarm, true>(Alarm::address(arch::thread_index()));
        let job = alarm.report as u64;
        (u64::atomic_swap(alarm.abort_flag, job) != job).then_some(alarm.report)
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
        let file = file.bytes().skip(file.len().saturating_sub(TEXT_BYTES));
        // SAFETY: the claim makes this thread the only writer.
        unsafe {
            let file_len = write_text(&raw mut (*report).file, file);
            let message_len = write_text(&raw mut (*report).message, message.bytes());
            Report::complete(report, PANIC, [line.into(), file_len | message_len << 32]);
        }
    }
    arch::exit()
}

/// Writes as much of `text` as fits, and returns that length.
///
/// # Safety
///
/// The caller holds the [`claim`] on the report that `to` points into.
#[inline(always)]
unsafe fn write_text(to: *mut [u8; TEXT_BYTES], text: impl Iterator<Item = u8>) -> u64 {
    let mut len = 0;
    for byte in text.take(TEXT_BYTES) {
        arch::keep_loop_rolled();
        // SAFETY: the caller's promise; `take` bounds the index.
        unsafe { arch::store_for_host::<_, false>(to.cast::<u8>().add(len), byte) }
        len += 1;
    }
    len as u64
}
