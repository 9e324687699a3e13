//! Allocations, and the history of each.

use smallvec::SmallVec;

use super::history::History;
use super::results::Shelf;
use super::{Access, Ledger, Mark, Mode, Reported};
use crate::{Error, Result};

/// Whose memory a region is.
pub(super) enum Tenure {
    Own,
    /// Another library's, with what keeps it alive.
    Borrowed(Option<Box<dyn Send>>),
    /// No longer to be touched, though a graph may still name it.
    #[cfg_attr(not(feature = "cuda"), expect(dead_code))]
    Returned,
}

/// The owner of borrowed memory, which can be dropped once the work at the marks is done.
pub(crate) type Parting = (Box<dyn Send>, SmallVec<[Mark; 4]>);

/// One allocation of device memory.
pub(super) struct Region {
    pub(super) address: u64,
    pub(super) tenure: Tenure,
    /// Whether a graph of another library may write it.
    pub(super) is_captured: bool,
    /// The buffer or result that owns it, and the graphs that use it.
    holders: usize,
    /// Streams are ordered by whole regions.
    pub(super) last_write: Mark,
    /// Each stream's last read since then, the latest at the end.
    reads: SmallVec<[Mark; 2]>,
    /// Failures are tracked by byte.
    pub(super) history: History,
    /// The contents, if a job has reported them to the host.
    pub(super) reported: Option<Reported>,
    /// A result's region is kept for another, and not freed.
    pub(super) shelf: Option<Shelf>,
}

impl Region {
    pub(super) fn conflicts(&self, mode: Mode) -> impl Iterator<Item = Mark> {
        let reads = if mode == Mode::Read { &[][..] } else { &self.reads };
        reads.iter().copied().chain([self.last_write])
    }

    #[inline]
    pub(super) fn note(&mut self, access: &Access, mark: Mark, is_settled: impl Fn(Mark) -> bool) {
        if access.mode == Mode::Read {
            if let Some(last) = self.reads.last_mut().filter(|last| last.stream == mark.stream) {
                *last = mark;
            } else {
                self.reads.retain(|read| read.stream != mark.stream);
                self.reads.push(mark);
            }
            return;
        }
        (self.last_write, self.reported) = (mark, None);
        self.reads.clear();
        self.history.add(&access.addresses, mark, is_settled);
    }
}

impl Ledger {
    /// A new region, with one holder.
    pub(crate) fn allocate(&mut self, stream: usize, bytes: usize) -> Result<usize> {
        self.quota.spend(bytes)?;
        let raw = self.raw_for_setup(stream);
        // An empty buffer too gets an address that is aligned and not null.
        let address = self.backend.allocate(raw, bytes.max(1))?;
        Ok(self.insert(stream, address, Tenure::Own))
    }

    /// As [`allocate`](Self::allocate), with the first `zeroed` bytes, at least one, cleared.
    #[cold]
    pub(super) fn allocate_zeroed(
        &mut self,
        stream: usize,
        bytes: usize,
        zeroed: usize,
    ) -> Result<usize> {
        let region = self.allocate(stream, bytes)?;
        // SAFETY: the region is new on this stream.
        let cleared = unsafe { self.backend.zero(self.raw(stream), self.address(region), zeroed) };
        cleared.map(|()| region).inspect_err(|_| _ = self.free(region))
    }

    /// Notes memory that is ready after the stream's present work.
    pub(super) fn insert(&mut self, stream: usize, address: u64, tenure: Tenure) -> usize {
        let last_write = self.next_step(stream);
        self.regions.insert(Region {
            address,
            tenure,
            is_captured: false,
            holders: 1,
            last_write,
            reads: SmallVec::new(),
            history: History::default(),
            reported: None,
            shelf: None,
        })
    }

    pub(crate) fn address(&self, region: usize) -> u64 {
        self.regions[region].address
    }

    /// Makes reading these bytes an error until they are overwritten.
    pub(crate) fn spoil(&mut self, access: &Access, failure: Error) {
        let region = &mut self.regions[access.region];
        region.reported = None;
        region.history.replace(&access.addresses, Some((region.last_write, Some(failure.into()))));
    }

    pub(crate) fn hold(&mut self, region: usize) {
        self.regions[region].holders += 1;
    }

    /// The owner of borrowed memory is returned, since dropping it runs foreign code.
    pub(crate) fn release(&mut self, region: usize) -> Option<Parting> {
        let Region { holders, shelf, .. } = &mut self.regions[region];
        *holders -= 1;
        match (*holders, *shelf) {
            (0, Some(shelf)) => self.shelve(region, shelf),
            (0, None) => return self.free(region),
            _ => {}
        }
        None
    }

    /// Frees a region on the stream that used it last, after all others that use it.
    #[inline(never)]
    pub(super) fn free(&mut self, region: usize) -> Option<Parting> {
        let Region { address, last_write, ref reads, ref tenure, .. } = self.regions[region];
        if !matches!(tenure, Tenure::Own) {
            let marks = self.regions[region].conflicts(Mode::Write).collect();
            let Tenure::Borrowed(owner) = self.regions.remove(region).tenure else { return None };
            return Some((owner?, marks));
        }
        let stream = reads.last().unwrap_or(&last_write).stream;
        let all = Access { region, addresses: address..address, mode: Mode::Write };
        // Only a dead device fails here, and leaking is then the safe course.
        if self.order(stream, &[all]).is_ok() {
            // SAFETY: no one holds the region, and the stream waits for all work that uses it.
            _ = unsafe { self.backend.free(self.raw(stream), address) };
        }
        self.regions.remove(region);
        None
    }
}
