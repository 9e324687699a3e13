//! Allocations, and the history of each.

use std::ops::Range;

use smallvec::SmallVec;

use super::history::History;
use super::{Access, Ledger, Mark, Mode, Reported};
use crate::{Error, Result};

/// One allocation of device memory.
pub(super) struct Region {
    pub(super) address: u64,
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
    /// For a result's region, which list of spares it returns to.
    pub(super) size_class: Option<usize>,
}

impl Region {
    pub(super) fn conflicts(&self, mode: Mode) -> impl Iterator<Item = Mark> {
        let reads = if mode == Mode::Read { &[][..] } else { &self.reads };
        reads.iter().copied().chain([self.last_write])
    }

    pub(super) fn note(&mut self, access: &Access, mark: Mark, is_settled: impl Fn(Mark) -> bool) {
        if access.mode == Mode::Read {
            self.reads.retain(|read| read.stream != mark.stream);
            self.reads.push(mark);
            return;
        }
        (self.last_write, self.reported) = (mark, None);
        self.reads.clear();
        self.history.make_room(is_settled);
        self.history.replace(&access.addresses, Some((mark, None)));
    }

    /// Notes that the contents are no value yet.
    pub(super) fn spoil(&mut self, addresses: &Range<u64>, failure: Error) {
        self.reported = None;
        self.history.replace(addresses, Some((self.last_write, Some(failure.into()))));
    }
}

impl Ledger {
    /// A new region, with one holder.
    pub(crate) fn allocate(&mut self, stream: usize, bytes: usize) -> Result<usize> {
        // An empty buffer too gets an address that is aligned and not null.
        let address = self.backend.allocate(self.raw(stream), bytes.max(1))?;
        let last_write = self.next_step(stream);
        Ok(self.regions.insert(Region {
            address,
            holders: 1,
            last_write,
            reads: SmallVec::new(),
            history: History::default(),
            reported: None,
            size_class: None,
        }))
    }

    pub(crate) fn address(&self, region: usize) -> u64 {
        self.regions[region].address
    }

    pub(crate) fn hold(&mut self, region: usize) {
        self.regions[region].holders += 1;
    }

    pub(crate) fn release(&mut self, region: usize) {
        let Region { holders, size_class, last_write, .. } = &mut self.regions[region];
        *holders -= 1;
        match (*holders, *size_class) {
            (0, Some(class)) => self.timelines[last_write.stream].spare_results[class].push(region),
            (0, None) => self.free(region),
            _ => {}
        }
    }

    /// Frees a region on the stream that used it last, after all others that use it.
    pub(super) fn free(&mut self, region: usize) {
        let Region { address, last_write, ref reads, .. } = self.regions[region];
        let stream = reads.last().unwrap_or(&last_write).stream;
        let all = Access { region, addresses: address..address, mode: Mode::Write };
        // Only a dead device fails here, and leaking is then the safe course.
        if self.order(stream, &[all]).is_ok() {
            // SAFETY: no one holds the region, and the stream waits for all work that uses it.
            _ = unsafe { self.backend.free(self.raw(stream), address) };
        }
        self.regions.remove(region);
    }
}
