//! One thread's jobs. They write side by side, so that one download checks many.

use std::fmt::Debug;

use warpfold::kernels::op::Item;
use warpfold::{Job, Recording, Slice, SliceMut};
use warpfold_tests::prelude::*;

/// Enqueues one or two jobs on this many items, and notes what they must give.
pub(super) type Kind = fn(&mut Batch<'_>, usize) -> Outcome;

/// The most that a job writes beyond the length of its input.
const SLACK: usize = 256;

/// Items that all threads read, on the device and on the host.
pub(super) struct Column<T> {
    pub(super) device: Buffer<T>,
    pub(super) host: Vec<T>,
}

impl<T: Element> Column<T> {
    fn new(gpu: &Device, len: usize, item: impl FnMut() -> T) -> Outcome<Self> {
        let host: Vec<T> = std::iter::repeat_with(item).take(len).collect();
        Ok(Self { device: gpu.upload(&host)?, host })
    }

    /// `len` items, from a random place.
    pub(super) fn pick(&self, len: usize) -> (Slice<'_, T>, &[T]) {
        let start = fastrand::usize(..=self.host.len() - len);
        (self.device.slice(start..start + len), &self.host[start..start + len])
    }
}

pub(super) struct Inputs {
    max_len: usize,
    pub(super) words: Column<u32>,
    pub(super) bytes: Column<u8>,
    pub(super) flags: Column<bool>,
    /// Small whole numbers, whose sums are exact.
    pub(super) floats: Column<f32>,
    /// Small numbers, in runs.
    pub(super) keys: Column<u32>,
    /// These rise from zero, mostly in short steps.
    pub(super) offsets: Column<u32>,
}

impl Inputs {
    pub(super) fn new(gpu: &Device, max_len: usize) -> Outcome<Self> {
        let (len, mut key, mut offset) = (4 * max_len, 0, 0);
        Ok(Self {
            max_len,
            words: Column::new(gpu, len, u32::random)?,
            bytes: Column::new(gpu, len, u8::random)?,
            flags: Column::new(gpu, len, fastrand::bool)?,
            floats: Column::new(gpu, len, || fastrand::i8(-2..=2).into())?,
            keys: Column::new(gpu, len, || {
                key = if fastrand::u8(..16) == 0 { fastrand::u32(..1000) } else { key };
                key
            })?,
            offsets: Column::new(gpu, len, || {
                let next = offset + fastrand::u32(..1 << fastrand::u32(..10));
                std::mem::replace(&mut offset, next)
            })?,
        })
    }
}

/// The outputs of a batch.
pub(super) struct Arena<T> {
    device: Buffer<T>,
    expected: Vec<T>,
    downloaded: Vec<T>,
    /// Each output's job, and its end.
    outputs: Vec<(&'static str, usize)>,
}

impl<T: Sample> Arena<T> {
    fn new(gpu: &Device, len: usize) -> Outcome<Self> {
        // Both are filled, so that all their pages are resident from the start.
        let (mut expected, downloaded) = (vec![T::of(1); len], vec![T::of(1); len]);
        expected.clear();
        Ok(Self { device: gpu.upload(&downloaded)?, expected, downloaded, outputs: Vec::new() })
    }

    /// An output, in which `job` must leave `items`.
    pub(super) fn expect(
        &mut self,
        job: &'static str,
        items: impl IntoIterator<Item = T>,
    ) -> SliceMut<'_, T> {
        let start = self.expected.len();
        self.expected.extend(items);
        self.outputs.push((job, self.expected.len()));
        self.device.slice_mut(start..self.expected.len())
    }

    fn room(&self) -> usize {
        self.device.len() - self.expected.len()
    }

    fn check(&mut self) -> Outcome {
        let (mut start, end) = (0, self.expected.len());
        self.device.slice(..end).copy_to(&mut self.downloaded[..end])?;
        for (job, end) in self.outputs.drain(..) {
            assert_same(&self.downloaded[start..end], &self.expected[start..end], job);
            start = end;
        }
        self.expected.clear();
        Ok(())
    }
}

/// Takes a batch's jobs, for a stream or a graph.
pub(super) struct Queue<'a> {
    pub(super) stream: &'a warpfold::Stream,
    recording: Option<&'a mut Recording>,
    jobs: &'a mut usize,
    checks: Vec<Check>,
}

