//! The simulated device: memory, and streams of deferred work.

use std::collections::VecDeque;
use std::ptr::NonNull;

use fastrand::Rng;

use crate::memory::Memory;
use crate::shadow::Kind;
use crate::{Config, Error, Launch, Work, grid};

/// A stream of one [`Machine`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct StreamId(usize);

impl From<usize> for StreamId {
    fn from(index: usize) -> Self {
        Self(index)
    }
}

impl From<StreamId> for usize {
    fn from(stream: StreamId) -> Self {
        stream.0
    }
}

/// A point in a stream, reached when all the work before it has run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Event {
    stream: StreamId,
    steps: usize,
}

enum Step {
    Run(Work),
    Wait(Event),
}

#[derive(Default)]
struct Stream {
    pending: VecDeque<Step>,
    steps_done: usize,
}

/// A simulated device. Its addresses are host pointers, valid until they are freed or it drops.
pub struct Machine {
    config: Config,
    outlives_aborts: bool,
    rng: Rng,
    memory: Memory,
    streams: Vec<Stream>,
    fault: Option<Error>,
}

impl Machine {
    /// A machine with no allocations and no streams.
    pub fn new(config: Config) -> Self {
        let rng = Rng::with_seed(config.seed);
        Self {
            config,
            outlives_aborts: false,
            rng,
            memory: Memory::default(),
            streams: Vec::new(),
            fault: None,
        }
    }

    /// Lets a block go on after one of its lanes has [aborted](crate::lane::abort), as it does on a GPU.
    /// Barriers and collectives stop waiting for that lane, and the others get poison in place of what
    /// it would have given them. Races are then no errors for the rest of the launch; all else still is.
    ///
    /// # Safety
    ///
    /// The kernels tolerate poison wherever they expect a value from another lane.
    pub unsafe fn outlive_aborts(&mut self) {
        self.outlives_aborts = true;
    }

    /// Allocates poisoned memory, aligned to 256 bytes, or returns `None` if there is no room. Work can
    /// read only the bytes that work has written.
    pub fn allocate(&mut self, bytes: usize) -> Option<NonNull<u8>> {
        if let Some(limit) = self.config.memory_limit
            && self.used_bytes().checked_add(bytes)? > limit
        {
            return None;
        }
        self.memory.allocate(bytes)
    }

    /// The memory that counts towards the limit. As in a stream-ordered pool, an allocation stops
    /// counting once its [`Work::Free`] is enqueued.
    pub fn used_bytes(&self) -> usize {
        self.memory.live_bytes().saturating_sub(self.bytes_being_freed())
    }

    /// The fault that has ended the machine, if one has.
    pub fn check(&self) -> Result<(), Error> {
        self.fault.clone().map_or(Ok(()), Err)
    }

    /// Adds a stream.
    pub fn create_stream(&mut self) -> StreamId {
        self.streams.push(Stream::default());
        StreamId(self.streams.len() - 1)
    }

    /// Appends work to a stream. Nothing runs before someone waits.
    ///
    /// # Safety
    ///
    /// Any later wait on this machine, on any thread, may run the work. Until then, host memory
    /// that it names must stay valid, and nothing outside the machine may use what it writes or
    /// write what it reads. A kernel must tolerate being stopped at any call into
    /// [`lane`](crate::lane) without its destructors running, as on a GPU.
    pub unsafe fn enqueue(&mut self, stream: StreamId, work: Work) {
        self.streams[stream.0].pending.push_back(Step::Run(work));
    }

    /// Marks the present end of a stream.
    pub fn record(&mut self, stream: StreamId) -> Event {
        let Stream { pending, steps_done } = &self.streams[stream.0];
        Event { stream, steps: steps_done + pending.len() }
    }

    /// Holds back a stream's later work until `event` is reached.
    pub fn wait(&mut self, stream: StreamId, event: Event) {
        self.streams[stream.0].pending.push_back(Step::Wait(event));
    }

    /// Tells whether `event` is reached. If it was not, one pending step runs first, so polling
    /// gets there in the end.
    pub fn query(&mut self, event: Event) -> Result<bool, Error> {
        if self.fault.is_none() && !self.is_reached(event) {
            // This one stays if the step unwinds.
            self.fault = Some(Error::Interrupted);
            self.fault = self.step().err();
        }
        self.check().map(|()| self.is_reached(event))
    }

    /// Runs the streams, in a seeded interleaving, until `event` is reached.
    pub fn synchronize(&mut self, event: Event) -> Result<(), Error> {
        while !self.query(event)? {}
        Ok(())
    }

    /// Runs one launch on a new stream and waits for it.
    ///
    /// # Safety
    ///
    /// As for [`enqueue`](Self::enqueue).
    pub unsafe fn run(&mut self, launch: Launch) -> Result<(), Error> {
        let stream = self.create_stream();
        // SAFETY: the caller's promise.
        unsafe { self.enqueue(stream, Work::Launch(launch)) };
        let done = self.record(stream);
        self.synchronize(done)
    }

    fn bytes_being_freed(&self) -> usize {
        let steps = self.streams.iter().flat_map(|stream| &stream.pending);
        let freed = steps.map(|step| match step {
            Step::Run(Work::Free(start)) => self.memory.size_of(*start),
            _ => 0,
        });
        freed.sum()
    }

    fn is_reached(&self, event: Event) -> bool {
        self.streams[event.stream.0].steps_done >= event.steps
    }

    fn step(&mut self) -> Result<(), Error> {
        let can_step = |&index: &usize| match self.streams[index].pending.front() {
            Some(Step::Wait(event)) => self.is_reached(*event),
            step => step.is_some(),
        };
        let ready: Vec<usize> = (0..self.streams.len()).filter(can_step).collect();
        let index = self.rng.choice(ready).expect("events name earlier work, so waits never cycle");
        let stream = &mut self.streams[index];
        stream.steps_done += 1;
        match stream.pending.pop_front() {
            Some(Step::Run(work)) => self.execute(work),
            _ => Ok(()),
        }
    }

    fn execute(&mut self, work: Work) -> Result<(), Error> {
        let check = |what: &str, kind, at: *const u8, bytes: usize| {
            let checked = self.memory.find(at.addr(), bytes).and_then(|found| {
                found.map_or(Ok(()), |(allocation, offsets)| allocation.access(offsets, kind))
            });
            checked.map_err(|error| error.about(format_args!("{what} {bytes} bytes")))
        };
        match work {
            Work::Launch(launch) => grid::run(
                &launch,
                (&self.config, self.outlives_aborts),
                &self.memory,
                &mut self.rng,
            )?,
            Work::Free(start) => self.memory.free(start)?,
            Work::Fill { bytes: 0, .. } | Work::Copy { bytes: 0, .. } => {}
            Work::Fill { to, byte, bytes } => {
                check("a fill writes", Kind::Write, to, bytes)?;
                // SAFETY: checked above if it is the machine's, else promised to `enqueue`.
                unsafe { to.write_bytes(byte, bytes) }
            }
            Work::Copy { from, to, bytes } => {
                check("a copy reads", Kind::Read, from, bytes)?;
                check("a copy writes", Kind::Write, to, bytes)?;
                // SAFETY: as for a fill.
                unsafe { from.copy_to(to, bytes) }
            }
        }
        Ok(())
    }
}
