//! Allocations, and the history of each.

use std::ops::Range;

use smallvec::SmallVec;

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
    /// Failures are tracked by byte. These are the writes that failed or still might; none overlap.
    pub(super) writes: SmallVec<[Write; 1]>,
    /// The contents, if a job has reported them to the host.
    pub(super) reported: Option<Reported>,
    /// For a result's region, which list of spares it returns to.
    pub(super) size_class: Option<usize>,
}

#[derive(Clone)]
pub(super) struct Write {
    addresses: Range<u64>,
    pub(super) mark: Mark,
    pub(super) failure: Option<Error>,
}

fn overlap(a: &Range<u64>, b: &Range<u64>) -> bool {
    a.start < b.end && b.start < a.end
}

impl Region {
    pub(super) fn conflicts(&self, mode: Mode) -> impl Iterator<Item = Mark> {
        let reads = if mode == Mode::Read { &[][..] } else { &self.reads };
        reads.iter().copied().chain([self.last_write])
    }

    pub(super) fn writes_to(&self, addresses: &Range<u64>) -> impl Iterator<Item = &Write> {
        self.writes.iter().filter(|write| overlap(&write.addresses, addresses))
    }

    pub(super) fn note(&mut self, access: &Access, mark: Mark, is_settled: impl Fn(Mark) -> bool) {
        if access.mode == Mode::Read {
            self.reads.retain(|read| read.stream != mark.stream);
            self.reads.push(mark);
            return;
        }
        (self.last_write, self.reported) = (mark, None);
        self.reads.clear();
        self.writes.retain(|write| write.failure.is_some() || !is_settled(write.mark));
        self.forget_writes(&access.addresses);
        if !access.addresses.is_empty() {
            self.writes.push(Write { addresses: access.addresses.clone(), mark, failure: None });
        }
    }

    /// Cuts bytes that have been replaced out of the history.
    pub(super) fn forget_writes(&mut self, replaced: &Range<u64>) {
        let mut beyond = None;
        self.writes.retain(|write| {
            if overlap(&write.addresses, replaced) {
                if replaced.end < write.addresses.end {
                    beyond = Some(Write {
                        addresses: replaced.end..write.addresses.end,
                        ..write.clone()
                    });
                }
                write.addresses.end = replaced.start;
            }
            !write.addresses.is_empty()
        });
        self.writes.extend(beyond);
    }

    /// Notes that the contents are no value yet.
    pub(super) fn spoil(&mut self, addresses: Range<u64>, failure: Error) {
        self.reported = None;
        self.forget_writes(&addresses);
        self.writes.push(Write { addresses, mark: self.last_write, failure: Some(failure) });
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
            writes: SmallVec::new(),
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
