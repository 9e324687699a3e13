//! Decides when and where each task runs. The ledger does the ordering.

mod on_host;

use smallvec::SmallVec;

pub(super) use self::on_host::HostBody;
use self::on_host::HostTask;
use super::Schedule;
use super::copies::{Copies, Home, Side};
use super::data::{Datum, Use, Uses};
use super::trace::Trace;
use crate::bindings::Bindings;
use crate::context::Allocation;
use crate::error::catch_panic;
use crate::ledger::{Access, Mode, ResultType, TaskName};
use crate::{Device, Error, Recording, Result, Stream};

/// How many independent tasks can overlap.
const STREAMS: usize = 4;
/// The most steps that are kept back, which bounds a scope's memory.
const MAX_GRAPH_STEPS: usize = 512;

pub(super) type Registry = boxcar::Vec<Datum>;

pub(super) struct Scheduler<'env> {
    streams: Vec<Stream>,
    next_stream: usize,
    /// Under [`Schedule::Graph`], the work that has not been launched.
    recording: Option<Recording>,
    host_tasks: Vec<HostTask<'env>>,
    copies: Vec<Copies>,
    tasks: u64,
    /// The first failure that the host has seen since the last wait.
    failure: Option<Error>,
    pub(super) trace: Option<Trace>,
}

impl<'env> Scheduler<'env> {
    pub(super) fn new(device: &Device, schedule: Schedule) -> Result<Self> {
        let count = if schedule == Schedule::Graph { 1 } else { STREAMS };
        let streams = (0..count).map(|_| device.stream()).collect::<Result<Vec<_>>>()?;
        Ok(Self {
            recording: (schedule == Schedule::Graph).then(|| Recording::new(&streams[0])),
            streams,
            next_stream: 0,
            host_tasks: Vec::new(),
            copies: Vec::new(),
            tasks: 0,
            failure: None,
            trace: None,
        })
    }

    /// Returns the index of the new data.
    pub(super) fn register(&mut self, home: Home) -> usize {
        self.copies.push(Copies::new(home));
        self.copies.len() - 1
    }

    /// Numbers a task and has `start` see to it. If that fails, so does all that the task writes.
    #[inline]
    fn submit<T>(
        &mut self,
        data: &Registry,
        (name, side): (&'static str, Side),
        uses: &Uses<'_>,
        start: impl FnOnce(&mut Self, TaskName) -> Result<T>,
    ) -> Result<T> {
        let is_ours =
            |datum: &Datum| data.get(datum.index).is_some_and(|ours| std::ptr::eq(ours, datum));
        if let Some(stranger) = uses.list.iter().find(|it| !is_ours(it.datum)) {
            return Err(Error::WrongScope(stranger.datum.name));
        }
        let task = TaskName { number: self.tasks, name };
        self.tasks += 1;
        if let Some(trace) = &mut self.trace {
            trace.add_task(task, side == Side::Host);
            for Use { datum, mode, .. } in &uses.list {
                trace.add_use(task.number, datum.device.region, *mode, datum.name);
            }
        }
        let started = match &uses.error {
            None => start(self, task),
            Some(error) => Err(Error::clone(error)),
        };
        started.map_err(|error| {
            // Earlier tasks must not see this one's failure.
            self.run_host_tasks(data);
            self.fail(data, task, uses.list.iter().map(|it| (it.datum.index, it.mode)), error)
        })
    }

    #[cold]
    fn fail(
        &mut self,
        data: &Registry,
        task: TaskName,
        uses: impl Iterator<Item = (usize, Mode)>,
        error: Error,
    ) -> Error {
        let failure = task.blame(error);
        for (index, _) in uses.filter(|&(_, mode)| mode != Mode::Read) {
            self.copies[index].spoil(&data[index], &failure);
        }
        self.failure.get_or_insert_with(|| failure.clone());
        failure
    }

    pub(super) fn run_job(
        &mut self,
        data: &Registry,
        name: &'static str,
        bindings: &mut Bindings<'_>,
        result: ResultType,
    ) -> Result<Allocation> {
        let uses = std::mem::take(&mut bindings.uses);
        self.submit(data, (name, Side::Device), &uses, |this, task| {
            let (job, accesses) = bindings.ready_for(&this.streams[0])?;
            job.task = Some(task);
            let arguments = accesses.len();
            let stream = this.acquire(data, &uses, accesses)?;
            let result = match &mut this.recording {
                Some(recording) => recording.add_job(job, accesses, result)?,
                None => this.streams[stream].launch(job, accesses, result)?,
            };
            if let Some(trace) = &mut this.trace {
                let is_named =
                    |access: &Access| uses.list.iter().any(|it| it.datum.holds(access.region));
                for access in accesses[..arguments].iter().filter(|access| !is_named(access)) {
                    trace.add_use(task.number, access.region, access.mode, "");
                }
                trace.add_result(task.number, result.region);
            }
            this.release(stream, &uses).map(|()| result)
        })
    }

    /// `body` may enqueue anything, so under [`Schedule::Graph`] it runs between two graphs.
    pub(super) fn run_closure<T>(
        &mut self,
        data: &Registry,
        name: &'static str,
        uses: &Uses<'_>,
        body: impl FnOnce(&Stream) -> Result<T>,
    ) -> Result<T> {
        self.submit(data, (name, Side::Device), uses, |this, task| {
            let accesses: SmallVec<[Access; 8]> =
                uses.list.iter().flat_map(Use::accesses).collect();
            let index = this.acquire(data, uses, &accesses)?;
            this.launch_graph();
            let stream = &this.streams[index];
            stream.touch(&accesses)?;
            stream.context().ledger().set_task(stream.index(), Some(task));
            let returned = catch_panic(|| body(stream));
            stream.context().ledger().set_task(stream.index(), None);
            // As updates, the writes keep the failure of any job in the closure that made them.
            let as_update = |access: Access| match access.mode {
                Mode::Write => Access { mode: Mode::Update, ..access },
                _ => access,
            };
            stream.touch(&accesses.into_iter().map(as_update).collect::<SmallVec<[_; 8]>>())?;
            let returned = returned??;
            this.release(index, uses).map(|()| returned)
        })
    }

    /// Gets a task's data ready on the device, and picks its stream.
    fn acquire(&mut self, data: &Registry, uses: &Uses<'_>, accesses: &[Access]) -> Result<usize> {
        let awaits_host = |it: &Use<'_>| {
            let queued = self.copies[it.datum.index].queued;
            queued.is_some_and(|queued| (queued, it.mode) != (Mode::Read, Mode::Read))
        };
        if uses.list.iter().any(awaits_host) {
            self.run_host_tasks(data);
        }
        let stream = self.pick_stream(accesses);
        for Use { datum, mode, in_shadow } in &uses.list {
            if *mode != Mode::Write {
                self.copies[datum.index].refresh(datum, Side::Device)?;
            }
            if in_shadow.is_some() {
                self.copy_shadow(stream, datum, false)?;
            }
        }
        Ok(stream)
    }

