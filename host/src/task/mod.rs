//! Tasks on logical data: say what each one reads and writes, and the order and the copies follow.
//!
//! ```
//! use warpfold::prelude::*;
//!
//! let (items, mut sums) = ([1, 2, 3], [0; 3]);
//! Device::simulated().tasks(Schedule::Streams, |tasks| {
//!     let (items, sums) = (tasks.slice("items", &items)?, tasks.slice_mut("sums", &mut sums)?);
//!     tasks.run("scan", ops::prefix_sum(items, sums))?;
//!     tasks.on_host("reverse", sums.update(), |sums| Ok(sums.reverse()))
//! })?;
//! assert_eq!(sums, [6, 3, 1]);
//! # Ok::<(), warpfold::Error>(())
//! ```
//!
//! The slices stay borrowed until the scope has written them back:
//!
//! ```compile_fail,E0506
//! # use warpfold::prelude::*;
//! let mut x = [1, 2, 3];
//! Device::simulated().tasks(Schedule::Streams, |tasks| {
//!     std::mem::forget(tasks.slice_mut("x", &mut x));
//!     x[0] = 0;
//!     Ok(())
//! });
//! ```
//!
//! So one that ends sooner is refused:
//!
//! ```compile_fail,E0597
//! # use warpfold::prelude::*;
//! Device::simulated().tasks(Schedule::Streams, |tasks| {
//!     let mut x = [1, 2, 3];
//!     tasks.slice_mut("x", &mut x).map(drop)
//! });
//! ```
//!
//! A task cannot submit tasks:
//!
//! ```compile_fail,E0521
//! # use warpfold::prelude::*;
//! Device::simulated().tasks(Schedule::Streams, |tasks| {
//!     tasks.on_stream("outer", (), move |_, ()| tasks.wait())
//! });
//! ```
//!
//! Nor can it keep the slices that it was given:
//!
//! ```compile_fail,E0521
//! # use warpfold::prelude::*;
//! let (x, mut kept) = ([1, 2, 3], &[0][..]);
//! Device::simulated().tasks(Schedule::Streams, |tasks| {
//!     tasks.on_host("keep", tasks.slice("x", &x)?, |x| Ok(kept = x))
//! });
//! ```

mod copies;
mod data;
mod needs;
mod scheduler;
mod trace;

use std::marker::PhantomData;
use std::sync::{Mutex, MutexGuard, OnceLock};

use warpfold_kernels::op::{Element, Item};

use self::copies::Home;
use self::data::Datum;
pub(crate) use self::data::Uses;
pub use self::data::{Data, DataMut, Written};
use self::needs::HostSlices;
pub use self::needs::Needs;
use self::scheduler::{HostBody, Registry, Scheduler};
use crate::error::lock;
use crate::ledger::ResultType;
use crate::{Device, Job, Pending, Result, Slice, SliceMut, Stream};

/// How tasks reach the device. The results are the same.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Schedule {
    /// Each is enqueued at once, on one of a few streams, so that independent ones overlap.
    #[default]
    Streams,
    /// Jobs are gathered into a CUDA graph, which is launched when a closure or a wait needs them.
    Graph,
}

/// Takes tasks and their data, from any thread. See [`Device::tasks`].
///
/// The outcome is that of running the tasks one by one, in the order in which they were submitted.
pub struct Tasks<'env> {
    device: &'env Device,
    scheduler: Mutex<Scheduler<'env>>,
    data: Registry,
}

impl Device {
    /// Runs `body`, waits for the tasks that it submits, and writes their results back.
    ///
    /// If a task fails, its error is returned. No host task that depends on it runs, and data that
    /// depends on it is not written back; all other data is. If `body` panics, nothing is.
    pub fn tasks<'env, T>(
        &'env self,
        schedule: Schedule,
        body: impl FnOnce(&Tasks<'env>) -> Result<T>,
    ) -> Result<T> {
        let scheduler = Mutex::new(Scheduler::new(self, schedule)?);
        let tasks = Tasks { device: self, scheduler, data: Registry::new() };
        let returned = body(&tasks);
        let finished = tasks.scheduler().finish(&tasks.data);
        returned.and_then(|returned| finished.map(|()| returned))
    }
}

impl<'env> Tasks<'env> {
    fn scheduler(&self) -> MutexGuard<'_, Scheduler<'env>> {
        lock(&self.scheduler)
    }

