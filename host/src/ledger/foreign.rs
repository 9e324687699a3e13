//! Work on the streams, in the memory and in the graphs of other libraries.
//!
//! A borrowed stream can be captured or destroyed whenever warpfold is not being called on it. So its
//! timeline keeps a stream of its own, which waits for each piece of work that takes the detour. All
//! else in the ledger then allocates, waits and frees on streams that it controls.

use super::{Access, JobRecord, Ledger, Mode, Tenure, Timeline};
use crate::backend::{Backend, RawStream};
use crate::{Error, Result};

/// `CU_STREAM_PER_THREAD`, which is another stream on each thread.
const PER_THREAD: RawStream = RawStream(2);

pub(super) struct Detour {
    raw: RawStream,
    /// Whether the timeline's own stream has work that this one has not been made to wait for.
    is_behind: bool,
}

/// Work in a graph that another library launches, at times that the ledger does not learn. It
/// stands or falls as one.
#[derive(Default)]
pub(super) struct Capture {
    streams: Vec<RawStream>,
    jobs: Vec<JobRecord>,
    writes: Vec<Access>,
}

impl Capture {
    fn failure(&self) -> Option<Error> {
        self.jobs.iter().find_map(JobRecord::failure)
    }
}

impl Timeline {
    pub(super) fn hold_back_detour(&mut self) {
        if let Some(detour) = &mut self.detour {
            detour.is_behind = true;
        }
    }
}

impl Ledger {
    /// Sends a stream's work to `raw` until it is closed.
    pub(crate) fn divert(&mut self, stream: usize, raw: RawStream) {
        self.timelines[stream].detour = Some(Detour { raw, is_behind: true });
    }

    /// Gives `work` the back end's stream on which a timeline's next step belongs.
    #[inline]
    pub(crate) fn enqueue(
        &mut self,
        stream: usize,
        work: impl FnOnce(&dyn Backend, RawStream) -> Result<()>,
    ) -> Result<()> {
        let (backend, timeline) = (&*self.backend, &mut self.timelines[stream]);
        let Some(detour) = &mut timeline.detour else { return work(backend, timeline.raw) };
        if detour.is_behind {
            backend.order(timeline.raw, detour.raw)?;
            detour.is_behind = detour.raw == PER_THREAD && backend.sharing().is_some();
        }
        work(backend, detour.raw).and(backend.order(detour.raw, timeline.raw))
    }

    /// Makes a stream wait for the present work of another library's.
    pub(crate) fn follow(&mut self, stream: usize, other: RawStream) -> Result<()> {
        let timeline = &mut self.timelines[stream];
        if timeline.detour.as_ref().is_none_or(|detour| detour.raw != other) {
            timeline.hold_back_detour();
        }
        self.backend.order(other, timeline.raw)
    }

    /// A region, with one holder, for memory that is ready after the stream's present work.
    pub(crate) fn borrow(&mut self, stream: usize, address: u64) -> usize {
        self.insert(stream, address, Tenure::Borrowed(None))
    }

    /// Keeps the owner of borrowed memory until the region is released.
    #[cfg(feature = "dlpack")]
    pub(crate) fn keep_owner(&mut self, region: usize, owner: Box<dyn Send>) {
        self.regions[region].tenure = Tenure::Borrowed(Some(owner));
    }

    /// Makes the stream wait for all work on borrowed memory, and refuses any more.
    #[cfg(feature = "cuda")]
    pub(crate) fn end_loan(&mut self, stream: usize, region: usize) -> Result<()> {
        let ordered = self.order(stream, &[Access { region, addresses: 0..0, mode: Mode::Write }]);
        self.regions[region].tenure = Tenure::Returned;
        ordered
    }

    /// Notes work that a borrowed stream captures. It can run once the timeline's own stream is done.
    pub(crate) fn capture(
        &mut self,
        (stream, id): (usize, u64),
        accesses: &[Access],
        job: Option<JobRecord>,
    ) -> Result<()> {
        self.order(stream, accesses)?;
        if let (Some(_), Some(result)) = (&job, accesses.last()) {
            // It can be read before the graph has run.
            let (address, end) = (result.addresses.start, result.addresses.end);
            // SAFETY: nothing else uses the result.
            unsafe { self.backend.zero(self.raw(stream), address, (end - address) as usize) }?;
        }
        self.enter(stream, accesses, None);
        let capture = self.captures.entry(id).or_default();
        let raw = self.timelines[stream].detour.as_ref().expect("the stream is borrowed").raw;
        if !capture.streams.contains(&raw) {
            capture.streams.push(raw);
        }
        capture.jobs.extend(job);
        for write in accesses.iter().filter(|access| access.mode != Mode::Read) {
            self.regions[write.region].is_captured = true;
            capture.writes.push(write.clone());
        }
        Ok(())
    }

    /// Notes that a capture's graph is gone. Its regions are still held.
    pub(crate) fn end_capture(&mut self, id: u64) {
        let Some(capture) = self.captures.remove(&id) else { return };
        if let Some(failure) = capture.failure() {
            capture.writes.iter().for_each(|write| self.spoil(write, failure.clone()));
        }
        capture.jobs.into_iter().for_each(|job| self.discard(job));
    }

    /// The failure of a captured graph that writes these bytes.
    #[inline]
    pub(super) fn captured_failure(&self, access: &Access) -> Option<Error> {
        if self.regions[access.region].is_captured { self.search_captures(access) } else { None }
    }

    #[cold]
    fn search_captures(&self, access: &Access) -> Option<Error> {
        let overlaps = |write: &Access| {
            write.region == access.region
                && write.addresses.start < access.addresses.end
                && access.addresses.start < write.addresses.end
        };
        let writers = self.captures.values().filter(|capture| capture.writes.iter().any(overlaps));
        writers.filter_map(Capture::failure).next()
    }

    /// The failure of a graph that was captured from a stream.
    pub(super) fn failure_captured_from(&self, stream: usize) -> Option<Error> {
        let raw = self.timelines[stream].detour.as_ref()?.raw;
        let captures = self.captures.values().filter(|capture| capture.streams.contains(&raw));
        captures.filter_map(Capture::failure).next()
    }
}