    /// Notes what a task on the device has written.
    fn release(&mut self, stream: usize, uses: &Uses<'_>) -> Result<()> {
        for Use { datum, in_shadow, .. } in uses.list.iter().filter(|it| it.mode != Mode::Read) {
            self.copies[datum.index].note_write(Side::Device);
            if in_shadow.is_some_and(|mode| mode != Mode::Read) {
                self.copy_shadow(stream, datum, true)?;
            }
        }
        if self.recording.as_ref().is_some_and(|recording| recording.len() >= MAX_GRAPH_STEPS) {
            self.launch_graph();
        }
        Ok(())
    }

    fn copy_shadow(&mut self, stream: usize, datum: &Datum, is_back: bool) -> Result<()> {
        let (step, accesses) = datum.shadow_copy(is_back);
        // SAFETY: the two are different allocations, and only data that can be written has a shadow.
        unsafe {
            match &mut self.recording {
                Some(recording) => recording.add_step(step, &accesses),
                None => self.streams[stream].submit(step, &accesses)?,
            }
        }
        Ok(())
    }

    /// A task stays on the stream of the work that it continues, which costs no event. Any other
    /// takes the next stream in turn.
    fn pick_stream(&mut self, accesses: &[Access]) -> usize {
        let ledger = self.streams[0].context().ledger();
        let ours = |stream| self.streams.iter().position(|ours| ours.index() == stream);
        let continued = ledger.continued_streams(accesses).find_map(ours);
        continued.unwrap_or_else(|| {
            self.next_stream = (self.next_stream + 1) % self.streams.len();
            self.next_stream
        })
    }

    /// A graph that cannot be launched fails all that it would have written.
    fn launch_graph(&mut self) {
        let Some(recording) = self.recording.as_mut().filter(|it| it.len() > 0) else { return };
        let stream = &self.streams[0];
        if let Err(failure) = std::mem::replace(recording, Recording::new(stream)).launch_once() {
            self.failure.get_or_insert(failure);
        }
    }

    pub(super) fn wait(&mut self, data: &Registry) -> Result<()> {
        self.run_host_tasks(data);
        let failures = self.streams.iter().filter_map(|stream| stream.synchronize().err());
        let earliest =
            self.failure.take().into_iter().chain(failures).min_by_key(|failure| match failure {
                Error::Task { number, .. } => Some(*number),
                _ => None,
            });
        earliest.map_or(Ok(()), Err)
    }

    /// Writes back all that has not failed.
    pub(super) fn finish(&mut self, data: &Registry) -> Result<()> {
        let mut finished = self.wait(data);
        for (index, copies) in self.copies.iter_mut().enumerate() {
            finished = finished.and(copies.write_back(&data[index]));
        }
        finished
    }
}
