//! Jobs that are recorded once and replayed.

use std::fmt;
use std::sync::Arc;

use warpfold_kernels::op::{Element, Item};

use crate::backend::{Replay, Step};
use crate::context::{Allocation, Context};
use crate::ledger::{Access, JobRecord, Mode, ReadyJob, ResultType, Room, Scratch};
use crate::{Error, Job, Pending, Result, Slice, SliceMut, Stream};

/// A sequence of jobs that [`Stream::replay`] enqueues as one CUDA graph.
///
/// It keeps its buffers alive without borrowing them, so they can be given new contents between
/// replays. Lengths and plain values stay as they were recorded.
///
/// ```
/// use warpfold::prelude::*;
///
/// let gpu = Device::simulated();
/// let mut x = gpu.zeros::<i32>(3)?;
/// let (graph, sum) = gpu.record(|recording| recording.run(ops::sum(&x)))?;
/// for (values, expected) in [([1, 2, 3], 6), ([4, 5, 6], 15)] {
///     x.copy_from(&values)?;
///     gpu.replay(&graph)?;
///     assert_eq!(sum.get()?, expected);
/// }
/// # Ok::<(), warpfold::Error>(())
/// ```
pub struct Graph {
    // Before `holds`, which keeps the back end alive.
    replay: Box<dyn Replay>,
    scratch: Scratch,
    holds: Holds,
}

/// What a graph keeps from going to other jobs.
pub(crate) struct Holds {
    pub(crate) context: Arc<Context>,
    /// One for each hold on a region. The last is the graph's scratch.
    pub(crate) accesses: Vec<Access>,
    /// The record of each piece of work that is a job, and the end of each one's accesses.
    work: Vec<(Option<JobRecord>, usize)>,
}

impl Holds {
    /// Each piece of work, with its accesses.
    pub(crate) fn work(&self) -> impl Iterator<Item = (&[Access], Option<JobRecord>)> {
        self.work.iter().scan(0, |start, (job, end)| {
            Some((&self.accesses[std::mem::replace(start, *end)..*end], job.clone()))
        })
    }

    fn add(&mut self, accesses: &[Access]) {
        let mut ledger = self.context.ledger();
        accesses.iter().for_each(|access| ledger.hold(access.region));
        self.accesses.extend_from_slice(accesses);
        self.work.push((None, self.accesses.len()));
    }
}

impl Drop for Holds {
    fn drop(&mut self) {
        self.work
            .drain(..)
            .filter_map(|(job, _)| job)
            .for_each(|job| self.context.ledger().discard(job));
        self.accesses.iter().for_each(|access| self.context.release(access.region));
    }
}

enum Work {
    Job(ReadyJob),
    Step(Step),
}

/// Takes the jobs of a [`Graph`]. See [`Stream::record`].
pub struct Recording {
    stream: Stream,
    work: Vec<Work>,
    holds: Holds,
}

impl Recording {
    pub(crate) fn new(stream: &Stream) -> Self {
        let holds =
            Holds { context: stream.context().clone(), accesses: Vec::new(), work: Vec::new() };
        Self { stream: stream.clone(), work: Vec::new(), holds }
    }

    pub(crate) fn len(&self) -> usize {
        self.work.len()
    }

