//! Jobs that are recorded once and replayed.

use std::fmt;
use std::sync::Arc;

use warpfold_kernels::op::Item;

use crate::backend::Replay;
use crate::context::Context;
use crate::job::ReadyJob;
use crate::ledger::{Access, JobRecord, Mode, Scratch};
use crate::{Job, Pending, Result, Stream};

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
struct Holds {
    context: Arc<Context>,
    /// One for each hold on a region.
    accesses: Vec<Access>,
    /// Each job's record, and the end of its accesses.
    jobs: Vec<(JobRecord, usize)>,
}

impl Drop for Holds {
    fn drop(&mut self) {
        let mut ledger = self.context.ledger();
        self.jobs.drain(..).for_each(|(job, _)| ledger.discard(job));
        self.accesses.iter().for_each(|access| ledger.release(access.region));
    }
}

/// Takes the jobs of a [`Graph`]. See [`Stream::record`].
pub struct Recording<'s> {
    stream: &'s Stream,
    jobs: Vec<ReadyJob>,
    holds: Holds,
}

impl Recording<'_> {
    /// Adds a job. Its result is that of the latest replay.
    pub fn run<'a, O: Item>(&mut self, job: impl Into<Job<'a, O>>) -> Result<Pending<O>> {
        let mut job = job.into().ready_for(self.stream)?;
        let mut ledger = self.holds.context.ledger();
        let result = ledger.take_result(self.stream.index(), size_of::<O::Wire>())?;
        ledger.await_replay(&result);
        job.accesses.push(result.clone());
        job.accesses.iter().for_each(|access| ledger.hold(access.region));
        self.holds.accesses.extend(job.accesses.iter().cloned());
        self.jobs.push(job);
        Ok(Pending::new(&self.holds.context, &result))
    }

    fn finish(self) -> Result<Graph> {
        let Self { stream, jobs, mut holds } = self;
        let context = stream.context();
        let mut ledger = context.ledger();
        let words = jobs.iter().map(|job| job.dispatch.blueprint.shape.mailbox_words).max();
        let scratch = ledger.new_scratch(stream.index(), words.unwrap_or(0))?;
        holds.accesses.push(Access { region: scratch.region, addresses: 0..0, mode: Mode::Write });

        let (mut dispatches, mut end) = (Vec::new(), 0);
        for ReadyJob { mut dispatch, accesses, result_parts } in jobs {
            end += accesses.len();
            let result = holds.accesses[end - 1].region;
            holds
                .jobs
                .push((ledger.prepare(&mut dispatch, scratch, result, result_parts, true)?, end));
            dispatches.push(dispatch);
        }
        drop(ledger);
        Ok(Graph { replay: context.backend.capture(dispatches)?, scratch, holds })
    }
}

impl Stream {
    /// Makes a graph of the jobs that `record` adds, and returns it with what `record` returns.
    /// Nothing runs yet.
    pub fn record<T>(
        &self,
        record: impl FnOnce(&mut Recording<'_>) -> Result<T>,
    ) -> Result<(Graph, T)> {
        let holds =
            Holds { context: self.context().clone(), accesses: Vec::new(), jobs: Vec::new() };
        let mut recording = Recording { stream: self, jobs: Vec::new(), holds };
        let returned = record(&mut recording)?;
        Ok((recording.finish()?, returned))
    }

    /// Enqueues a graph's jobs, on any stream of its device.
    ///
    /// If a job fails, it counts as failed in every replay that was in flight with that one. The next
    /// call waits for those, and starts afresh.
    pub fn replay(&self, graph: &Graph) -> Result<()> {
        let Graph { replay, scratch, holds: Holds { context, accesses, jobs } } = graph;
        self.check_device(context)?;
        let scratch_access = &accesses[accesses.len() - 1..];
        let records = || jobs.iter().map(|(job, _)| job);

        // This also keeps other threads from replaying the graph meanwhile.
        let _no_transfer_runs = context.exclude_transfers();
        if records().any(JobRecord::has_failed) {
            context.await_conflicts(&scratch_access[0])?;
            context.ledger().reset_graph(self.index(), *scratch, records())?;
        }
        let mut ledger = context.ledger();
        ledger.order(self.index(), accesses)?;
        // SAFETY: the graph holds all that its jobs touch, and the stream waits for what conflicts.
        unsafe { replay.launch(ledger.raw(self.index())) }?;
        let mut start = 0;
        for (job, end) in jobs {
            ledger.enter(self.index(), &accesses[start..*end], Some(job.clone()));
            start = *end;
        }
        ledger.enter(self.index(), scratch_access, None);
        Ok(())
    }
}

impl fmt::Debug for Graph {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Graph").field("jobs", &self.holds.jobs.len()).finish_non_exhaustive()
    }
}
