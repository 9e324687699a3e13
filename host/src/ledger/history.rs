//! Which work wrote which bytes of an allocation, as long as that work has failed or still might.

use std::ops::Range;
use std::sync::Arc;

use super::Mark;
use crate::Error;

#[derive(Clone)]
pub(super) struct Write {
    addresses: Range<u64>,
    pub(super) mark: Mark,
    pub(super) failure: Option<Arc<Error>>,
}

/// Writes in the order of their addresses. None overlap, and none is empty.
#[derive(Default)]
pub(super) struct History(Vec<Write>);

impl History {
    #[inline]
    fn overlapping(&self, addresses: &Range<u64>) -> Range<usize> {
        if addresses.is_empty() {
            return 0..0;
        }
        if self.0.last().is_none_or(|last| last.addresses.end <= addresses.start) {
            return self.0.len()..self.0.len();
        }
        let first = self.0.partition_point(|write| write.addresses.end <= addresses.start);
        first..self.0.partition_point(|write| write.addresses.start < addresses.end)
    }

    #[inline]
    pub(super) fn writes_to(&self, addresses: &Range<u64>) -> &[Write] {
        &self.0[self.overlapping(addresses)]
    }

    pub(super) fn writes_mut(&mut self) -> &mut [Write] {
        &mut self.0
    }

    /// Notes a write by the work at `mark`. Earlier writes that have succeeded make room for it.
    #[inline]
    pub(super) fn add(
        &mut self,
        addresses: &Range<u64>,
        mark: Mark,
        is_settled: impl Fn(Mark) -> bool,
    ) {
        if addresses.is_empty() {
            return;
        }
        let has_succeeded = |write: &Write| write.failure.is_none() && is_settled(write.mark);
        if self.0.len() + 2 > self.0.capacity() {
            self.0.retain(|write| !has_succeeded(write));
            self.0.reserve(self.0.len() + 2);
        }
        let overlapping = self.overlapping(addresses);
        let new = || Write { addresses: addresses.clone(), mark, failure: None };
        // Most writes need not move or cut any other.
        match self.0.get_mut(overlapping.start) {
            None => self.0.push(new()),
            Some(old) if old.addresses == *addresses => (old.mark, old.failure) = (mark, None),
            Some(old) if overlapping.len() <= 1 && has_succeeded(old) => *old = new(),
            Some(_) => self.replace(addresses, Some((mark, None))),
        }
    }

    /// Notes that these bytes have been replaced: by the work at a mark, or by the host.
    pub(super) fn replace(
        &mut self,
        addresses: &Range<u64>,
        by: Option<(Mark, Option<Arc<Error>>)>,
    ) {
        if addresses.is_empty() {
            return;
        }
        let overlapping = self.overlapping(addresses);
        let old = &self.0[overlapping.clone()];
        let cut = |write: &Write, addresses: Range<u64>| {
            (!addresses.is_empty()).then(|| Write { addresses, ..write.clone() })
        };
        let before =
            old.first().and_then(|write| cut(write, write.addresses.start..addresses.start));
        let after = old.last().and_then(|write| cut(write, addresses.end..write.addresses.end));
        let new = by.map(|(mark, failure)| Write { addresses: addresses.clone(), mark, failure });
        self.0.splice(overlapping, before.into_iter().chain(new).chain(after));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_byte_has_its_last_writer_until_that_has_succeeded() {
        let mut random = fastrand::Rng::with_seed(1);
        let (mut history, mut writers) = (History::default(), [None; 40]);
        for step in 0..2000 {
            let start = random.usize(..40);
            let end = random.usize(start..=40.min(start + 12));
            let writer = random.bool().then_some(step);
            writers[start..end].fill(writer);
            let (addresses, is_recent) = (start as u64..end as u64, |old: &u64| old + 10 > step);
            match writer {
                Some(step) => {
                    history.add(&addresses, Mark { stream: 0, step }, |old| !is_recent(&old.step));
                }
                None => history.replace(&addresses, None),
            }
            for (byte, writer) in (0..).zip(writers) {
                let found =
                    history.writes_to(&(byte..byte + 1)).iter().map(|write| write.mark.step);
                let found: Vec<_> = found.collect();
                let is_forgotten = found.is_empty() && writer.filter(is_recent).is_none();
                assert!(is_forgotten || found == writer.as_slice(), "{found:?}, not {writer:?}");
            }
        }
    }
}