type Check = Box<dyn FnOnce()>;

impl Queue<'_> {
    pub(super) fn run<'j, O: Item>(&mut self, job: impl Into<Job<'j, O>>) -> Outcome<Pending<O>> {
        *self.jobs += 1;
        Ok(match &mut self.recording {
            Some(recording) => recording.run(job)?,
            None => self.stream.run(job)?,
        })
    }

    /// Notes that a job must give `expected`.
    #[track_caller]
    pub(super) fn expect<O: Item + PartialEq + Debug>(&mut self, result: Pending<O>, expected: O) {
        self.expect_unless_overflow(result, Some(expected));
    }

    /// As [`expect`](Self::expect), where `None` stands for an overflow.
    #[track_caller]
    pub(super) fn expect_unless_overflow<O: Item + PartialEq + Debug>(
        &mut self,
        result: Pending<O>,
        expected: Option<O>,
    ) {
        let job = std::panic::Location::caller();
        self.checks.push(Box::new(move || match result.get() {
            Ok(actual) => assert_eq!(Some(actual), expected, "{job}"),
            Err(Error::Overflow) => assert_eq!(None, expected, "{job}"),
            Err(other) => panic!("{job}: {other}"),
        }));
    }
}

pub(super) struct Batch<'a> {
    pub(super) inputs: &'a Inputs,
    pub(super) queue: Queue<'a>,
    pub(super) first: &'a mut Arena<u32>,
    pub(super) second: &'a mut Arena<u32>,
    pub(super) wide: &'a mut Arena<u64>,
}

pub(super) struct Worker<'a> {
    pub(super) jobs: usize,
    inputs: &'a Inputs,
    stream: warpfold::Stream,
    arenas: (Arena<u32>, Arena<u32>, Arena<u64>),
}

impl<'a> Worker<'a> {
    pub(super) fn new(gpu: &Device, inputs: &'a Inputs) -> Outcome<Self> {
        let len = 3 * inputs.max_len;
        let arenas = (Arena::new(gpu, len)?, Arena::new(gpu, len)?, Arena::new(gpu, len)?);
        Ok(Self { jobs: 0, inputs, stream: gpu.inner().stream()?, arenas })
    }

    /// Enqueues as many of the jobs as there is room for, and then checks them.
    pub(super) fn check_batch(
        &mut self,
        as_graph: bool,
        kinds: impl IntoIterator<Item = (Kind, usize)>,
    ) -> Outcome {
        let Self { jobs, inputs, stream, arenas: (first, second, wide) } = self;
        let fill = |recording: Option<&mut Recording>| -> Outcome<Vec<Check>> {
            let queue = Queue { stream, recording, jobs, checks: Vec::new() };
            let mut batch = Batch { inputs, queue, first, second, wide };
            for (kind, len) in kinds {
                if batch.first.room().min(batch.second.room()).min(batch.wide.room()) >= len + SLACK
                {
                    kind(&mut batch, len)?;
                }
            }
            Ok(batch.queue.checks)
        };
        let checks = if as_graph {
            let (graph, checks) = stream.record(|recording| Ok(fill(Some(recording))))?;
            stream.replay(&graph)?;
            checks?
        } else {
            fill(None)?
        };
        checks.into_iter().for_each(|check| check());
        first.check().and(second.check()).and(wide.check())?;
        match stream.synchronize() {
            Err(Error::Overflow) => Ok(()),
            other => Ok(other?),
        }
    }
}
