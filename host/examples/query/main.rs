//! A query over columns in four jobs, with no wait between them: filter rows by a date and a validity
//! mask, sort them by key, total each key, and smooth the totals with a moving average.

#[path = "../common/mod.rs"]
mod common;
mod jobs;

use std::collections::BTreeMap;

use common::{Result, open_device};
use warpfold::prelude::*;

use crate::jobs::{FIRST_DAY, KEYS, WEIGHT, steps};

const ROWS: usize = 100_000;

fn main() -> Result<()> {
    let gpu = open_device()?;
    fastrand::seed(1);
    let days: Vec<u16> = (0..ROWS).map(|_| fastrand::u16(..365)).collect();
    let validity: Vec<u8> = (0..ROWS.div_ceil(8)).map(|_| fastrand::u8(..)).collect();
    let keys: Vec<u32> = (0..ROWS).map(|_| fastrand::u32(..KEYS as u32)).collect();
    let amounts: Vec<i32> = (0..ROWS).map(|_| fastrand::i32(-100..1000)).collect();

    let (day, valid) = (gpu.upload(&days)?, gpu.upload(&validity)?);
    let (key, amount) = (gpu.upload(&keys)?, gpu.upload(&amounts)?);
    let (mut k, mut a) = (gpu.zeros(ROWS)?, gpu.zeros(ROWS)?);
    let (mut distinct, mut totals) = (gpu.zeros(KEYS)?, gpu.zeros(KEYS)?);
    let mut averages = gpu.zeros(KEYS)?;

    // `rows` and `groups` stay on the device, where later jobs take them as lengths.
    let rows = gpu.run(steps::since(FIRST_DAY, &day, &valid, &key, &amount, &mut k, &mut a))?;
    gpu.run(ops::sort_pairs_in_place(k.take_mut(&rows), a.take_mut(&rows)))?;
    let groups =
        gpu.run(ops::sum_by_key(k.take(&rows), a.take(&rows), &mut distinct, &mut totals))?;
    gpu.run(steps::smooth(totals.take(&groups), WEIGHT, averages.take_mut(&groups)))?;

    let (distinct, totals) = (distinct.take(&groups).to_vec()?, totals.take(&groups).to_vec()?);
    let (averages, groups) = (averages.take(&groups).to_vec()?, distinct.len());
    println!("{} of {ROWS} rows are valid and recent, with {groups} keys", rows.get()?);
    for group in 0..groups.min(3) {
        let (key, total, average) = (distinct[group], totals[group], averages[group]);
        println!("key {key}: total {total}, moving average {average:.1}");
    }

    let mut expected = BTreeMap::new();
    for row in 0..ROWS {
        if validity[row / 8] >> (row % 8) & 1 == 1 && days[row] >= FIRST_DAY {
            *expected.entry(keys[row]).or_insert(0) += i64::from(amounts[row]);
        }
    }
    assert!(expected.keys().eq(&distinct) && expected.values().eq(&totals));
    let mut average = 0.0;
    for (&total, actual) in expected.values().zip(averages) {
        average = (1.0 - WEIGHT) * average + WEIGHT * total as f64;
        assert!((actual - average).abs() < 1e-6, "{actual} is not {average}");
    }
    println!("The keys, totals and averages match plain Rust.");
    Ok(())
}
