//! What a launch needs besides its arguments: scratch, a report, and room for its result.

use std::mem::offset_of;
use std::sync::Arc;

use warpfold_kernels::entry::Launch;
use warpfold_kernels::grid;
use warpfold_kernels::op::MAX_ITEM_BYTES;

use super::report::ReportSlot;
use super::{Access, Ledger, Mode};
use crate::backend::Dispatch;
use crate::code::Origin;
use crate::{Error, Result};

/// Results of up to this size share one list of spare regions; larger ones share another.
const SMALL_RESULT_BYTES: usize = 64;
const MIN_MAILBOX_WORDS: u64 = 2048;

/// The scratch of one stream or graph.
#[derive(Clone, Copy)]
pub(crate) struct Scratch {
    pub(crate) region: usize,
    mailbox_words: u64,
    /// Whether the abort flag may name a report that has since gone to another job.
    pub(super) flag_is_stale: bool,
}

impl Scratch {
    fn bytes(self) -> usize {
        size_of::<grid::Scratch>() + self.mailbox_words as usize * size_of::<u64>()
    }
}

/// How to learn what became of a job.
#[derive(Clone)]
pub(crate) struct JobRecord {
    pub(super) report: Arc<ReportSlot>,
    pub(super) reported_words: usize,
    pub(super) origin: Option<Origin>,
    pub(super) result_region: usize,
    /// A graph's report still holds what an earlier replay wrote, so it cannot be polled.
    pub(super) is_replayed: bool,
}

impl JobRecord {
    pub(crate) fn has_failed(&self) -> bool {
        self.report.has_failed()
    }
}

impl Ledger {
    /// A region for a result of `bytes` bytes, with one holder, and the access that writes it.
    pub(crate) fn take_result(&mut self, stream: usize, bytes: usize) -> Result<Access> {
        assert!(bytes <= MAX_ITEM_BYTES, "results are checked against the largest item");
        let class = usize::from(bytes > SMALL_RESULT_BYTES);
        let region = match self.timelines[stream].spare_results[class].pop() {
            Some(region) => {
                self.hold(region);
                region
            }
            None => self.allocate(stream, [SMALL_RESULT_BYTES, MAX_ITEM_BYTES][class])?,
        };
        self.regions[region].size_class = Some(class);
        let address = self.address(region);
        // A result of no size still carries its job's failure.
        Ok(Access { region, addresses: address..address + bytes.max(1) as u64, mode: Mode::Write })
    }

    /// Makes reading a recorded job's result an error until its graph has run.
    pub(crate) fn await_replay(&mut self, result: &Access) {
        self.regions[result.region].spoil(&result.addresses, Error::NotReplayed);
    }

    /// New scratch, which `stream` zeroes.
    pub(crate) fn new_scratch(&mut self, stream: usize, mailbox_words: u64) -> Result<Scratch> {
        let mut scratch = Scratch { region: 0, mailbox_words, flag_is_stale: false };
        scratch.region = self.allocate(stream, scratch.bytes())?;
        // SAFETY: the region is new on this stream.
        unsafe {
            self.backend.zero(self.raw(stream), self.address(scratch.region), scratch.bytes())
        }?;
        Ok(scratch)
    }

    pub(crate) fn scratch_bytes(&self, stream: usize) -> usize {
        self.timelines[stream].scratch.map_or(0, Scratch::bytes)
    }

    /// The stream's own scratch, ready for a job that needs `mailbox_words`.
    fn stream_scratch(&mut self, stream: usize, mailbox_words: u64) -> Result<Scratch> {
        let scratch = match self.timelines[stream].scratch {
            Some(scratch) if scratch.mailbox_words >= mailbox_words => scratch,
            outgrown => {
                let words = mailbox_words.next_power_of_two().max(MIN_MAILBOX_WORDS);
                let scratch = self.new_scratch(stream, words)?;
                if let Some(outgrown) = outgrown {
                    self.release(outgrown.region);
                }
                scratch
            }
        };
        if scratch.flag_is_stale {
            self.lower_abort_flag(stream, scratch)?;
        }
        Ok(*self.timelines[stream].scratch.insert(Scratch { flag_is_stale: false, ..scratch }))
    }

    fn lower_abort_flag(&self, stream: usize, scratch: Scratch) -> Result<()> {
        let flag = self.address(scratch.region) + offset_of!(grid::Scratch, abort_flag) as u64;
        // SAFETY: the flag is in the scratch, which only this stream is using.
        unsafe { self.backend.zero(self.raw(stream), flag, size_of::<u64>()) }
    }

    /// Forgets the failures of a graph's earlier replays, all of which have finished.
    pub(crate) fn reset_graph<'a>(
        &self,
        stream: usize,
        scratch: Scratch,
        jobs: impl Iterator<Item = &'a JobRecord>,
    ) -> Result<()> {
        self.lower_abort_flag(stream, scratch)?;
        jobs.for_each(|job| job.report.clear());
        Ok(())
    }

    /// Completes a kernel's parameter.
    pub(crate) fn prepare(
        &mut self,
        dispatch: &mut Dispatch,
        scratch: Scratch,
        result_region: usize,
        result_parts: [u64; 2],
        is_replayed: bool,
    ) -> Result<JobRecord> {
        let report = self.reports.take(&*self.backend)?;
        dispatch.set_launch(Launch {
            fingerprint: dispatch.blueprint.fingerprint,
            report: report.as_ptr(),
            scratch: self.address(scratch.region) as _,
            mailbox_words: scratch.mailbox_words,
            result: self.address(result_region) as _,
            result_parts: result_parts.map(|address| address as _),
        });
        let (reported_words, origin) =
            (dispatch.blueprint.reported_words, dispatch.kernel.code.origin);
        Ok(JobRecord { report, reported_words, origin, result_region, is_replayed })
    }

    pub(crate) fn discard(&mut self, job: JobRecord) {
        self.reports.give_back(job.report);
    }

    /// Enqueues a job on a stream.
    ///
    /// # Safety
    ///
    /// `accesses` has all that the kernel touches, and ends with its result.
    pub(crate) unsafe fn launch(
        &mut self,
        stream: usize,
        dispatch: &mut Dispatch,
        accesses: &[Access],
        result_parts: [u64; 2],
    ) -> Result<()> {
        self.order(stream, accesses)?;
        let result = accesses.last().expect("every job has a result").region;
        let scratch = self.stream_scratch(stream, dispatch.blueprint.shape.mailbox_words)?;
        let job = self.prepare(dispatch, scratch, result, result_parts, false)?;
        // SAFETY: the caller's promise, and the stream now waits for all that conflicts.
        match unsafe { self.backend.launch(self.raw(stream), dispatch) } {
            Ok(()) => self.enter(stream, accesses, Some(job)),
            Err(error) => {
                self.discard(job);
                return Err(error);
            }
        }
        Ok(())
    }
}
