//! The measurements beside the scoreboard.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use warpfold::ops;
use warpfold_bench::results::{Closure, ColdStart, Scratch, rounded};
use warpfold_bench::{CHECKED_CALL, Cell, Data, Place};

use crate::Options;
use crate::measure::{Side, Timer, alternate};
use crate::peer::Peer;

pub(crate) fn cold_start(options: &Options) -> Result<()> {
    let items: Vec<i32> = (1..=1 << 16).collect();
    let start = Instant::now();
    let gpu = options.open()?;
    let opened = start.elapsed();
    let x = gpu.upload(&items)?;
    let uploaded = start.elapsed();
    let sum = gpu.run(ops::sum(&x))?.get()?;
    let summed = start.elapsed();
    ensure!(sum == items.iter().copied().map(i64::from).sum::<i64>(), "the sum is wrong: {sum}");
    println!("{}, with a cold driver cache", gpu.name());
    println!("opening the device        {opened:8.1?}");
    println!("first upload              {:8.1?}", uploaded - opened);
    println!("first sum                 {:8.1?}", summed - uploaded);
    println!("from open device to sum   {:8.1?}", summed - opened);
    println!("in all                    {summed:8.1?}");
    let milliseconds = |time: Duration| rounded(time.as_secs_f64() * 1e3);
    let [open_ms, first_upload_ms, first_sum_ms] =
        [opened, uploaded - opened, summed - uploaded].map(milliseconds);
    options.save(&gpu, &[ColdStart { open_ms, first_upload_ms, first_sum_ms }])
}

pub(crate) fn scratch(options: &Options) -> Result<()> {
    let gpu = options.open()?;
    let mut data = Data::new(&gpu);
    // A stream's scratch only grows, and a closed stream is used again, so each cell keeps its own.
    let (mut streams, mut rows) = (Vec::new(), Vec::new());
    println!("{}: scratch for {} items", gpu.name(), options.largest_size());
    for (cell, n) in options.cells()?.into_iter().filter(|&(_, n)| n == options.largest_size()) {
        let mut work = cell.prepare(&mut data, n)?;
        let stream = streams.push_mut(gpu.stream()?);
        work.finish(stream, CHECKED_CALL)?;
        work.check(Place::Host).with_context(|| cell.to_string())?;
        let row = rows.push_mut(Scratch {
            family: cell.family.to_string(),
            op: cell.op.into(),
            r#type: cell.item.into(),
            n,
            scratch_bytes: stream.scratch_bytes() as u64,
            input_bytes: work.traffic().bytes_read(),
        });
        println!("{cell:25} {:9} bytes, {:.4}% of the input", row.scratch_bytes, row.percent());
    }
    options.save(&gpu, &rows)
}

pub(crate) fn closures(options: &Options) -> Result<()> {
    let gpu = options.open()?;
    let peer = Peer::open(options.device, &gpu)?;
    let mut data = Data::new(&gpu);
    let n = options.largest_size();
    println!("{}: microseconds for {n} items", gpu.name());
    let mut rows = Vec::new();
    for closure in Cell::order_keeping() {
        let built_in = Cell::scoreboard().find(|cell| *cell == closure).context("no built-in")?;
        let mut timer =
            |cell: &Cell| cell.prepare(&mut data, n).map(|w| Timer::new(&peer, &gpu, w));
        let mut timers = [timer(built_in)?, timer(closure)?];
        let times = alternate(timers.len(), |i| timers[i].time(Side::Ours))?;
        for timer in &mut timers {
            timer.check(Side::Ours).with_context(|| closure.to_string())?;
        }
        let (built_in_us, closure_us) = (rounded(times[0]), rounded(times[1]));
        let (op, r#type) = (closure.op.into(), closure.item.into());
        let row = rows.push_mut(Closure { op, r#type, n, built_in_us, closure_us });
        let ratio = row.time_ratio();
        println!("{closure:9} built in {built_in_us:7.1}, closure {closure_us:7.1} ({ratio:.3})");
    }
    options.save(&gpu, &rows)
}
