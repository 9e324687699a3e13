//! The simulator as a back end.

use std::collections::HashMap;
use std::ptr::NonNull;
use std::sync::{Arc, Mutex, MutexGuard};

use warpfold_kernels::fault::raise_panic;
use warpfold_sim::{Event, Launch, Machine, Work};

use super::{Backend, Dispatch, RawStream, Replay, Sharing, Step};
use crate::error::lock;
use crate::{Error, Result};

#[derive(Clone)]
pub(crate) struct Simulator(Arc<Mutex<State>>);

struct State {
    machine: Machine,
    checkpoints: HashMap<usize, Event>,
}

impl Simulator {
    pub(crate) fn new(machine: Machine) -> Self {
        let state = State { machine, checkpoints: HashMap::new() };
        Self(Arc::new(Mutex::new(state)))
    }

    /// As a dead context does, a machine that has ended refuses every call.
    fn state(&self) -> Result<MutexGuard<'_, State>> {
        let state = lock(&self.0);
        state.machine.check()?;
        Ok(state)
    }

    /// # Safety
    ///
    /// As for the methods of [`Backend`].
    unsafe fn enqueue(&self, stream: RawStream, work: Work) -> Result<()> {
        // SAFETY: the caller's promise. Plans own nothing that must be dropped.
        unsafe { self.state()?.machine.enqueue(stream.0.into(), work) };
        Ok(())
    }
}

impl Backend for Simulator {
    fn name(&self) -> &str {
        "simulator"
    }

    fn ordinal(&self) -> Option<usize> {
        None
    }

    fn create_stream(&self) -> Result<RawStream> {
        Ok(RawStream(self.state()?.machine.create_stream().into()))
    }

    fn allocate(&self, _: RawStream, bytes: usize) -> Result<u64> {
        Ok(self.allocate_pinned(bytes)?.as_ptr() as u64)
    }

    fn allocate_pinned(&self, bytes: usize) -> Result<NonNull<u8>> {
        self.state()?.machine.allocate(bytes).ok_or(Error::OutOfMemory { bytes: bytes as u128 })
    }

    fn used_bytes(&self) -> Result<u64> {
        Ok(self.state()?.machine.used_bytes() as u64)
    }

    unsafe fn free(&self, stream: RawStream, address: u64) -> Result<()> {
        let start = NonNull::new(address as *mut u8).expect("no allocation is at address zero");
        // SAFETY: the caller's promise.
        unsafe { self.enqueue(stream, Work::Free(start)) }
    }

    unsafe fn zero(&self, stream: RawStream, address: u64, bytes: usize) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.enqueue(stream, Work::Fill { to: address as _, byte: 0, bytes }) }
    }

    unsafe fn copy(&self, stream: RawStream, from: u64, to: u64, bytes: usize) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.enqueue(stream, Work::Copy { from: from as _, to: to as _, bytes }) }
    }

    fn load(&self, _: &Dispatch) -> Result<usize> {
        Ok(0)
    }

    unsafe fn launch(&self, stream: RawStream, dispatch: &Dispatch, _: bool) -> Result<()> {
        let Dispatch { kernel, blueprint, params, .. } = dispatch.clone();
        let simulate = kernel.simulate.expect("the `sim` feature is on");
        let geometry = dispatch.geometry();
        let launch = Launch {
            blocks: geometry.blocks().try_into().map_err(|_| Error::TooLong)?,
            threads: geometry.threads(),
            shared_bytes: blueprint.shape.shared_bytes,
            // SAFETY: the launch follows the blueprint of these parameters.
            kernel: Arc::new(move || unsafe { simulate(params.as_ptr().cast()) }),
            // SAFETY: called in a thread of that kernel.
            on_panic: Arc::new(|at| unsafe { raise_panic(&at.file, at.line, &at.message) }),
        };
        // SAFETY: the caller's promise.
        unsafe { self.enqueue(stream, Work::Launch(launch)) }
    }

    fn graph(&self, steps: Vec<Step>) -> Result<Box<dyn Replay>> {
        Ok(Box::new(Captured { simulator: self.clone(), steps }))
    }

    fn order(&self, first: RawStream, then: RawStream) -> Result<()> {
        let machine = &mut self.state()?.machine;
        let event = machine.record(first.0.into());
        machine.wait(then.0.into(), event);
        Ok(())
    }

    // Nothing runs unless someone waits, so this does, as a driver does when its queue is full.
    fn renew_checkpoint(&self, stream: RawStream) -> Result<bool> {
        let State { machine, checkpoints } = &mut *self.state()?;
        if let Some(previous) = checkpoints.insert(stream.0, machine.record(stream.0.into())) {
            machine.synchronize(previous)?;
        }
        Ok(true)
    }

    fn synchronize(&self, stream: RawStream) -> Result<()> {
        let machine = &mut self.state()?.machine;
        let end = machine.record(stream.0.into());
        Ok(machine.synchronize(end)?)
    }

    fn sharing(&self) -> Option<&dyn Sharing> {
        None
    }
}

struct Captured {
    simulator: Simulator,
    steps: Vec<Step>,
}

impl Replay for Captured {
    unsafe fn launch(&self, stream: RawStream) -> Result<()> {
        // SAFETY: the caller's promise.
        self.steps.iter().try_for_each(|step| unsafe { self.simulator.perform(stream, step) })
    }
}
