//! The keyed family.

use rayon::prelude::*;
use warpfold::prelude::*;

use super::Family::Keyed;
use super::{Cell, Prepared};
use crate::data::Sequence::{First, Runs};
use crate::data::{Data, Items};
use crate::reference::{Prefixes, segment_sums};
use crate::work::{Column, Counts, listing, mapping};

pub(super) const CELLS: &[Cell] = &[
    Cell::new(Keyed, "reduce_by_key", "i32/f32", sum_by_key),
    Cell::new(Keyed, "run_length_encode", "i32", run_lengths),
    Cell::new(Keyed, "scan_by_key", "i32/f32", scan_by_key),
];

#[gpu]
mod plans {
    pub(super) fn sum_by_key(
        keys: In<i32>,
        x: In<f32>,
        distinct: Out<i32>,
        sums: Out<f32>,
    ) -> impl Plan<Output = u64> {
        x.by_key(keys).sum().write(distinct, sums)
    }

    pub(super) fn run_lengths(
        keys: In<i32>,
        distinct: Out<i32>,
        lengths: Out<u64>,
    ) -> impl Plan<Output = u64> {
        keys.run_lengths(distinct, lengths)
    }

    pub(super) fn scan_by_key(keys: In<i32>, x: In<f32>, out: Out<f32>) -> impl Plan<Output = ()> {
        x.by_key(keys).scan(|a, b| a + b).write(out)
    }
}

fn sum_by_key(data: &mut Data) -> Prepared {
    let ((keys, k), (values, x)) = (data.input::<i32>(Runs)?, data.input::<f32>(First)?);
    let (distinct, offsets) = runs(data, k)?;
    let sums = Column::rotating(data, segment_sums(&offsets, |i| x.get(i)))?;
    listing(data, (keys, values), (distinct, sums), |(keys, x), (distinct, sums), call| {
        plans::sum_by_key(keys.at(call), x.at(call), distinct.at(call), sums.at(call))
    })
}

fn run_lengths(data: &mut Data) -> Prepared {
    let (keys, k) = data.input::<i32>(Runs)?;
    let (distinct, offsets) = runs(data, k)?;
    let lengths = Counts::rotating(data, offsets.windows(2).map(|run| run[1] - run[0]).collect())?;
    listing(data, keys, (distinct, lengths), |keys, (distinct, lengths), call| {
        plans::run_lengths(keys.at(call), distinct.at(call), lengths.at(call))
    })
}

fn scan_by_key(data: &mut Data) -> Prepared {
    let ((keys, k), (values, x)) = (data.input::<i32>(Runs)?, data.input::<f32>(First)?);
    let add_within_run = |a: (bool, f64), b: (bool, f64)| if b.0 { b } else { (a.0, a.1 + b.1) };
    let sums = Prefixes::new(data.n, move |i| (starts_run(k, i), x.get(i).into()), add_within_run);
    mapping(
        data,
        (keys, values),
        |(keys, x), out, call| plans::scan_by_key(keys.at(call), x.at(call), out.at(call)),
        move |start| sums.from(start).map(|(_, sum)| sum as f32),
    )
}

fn starts_run(keys: Items<i32>, i: usize) -> bool {
    i == 0 || keys.get(i) != keys.get(i - 1)
}

/// The column of each run's key, and the offsets that bound the runs.
fn runs(data: &Data, keys: Items<i32>) -> anyhow::Result<(Column<i32>, Vec<u32>)> {
    let starts = (0..data.n).into_par_iter().filter(|&i| starts_run(keys, i));
    let (distinct, mut offsets): (_, Vec<_>) = starts.map(|i| (keys.get(i), i as u32)).unzip();
    offsets.push(data.n as u32);
    Ok((Column::rotating(data, distinct)?, offsets))
}
