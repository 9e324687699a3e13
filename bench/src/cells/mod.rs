//! The list of cells.

#[cfg(feature = "cuda")]
mod collectives;
mod histogram;
mod keyed;
mod reduce;
mod scan;
mod segmented;
mod select;
mod sort;
mod sweep;
mod transform;
mod unusual;

use std::fmt;

use anyhow::Result;
use clap::ValueEnum;

pub use self::sweep::Probe;
use crate::data::Data;
use crate::work::Work;

/// A group of cells.
#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub enum Family {
    /// Many items to one value
    Reduce,
    /// Each item's prefix
    Scan,
    /// Item by item
    Transform,
    /// Some items, in their order
    Select,
    /// Runs of equal keys
    Keyed,
    /// Each segment to one value
    Segmented,
    /// Items to counts by bin
    Histogram,
    /// Items into order
    Sort,
}

impl fmt::Display for Family {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(self.to_possible_value().expect("no family is hidden").get_name())
    }
}

type Prepared = Result<Box<dyn Work>>;

/// An operation on a type. It is displayed as the peer names it, and compares by that name.
pub struct Cell {
    /// The results' `family` column.
    pub family: Family,
    /// The results' `op` column.
    pub op: &'static str,
    /// The results' `type` column.
    pub item: &'static str,
    prepare: fn(&mut Data) -> Prepared,
}

impl Cell {
    const fn new(
        family: Family,
        op: &'static str,
        item: &'static str,
        prepare: fn(&mut Data) -> Prepared,
    ) -> Self {
        Self { family, op, item, prepare }
    }

    /// Every cell of the scoreboard, by family.
    pub fn scoreboard() -> impl Iterator<Item = &'static Self> {
        let families = [
            reduce::CELLS,
            scan::CELLS,
            transform::CELLS,
            select::CELLS,
            keyed::CELLS,
            segmented::CELLS,
            histogram::CELLS,
            sort::CELLS,
        ];
        families.into_iter().flatten()
    }

    /// Twins of some built-in cells, written with closures that keep their operands in order.
    pub fn order_keeping() -> impl Iterator<Item = &'static Self> {
        [reduce::ORDER_KEEPING, scan::ORDER_KEEPING].into_iter().flatten()
    }

    /// Chains of warp and block collectives, where an item is a thread. Each `op` ends in the size
    /// of its blocks.
    #[cfg(feature = "cuda")]
    pub fn collectives() -> impl Iterator<Item = &'static Self> {
        collectives::CELLS.as_flattened().as_flattened().iter()
    }

    /// The sizes to measure, as powers of two. Segmented cells vary their segments' lengths instead.
    pub fn sizes<'a>(&self, asked: &'a [u8]) -> &'a [u8] {
        if self.family == Family::Segmented { &[26] } else { asked }
    }

    /// Makes the arrays and the reference for `n` items.
    pub fn prepare(&self, data: &mut Data, n: usize) -> Prepared {
        data.n = n;
        (self.prepare)(data)
    }
}

impl PartialEq for Cell {
    fn eq(&self, other: &Self) -> bool {
        (self.op, self.item) == (other.op, other.item)
    }
}

impl fmt::Display for Cell {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(&format!("{} {}", self.op, self.item))
    }
}

#[cfg(all(test, feature = "sim"))]
mod tests {
    use anyhow::{Context, ensure};
    use warpfold::Device;

    use super::*;
    use crate::reference::BLOCK;
    use crate::{CHECKED_CALL, Place};

    /// Passes if each way of running `work` gives a result that is accepted, and only then.
    fn check_each_way(work: &mut dyn Work, gpu: &Device) -> Result<()> {
        let calls = CHECKED_CALL..CHECKED_CALL + 1;
        let graph = work.record(gpu, calls.clone())?;
        for (way, place) in [Place::Device, Place::Device, Place::Host].into_iter().enumerate() {
            work.clear(gpu)?;
            ensure!(work.check(place).is_err(), "a cleared result is accepted");
            match way {
                0 => work.enqueue(gpu, calls.clone())?,
                1 => gpu.replay(&graph)?,
                _ => work.finish(gpu, CHECKED_CALL)?,
            }
            work.check(place)?;
        }
        Ok(())
    }

    #[test]
    fn every_cell_agrees_with_its_reference_on_the_simulator() -> Result<()> {
        let gpu = Device::simulated();
        let mut data = Data::rotating_over(16 * BLOCK, &gpu);
        for cell in Cell::scoreboard().chain(Cell::order_keeping()) {
            let mut work = cell.prepare(&mut data, 2 * BLOCK)?;
            check_each_way(&mut *work, &gpu).with_context(|| cell.to_string())?;
        }
        Ok(())
    }

    #[test]
    fn every_probe_agrees_with_its_reference_as_a_task_on_the_simulator() -> Result<()> {
        let gpu = Device::simulated();
        let mut data = Data::rotating_over(BLOCK, &gpu).with_seed(7);
        for probe in Probe::all() {
            let mut work = probe.prepare(&mut data, 3001)?;
            work.clear(&gpu)?;
            ensure!(work.check(Place::Device).is_err(), "{probe}: a cleared result is accepted");
            work.time_as_tasks(&gpu, CHECKED_CALL..CHECKED_CALL + 1)?;
            work.check(Place::Device).with_context(|| probe.to_string())?;
        }
        Ok(())
    }
}
