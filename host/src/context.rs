//! What all handles on one device share, and the places where the host waits for it.

use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, RwLock, RwLockWriteGuard};

use crate::Result;
use crate::backend::Backend;
use crate::error::lock;
use crate::ledger::{Access, Ledger, Mark, Mode};

pub(crate) struct Context {
    /// Held while work is enqueued, and never while the host waits.
    ledger: Mutex<Ledger>,
    pub(crate) backend: Arc<dyn Backend>,
    /// Carries copies to and from the host, so that they queue behind no unrelated job.
    pub(crate) transfer_stream: usize,
    /// A graph writes buffers without borrowing them, so it must not start during such a copy.
    transfers: RwLock<()>,
}

impl Context {
    pub(crate) fn new(backend: Arc<dyn Backend>) -> Result<Arc<Self>> {
        let mut ledger = Ledger::new(backend.clone());
        let transfer_stream = ledger.open_stream()?;
        let (ledger, transfers) = (Mutex::new(ledger), RwLock::new(()));
        Ok(Arc::new(Self { ledger, backend, transfer_stream, transfers }))
    }

    #[inline]
    pub(crate) fn ledger(&self) -> MutexGuard<'_, Ledger> {
        lock(&self.ledger)
    }

    pub(crate) fn exclude_transfers(&self) -> RwLockWriteGuard<'_, ()> {
        self.transfers.write().unwrap_or_else(PoisonError::into_inner)
    }

    /// Waits for all that a stream has been given.
    pub(crate) fn drain(&self, stream: usize) -> Result<()> {
        let ledger = self.ledger();
        let (raw, end) = (ledger.raw(stream), ledger.end_of(stream));
        drop(ledger);
        self.backend.synchronize(raw)?;
        self.ledger().finish(end);
        Ok(())
    }

    /// Waits for all work that conflicts with `access`.
    pub(crate) fn await_conflicts(&self, access: &Access) -> Result<()> {
        let conflicts = self.ledger().conflicts(access);
        self.await_marks(&conflicts)
    }

    fn await_marks(&self, marks: &[Mark]) -> Result<()> {
        let is_finished = |mark: Mark| self.ledger().is_finished(mark);
        marks
            .iter()
            .filter(|&&mark| !is_finished(mark))
            .try_for_each(|mark| self.drain(mark.stream))
    }

    /// Gives up a hold on a region. The last hold on a tensor waits for the work that uses it.
    pub(crate) fn release(&self, region: usize) {
        let parting = self.ledger().release(region);
        if let Some((owner, marks)) = parting {
            // Only a dead device fails here, and it runs nothing more.
            _ = self.await_marks(&marks);
            drop(owner);
        }
    }

    /// Copies between the host and the device, and waits for it. A read fails, and copies nothing,
    /// if what wrote those bytes failed.
    ///
    /// # Safety
    ///
    /// `host` is valid for as many bytes as `access` has: to write them if it reads, or else to read.
    /// The caller's borrow of the buffer allows the access.
    pub(crate) unsafe fn transfer(&self, access: &Access, host: *mut u8) -> Result<()> {
        // The long wait comes first, so that it holds up no graph.
        self.await_conflicts(access)?;
        let _no_graph_starts = self.transfers.read().unwrap_or_else(PoisonError::into_inner);
        self.await_conflicts(access)?;

        let Range { start, end } = access.addresses;
        let (from, to) = match access.mode {
            Mode::Read => self.ledger().check(access).map(|()| (start, host as u64))?,
            Mode::Write | Mode::Update => (host as u64, start),
        };
        if start < end {
            let stream = self.ledger().raw(self.transfer_stream);
            // SAFETY: the caller's promise, nothing in flight conflicts, and this waits for the copy.
            unsafe { self.backend.copy(stream, from, to, (end - start) as usize) }?;
            self.drain(self.transfer_stream)?;
        }
        if access.mode != Mode::Read {
            self.ledger().absolve(access);
        }
        Ok(())
    }
}

/// A hold on a region of device memory.
pub(crate) struct Allocation {
    pub(crate) context: Arc<Context>,
    pub(crate) region: usize,
    pub(crate) address: u64,
}

impl Allocation {
    pub(crate) fn new(context: &Arc<Context>, stream: usize, bytes: usize) -> Result<Self> {
        let mut ledger = context.ledger();
        let region = ledger.allocate(stream, bytes)?;
        Ok(Self { context: context.clone(), region, address: ledger.address(region) })
    }

    /// Takes over the hold on a result's region.
    pub(crate) fn of_result(context: &Arc<Context>, result: &Access) -> Self {
        Self { context: context.clone(), region: result.region, address: result.addresses.start }
    }

    #[inline]
    pub(crate) fn access(&self, address: u64, bytes: usize, mode: Mode) -> Access {
        Access { region: self.region, addresses: address..address + bytes as u64, mode }
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        self.context.release(self.region);
    }
}
