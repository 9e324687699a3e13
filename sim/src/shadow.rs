//! Remembers who touched each byte of a region, to find the accesses that a new one conflicts with.

use std::fmt;
use std::ops::Range;

use crate::causality::Stamp;

/// History is kept for each aligned run of this many bytes, so the widest access costs one record.
const GRANULE: usize = 16;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    Read,
    Write,
    AtomicRead,
    AtomicWrite,
}

impl Kind {
    fn conflicts(self) -> &'static [Self] {
        match self {
            Self::Read => &[Self::Write, Self::AtomicWrite],
            Self::Write => &[Self::Write, Self::Read, Self::AtomicWrite, Self::AtomicRead],
            Self::AtomicRead => &[Self::Write],
            Self::AtomicWrite => &[Self::Write, Self::Read],
        }
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Read => "a read",
            Self::Write => "a write",
            Self::AtomicRead => "an atomic read",
            Self::AtomicWrite => "an atomic write",
        })
    }
}

/// An earlier access that nothing orders before the new one.
pub(crate) struct Conflict {
    pub(crate) kind: Kind,
    pub(crate) stamp: Stamp,
    /// The first byte that both touch.
    pub(crate) offset: usize,
}

/// One more than the index of a record, so that zeroed memory is a table of empty lists.
type Link = u32;

#[derive(Clone, Copy)]
struct Record {
    stamp: Stamp,
    /// A bit for each byte of the granule that has not been overwritten since.
    bytes: u16,
    next: Link,
}

pub(crate) struct Shadow {
    granules: usize,
    /// For each kind, a list of records for each granule; empty until that kind is seen.
    lists: [Vec<Link>; 4],
    records: Vec<Record>,
}

impl Shadow {
    pub(crate) fn new(bytes: usize) -> Self {
        Self { granules: bytes.div_ceil(GRANULE), lists: Default::default(), records: Vec::new() }
    }

    pub(crate) fn clear(&mut self) {
        self.lists.iter_mut().for_each(Vec::clear);
        self.records.clear();
    }

    /// Records an access, after asking `is_ordered` about each other lane's that conflicts with it.
    #[inline]
    pub(crate) fn access(
        &mut self,
        range: Range<usize>,
        kind: Kind,
        stamp: Stamp,
        mut is_ordered: impl FnMut(Stamp) -> bool,
    ) -> Result<(), Conflict> {
        let mut is_ordered = |earlier: Stamp| earlier.same_lane(stamp) || is_ordered(earlier);
        let mut offset = range.start;
        while offset < range.end {
            let (granule, first) = (offset / GRANULE, offset % GRANULE);
            let count = (GRANULE - first).min(range.end - offset);
            let bytes = (u16::MAX >> (GRANULE - count)) << first;
            for &earlier in kind.conflicts() {
                self.check(granule, bytes, earlier, kind == Kind::Write, &mut is_ordered)?;
            }
            self.record(granule, bytes, kind, stamp);
            offset += count;
        }
        Ok(())
    }

    /// Checks one list. A plain write `supersedes` what it follows, because whatever conflicts with
    /// that also conflicts with the write.
    #[inline]
    fn check(
        &mut self,
        granule: usize,
        bytes: u16,
        kind: Kind,
        supersedes: bool,
        is_ordered: &mut impl FnMut(Stamp) -> bool,
    ) -> Result<(), Conflict> {
        let Some(head) = self.lists[kind as usize].get_mut(granule) else { return Ok(()) };
        let mut previous: Option<usize> = None;
        let mut link = *head;
        while let Some(index) = (link as usize).checked_sub(1) {
            let record = &mut self.records[index];
            let overlap = record.bytes & bytes;
            if overlap != 0 && !is_ordered(record.stamp) {
                let offset = granule * GRANULE + overlap.trailing_zeros() as usize;
                return Err(Conflict { kind, stamp: record.stamp, offset });
            }
            if supersedes {
                record.bytes &= !bytes;
            }
            link = record.next;
            match previous {
                _ if record.bytes != 0 => previous = Some(index),
                Some(previous) => self.records[previous].next = link,
                None => *head = link,
            }
        }
        Ok(())
    }

    #[inline]
    fn record(&mut self, granule: usize, bytes: u16, kind: Kind, stamp: Stamp) {
        let lists = &mut self.lists[kind as usize];
        if lists.is_empty() {
            *lists = vec![0; self.granules];
        }
        let head = &mut lists[granule];
        if let Some(newest) = self.records.get_mut((*head as usize).wrapping_sub(1)) {
            let repeats = newest.stamp.same_lane(stamp) && newest.bytes == bytes;
            if repeats || newest.stamp == stamp {
                (newest.stamp, newest.bytes) = (stamp, newest.bytes | bytes);
                return;
            }
        }
        self.records.push(Record { stamp, bytes, next: *head });
        *head = self.records.len().try_into().expect("too many accesses to be simulated");
    }
}
