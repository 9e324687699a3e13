//! The histogram family.

use warpfold::prelude::*;

use super::Family::Histogram;
use super::{Cell, Prepared};
use crate::data::Data;
use crate::data::Sequence::{self, Constant, First};
use crate::reference::histogram;
use crate::work::{Counts, listing};

pub(super) const CELLS: &[Cell] = &[
    Cell::new(Histogram, "histogram_uniform", "u8/256", |data| of_bytes(data, First)),
    Cell::new(Histogram, "histogram_uniform", "f32/1024", |data| of_floats(data, First)),
    Cell::new(Histogram, "histogram_all_equal", "u8/256", |data| of_bytes(data, Constant)),
    Cell::new(Histogram, "histogram_all_equal", "f32/1024", |data| of_floats(data, Constant)),
];

// The kernels get their ranges at run time, as CUB's do.
#[gpu]
mod plans {
    pub(super) fn of_bytes(x: In<u8>, low: u8, high: u8, out: Out<u64>) -> impl Plan<Output = ()> {
        x.histogram_even(low..=high, out)
    }

    pub(super) fn of_floats(
        x: In<f32>,
        low: f32,
        high: f32,
        out: Out<u64>,
    ) -> impl Plan<Output = ()> {
        x.histogram_even(low..high, out)
    }
}

fn of_bytes(data: &mut Data, sequence: Sequence) -> Prepared {
    let (input, x) = data.input::<u8>(sequence)?;
    let counts = Counts::whole(data, histogram(data.n, 256, |i| x.get(i).into()))?;
    listing(data, input, counts, |x, out, call| plans::of_bytes(x.at(call), 0, 255, out.at(call)))
}

fn of_floats(data: &mut Data, sequence: Sequence) -> Prepared {
    let (input, x) = data.input::<f32>(sequence)?;
    let counts = Counts::whole(data, histogram(data.n, 1024, |i| (x.get(i) * 1024.0) as usize))?;
    listing(data, input, counts, |x, out, call| {
        plans::of_floats(x.at(call), 0.0, 1.0, out.at(call))
    })
}
