//! What a device's streams have been given to do, and what each piece of work touches.
//!
//! Each piece says which bytes it reads and writes. From that alone the ledger makes streams wait
//! for each other, frees memory only after its last use, and passes a job's failure on to all that
//! depend on it. It never waits for the device.

mod foreign;
mod history;
mod launch;
mod outcome;
mod probes;
mod region;
mod report;
mod results;
mod scratch;
mod timeline;

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use slab::Slab;
use smallvec::SmallVec;

use self::foreign::Capture;
pub(crate) use self::launch::{JobRecord, ReadyJob, TaskName};
pub(crate) use self::outcome::Poll;
use self::probes::Quota;
use self::region::{Region, Tenure};
use self::report::ReportPool;
pub(crate) use self::report::Reported;
pub(crate) use self::results::ResultType;
pub(crate) use self::scratch::{Room, Scratch};
use self::timeline::{Entry, Timeline};
use crate::backend::{Backend, RawStream};
use crate::{Error, Result};

/// A step of a stream. Steps count from 1.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Mark {
    pub(crate) stream: usize,
    pub(crate) step: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Mode {
    Read,
    /// Replaces the bytes without reading them.
    Write,
    Update,
}

/// Bytes of one allocation that a piece of work touches.
#[derive(Clone)]
pub(crate) struct Access {
    pub(crate) region: usize,
    pub(crate) addresses: Range<u64>,
    pub(crate) mode: Mode,
}

pub(crate) struct Ledger {
    backend: Arc<dyn Backend>,
    timelines: Vec<Timeline>,
    regions: Slab<Region>,
    reports: ReportPool,
    /// The graphs of other libraries that hold work, by the number of their capture.
    captures: HashMap<u64, Capture>,
    quota: Quota,
}

impl Ledger {
    pub(crate) fn new(backend: Arc<dyn Backend>) -> Self {
        Self {
            backend,
            timelines: Vec::new(),
            regions: Slab::new(),
            reports: ReportPool::default(),
            captures: HashMap::new(),
            quota: Quota::default(),
        }
    }

    /// The work that must be done before `access` may begin.
    pub(crate) fn conflicts(&self, access: &Access) -> SmallVec<[Mark; 4]> {
        self.regions[access.region].conflicts(access.mode).collect()
    }

    /// The streams with unfinished work that these accesses carry on from, the best choice first:
    /// where they write, its last user, and where they read, a writer that nothing has followed yet.
    pub(crate) fn continued_streams(&self, accesses: &[Access]) -> impl Iterator<Item = usize> {
        let conflicts = move |writes: bool| {
            let chosen =
                accesses.iter().filter(move |access| (access.mode != Mode::Read) == writes);
            chosen.flat_map(|access| self.regions[access.region].conflicts(access.mode))
        };
        let last_writers = conflicts(false).filter(|&mark| mark == self.end_of(mark.stream));
        conflicts(true)
            .chain(last_writers)
            .filter(|&mark| !self.is_finished(mark))
            .map(|mark| mark.stream)
    }

    /// Enqueues work that is no job, after all that conflicts with it.
    pub(crate) fn submit(
        &mut self,
        stream: usize,
        accesses: &[Access],
        enqueue: impl FnOnce(&dyn Backend, RawStream) -> Result<()>,
    ) -> Result<()> {
        self.order(stream, accesses)?;
        self.enqueue(stream, enqueue)?;
        self.enter(stream, accesses, None);
        Ok(())
    }

    /// Makes a stream wait for all work on other streams that conflicts with `accesses`.
    #[inline]
    pub(crate) fn order(&mut self, stream: usize, accesses: &[Access]) -> Result<()> {
        self.keep_up_with(stream)?;
        for access in accesses {
            let region = &self.regions[access.region];
            if matches!(region.tenure, Tenure::Returned) {
                return Err(Error::LoanEnded);
            }
            let is_elsewhere = |mark: Mark| mark.stream != stream && !self.is_finished(mark);
            if region.conflicts(access.mode).any(is_elsewhere) {
                self.await_others(stream, access)?;
            }
        }
        Ok(())
    }

    #[cold]
    fn await_others(&mut self, stream: usize, access: &Access) -> Result<()> {
        for Mark { stream: other, step } in self.regions[access.region].conflicts(access.mode) {
            let Timeline { raw, submitted, finished, .. } = self.timelines[other];
            let timeline = &mut self.timelines[stream];
            if other == stream || step <= finished {
                continue;
            }
            timeline.awaited.resize(timeline.awaited.len().max(other + 1), 0);
            if step > timeline.awaited[other] {
                self.backend.order(raw, timeline.raw)?;
                timeline.awaited[other] = submitted;
                timeline.hold_back_detour();
            }
        }
        Ok(())
    }

    /// Notes work that has been [ordered](Self::order) and enqueued.
    #[inline(always)]
    pub(crate) fn enter(&mut self, stream: usize, accesses: &[Access], job: Option<JobRecord>) {
        let mark = self.next_step(stream);
        self.timelines[stream].entries.push_back(Entry { step: mark.step, failure: None, job });
        self.link(mark, accesses);
    }

    /// Ties the newest entry to the work that wrote what it reads, and notes its accesses.
    fn link(&mut self, mark: Mark, accesses: &[Access]) {
        for access in accesses.iter().filter(|access| access.mode != Mode::Write) {
            if let Some(failure) = self.captured_failure(access) {
                self.timelines[mark.stream].fail(mark.step, &failure.into());
            }
            let timeline = &mut self.timelines[mark.stream];
            for write in self.regions[access.region].history.writes_to(&access.addresses) {
                match &write.failure {
                    Some(failure) => timeline.fail(mark.step, failure),
                    None => timeline.parents.push_back((mark.step, write.mark)),
                }
            }
        }
        let timelines = &self.timelines;
        let is_settled = |mark: Mark| timelines[mark.stream].has_settled(mark.step);
        for access in accesses {
            self.regions[access.region].note(access, mark, is_settled);
        }
    }
}

impl Drop for Ledger {
    fn drop(&mut self) {
        // No one is left to ask for their outcomes, and settling one would look for its result.
        self.timelines.iter_mut().for_each(|timeline| timeline.entries.clear());
        while let Some((region, _)) = self.regions.iter().next() {
            self.free(region);
        }
    }
}
