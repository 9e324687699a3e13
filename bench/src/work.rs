//! What a cell does at one size, behind one interface for reductions and for array outputs.

use std::ops::Range;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use rayon::prelude::*;
use warpfold::kernels::op::Item;
use warpfold::prelude::*;
use warpfold::task::Tasks;
use warpfold::{Graph, Job, Recording, Slice};

use crate::data::{Array, Data, Input, Output, PIECE};
use crate::reference::BLOCK;
use crate::sample::Sample;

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

/// A reduction's result as an index, which is zero if it has none, and a value.
pub(crate) trait Outcome: Item {
    type Value: Sample;
    const HAS_INDEX: bool = false;

    fn parts(self) -> Option<(u64, Self::Value)>;

    fn write<'a>(
        job: Job<'a, Self>,
        to: &'a mut (Buffer<u64>, Buffer<Self::Value>),
    ) -> Job<'a, Self>;
}

impl<T: Sample> Outcome for T {
    type Value = T;

    fn parts(self) -> Option<(u64, T)> {
        Some((0, self))
    }

    fn write<'a>(job: Job<'a, Self>, to: &'a mut (Buffer<u64>, Buffer<T>)) -> Job<'a, Self> {
        job.write_to(&mut to.1)
    }
}

impl<T: Sample> Outcome for Option<T> {
    type Value = T;

    fn parts(self) -> Option<(u64, T)> {
        Some((0, self?))
    }

    fn write<'a>(job: Job<'a, Self>, to: &'a mut (Buffer<u64>, Buffer<T>)) -> Job<'a, Self> {
        job.write_to(&mut to.1)
    }
}

impl<T: Sample> Outcome for Option<(u64, T)> {
    type Value = T;
    const HAS_INDEX: bool = true;

    fn parts(self) -> Self {
        self
    }

    fn write<'a>(job: Job<'a, Self>, to: &'a mut (Buffer<u64>, Buffer<T>)) -> Job<'a, Self> {
        job.write_to((&mut to.0, &mut to.1))
    }
}

struct Reduction<I, O: Outcome> {
    n: usize,
    inputs: I,
    job: fn(&I, u64) -> Job<'_, O>,
    expected: (u64, O::Value),
    on_device: (Buffer<u64>, Buffer<O::Value>),
    on_host: (u64, O::Value),
}

/// Work whose `job` gives one value, which is `expected` for the checked call.
pub(crate) fn reduction<I: Inputs, O: Outcome>(
    data: &Data,
    inputs: I,
    job: fn(&I, u64) -> Job<'_, O>,
    expected: O,
) -> Result<Box<dyn Work>> {
    Ok(Box::new(Reduction {
        n: data.n,
        inputs,
        job,
        expected: expected.parts().context("the reference has no result")?,
        on_device: (data.stream.zeros(1)?, data.stream.zeros(1)?),
        on_host: (0, Sample::ZERO),
    }))
}

impl<I: Inputs, O: Outcome> Work for Reduction<I, O> {
    fn arrays(&mut self, place: Place) -> Arrays {
        let (index, value) = match place {
            Place::Device => (self.on_device.0.as_device_ptr(), self.on_device.1.as_device_ptr()),
            Place::Host => (&raw mut self.on_host.0 as u64, &raw mut self.on_host.1 as u64),
        };
        Arrays::new(&self.inputs, Array::single(value), index, self.n)
    }

    fn submit(&mut self, queue: Queue, call: u64) -> warpfold::Result<()> {
        queue.run(O::write((self.job)(&self.inputs, call), &mut self.on_device))
    }

    fn finish(&mut self, stream: &Stream, call: u64) -> Result<()> {
        let outcome = stream.run((self.job)(&self.inputs, call))?.get()?;
        self.on_host = outcome.parts().context("no result")?;
        Ok(())
    }

    fn clear(&mut self, _: &Stream) -> Result<()> {
        // A narrow sum can wrap to zero.
        let zero = O::Value::ZERO;
        let wrong = if zero.matches(self.expected.1) { Sample::random(1) } else { zero };
        self.on_host = (if O::HAS_INDEX { u64::MAX } else { 0 }, wrong);
        self.on_device.0.copy_from(&[self.on_host.0])?;
        Ok(self.on_device.1.copy_from(&[self.on_host.1])?)
    }

    fn check(&self, place: Place) -> Result<()> {
        let expected = self.expected;
        let found = match place {
            Place::Device => (self.on_device.0.to_vec()?[0], self.on_device.1.to_vec()?[0]),
            // Thrust's `max_element` gives no value.
            Place::Host if O::HAS_INDEX => (self.on_host.0, expected.1),
            Place::Host => self.on_host,
        };
        let is_right = found.0 == expected.0 && found.1.matches(expected.1);
        ensure!(is_right, "(index, value) is {found:?}, and should be {expected:?}");
        Ok(())
    }
}

/// Makes the job of one call from the inputs `I` and an output.
pub(crate) type Writing<I, T> = for<'a> fn(&'a I, &'a mut Output<T>, u64) -> Job<'a, ()>;

struct Mapping<I, T: Sample, E> {
    n: usize,
    inputs: I,
    output: Output<T>,
    job: Writing<I, T>,
    expected: E,
}

/// Work whose `job` writes an array. `expected(i)` yields the checked call's from index `i` on.
pub(crate) fn mapping<I: Inputs, T: Sample, Items: Iterator<Item = T>>(
    data: &Data,
    inputs: I,
    job: Writing<I, T>,
    expected: impl Fn(usize) -> Items + Sync + 'static,
) -> Result<Box<dyn Work>> {
    Ok(Box::new(Mapping { n: data.n, inputs, output: data.output()?, job, expected }))
}

impl<I: Inputs, T: Sample, Items, E> Work for Mapping<I, T, E>
where
    Items: Iterator<Item = T>,
    E: Fn(usize) -> Items + Sync,
{
    fn arrays(&mut self, _: Place) -> Arrays {
        Arrays::new(&self.inputs, self.output.array(), 0, self.n)
    }

    fn submit(&mut self, queue: Queue, call: u64) -> warpfold::Result<()> {
        queue.run((self.job)(&self.inputs, &mut self.output, call))
    }

    fn finish(&mut self, stream: &Stream, call: u64) -> Result<()> {
        Ok(stream.run((self.job)(&self.inputs, &mut self.output, call))?.get()?)
    }

    fn clear(&mut self, stream: &Stream) -> Result<()> {
        self.output.clear(stream)
    }

    fn check(&self, _: Place) -> Result<()> {
        compare(self.output.checked(), &self.expected)
    }
}

/// Passes if `found` has the items that `expected(i)` yields from index `i` on.
pub(crate) fn compare<T: Sample, Items: Iterator<Item = T>>(
    found: Slice<T>,
    expected: impl Fn(usize) -> Items + Sync,
) -> Result<()> {
    let mut piece = Vec::new();
    for start in (0..found.len()).step_by(PIECE) {
        piece.resize(PIECE.min(found.len() - start), T::ZERO);
        found.slice(start..start + piece.len()).copy_to(&mut piece)?;
        let mismatch = piece.par_chunks(BLOCK).enumerate().find_map_first(|(block, found)| {
            let start = start + block * BLOCK;
            let mut pairs = (start..).zip(found.iter().zip(expected(start)));
            pairs.find(|&(_, (found, expected))| !found.matches(expected))
        });
        if let Some((i, (found, expected))) = mismatch {
            bail!("item {i} is {found:?}, and should be {expected:?}");
        }
    }
    Ok(())
}
