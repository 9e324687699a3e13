//! What a job leaves for the host: a short result, or why it failed.

use super::Fault;
use crate::arch;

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

const PANIC: u64 = 1;
const TEXT_BYTES: usize = 208;

impl Fault {
    /// Its code and details, which [`Report::failure`] reads back.
    #[inline(always)]
    pub(super) fn encode(self) -> (u64, u64, u64) {
        match self {
            Self::LengthMismatch { left, right } => (2, left, right),
            Self::OutOfRange { index, len } => (3, index, len),
            Self::Overflow => (4, 0, 0),
            Self::Empty => (5, 0, 0),
            Self::PlanMismatch => (6, 0, 0),
            Self::TooShort { needed, len } => (7, needed, len),
            Self::BadOffsets => (8, 0, 0),
            Self::ChangedKey => (9, 0, 0),
            Self::TooLong => (10, 0, 0),
        }
    }
}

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
    /// The caller holds the [`claim`](super::claim) on `report`.
    #[inline(always)]
    pub(super) unsafe fn complete(report: *mut Self, code: u64, details: [u64; 2]) {
        // SAFETY: the caller's promise. The first fence publishes the details with the code; the
        // second puts the code before any result that follows this thread's exit.
        unsafe {
            arch::store_for_host::<_, false>(&raw mut (*report).details, details);
            arch::fence_for_host();
            arch::store_for_host::<_, false>(&raw mut (*report).code, code);
            arch::fence_for_host();
        }
    }

    /// # Safety
    ///
    /// As for [`complete`](Self::complete).
    #[inline(always)]
    pub(super) unsafe fn complete_with_panic(
        report: *mut Self,
        file: &str,
        line: u32,
        message: &str,
    ) {
        let file = file.bytes().skip(file.len().saturating_sub(TEXT_BYTES));
        // SAFETY: the caller's promise.
        unsafe {
            let file_len = write_text(&raw mut (*report).file, file);
            let message_len = write_text(&raw mut (*report).message, message.bytes());
            Self::complete(report, PANIC, [line.into(), file_len | message_len << 32]);
        }
    }
}

/// Writes as much of `text` as fits, and returns that length.
///
/// # Safety
///
/// The caller holds the [`claim`](super::claim) on the report that `to` points into.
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