    fn register<T: Element>(
        &self,
        name: &'static str,
        on_device: Slice<'_, T>,
        home: Home,
    ) -> Result<Data<'_, T>> {
        self.device.check_device(on_device.context())?;
        let (len, bytes, device) = (on_device.len(), on_device.bytes(), on_device.hold());
        // The lock keeps the two lists in step.
        let mut scheduler = self.scheduler();
        let index = scheduler.register(home);
        self.data.push(Datum { index, name, len, bytes, device, shadow: OnceLock::new() });
        Ok(Data { datum: &self.data[index], elements: PhantomData })
    }

    /// Registers a host slice that tasks read. It is uploaded when the first needs it on the device.
    pub fn slice<T: Element>(&self, name: &'static str, values: &'env [T]) -> Result<Data<'_, T>> {
        let home = Home::Slice(values.as_ptr().cast_mut().cast());
        self.register(name, self.device.zeros(values.len())?.slice(..), home)
    }

    /// Registers a host slice that tasks can write. It has their results when the scope ends.
    pub fn slice_mut<T: Element>(
        &self,
        name: &'static str,
        values: &'env mut [T],
    ) -> Result<DataMut<'_, T>> {
        let on_device = self.device.zeros(values.len())?;
        self.register(name, on_device.slice(..), Home::Slice(values.as_mut_ptr().cast()))
            .map(DataMut)
    }

    /// Registers a buffer, or part of one, that tasks read in place.
    pub fn buffer<T: Element>(
        &self,
        name: &'static str,
        buffer: impl Into<Slice<'env, T>>,
    ) -> Result<Data<'_, T>> {
        self.register(name, buffer.into(), Home::Buffer)
    }

    /// Registers a buffer, or part of one, that tasks can write in place.
    pub fn buffer_mut<T: Element>(
        &self,
        name: &'static str,
        buffer: impl Into<SliceMut<'env, T>>,
    ) -> Result<DataMut<'_, T>> {
        self.register(name, buffer.into().into_slice(), Home::Buffer).map(DataMut)
    }

    /// New data, all zero bytes, that ends with the scope.
    pub fn zeros<T: Element>(&self, name: &'static str, len: usize) -> Result<DataMut<'_, T>> {
        self.register(name, self.device.zeros(len)?.slice(..), Home::Nowhere).map(DataMut)
    }

    /// Submits a job or a `#[kernel]`, whose arguments say what it reads and writes.
    ///
    /// Its result can be an argument of later jobs at once. The host can `get` it after a
    /// [`wait`](Self::wait), or after the scope.
    pub fn run<'a, O: Item>(
        &self,
        name: &'static str,
        job: impl Into<Job<'a, O>>,
    ) -> Result<Pending<O>> {
        let (mut job, result) = (job.into(), ResultType::of::<O>());
        self.scheduler().run_job(&self.data, name, &mut job.bindings, result).map(Pending::new)
    }

    /// Calls `body` at once, with a stream and with the data that it `needs` on the device. Whatever
    /// it enqueues there, through warpfold or through [`Stream::as_raw`], is the task.
    pub fn on_stream<'t, N: Needs<'t>, T>(
        &'t self,
        name: &'static str,
        needs: N,
        body: impl for<'a> FnOnce(&Stream, N::OnDevice<'a>) -> Result<T> + 'env,
    ) -> Result<T> {
        let mut uses = Uses::default();
        // SAFETY: the scheduler checks `uses`, and is locked while `body` runs.
        let slices = unsafe { needs.on_device(&mut uses) };
        self.scheduler().run_closure(&self.data, name, &uses, |stream| body(stream, slices))
    }

    /// Submits a closure that gets the data that it `needs` as host slices. An error or a panic fails
    /// the task.
    ///
    /// Host tasks run in order, on a thread that is submitting or waiting: at the latest when another
    /// task depends on them, or at the next [`wait`](Self::wait).
    pub fn on_host<'t, N: Needs<'t>>(
        &'t self,
        name: &'static str,
        needs: N,
        body: impl for<'a> FnOnce(N::OnHost<'a>) -> Result<()> + Send + 'env,
    ) -> Result<()> {
        let (mut uses, mut arguments) = (Uses::default(), Vec::new());
        needs.list(&mut uses, &mut arguments);
        // SAFETY: the scheduler gives the slices of these arguments, with no write aliased.
        let body = Box::new(move |slices: &mut HostSlices<'_>| body(unsafe { N::on_host(slices) }));
        // SAFETY: the closure holds only `body`, which lasts for `'env`; it merely names `N`.
        let body = unsafe { std::mem::transmute::<HostBody<'_>, HostBody<'env>>(body) };
        self.scheduler().queue_on_host(&self.data, name, (&uses, arguments), body)
    }

    /// Waits for all tasks so far. Returns the earliest failure since the last such call.
    pub fn wait(&self) -> Result<()> {
        self.scheduler().wait(&self.data)
    }

    /// Starts to keep the tasks that follow, for [`to_graphviz`](Self::to_graphviz). Unlike the rest
    /// of a scope, that takes memory for each task.
    pub fn trace(&self) {
        self.scheduler().trace.get_or_insert_default();
    }

    /// The tasks since [`trace`](Self::trace) and their dependencies, in the DOT language. `None` if
    /// nothing is being traced.
    pub fn to_graphviz(&self) -> Option<String> {
        self.scheduler().trace.as_ref().map(ToString::to_string)
    }
}
