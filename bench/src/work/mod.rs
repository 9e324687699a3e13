//! What a cell does at one size, behind one interface for every kind of result.

mod listing;
mod mapping;
mod reduction;

use std::ops::Range;
use std::time::{Duration, Instant};

use anyhow::Result;
use warpfold::kernels::op::Item;
use warpfold::prelude::*;
use warpfold::task::Tasks;
use warpfold::{Graph, Job, Recording};

pub(crate) use self::listing::{Column, Counts, Filling, listing};
pub(crate) use self::mapping::{Writing, mapping};
pub(crate) use self::reduction::reduction;
use crate::data::{Array, Input};

/// Where a reduction leaves its result.
#[derive(Clone, Copy, PartialEq)]
pub enum Place {
    /// In a buffer, as CUB does.
    Device,
    /// With the caller, as Thrust does.
    Host,
}

/// A cell's arrays, in the layout of `Batch` in bench/peer/peer.cuh.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Arrays {
    inputs: [Array; 5],
    output: Array,
    index: u64,
    n: u64,
}

impl Arrays {
    pub(crate) fn new(inputs: &impl Inputs, output: Array, index: u64, n: usize) -> Self {
        let mut arrays = Self { output, index, n: n as u64, ..Self::default() };
        inputs.describe(&mut arrays.inputs);
        arrays
    }

    /// The peer finds a second output in the place of the last input.
    pub(crate) fn with_second_output(mut self, output: Array) -> Self {
        self.inputs[4] = output;
        self
    }

    /// For the limit kernels: the same reads, and `bytes` written as far as the output has room.
    pub(crate) fn writing(self, bytes: u64) -> Self {
        let inputs = self.inputs.map(|input| input.lumped(self.n, u64::MAX));
        Self { inputs, output: self.output.lumped(self.n, bytes), index: 0, n: 1 }
    }

    /// The size of one call's inputs.
    pub fn bytes_read(&self) -> u64 {
        self.n * self.inputs.iter().map(|input| input.width).sum::<u64>()
    }

    /// The size of one call's inputs and output.
    pub fn bytes_moved(&self) -> u64 {
        self.bytes_read() + self.n * self.output.width
    }
}

/// What a job is given to.
pub enum Queue<'a, 'env> {
    /// It runs at once.
    Stream(&'a Stream),
    /// It becomes part of a graph.
    Recording(&'a mut Recording),
    /// It runs as a task.
    Tasks(&'a Tasks<'env>),
}

impl Queue<'_, '_> {
    pub(crate) fn run<O: Item>(self, job: Job<'_, O>) -> warpfold::Result<()> {
        match self {
            Self::Stream(stream) => stream.run(job).map(drop),
            Self::Recording(recording) => recording.run(job).map(drop),
            Self::Tasks(tasks) => tasks.run("cell", job).map(drop),
        }
    }
}

/// A cell at one size. Calls are numbered, and a call's number picks its windows of the arrays.
pub trait Work {
    /// What the peer needs to do the same work.
    fn arrays(&mut self, place: Place) -> Arrays;

    /// What a limit kernel needs to move the same bytes.
    fn traffic(&mut self) -> Arrays {
        self.arrays(Place::Device)
    }

    /// Submits warpfold's job for one call, which leaves its result on the device.
    fn submit(&mut self, queue: Queue, call: u64) -> warpfold::Result<()>;

    /// Makes one call, and waits until the host has its result.
    fn finish(&mut self, stream: &Stream, call: u64) -> Result<()>;

    /// Erases the result of [`CHECKED_CALL`](crate::CHECKED_CALL).
    fn clear(&mut self, stream: &Stream) -> Result<()>;

    /// Compares the result of that call with the reference.
    fn check(&self, place: Place) -> Result<()>;

    /// Makes `calls` without waiting.
    fn enqueue(&mut self, stream: &Stream, calls: Range<u64>) -> Result<()> {
        Ok(calls.into_iter().try_for_each(|call| self.submit(Queue::Stream(stream), call))?)
    }

    /// Makes `calls` as tasks, and gives the time until they are done. The call before them warms up.
    fn time_as_tasks(&mut self, gpu: &Device, calls: Range<u64>) -> Result<Duration> {
        Ok(gpu.tasks(Schedule::Streams, |tasks| {
            self.submit(Queue::Tasks(tasks), calls.start.saturating_sub(1))?;
            tasks.wait()?;
            let start = Instant::now();
            calls.into_iter().try_for_each(|call| self.submit(Queue::Tasks(tasks), call))?;
            tasks.wait().map(|()| start.elapsed())
        })?)
    }

    /// Records `calls` as a graph.
    fn record(&mut self, stream: &Stream, calls: Range<u64>) -> Result<Graph> {
        let (graph, ()) = stream.record(|recording| {
            calls.into_iter().try_for_each(|call| self.submit(Queue::Recording(recording), call))
        })?;
        Ok(graph)
    }
}

/// One [`Input`], or a pair of `Inputs`.
pub(crate) trait Inputs: 'static {
    /// Fills the start of `arrays`, and returns the rest.
    fn describe<'a>(&self, arrays: &'a mut [Array]) -> &'a mut [Array];
}

impl<T: Element> Inputs for Input<T> {
    fn describe<'a>(&self, arrays: &'a mut [Array]) -> &'a mut [Array] {
        arrays[0] = self.array();
        &mut arrays[1..]
    }
}

impl<A: Inputs, B: Inputs> Inputs for (A, B) {
    fn describe<'a>(&self, arrays: &'a mut [Array]) -> &'a mut [Array] {
        self.1.describe(self.0.describe(arrays))
    }
}
