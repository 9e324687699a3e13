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
    fn overlapping(&self, addresses: &Range<u64>) -> Range<usize> {
        if addresses.is_empty() {
            return 0..0;
        }
        let first = self.0.partition_point(|write| write.addresses.end <= addresses.start);
        first..self.0.partition_point(|write| write.addresses.start < addresses.end)
    }

    pub(super) fn writes_to(&self, addresses: &Range<u64>) -> &[Write] {
        &self.0[self.overlapping(addresses)]
    }

    pub(super) fn writes_mut(&mut self) -> &mut [Write] {
        &mut self.0
    }

    /// Drops the writes that have succeeded, if the next would otherwise need more memory.
    pub(super) fn make_room(&mut self, is_settled: impl Fn(Mark) -> bool) {
        if self.0.len() + 2 > self.0.capacity() {
            self.0.retain(|write| write.failure.is_some() || !is_settled(write.mark));
            self.0.reserve(self.0.len() + 2);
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
    fn each_byte_has_its_last_writer() {
        let mut random = fastrand::Rng::with_seed(1);
        let (mut history, mut writers) = (History::default(), [None; 40]);
        for step in 0..2000 {
            let start = random.usize(..40);
            let end = random.usize(start..=40.min(start + 12));
            let writer = random.bool().then_some(step);
            writers[start..end].fill(writer);
            let by = writer.map(|step| (Mark { stream: 0, step }, None));
            history.replace(&(start as u64..end as u64), by);
            for (byte, writer) in (0..).zip(writers) {
                let found =
                    history.writes_to(&(byte..byte + 1)).iter().map(|write| write.mark.step);
                assert_eq!(found.collect::<Vec<_>>(), Vec::from_iter(writer));
            }
        }
    }
}
