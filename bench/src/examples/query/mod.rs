//! Filters rows, sorts them by key, totals each key, and smooths the totals.

// A link to the example's own file.
mod jobs;

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use warpfold::prelude::*;

use self::jobs::{FIRST_DAY, KEYS, WEIGHT, steps};
use super::Example;
use crate::data::{Array, Data, Input};
use crate::sample::random_bits;
use crate::work::Arrays;

#[repr(C)]
struct Answer {
    groups: u64,
    distinct: [u32; KEYS],
    totals: [i64; KEYS],
    averages: [f64; KEYS],
}

const NO_ANSWER: Answer =
    Answer { groups: 0, distinct: [0; KEYS], totals: [0; KEYS], averages: [0.0; KEYS] };

/// Days, validity, keys and amounts.
type Columns = ((Input<u16>, Input<u8>), (Input<u32>, Input<i32>));

struct Query {
    rows: usize,
    columns: Columns,
    kept: (Buffer<u32>, Buffer<i32>),
    groups: (Buffer<u32>, Buffer<i64>, Buffer<f64>),
    answer: Answer,
    expected: BTreeMap<u32, i64>,
}

pub(super) fn prepare(data: &Data, rows: usize) -> Result<Box<dyn Example>> {
    let column = |index: u64, limit: u64| {
        (0..rows as u64).map(move |row| random_bits(4 * row + index) % limit)
    };
    let days: Vec<_> = column(0, 365).map(|day| day as u16).collect();
    let validity: Vec<_> = column(1, 256).take(rows.div_ceil(8)).map(|bits| bits as u8).collect();
    let keys: Vec<_> = column(2, KEYS as u64).map(|key| key as u32).collect();
    let amounts: Vec<_> = column(3, 1100).map(|amount| amount as i32 - 100).collect();

    let mut expected = BTreeMap::new();
    for row in 0..rows {
        if validity[row / 8] >> (row % 8) & 1 == 1 && days[row] >= FIRST_DAY {
            *expected.entry(keys[row]).or_insert(0) += i64::from(amounts[row]);
        }
    }
    let stream = &data.stream;
    Ok(Box::new(Query {
        rows,
        columns: (
            (data.whole_input(&days)?, data.whole_input(&validity)?),
            (data.whole_input(&keys)?, data.whole_input(&amounts)?),
        ),
        kept: (stream.zeros(rows)?, stream.zeros(rows)?),
        groups: (stream.zeros(KEYS)?, stream.zeros(KEYS)?, stream.zeros(KEYS)?),
        answer: NO_ANSWER,
        expected,
    }))
}

impl Example for Query {
    fn arrays(&mut self) -> Arrays {
        Arrays::new(&self.columns, Array::default(), &raw mut self.answer as u64, self.rows)
    }

    fn run(&mut self, gpu: &Stream) -> Result<()> {
        let ((day, valid), (key, amount)) = &self.columns;
        let (day, valid, key, amount) = (day.at(0), valid.at(0), key.at(0), amount.at(0));
        let ((k, a), (distinct, totals, averages)) = (&mut self.kept, &mut self.groups);

        let rows = gpu.run(steps::since(FIRST_DAY, day, valid, key, amount, &mut *k, &mut *a))?;
        gpu.run(ops::sort_pairs_in_place(k.take_mut(&rows), a.take_mut(&rows)))?;
        let (k, a) = (k.take(&rows), a.take(&rows));
        let groups = gpu.run(ops::sum_by_key(k, a, &mut *distinct, &mut *totals))?;
        gpu.run(steps::smooth(totals.take(&groups), WEIGHT, averages.take_mut(&groups)))?;

        let answer = &mut self.answer;
        answer.groups = groups.get()?;
        let groups = ..answer.groups as usize;
        distinct.slice(groups).copy_to(&mut answer.distinct[groups])?;
        totals.slice(groups).copy_to(&mut answer.totals[groups])?;
        Ok(averages.slice(groups).copy_to(&mut answer.averages[groups])?)
    }

    fn clear(&mut self, _: &Stream) -> Result<()> {
        self.answer = NO_ANSWER;
        Ok(())
    }

    fn check(&self) -> Result<()> {
        let Answer { groups, distinct, totals, averages } = &self.answer;
        ensure!(*groups == self.expected.len() as u64, "there are {groups} keys");
        let mut average = 0.0;
        for (group, (&key, &total)) in self.expected.iter().enumerate() {
            average = (1.0 - WEIGHT) * average + WEIGHT * total as f64;
            let found = (distinct[group], totals[group], averages[group]);
            let is_right = (found.0, found.1) == (key, total) && (found.2 - average).abs() < 1e-6;
            ensure!(is_right, "group {group} is {found:?}, not {:?}", (key, total, average));
        }
        Ok(())
    }
}
