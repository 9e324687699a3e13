//! The transform family.

use std::iter::Map;
use std::ops::RangeFrom;

use warpfold::prelude::*;

use super::Family::Transform;
use super::{Cell, Prepared};
use crate::data::Data;
use crate::data::Sequence::{First, Second};
use crate::work::mapping;

pub(super) const CELLS: &[Cell] = &[
    Cell::new(Transform, "transform_square", "u8", square_u8),
    Cell::new(Transform, "transform_square", "i32", square_i32),
    Cell::new(Transform, "transform_minus", "i32", minus),
    Cell::new(Transform, "transform_if_50%", "i32", square_if_odd),
    Cell::new(Transform, "transform_zip5", "mixed->f64", add_five),
];

#[gpu]
mod plans {
    pub(super) fn square_u8(x: In<u8>, out: Out<u8>) -> impl Plan<Output = ()> {
        x.map(|x| x.wrapping_mul(x).wrapping_add(1)).write(out)
    }

    pub(super) fn square_i32(x: In<i32>, out: Out<i32>) -> impl Plan<Output = ()> {
        x.map(square_plus_one).write(out)
    }

    pub(super) fn minus(a: In<i32>, b: In<i32>, out: Out<i32>) -> impl Plan<Output = ()> {
        a.zip(b).map(|(a, b)| a.wrapping_sub(b)).write(out)
    }

    pub(super) fn square_if_odd(
        x: In<i32>,
        stencil: In<i32>,
        out: InOut<i32>,
    ) -> impl Plan<Output = ()> {
        x.zip(stencil).filter(|(_, s)| s & 1 == 1).map(|(x, _)| square_plus_one(x)).overwrite(out)
    }

    pub(super) fn add_five(
        a: In<i8>,
        b: In<i16>,
        c: In<i32>,
        d: In<i64>,
        e: In<f32>,
        out: Out<f64>,
    ) -> impl Plan<Output = ()> {
        zip!(a, b, c, d, e).map(sum_as_f64).write(out)
    }

    pub(super) fn square_plus_one(x: i32) -> i32 {
        x.wrapping_mul(x).wrapping_add(1)
    }

    pub(super) fn sum_as_f64((a, b, c, d, e): (i8, i16, i32, i64, f32)) -> f64 {
        f64::from(a) + f64::from(b) + f64::from(c) + d as f64 + f64::from(e)
    }
}

fn square_u8(data: &mut Data) -> Prepared {
    let (input, x) = data.input::<u8>(First)?;
    let expected = each(move |i| x.get(i).wrapping_pow(2).wrapping_add(1));
    mapping(data, input, |x, out, call| plans::square_u8(x.at(call), out.at(call)), expected)
}

fn square_i32(data: &mut Data) -> Prepared {
    let (input, x) = data.input::<i32>(First)?;
    let expected = each(move |i| plans::square_plus_one(x.get(i)));
    mapping(data, input, |x, out, call| plans::square_i32(x.at(call), out.at(call)), expected)
}

fn minus(data: &mut Data) -> Prepared {
    let ((left, a), (right, b)) = (data.input::<i32>(First)?, data.input::<i32>(Second)?);
    mapping(
        data,
        (left, right),
        |(a, b), out, call| plans::minus(a.at(call), b.at(call), out.at(call)),
        each(move |i| a.get(i).wrapping_sub(b.get(i))),
    )
}

fn square_if_odd(data: &mut Data) -> Prepared {
    let ((input, x), (stencil, s)) = (data.input::<i32>(First)?, data.input::<i32>(Second)?);
    mapping(
        data,
        (input, stencil),
        |(x, s), out, call| plans::square_if_odd(x.at(call), s.at(call), out.at(call)),
        each(move |i| if s.get(i) & 1 == 1 { plans::square_plus_one(x.get(i)) } else { 0 }),
    )
}

fn add_five(data: &mut Data) -> Prepared {
    let (a, b, c) = (data.input(First)?, data.input(First)?, data.input(First)?);
    let (d, e) = (data.input(First)?, data.input(First)?);
    mapping(
        data,
        ((a.0, b.0), (c.0, (d.0, e.0))),
        |((a, b), (c, (d, e))), out, i| {
            plans::add_five(a.at(i), b.at(i), c.at(i), d.at(i), e.at(i), out.at(i))
        },
        each(move |i| {
            plans::sum_as_f64((a.1.get(i), b.1.get(i), c.1.get(i), d.1.get(i), e.1.get(i)))
        }),
    )
}

/// The outputs from some index on, given the one at each index.
fn each<T, F: Fn(usize) -> T + Copy>(output: F) -> impl Fn(usize) -> Map<RangeFrom<usize>, F> {
    move |start| (start..).map(output)
}
