//! The select family.

use rayon::prelude::*;
use warpfold::prelude::*;

use super::Family::Select;
use super::{Cell, Prepared};
use crate::data::Sequence::{self, First, RarelyOdd};
use crate::data::{Data, Input};
use crate::sample::Sample;
use crate::work::{Column, Filling, listing};

pub(super) const CELLS: &[Cell] = &[
    Cell::new(Select, "select_1%", "u8", |data| odd_u8(data, RarelyOdd)),
    Cell::new(Select, "select_1%", "i32", |data| odd_i32(data, RarelyOdd)),
    Cell::new(Select, "select_50%", "u8", |data| odd_u8(data, First)),
    Cell::new(Select, "select_50%", "i32", |data| odd_i32(data, First)),
];

#[gpu]
mod plans {
    pub(super) fn odd_u8(x: In<u8>, out: Out<u8>) -> impl Plan<Output = u64> {
        x.filter(|x| x & 1 == 1).write(out)
    }

    pub(super) fn odd_i32(x: In<i32>, out: Out<i32>) -> impl Plan<Output = u64> {
        x.filter(|x| x & 1 == 1).write(out)
    }
}

fn odd_u8(data: &mut Data, sequence: Sequence) -> Prepared {
    odd::<u8>(data, sequence, |x, out, call| plans::odd_u8(x.at(call), out.at(call)))
}

fn odd_i32(data: &mut Data, sequence: Sequence) -> Prepared {
    odd::<i32>(data, sequence, |x, out, call| plans::odd_i32(x.at(call), out.at(call)))
}

fn odd<T: Sample + Into<i32>>(
    data: &mut Data,
    sequence: Sequence,
    job: Filling<Input<T>, Column<T>, u64>,
) -> Prepared {
    let (input, x) = data.input::<T>(sequence)?;
    let kept = (0..data.n).into_par_iter().map(|i| x.get(i)).filter(|&x| x.into() & 1 == 1);
    listing(data, input, Column::rotating(data, kept.collect())?, job)
}
