//! Cells that only the sweep times: large items, exact sums, and operators that do not commute.

use std::ops::Add;

use rayon::prelude::*;
use warpfold::prelude::*;

use self::plans::Shear;
use super::Family::{Reduce, Scan, Select};
use super::reduce::{Reducing, sum_fields};
use super::scan::integer_scan;
use super::{Cell, Prepared};
use crate::data::Sequence::First;
use crate::data::{Data, Input};
use crate::reference::{Prefixes, reduce};
use crate::sample::Sample;
use crate::work::{Column, Writing, listing, mapping, reduction};

pub(super) const LARGE_ITEMS: &[Cell] = &[
    Cell::new(Reduce, "reduce_struct", "3xu32", |data| {
        sum_fields(data, |x, call| plans::add_up::<[u32; 3]>(x.at(call)))
    }),
    Cell::new(Reduce, "reduce_struct", "3xu64", |data| {
        sum_fields(data, |x, call| plans::add_up::<[u64; 3]>(x.at(call)))
    }),
    Cell::new(Reduce, "reduce_struct", "8xu64", |data| {
        sum_fields(data, |x, call| plans::add_up::<[u64; 8]>(x.at(call)))
    }),
    Cell::new(Scan, "scan_shear", "3xu32", |data| {
        scan_shears(data, |x, out, call| plans::scan::<[u32; 3]>(x.at(call), out.at(call)))
    }),
    Cell::new(Scan, "scan_shear", "3xu64", |data| {
        scan_shears(data, |x, out, call| plans::scan::<[u64; 3]>(x.at(call), out.at(call)))
    }),
    Cell::new(Scan, "scan_shear", "8xu64", |data| {
        scan_shears(data, |x, out, call| plans::scan::<[u64; 8]>(x.at(call), out.at(call)))
    }),
    Cell::new(Select, "select_50%", "3xu32", select_triples),
];

pub(super) const ORDERED: &[Cell] = &[
    Cell::new(Reduce, "reduce_struct", "3xu32", |data| {
        reduce_shears(data, |x, call| plans::compose::<[u32; 3]>(x.at(call)))
    }),
    Cell::new(Reduce, "reduce_struct", "3xu64", |data| {
        reduce_shears(data, |x, call| plans::compose::<[u64; 3]>(x.at(call)))
    }),
    Cell::new(Reduce, "reduce_struct", "8xu64", |data| {
        reduce_shears(data, |x, call| plans::compose::<[u64; 8]>(x.at(call)))
    }),
];

pub(super) const EXACT: &[Cell] = &[
    Cell::new(Reduce, "sum", "i64", exact_sum),
    Cell::new(Scan, "scan", "i32", |data| {
        integer_scan::<i32>(data, |x, out, call| ops::prefix_sum(x.at(call), out.at(call)).into())
    }),
    Cell::new(Scan, "scan", "i64", |data| {
        integer_scan::<i64>(data, |x, out, call| ops::prefix_sum(x.at(call), out.at(call)).into())
    }),
];

#[gpu(T = [[u32; 3], [u64; 3], [u64; 8]])]
mod plans {
    pub(super) trait Shear: Element {
        fn add_fields(self, other: Self) -> Self;

        /// Associative, but it does not commute.
        fn then(self, other: Self) -> Self;
    }

    macro_rules! shears {
        ($($Field:ty),*) => {$(
            impl<const N: usize> Shear for [$Field; N] {
                fn add_fields(self, other: Self) -> Self {
                    core::array::from_fn(|i| self[i].wrapping_add(other[i]))
                }

                fn then(self, other: Self) -> Self {
                    let mut sum = self.add_fields(other);
                    sum[2] = sum[2].wrapping_add(self[0].wrapping_mul(other[1]));
                    sum
                }
            }
        )*};
    }

    shears!(u32, u64);

    pub(super) fn add_up<T: Shear>(x: In<T>) -> impl Plan<Output = Option<T>> {
        x.reduce_unordered(T::add_fields)
    }

    pub(super) fn compose<T: Shear>(x: In<T>) -> impl Plan<Output = Option<T>> {
        x.reduce(T::then)
    }

    pub(super) fn scan<T: Shear>(x: In<T>, out: Out<T>) -> impl Plan<Output = ()> {
        x.scan(T::then).write(out)
    }

    pub(super) fn starting_odd(x: In<[u32; 3]>, out: Out<[u32; 3]>) -> impl Plan<Output = u64> {
        x.filter(|x| x[0] & 1 == 1).write(out)
    }
}

fn exact_sum(data: &mut Data) -> Prepared {
    let (input, x) = data.input::<i64>(First)?;
    let expected = reduce(data.n, |i| x.get(i), Add::add);
    reduction(data, input, |x, call| ops::sum(x.at(call)), expected)
}

fn reduce_shears<T: Sample + Shear>(data: &mut Data, job: Reducing<T>) -> Prepared {
    let (input, x) = data.input::<T>(First)?;
    reduction(data, input, job, Some(reduce(data.n, |i| x.get(i), T::then)))
}

fn scan_shears<T: Sample + Shear>(data: &mut Data, job: Writing<Input<T>, T>) -> Prepared {
    let (input, x) = data.input::<T>(First)?;
    let prefixes = Prefixes::new(data.n, move |i| x.get(i), T::then);
    mapping(data, input, job, move |start| prefixes.from(start))
}

fn select_triples(data: &mut Data) -> Prepared {
    let (input, x) = data.input::<[u32; 3]>(First)?;
    let kept = (0..data.n).into_par_iter().map(|i| x.get(i)).filter(|x| x[0] & 1 == 1);
    let out = Column::rotating(data, kept.collect())?;
    listing(data, input, out, |x, out, call| plans::starting_odd(x.at(call), out.at(call)))
}
