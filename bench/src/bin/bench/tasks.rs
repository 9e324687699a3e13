//! What a task costs beyond its launch.

use std::process::Command;
use std::time::Instant;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use warpfold::prelude::*;
use warpfold_bench::results::{Chain, rounded};

use crate::Options;

const RUNS: usize = 7;
const SHORT: u32 = 10_000;
const LONG: u32 = 100_000;

#[gpu]
fn increment(x: InOut<u32>) -> impl Plan<Output = ()> {
    let (x, out) = x.split();
    x.map(|x| x + 1).write(out)
}

/// Microseconds for each of `len` calls of `step`, with the final `wait`. One call comes before.
fn time(
    len: u32,
    mut step: impl FnMut() -> warpfold::Result<Pending<()>>,
    wait: impl Fn() -> warpfold::Result<()>,
) -> warpfold::Result<f64> {
    step()?;
    wait()?;
    let start = Instant::now();
    (0..len).try_for_each(|_| step().map(drop))?;
    wait()?;
    Ok(start.elapsed().as_secs_f64() * 1e6 / f64::from(len))
}

fn jobs(stream: &Stream, len: u32) -> Result<f64> {
    let mut count = stream.zeros(1)?;
    let each = time(len, || stream.run(increment(&mut count)), || stream.synchronize())?;
    ensure!(count.to_vec()? == [len + 1], "the jobs lost an increment");
    Ok(each)
}

fn tasks(gpu: &Device, schedule: Schedule, len: u32) -> Result<f64> {
    let mut count = [0];
    let each = gpu.tasks(schedule, |tasks| {
        let count = tasks.slice_mut("count", &mut count)?;
        time(len, || tasks.run("increment", increment(count)), || tasks.wait())
    })?;
    ensure!(count == [len + 1], "the tasks lost an increment");
    Ok(each)
}

/// The median of some runs, and the process's peak memory after them.
fn measure(name: &str, length: u32, run: impl Fn(u32) -> Result<f64>) -> Result<Chain> {
    let mut times = (0..RUNS).map(|_| run(length)).collect::<Result<Vec<_>>>()?;
    times.sort_by(f64::total_cmp);
    let status = fs::read_to_string("/proc/self/status")?;
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).context("no VmHWM")?;
    let peak_mib = Some(peak.trim_end_matches("kB").trim().parse::<u64>()? >> 10);
    Ok(Chain { chain: name.into(), length, each_us: rounded(times[RUNS / 2]), peak_mib })
}

pub(crate) fn run(options: &Options) -> Result<()> {
    let (gpu, peer) = (
        options.open()?,
        env::var_os("WARPFOLD_STF").context("run this through `cargo xtask bench`")?,
    );
    let owner = gpu.stream()?;
    // SAFETY: the owner outlives it.
    let borrowed = unsafe { gpu.raw_stream(owner.as_raw()) }?;

    let mut rows = vec![
        measure("bare jobs", SHORT, |len| jobs(&gpu, len))?,
        measure("bare jobs on a borrowed stream", SHORT, |len| jobs(&borrowed, len))?,
    ];
    for (name, schedule) in
        [("tasks on streams", Schedule::Streams), ("tasks as graphs", Schedule::Graph)]
    {
        for length in [SHORT, LONG] {
            rows.push(measure(name, length, |len| tasks(&gpu, schedule, len))?);
        }
    }

    let output = Command::new(peer)
        .args([options.device, SHORT as usize, RUNS].map(|n| n.to_string()))
        .output()?;
    ensure!(output.status.success(), "CUDASTF failed: {}", String::from_utf8_lossy(&output.stderr));
    let each_us = rounded(String::from_utf8(output.stdout)?.trim().parse()?);
    rows.push(Chain { chain: "CUDASTF on streams".into(), length: SHORT, each_us, peak_mib: None });

    println!("{}: a chain of increments, median of {RUNS} runs", gpu.name());
    println!("{:30} {:>7} {:>8} {:>9}", "", "length", "µs each", "peak MiB");
    for Chain { chain, length, each_us, peak_mib } in &rows {
        let peak = peak_mib.map_or(String::new(), |peak| peak.to_string());
        println!("{chain:30} {length:7} {each_us:8.2} {peak:>9}");
    }
    options.save(&gpu, &rows)
}
