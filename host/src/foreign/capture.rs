//! Work on a borrowed stream that its owner is capturing.

use crate::backend::RawStream;
use crate::graph::Holds;
use crate::{Error, Recording, Result, Stream};

/// What another library's graph keeps alive.
struct Kept {
    capture: u64,
    holds: Holds,
}

impl Drop for Kept {
    fn drop(&mut self) {
        self.holds.context.ledger().end_capture(self.capture);
    }
}

impl Stream {
    /// The number of the capture that this stream is in, if any.
    #[inline]
    pub(crate) fn capture(&self) -> Result<Option<u64>> {
        // SAFETY: a borrowed stream is alive while it is used.
        self.borrowed().map_or(Ok(None), |raw| unsafe { self.capture_of(raw) })
    }

    /// # Safety
    ///
    /// The stream is alive.
    unsafe fn capture_of(&self, raw: RawStream) -> Result<Option<u64>> {
        // SAFETY: the caller's promise.
        self.context()
            .backend
            .sharing()
            .map_or(Ok(None), |sharing| unsafe { sharing.capture_of(raw) })
    }

    pub(crate) fn refuse_capture(&self) -> Result<()> {
        self.capture()?.map_or(Ok(()), |_| Err(Error::Capturing))
    }

    /// `other`, if it and this stream can wait for each other without breaking a capture.
    ///
    /// # Safety
    ///
    /// That stream is alive.
    pub(super) unsafe fn unless_captured(
        &self,
        other: Option<RawStream>,
    ) -> Result<Option<RawStream>> {
        let Some(other) = other else { return Ok(None) };
        // SAFETY: the caller's promise.
        let is_free = self.capture()?.is_none() && unsafe { self.capture_of(other) }?.is_none();
        Ok(is_free.then_some(other))
    }

    /// Puts what `add` records into the graph that this stream is capturing.
    ///
    /// That graph cannot wait for work outside it, so the host waits here.
    #[cold]
    pub(crate) fn add_to_capture<T>(
        &self,
        capture: u64,
        add: impl FnOnce(&mut Recording) -> Result<T>,
    ) -> Result<T> {
        let mut recording = Recording::new(self);
        let added = add(&mut recording)?;
        self.join_capture(capture, recording).map(|()| added)
    }

    fn join_capture(&self, capture: u64, recording: Recording) -> Result<()> {
        let (context, raw) =
            (self.context(), self.borrowed().expect("only such streams are captured"));
        let sharing = context.backend.sharing().expect("only a GPU is captured");
        let (steps, _, holds) = recording.into_steps()?;
        let kept = Box::new(Kept { capture, holds });
        for (accesses, job) in kept.holds.work() {
            context.ledger().capture((self.index(), capture), accesses, job)?;
        }
        context.drain(self.index())?;
        // SAFETY: the stream is alive, and the graph keeps all that the steps touch. Whoever borrowed
        // the stream answers for the order of its launches.
        unsafe {
            sharing.keep_with_capture(raw, kept)?;
            steps.iter().try_for_each(|step| context.backend.perform(raw, step))
        }
    }
}
