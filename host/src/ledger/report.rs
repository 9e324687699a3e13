//! The pinned memory in which jobs report to the host.

use std::collections::VecDeque;
use std::mem::MaybeUninit;
use std::ptr::NonNull;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use warpfold_kernels::fault::{Failure, Report};
use warpfold_kernels::op::Element;

use crate::code::Origin;
use crate::{Error, Result};

/// A short result, as a job reported it.
#[derive(Clone, Copy)]
pub(crate) struct Reported([u32; Report::RESULT_WORDS]);

impl Reported {
    /// # Safety
    ///
    /// The job's result has the wire `T`.
    pub(crate) unsafe fn read<T: Element>(&self) -> T {
        let mut value = MaybeUninit::<T>::uninit();
        let bytes = size_of::<T>().min(size_of::<Self>());
        // SAFETY: the caller's promise; a result is reported only if it fits.
        unsafe {
            value.as_mut_ptr().cast::<u8>().copy_from_nonoverlapping(self.0.as_ptr().cast(), bytes);
            value.assume_init()
        }
    }
}

/// One report, valid for as long as its back end.
pub(super) struct ReportSlot(NonNull<Report>);

// SAFETY: the fields that a running job may write are accessed atomically.
unsafe impl Send for ReportSlot {}
// SAFETY: as above.
unsafe impl Sync for ReportSlot {}

impl ReportSlot {
    pub(super) fn as_ptr(&self) -> *mut Report {
        self.0.as_ptr()
    }

    fn code(&self) -> &AtomicU64 {
        // SAFETY: an aligned word of the report.
        unsafe { AtomicU64::from_ptr(&raw mut (*self.as_ptr()).code) }
    }

    fn words(&self) -> &[AtomicU64; Report::RESULT_WORDS] {
        // SAFETY: aligned words of the report.
        unsafe { &*(&raw const (*self.as_ptr()).result).cast() }
    }

    /// Undoes the report of a job whose result has `len` words, and dirties no other cache line.
    pub(super) fn clear(&self, len: usize) {
        for word in self.words()[..len].iter().chain(self.has_failed().then(|| self.code())) {
            word.store(0, Ordering::Relaxed);
        }
    }

    pub(super) fn has_failed(&self) -> bool {
        self.code().load(Ordering::Acquire) != 0
    }

    /// The result, if all its `len` words have arrived.
    pub(super) fn result(&self, len: usize) -> Option<Reported> {
        let mut result = Reported([0; Report::RESULT_WORDS]);
        for (to, from) in result.0.iter_mut().zip(&self.words()[..len]) {
            let word = from.load(Ordering::Acquire);
            *to = (word >> 32 != 0).then_some(word as u32)?;
        }
        (len > 0).then_some(result)
    }

    pub(super) fn failure(&self, origin: Option<&Origin>) -> Option<Error> {
        // SAFETY: the code is written after the rest. The copy is volatile since a later replay of a
        // graph may be writing the same failure again.
        let report = self.has_failed().then(|| unsafe { self.as_ptr().read_volatile() })?;
        Some(match report.failure()? {
            Failure::Fault(fault) => fault.into(),
            Failure::Panic { file, line, message } => {
                let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
                let (file, line) = match origin {
                    Some(origin) if file == Origin::GPU_FILE.as_bytes() => {
                        (origin.file.to_owned(), origin.line + line - 1)
                    }
                    _ => (text(file), line),
                };
                Error::Panic { file, line, message: (!message.is_empty()).then(|| text(message)) }
            }
        })
    }
}

/// The reports that no job or graph uses.
#[derive(Default)]
pub(super) struct ReportPool {
    /// All cleared, the longest unused first.
    free: VecDeque<Arc<ReportSlot>>,
    total: usize,
}

impl ReportPool {
    /// A cleared report. If none is free, `pin` gives the memory for more.
    #[inline]
    pub(super) fn take(
        &mut self,
        pin: impl FnOnce(usize) -> Result<NonNull<u8>>,
    ) -> Result<Arc<ReportSlot>> {
        if self.free.is_empty() {
            self.grow(pin)?;
        }
        Ok(self.free.pop_front().expect("the pool has grown"))
    }

    #[cold]
    fn grow(&mut self, pin: impl FnOnce(usize) -> Result<NonNull<u8>>) -> Result<()> {
        // Pinning is slow, so the pool grows in few steps.
        let count = (self.total * 7).clamp(64, 8192);
        let first = pin(count * size_of::<Report>())?.cast::<Report>();
        // SAFETY: inside the allocation, which is aligned to more than a report is.
        unsafe {
            first.write_bytes(0, count);
            self.free.extend((0..count).map(|index| Arc::new(ReportSlot(first.add(index)))));
        }
        self.total += count;
        Ok(())
    }

    /// Takes a report back once its last user is done with it. That user has just read it, so it is
    /// cleared now, and a launch touches no pinned memory.
    pub(super) fn give_back(&mut self, slot: Arc<ReportSlot>, result_words: usize) {
        if Arc::strong_count(&slot) == 1 {
            slot.clear(result_words);
            self.free.push_back(slot);
        }
    }
}
