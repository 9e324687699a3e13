//! The device memory in which jobs leave their results.
//!
//! A job that fails writes no result, and the jobs that take it still run. So a result's region starts
//! zeroed and only ever serves one type: whatever is read there is a value of that type.

use std::any::TypeId;

use warpfold_kernels::op::Item;

use super::{Access, Ledger, Mode};
use crate::Result;

/// The wire of a result.
#[derive(Clone, Copy)]
pub(crate) struct ResultType {
    id: TypeId,
    bytes: usize,
}

impl ResultType {
    pub(crate) fn of<O: Item>() -> Self {
        // A result of no size still carries its job's failure.
        Self { id: TypeId::of::<O::Wire>(), bytes: size_of::<O::Wire>().max(1) }
    }
}

/// A stream's regions for results of one type, which no one holds.
pub(super) struct Spares {
    id: TypeId,
    regions: Vec<usize>,
}

/// The list of [`Spares`] to which a region returns.
#[derive(Clone, Copy)]
pub(super) struct Shelf {
    stream: usize,
    list: usize,
}

impl Ledger {
    /// A region for a result, with one holder, and the access that writes it.
    #[inline]
    pub(crate) fn take_result(&mut self, stream: usize, result: ResultType) -> Result<Access> {
        let lists = &mut self.timelines[stream].spare_results;
        let list = lists.iter().position(|spares| spares.id == result.id).unwrap_or_else(|| {
            lists.push(Spares { id: result.id, regions: Vec::new() });
            lists.len() - 1
        });
        let region = match lists[list].regions.pop() {
            Some(region) => {
                self.hold(region);
                region
            }
            None => {
                let region = self.allocate_zeroed(stream, result.bytes, result.bytes)?;
                self.regions[region].shelf = Some(Shelf { stream, list });
                region
            }
        };
        let address = self.address(region);
        Ok(Access { region, addresses: address..address + result.bytes as u64, mode: Mode::Write })
    }

    #[inline]
    pub(super) fn shelve(&mut self, region: usize, Shelf { stream, list }: Shelf) {
        self.timelines[stream].spare_results[list].regions.push(region);
    }
}