    /// Adds a job. Its result is that of the latest replay.
    pub fn run<'a, O: Item>(&mut self, job: impl Into<Job<'a, O>>) -> Result<Pending<O>> {
        let mut job = job.into();
        let (job, accesses) = job.bindings.ready_for(&self.stream)?;
        self.add_job(job, accesses, ResultType::of::<O>()).map(Pending::new)
    }

    /// Adds a copy between two buffers or slices of equal length.
    pub fn copy<'a, T: Element>(
        &mut self,
        from: impl Into<Slice<'a, T>>,
        to: impl Into<SliceMut<'a, T>>,
    ) -> Result<()> {
        let (step, accesses) = self.stream.copy_step(from.into(), to.into())?;
        // SAFETY: the borrows keep the two apart.
        unsafe { self.add_step(step, &accesses) };
        Ok(())
    }

    /// As [`Stream::launch`].
    pub(crate) fn add_job(
        &mut self,
        job: &ReadyJob,
        accesses: &mut Vec<Access>,
        result: ResultType,
    ) -> Result<Allocation> {
        let result = self.holds.context.ledger().take_result(self.stream.index(), result)?;
        self.holds.context.ledger().spoil(&result, Error::NotReplayed);
        accesses.push(result.clone());
        self.holds.add(accesses);
        self.work.push(Work::Job(job.clone()));
        Ok(Allocation::of_result(&self.holds.context, &result))
    }

    /// # Safety
    ///
    /// As for [`Stream::submit`].
    pub(crate) unsafe fn add_step(&mut self, step: Step, accesses: &[Access]) {
        self.holds.add(accesses);
        self.work.push(Work::Step(step));
    }

    /// Gives the jobs their scratch and their reports.
    pub(crate) fn into_steps(self) -> Result<(Vec<Step>, Scratch, Holds)> {
        let Self { stream, work, mut holds } = self;
        let rooms = work.iter().filter_map(|work| match work {
            Work::Job(job) if job.scratch.is_none() => Some(Room::for_job(&job.dispatch)),
            _ => None,
        });
        let mut ledger = stream.context().ledger();
        let scratch = ledger.new_scratch(stream.index(), rooms.fold(Room::default(), Room::or))?;
        holds.accesses.push(scratch.access());

        let mut steps = Vec::with_capacity(work.len());
        for (work, (record, end)) in work.into_iter().zip(&mut holds.work) {
            match work {
                Work::Step(step) => steps.push(step),
                Work::Job(mut job) => {
                    steps.extend(job.scratch.map(Scratch::clearing));
                    let scratch = job.scratch.unwrap_or(scratch);
                    let result = &holds.accesses[*end - 1];
                    *record = Some(ledger.prepare(&mut job, result, scratch, true)?);
                    job.dispatch.each_pass(|pass| {
                        steps.push(Step::Launch(pass.clone()));
                        Ok(())
                    })?;
                }
            }
        }
        Ok((steps, scratch, holds))
    }

    /// Replays the graph and drops it. If that fails, so does all that it would have written.
    pub(crate) fn launch_once(self) -> Result<()> {
        let mut outputs = Self::new(&self.stream).holds;
        let writes = self.holds.accesses.iter().filter(|access| access.mode != Mode::Read);
        outputs.add(&writes.cloned().collect::<Vec<_>>());
        let stream = self.stream.clone();
        self.finish().and_then(|graph| stream.replay(&graph)).inspect_err(|failure| {
            let mut ledger = outputs.context.ledger();
            outputs.accesses.iter().for_each(|write| ledger.spoil(write, failure.clone()));
        })
    }

    fn finish(self) -> Result<Graph> {
        let (steps, scratch, holds) = self.into_steps()?;
        Ok(Graph { replay: holds.context.backend.graph(steps)?, scratch, holds })
    }
}

impl Stream {
    /// Makes a graph of the jobs that `record` adds, and returns it with what `record` returns.
    /// Nothing runs yet.
    pub fn record<T>(
        &self,
        record: impl FnOnce(&mut Recording) -> Result<T>,
    ) -> Result<(Graph, T)> {
        let mut recording = Recording::new(self);
        let returned = record(&mut recording)?;
        Ok((recording.finish()?, returned))
    }

    /// Enqueues a graph's jobs, on any stream of its device.
    ///
    /// If a job fails, it counts as failed in every replay that was in flight with that one. The next
    /// call waits for those, and starts afresh.
    pub fn replay(&self, graph: &Graph) -> Result<()> {
        let Graph { replay, scratch, holds: holds @ Holds { context, accesses, work } } = graph;
        self.check_device(context)?;
        self.refuse_capture()?;
        let scratch_access = &accesses[accesses.len() - 1..];
        let records = || work.iter().filter_map(|(job, _)| job.as_ref());

        // This also keeps other threads from replaying the graph meanwhile.
        let _no_transfer_runs = context.exclude_transfers();
        if records().any(JobRecord::has_failed) {
            context.await_conflicts(&scratch_access[0])?;
            context.ledger().reset_graph(self.index(), *scratch, records())?;
        }
        let mut ledger = context.ledger();
        ledger.order(self.index(), accesses)?;
        // SAFETY: the graph holds all that its jobs touch, and the stream waits for what conflicts.
        ledger.enqueue(self.index(), |_, raw| unsafe { replay.launch(raw) })?;
        holds.work().for_each(|(accesses, job)| ledger.enter(self.index(), accesses, job));
        ledger.enter(self.index(), scratch_access, None);
        Ok(())
    }
}

impl fmt::Debug for Graph {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Graph").field("steps", &self.holds.work.len()).finish_non_exhaustive()
    }
}
