//! What a launch needs besides its arguments: a report, and scratch.

use std::sync::Arc;

use warpfold_kernels::entry::Launch;

use super::report::ReportSlot;
use super::{Access, Ledger, Room, Scratch};
use crate::backend::Dispatch;
use crate::code::Origin;
use crate::{Error, Result};

/// A job without its types, borrows and accesses.
#[derive(Clone)]
pub(crate) struct ReadyJob {
    pub(crate) dispatch: Dispatch,
    pub(crate) result_parts: [u64; 2],
    /// The caller's scratch, which is among the job's accesses.
    pub(crate) scratch: Option<Scratch>,
    pub(crate) task: Option<TaskName>,
}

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
    origin: Option<&'static Origin>,
    task: Option<TaskName>,
    pub(super) result_region: usize,
    /// A graph's report still holds what an earlier replay wrote, so it cannot be polled.
    pub(super) is_replayed: bool,
}

impl JobRecord {
    pub(crate) fn has_failed(&self) -> bool {
        self.report.has_failed()
    }

    #[inline]
    pub(super) fn failure(&self) -> Option<Error> {
        if !self.has_failed() {
            return None;
        }
        let error = self.report.failure(self.origin)?;
        Some(match self.task {
            Some(task) => task.blame(error),
            None => error,
        })
    }
}

impl Ledger {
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
        result: &Access,
        scratch: Scratch,
        is_replayed: bool,
    ) -> Result<JobRecord> {
        let ReadyJob { dispatch, result_parts, task, .. } = job;
        let report = self.reports.take(|bytes| {
            self.quota.spend(bytes).and_then(|()| self.backend.allocate_pinned(bytes))
        })?;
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

    /// Enqueues a job. The last of its accesses is its result.
    pub(crate) fn launch(
        &mut self,
        stream: usize,
        job: &mut ReadyJob,
        accesses: &[Access],
    ) -> Result<()> {
        self.order(stream, accesses)?;
        let scratch = match job.scratch {
            Some(callers) => {
                // A step of its own, which the ledger knows of even if the launch is refused.
                self.submit(stream, &[callers.access()], |backend, raw| {
                    // SAFETY: the job may write these bytes.
                    unsafe { backend.perform(raw, &callers.clearing()) }
                })?;
                callers
            }
            None => self.stream_scratch(stream, Room::for_job(&job.dispatch))?,
        };
        job.task = job.task.or(self.timelines[stream].task);
        let result = accesses.last().expect("every job has a result");
        let record = self.prepare(job, result, scratch, false)?;
        // SAFETY: a job lists all that it touches, and the stream now waits for all that conflicts.
        let launched = self.enqueue(stream, |backend, raw| unsafe {
            job.dispatch.each_pass(|pass| backend.launch(raw, pass, true))
        });
        if let Err(error) = launched {
            self.discard(record);
            return Err(error);
        }
        self.enter(stream, accesses, Some(record));
        Ok(())
    }
}
