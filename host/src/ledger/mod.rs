//! What a device's streams have been given to do, and what each piece of work touches.
//!
//! Each piece says which bytes it reads and writes. From that alone the ledger makes streams wait
//! for each other, frees memory only after its last use, and passes a job's failure on to all that
//! depend on it. It never waits for the device.

mod history;
mod launch;
mod outcome;
mod region;
mod report;

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use slab::Slab;
use smallvec::SmallVec;

pub(crate) use self::launch::{JobRecord, Scratch};
pub(crate) use self::outcome::Poll;
use self::region::Region;
use self::report::ReportPool;
pub(crate) use self::report::Reported;
use crate::backend::{Backend, RawStream};
use crate::{Error, Result};

/// The steps between two looks at how far a stream has come, which keep its records short.
const CHECKPOINT_STEPS: u64 = 256;

/// A step of a stream. Steps count from 1.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Mark {
    pub(crate) stream: usize,
    pub(crate) step: u64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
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

/// A piece of work whose outcome the host does not know yet.
struct Entry {
    step: u64,
    /// The work that wrote what it reads.
    parents: SmallVec<[Mark; 4]>,
    /// A failure that it has inherited.
    failure: Option<Arc<Error>>,
    job: Option<JobRecord>,
}

/// The state of one stream.
struct Timeline {
    raw: RawStream,
    submitted: u64,
    /// The last step that the host knows to be done.
    finished: u64,
    checkpoint: u64,
    /// For each other stream, the last of its steps that this one has been made to wait for.
    awaited: Vec<u64>,
    entries: VecDeque<Entry>,
    /// The first failure since the last `synchronize`.
    failure: Option<Arc<Error>>,
    scratch: Option<Scratch>,
    /// Regions for results, small and large, that no one holds.
    spare_results: [Vec<usize>; 2],
    /// Whether no `Stream` holds it.
    idle: bool,
}

pub(crate) struct Ledger {
    backend: Arc<dyn Backend>,
    timelines: Vec<Timeline>,
    regions: Slab<Region>,
    reports: ReportPool,
}

impl Ledger {
    pub(crate) fn new(backend: Arc<dyn Backend>) -> Self {
        Self {
            backend,
            timelines: Vec::new(),
            regions: Slab::new(),
            reports: ReportPool::default(),
        }
    }

    /// A stream that no one holds. One that was closed is used again once its work is known done.
    pub(crate) fn open_stream(&mut self) -> Result<usize> {
        for stream in 0..self.timelines.len() {
            if self.timelines[stream].idle {
                self.pass_checkpoint(stream)?;
                let timeline = &mut self.timelines[stream];
                if timeline.entries.is_empty() {
                    (timeline.idle, timeline.failure) = (false, None);
                    return Ok(stream);
                }
            }
        }
        self.timelines.push(Timeline {
            raw: self.backend.create_stream()?,
            submitted: 0,
            finished: 0,
            checkpoint: 0,
            awaited: Vec::new(),
            entries: VecDeque::new(),
            failure: None,
            scratch: None,
            spare_results: Default::default(),
            idle: false,
        });
        Ok(self.timelines.len() - 1)
    }

    pub(crate) fn close_stream(&mut self, stream: usize) {
        self.timelines[stream].idle = true;
    }

    pub(crate) fn raw(&self, stream: usize) -> RawStream {
        self.timelines[stream].raw
    }

    /// The last step that a stream has been given.
    pub(crate) fn end_of(&self, stream: usize) -> Mark {
        Mark { stream, step: self.timelines[stream].submitted }
    }

    pub(crate) fn is_finished(&self, mark: Mark) -> bool {
        mark.step <= self.timelines[mark.stream].finished
    }

    /// The work that must be done before `access` may begin.
    pub(crate) fn conflicts(&self, access: &Access) -> SmallVec<[Mark; 4]> {
        self.regions[access.region].conflicts(access.mode).collect()
    }

    /// Enqueues work that is no job, after all that conflicts with it.
    pub(crate) fn submit(
        &mut self,
        stream: usize,
        accesses: &[Access],
        enqueue: impl FnOnce(RawStream) -> Result<()>,
    ) -> Result<()> {
        self.order(stream, accesses)?;
        enqueue(self.raw(stream))?;
        self.enter(stream, accesses, None);
        Ok(())
    }

    /// Makes a stream wait for all work on other streams that conflicts with `accesses`.
    pub(crate) fn order(&mut self, stream: usize, accesses: &[Access]) -> Result<()> {
        let timeline = &self.timelines[stream];
        if timeline.submitted - timeline.checkpoint >= CHECKPOINT_STEPS {
            self.pass_checkpoint(stream)?;
        }
        for access in accesses {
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
                }
            }
        }
        Ok(())
    }

    /// Notes work that has been [ordered](Self::order) and enqueued.
    pub(crate) fn enter(&mut self, stream: usize, accesses: &[Access], job: Option<JobRecord>) {
        let mark = self.next_step(stream);
        let mut entry = Entry { step: mark.step, parents: SmallVec::new(), failure: None, job };
        for access in accesses.iter().filter(|access| access.mode != Mode::Write) {
            for write in self.regions[access.region].history.writes_to(&access.addresses) {
                match &write.failure {
                    Some(failure) => _ = entry.failure.get_or_insert_with(|| failure.clone()),
                    None => entry.parents.push(write.mark),
                }
            }
        }
        for access in accesses {
            let timelines = &self.timelines;
            let is_settled = |mark: Mark| timelines[mark.stream].has_settled(mark.step);
            self.regions[access.region].note(access, mark, is_settled);
        }
        self.timelines[stream].entries.push_back(entry);
    }

    fn next_step(&mut self, stream: usize) -> Mark {
        self.timelines[stream].submitted += 1;
        self.end_of(stream)
    }

    fn pass_checkpoint(&mut self, stream: usize) -> Result<()> {
        let timeline = &mut self.timelines[stream];
        if self.backend.renew_checkpoint(timeline.raw)? {
            let step = std::mem::replace(&mut timeline.checkpoint, timeline.submitted);
            self.finish(Mark { stream, step });
        }
        Ok(())
    }
}

impl Timeline {
    /// Whether a step's failure, if it had one, has been passed on.
    fn has_settled(&self, step: u64) -> bool {
        self.entries.front().is_none_or(|entry| entry.step > step)
    }
}

impl Drop for Ledger {
    fn drop(&mut self) {
        while let Some((region, _)) = self.regions.iter().next() {
            self.free(region);
        }
    }
}
