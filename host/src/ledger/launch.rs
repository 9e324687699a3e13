//! What a launch needs besides its arguments: a report, and room for its result.

use std::sync::Arc;

use warpfold_kernels::entry::Launch;
use warpfold_kernels::op::MAX_ITEM_BYTES;

use super::report::ReportSlot;
use super::{Access, Ledger, Mode, ReadyJob, Room, Scratch};
use crate::code::Origin;
use crate::{Error, Result};

/// Results of up to this size share one list of spare regions; larger ones share another.
const SMALL_RESULT_BYTES: usize = 64;

/// What an error calls a task.
#[derive(Clone, Copy)]
pub(crate) struct TaskName {
    pub(crate) number: u64,
    pub(crate) name: &'static str,
}

impl TaskName {
    /// An error that already names a task has come from that one.
    pub(crate) fn blame(self, error: Error) -> Error {
        match error {
            Error::Task { .. } => error,
            _ => Error::Task { number: self.number, name: self.name, cause: error.into() },
        }
    }
}

/// How to learn what became of a job.
#[derive(Clone)]
pub(crate) struct JobRecord {
    pub(super) report: Arc<ReportSlot>,
    pub(super) reported_words: usize,
    origin: Option<Origin>,
    task: Option<TaskName>,
    pub(super) result_region: usize,
    /// A graph's report still holds what an earlier replay wrote, so it cannot be polled.
    pub(super) is_replayed: bool,
}

impl JobRecord {
    pub(crate) fn has_failed(&self) -> bool {
        self.report.has_failed()
    }

    pub(super) fn failure(&self) -> Option<Error> {
        let error = self.report.failure(self.origin)?;
        Some(match self.task {
            Some(task) => task.blame(error),
            None => error,
        })
    }
}

impl Ledger {
    /// A region for a result of `bytes` bytes, with one holder, and the access that writes it.
    #[inline]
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

    /// Forgets the failures of a graph's earlier replays, all of which have finished.
    pub(crate) fn reset_graph<'a>(
        &mut self,
        stream: usize,
        scratch: Scratch,
        jobs: impl Iterator<Item = &'a JobRecord>,
    ) -> Result<()> {
        self.lower_abort_flag(stream, scratch)?;
        jobs.for_each(|job| job.report.clear(job.reported_words));
        Ok(())
    }

    /// Completes a kernel's parameter.
    #[inline(always)]
    pub(crate) fn prepare(
        &mut self,
        job: &mut ReadyJob,
        scratch: Scratch,
        is_replayed: bool,
    ) -> Result<JobRecord> {
        let ReadyJob { dispatch, accesses, result_parts, task, .. } = job;
        let result = accesses.last().expect("every job has a result");
        let report = self.reports.take(&*self.backend)?;
        dispatch.set_launch(Launch {
            fingerprint: dispatch.blueprint.fingerprint,
            report: report.as_ptr(),
            scratch: scratch.address as _,
            mailbox_words: scratch.room.mailbox_words,
            workspace_bytes: scratch.room.workspace_bytes,
            pass: 0,
            passes: dispatch.blueprint.shape.passes.count,
            result: result.addresses.start as _,
            result_parts: result_parts.map(|address| address as _),
        });
        Ok(JobRecord {
            report,
            reported_words: dispatch.blueprint.reported_words,
            origin: dispatch.kernel.code.origin,
            task: *task,
            result_region: result.region,
            is_replayed,
        })
    }

    pub(crate) fn discard(&mut self, job: JobRecord) {
        self.reports.give_back(job.report, job.reported_words);
    }

    /// Enqueues a job whose result has been added.
    pub(crate) fn launch(&mut self, stream: usize, job: &mut ReadyJob) -> Result<()> {
        self.order(stream, &job.accesses)?;
        let scratch = match job.scratch {
            Some(callers) => callers,
            None => self.stream_scratch(stream, Room::for_job(&job.dispatch))?,
        };
        job.task = job.task.or(self.timelines[stream].task);
        let record = self.prepare(job, scratch, false)?;
        // SAFETY: a job lists all that it touches, and the stream now waits for all that conflicts.
        let launched = self.enqueue(stream, |backend, raw| unsafe {
            if let Some(callers) = job.scratch {
                backend.perform(raw, &callers.clearing())?;
            }
            job.dispatch.each_pass(|pass| backend.launch(raw, pass, true))
        });
        if let Err(error) = launched {
            self.discard(record);
            return Err(error);
        }
        self.enter(stream, &job.accesses, Some(record));
        Ok(())
    }
}
