//! The reduce family.

use std::array;
use std::ops::Add;

use num_traits::{AsPrimitive, WrappingAdd};
use warpfold::Job;
use warpfold::kernels::op::Integer;
use warpfold::ops::Primitive;
use warpfold::prelude::*;

use super::Family::Reduce;
use super::{Cell, Prepared};
use crate::data::Sequence::{First, MostlyFirst, Second};
use crate::data::{Data, Input};
use crate::reference::reduce;
use crate::sample::Sample;
use crate::work::reduction;

pub(super) const CELLS: &[Cell] = &[
    Cell::new(Reduce, "sum", "u8", wrapping_sum::<u8>),
    Cell::new(Reduce, "sum", "i8->i32", widening_sum),
    Cell::new(Reduce, "sum", "i16", wrapping_sum::<i16>),
    Cell::new(Reduce, "sum", "i32", wrapping_sum::<i32>),
    Cell::new(Reduce, "sum", "i64", wrapping_sum::<i64>),
    Cell::new(Reduce, "sum", "f16->f32", float_sum::<f16>),
    Cell::new(Reduce, "sum", "f32", float_sum::<f32>),
    Cell::new(Reduce, "sum", "f64", float_sum::<f64>),
    Cell::new(Reduce, "sum_gpu_to_gpu", "f32", float_sum::<f32>),
    Cell::new(Reduce, "sum_gpu_to_gpu", "f64", float_sum::<f64>),
    Cell::new(Reduce, "min", "u8", min::<u8>),
    Cell::new(Reduce, "min", "i16", min::<i16>),
    Cell::new(Reduce, "min", "f32", min::<f32>),
    Cell::new(Reduce, "argmax", "u8", argmax::<u8>),
    Cell::new(Reduce, "argmax", "i16", argmax::<i16>),
    Cell::new(Reduce, "argmax", "i32", argmax::<i32>),
    Cell::new(Reduce, "argmax", "f16", argmax::<f16>),
    Cell::new(Reduce, "argmax", "f32", argmax::<f32>),
    Cell::new(Reduce, "argmax", "f64", argmax::<f64>),
    Cell::new(Reduce, "argmin_abs_comparator", "i32", argmin_by_magnitude),
    Cell::new(Reduce, "count_if", "f32", count_if),
    Cell::new(Reduce, "count_differing", "f64", count_differing),
    Cell::new(Reduce, "dot", "f32", dot),
    Cell::new(Reduce, "min_max_sum_sumsq", "f32", statistics),
    Cell::new(Reduce, "reduce_struct", "3xu8", |data| {
        sum_fields(data, |x, call| plans::sum_3xu8(x.at(call)))
    }),
    Cell::new(Reduce, "reduce_struct", "4xu64", |data| {
        sum_fields(data, |x, call| plans::sum_4xu64(x.at(call)))
    }),
];

pub(super) const ORDER_KEEPING: &[Cell] = &[
    Cell::new(Reduce, "sum", "i32", |data| ordered_sum(data, |x, call| plans::sum_i32(x.at(call)))),
    Cell::new(Reduce, "sum", "i64", |data| ordered_sum(data, |x, call| plans::sum_i64(x.at(call)))),
];

// CUB's reductions need an operator that commutes, so their counterpart is `reduce_unordered`.
#[gpu]
mod plans {
    pub(super) fn argmin_by_magnitude(x: In<i32>) -> impl Plan<Output = Option<(u64, i32)>> {
        x.argmin_by(|a, b| a.unsigned_abs().cmp(&b.unsigned_abs()))
    }

    pub(super) fn count_if(x: In<f32>) -> impl Plan<Output = u64> {
        x.filter(|&x| x > 0.5).count()
    }

    pub(super) fn count_differing(a: In<f64>, b: In<f64>) -> impl Plan<Output = u64> {
        a.zip(b).filter(|(a, b)| a != b).count()
    }

    pub(super) fn dot(a: In<f32>, b: In<f32>) -> impl Plan<Output = f32> {
        a.zip(b).map(|(a, b)| a * b).sum()
    }

    pub(super) fn statistics(x: In<f32>) -> impl Plan<Output = Option<[f32; 4]>> {
        x.map(|x| [x, x, x, x * x])
            .reduce_unordered(|a, b| [a[0].min(b[0]), a[1].max(b[1]), a[2] + b[2], a[3] + b[3]])
    }

    pub(super) fn sum_3xu8(x: In<[u8; 3]>) -> impl Plan<Output = Option<[u8; 3]>> {
        x.reduce_unordered(|a, b| core::array::from_fn(|i| a[i].wrapping_add(b[i])))
    }

    pub(super) fn sum_4xu64(x: In<[u64; 4]>) -> impl Plan<Output = Option<[u64; 4]>> {
        x.reduce_unordered(|a, b| core::array::from_fn(|i| a[i].wrapping_add(b[i])))
    }

    pub(super) fn sum_i32(x: In<i32>) -> impl Plan<Output = Option<i32>> {
        x.reduce(|a, b| a.wrapping_add(b))
    }

