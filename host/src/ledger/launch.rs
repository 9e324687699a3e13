//! What a launch needs besides its arguments: scratch, a report, and room for its result.

use std::mem::offset_of;
use std::sync::Arc;

use smallvec::SmallVec;
use warpfold_kernels::entry::Launch;
use warpfold_kernels::grid;
use warpfold_kernels::op::MAX_ITEM_BYTES;

use super::report::ReportSlot;
use super::{Access, Ledger, Mode};
use crate::backend::{Dispatch, Step};
use crate::code::Origin;
use crate::{Error, Result};

/// Results of up to this size share one list of spare regions; larger ones share another.
const SMALL_RESULT_BYTES: usize = 64;
const MIN_MAILBOX_WORDS: u64 = 2048;

/// The size of some scratch.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct Room {
    mailbox_words: u64,
    workspace_bytes: u64,
}

impl Room {
    pub(crate) fn for_job(dispatch: &Dispatch) -> Self {
        let shape = dispatch.blueprint.shape;
        // That keeps the workspace, which follows the mailbox, as aligned as the scratch.
        let mailbox_words =
            shape.mailbox_words.next_multiple_of(align_of::<grid::Scratch>() as u64 / 8);
        Self { mailbox_words, workspace_bytes: shape.passes.workspace_bytes }
    }

    /// Room for either.
    pub(crate) fn or(self, other: Self) -> Self {
        Self {
            mailbox_words: self.mailbox_words.max(other.mailbox_words),
            workspace_bytes: self.workspace_bytes.max(other.workspace_bytes),
        }
    }

    /// The bytes that must start zeroed.
    fn cleared_bytes(self) -> usize {
        size_of::<grid::Scratch>() + self.mailbox_words as usize * size_of::<u64>()
    }

    fn bytes(self) -> usize {
        self.cleared_bytes() + self.workspace_bytes as usize
    }

    /// What the caller must give, at any alignment.
    pub(crate) fn unaligned_bytes(self) -> usize {
        self.bytes() + align_of::<grid::Scratch>() - 1
    }
}

/// The scratch of one stream or graph, or the caller's for one job.
#[derive(Clone, Copy)]
pub(crate) struct Scratch {
    pub(crate) region: usize,
    address: u64,
    room: Room,
    /// Whether the abort flag may name a report that has since gone to another job.
    pub(super) flag_is_stale: bool,
}

impl Scratch {
    /// Scratch in the caller's memory.
    pub(crate) fn within(memory: &Access, room: Room) -> Result<Self> {
        let given = (memory.addresses.end - memory.addresses.start) as usize;
        let needed = room.unaligned_bytes();
        if given < needed {
            return Err(Error::ScratchTooSmall { needed, given });
        }
        let address = memory.addresses.start.next_multiple_of(align_of::<grid::Scratch>() as u64);
        Ok(Self { region: memory.region, address, room, flag_is_stale: false })
    }

    /// The step that makes it ready, whatever it holds.
    pub(crate) fn clearing(self) -> Step {
        Step::Zero { address: self.address, bytes: self.room.cleared_bytes() }
    }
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

/// A job that has passed all checks on the host.
pub(crate) struct ReadyJob {
    pub(crate) dispatch: Dispatch,
    /// All that the kernel touches. Its result is added last.
    pub(crate) accesses: SmallVec<[Access; 8]>,
    pub(crate) result_parts: [u64; 2],
    /// The caller's scratch, which is among the accesses.
    pub(crate) scratch: Option<Scratch>,
    pub(crate) task: Option<TaskName>,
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

    /// New scratch, which `stream` zeroes.
    pub(crate) fn new_scratch(&mut self, stream: usize, room: Room) -> Result<Scratch> {
        let region = self.allocate(stream, room.bytes())?;
        let scratch = Scratch { region, address: self.address(region), room, flag_is_stale: false };
        // SAFETY: the region is new on this stream.
        unsafe { self.backend.perform(self.raw(stream), &scratch.clearing()) }?;
        Ok(scratch)
    }

    pub(crate) fn scratch_bytes(&self, stream: usize) -> usize {
        self.timelines[stream].scratch.map_or(0, |scratch| scratch.room.bytes())
    }

    /// The stream's own scratch, ready for a job that needs `room`.
    fn stream_scratch(&mut self, stream: usize, room: Room) -> Result<Scratch> {
        let scratch = match self.timelines[stream].scratch {
            Some(scratch) if scratch.room.or(room) == scratch.room => scratch,
            outgrown => {
                let mailbox_words = room.mailbox_words.next_power_of_two().max(MIN_MAILBOX_WORDS);
                let room = Room { mailbox_words, ..room }.or(outgrown.map_or(room, |old| old.room));
                let scratch = self.new_scratch(stream, room)?;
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

    fn lower_abort_flag(&mut self, stream: usize, scratch: Scratch) -> Result<()> {
        let flag = scratch.address + offset_of!(grid::Scratch, abort_flag) as u64;
        let raw = self.raw_for_setup(stream);
        // SAFETY: the flag is in the scratch, which only this stream is using.
        unsafe { self.backend.zero(raw, flag, size_of::<u64>()) }
    }

    /// Forgets the failures of a graph's earlier replays, all of which have finished.
    pub(crate) fn reset_graph<'a>(
        &mut self,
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
        self.reports.give_back(job.report);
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
            job.dispatch.passes().try_for_each(|pass| backend.launch(raw, &pass, true))
        });
        match launched {
            Ok(()) => self.enter(stream, &job.accesses, Some(record)),
            Err(_) => self.discard(record),
        }
        launched
    }
}
