//! The scan family.

use std::ops::Add;

use num_traits::{AsPrimitive, WrappingAdd};
use warpfold::kernels::op::Integer;
use warpfold::ops::Primitive;
use warpfold::prelude::*;

use super::Family::Scan;
use super::{Cell, Prepared};
use crate::data::Sequence::First;
use crate::data::{Data, Input};
use crate::reference::Prefixes;
use crate::sample::Sample;
use crate::work::{Writing, mapping};

pub(super) const CELLS: &[Cell] = &[
    Cell::new(Scan, "scan", "u8", wrapping_prefix_sum::<u8>),
    Cell::new(Scan, "scan", "i16", wrapping_prefix_sum::<i16>),
    Cell::new(Scan, "scan", "i32", wrapping_prefix_sum::<i32>),
    Cell::new(Scan, "scan", "i64", wrapping_prefix_sum::<i64>),
    Cell::new(Scan, "scan", "f32", float_prefix_sum::<f32>),
    Cell::new(Scan, "scan", "f64", float_prefix_sum::<f64>),
    Cell::new(Scan, "scan_affine", "2xf32", compose),
];

pub(super) const ORDER_KEEPING: &[Cell] = &[
    Cell::new(Scan, "scan", "i32", |data| {
        integer_scan(data, |x, out, call| plans::scan_i32(x.at(call), out.at(call)))
    }),
    Cell::new(Scan, "scan", "i64", |data| {
        integer_scan(data, |x, out, call| plans::scan_i64(x.at(call), out.at(call)))
    }),
];

#[gpu]
mod plans {
    pub(super) fn compose(maps: In<[f32; 2]>, out: Out<[f32; 2]>) -> impl Plan<Output = ()> {
        maps.scan(|[a, b], [c, d]| [a * c, b * c + d]).write(out)
    }

    pub(super) fn scan_i32(x: In<i32>, out: Out<i32>) -> impl Plan<Output = ()> {
        x.scan(|a, b| a.wrapping_add(b)).write(out)
    }

    pub(super) fn scan_i64(x: In<i64>, out: Out<i64>) -> impl Plan<Output = ()> {
        x.scan(|a, b| a.wrapping_add(b)).write(out)
    }
}

fn wrapping_prefix_sum<T: Sample + Primitive + Integer + WrappingAdd>(data: &mut Data) -> Prepared {
    integer_scan::<T>(data, |x, out, call| {
        ops::wrapping_prefix_sum(x.at(call), out.at(call)).into()
    })
}

pub(super) fn integer_scan<T: Sample + WrappingAdd>(
    data: &mut Data,
    job: Writing<Input<T>, T>,
) -> Prepared {
    let (input, x) = data.input::<T>(First)?;
    let sums = Prefixes::new(data.n, move |i| x.get(i), |a: T, b| a.wrapping_add(&b));
    mapping(data, input, job, move |start| sums.from(start))
}

fn float_prefix_sum<T: Sample + Primitive + Into<f64>>(data: &mut Data) -> Prepared
where
    f64: AsPrimitive<T>,
{
    let (input, x) = data.input::<T>(First)?;
    let sums = Prefixes::new(data.n, move |i| x.get(i).into(), f64::add);
    let expected = move |start| sums.from(start).map(AsPrimitive::as_);
    mapping(data, input, |x, out, call| ops::prefix_sum(x.at(call), out.at(call)).into(), expected)
}

fn compose(data: &mut Data) -> Prepared {
    let (input, x) = data.input::<[f32; 2]>(First)?;
    let then = |[a, b]: [f64; 2], [c, d]: [f64; 2]| [a * c, b * c + d];
    let maps = Prefixes::new(data.n, move |i| x.get(i).map(f64::from), then);
    let expected = move |start| maps.from(start).map(|map| map.map(|x| x as f32));
    mapping(data, input, |x, out, call| plans::compose(x.at(call), out.at(call)), expected)
}