    pub(super) fn sum_i64(x: In<i64>) -> impl Plan<Output = Option<i64>> {
        x.reduce(|a, b| a.wrapping_add(b))
    }
}

/// A reduction of one input to an item of the same type.
pub(super) type Reducing<T> = fn(&Input<T>, u64) -> Job<'_, Option<T>>;

fn wrapping_sum<T: Sample + Primitive + Integer + WrappingAdd>(data: &mut Data) -> Prepared {
    let (input, x) = data.input::<T>(First)?;
    let expected = reduce(data.n, |i| x.get(i), |a, b| WrappingAdd::wrapping_add(&a, &b));
    reduction(data, input, |x, call| ops::wrapping_sum(x.at(call)), expected)
}

fn ordered_sum<T: Sample + WrappingAdd>(data: &mut Data, job: Reducing<T>) -> Prepared {
    let (input, x) = data.input::<T>(First)?;
    reduction(data, input, job, Some(reduce(data.n, |i| x.get(i), |a, b| a.wrapping_add(&b))))
}

pub(super) fn sum_fields<T, const N: usize>(data: &mut Data, job: Reducing<[T; N]>) -> Prepared
where
    T: Sample + WrappingAdd,
{
    let (input, x) = data.input::<[T; N]>(First)?;
    let add = |a: [T; N], b: [T; N]| array::from_fn(|i| a[i].wrapping_add(&b[i]));
    reduction(data, input, job, Some(reduce(data.n, |i| x.get(i), add)))
}

fn widening_sum(data: &mut Data) -> Prepared {
    let (input, x) = data.input::<i8>(First)?;
    let expected = reduce(data.n, |i| i64::from(x.get(i)), Add::add);
    reduction(data, input, |x, call| ops::sum(x.at(call)), expected)
}

fn float_sum<T>(data: &mut Data) -> Prepared
where
    T: Sample + Primitive<Total: Sample> + Into<f64>,
    f64: AsPrimitive<T::Total>,
{
    let (input, x) = data.input::<T>(First)?;
    let expected: f64 = reduce(data.n, |i| x.get(i).into(), Add::add);
    reduction(data, input, |x, call| ops::sum(x.at(call)), expected.as_())
}

fn min<T: Sample + Primitive>(data: &mut Data) -> Prepared {
    let (input, x) = data.input::<T>(First)?;
    let expected = reduce(data.n, |i| x.get(i), |a, b| if b < a { b } else { a });
    reduction(data, input, |x, call| ops::min(x.at(call)), Some(expected))
}

fn argmax<T: Sample + Primitive>(data: &mut Data) -> Prepared {
    let (input, x) = data.input::<T>(First)?;
    let expected = reduce(data.n, |i| (i as u64, x.get(i)), |a, b| if b.1 > a.1 { b } else { a });
    reduction(data, input, |x, call| ops::argmax(x.at(call)), Some(expected))
}

fn argmin_by_magnitude(data: &mut Data) -> Prepared {
    let (input, x) = data.input::<i32>(First)?;
    let smaller = |a, b| std::cmp::min_by_key(a, b, |&(_, x): &(u64, i32)| x.unsigned_abs());
    let expected = reduce(data.n, |i| (i as u64, x.get(i)), smaller);
    reduction(data, input, |x, call| plans::argmin_by_magnitude(x.at(call)), Some(expected))
}

fn count_if(data: &mut Data) -> Prepared {
    let (input, x) = data.input::<f32>(First)?;
    let expected = reduce(data.n, |i| u64::from(x.get(i) > 0.5), Add::add);
    reduction(data, input, |x, call| plans::count_if(x.at(call)), expected)
}

fn count_differing(data: &mut Data) -> Prepared {
    let ((left, a), (right, b)) = (data.input::<f64>(First)?, data.input::<f64>(MostlyFirst)?);
    let expected = reduce(data.n, |i| u64::from(a.get(i) != b.get(i)), Add::add);
    reduction(
        data,
        (left, right),
        |(a, b), call| plans::count_differing(a.at(call), b.at(call)),
        expected,
    )
}

fn dot(data: &mut Data) -> Prepared {
    let ((left, a), (right, b)) = (data.input::<f32>(First)?, data.input::<f32>(Second)?);
    let expected = reduce(data.n, |i| f64::from(a.get(i) * b.get(i)), Add::add) as f32;
    reduction(data, (left, right), |(a, b), call| plans::dot(a.at(call), b.at(call)), expected)
}

fn statistics(data: &mut Data) -> Prepared {
    let (input, x) = data.input::<f32>(First)?;
    let of_one = |x: f32| [x, x, x, x * x].map(f64::from);
    let merge =
        |a: [f64; 4], b: [f64; 4]| [a[0].min(b[0]), a[1].max(b[1]), a[2] + b[2], a[3] + b[3]];
    let expected = reduce(data.n, |i| of_one(x.get(i)), merge).map(|x| x as f32);
    reduction(data, input, |x, call| plans::statistics(x.at(call)), Some(expected))
}
