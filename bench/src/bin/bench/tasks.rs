//! What a task costs beyond its launch.

use std::process::Command;
use std::time::Instant;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use warpfold::prelude::*;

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

/// Prints the median of some runs, and the process's peak memory after them.
fn report(name: &str, len: u32, run: impl Fn(u32) -> Result<f64>) -> Result<()> {
    let mut times = (0..RUNS).map(|_| run(len)).collect::<Result<Vec<_>>>()?;
    times.sort_by(f64::total_cmp);
    let status = fs::read_to_string("/proc/self/status")?;
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).context("no VmHWM")?;
    println!("{name:26} {len:7} {:8.2} {:>12}", times[RUNS / 2], peak.trim());
    Ok(())
}

pub(crate) fn run(options: &Options) -> Result<()> {
    let (gpu, peer) = (
        options.open()?,
        env::var_os("WARPFOLD_STF").context("run this through `cargo xtask bench`")?,
    );
    let owner = gpu.stream()?;
    // SAFETY: the owner outlives it.
    let borrowed = unsafe { gpu.raw_stream(owner.as_raw()) }?;

    println!("{}: a chain of increments, median of {RUNS} runs", gpu.name());
    println!("{:26} {:>7} {:>8} {:>12}", "", "length", "µs each", "peak memory");
    report("jobs", SHORT, |len| jobs(&gpu, len))?;
    report("jobs on a borrowed stream", SHORT, |len| jobs(&borrowed, len))?;
    for (name, schedule) in
        [("tasks on streams", Schedule::Streams), ("tasks as graphs", Schedule::Graph)]
    {
        report(name, SHORT, |len| tasks(&gpu, schedule, len))?;
        report(name, LONG, |len| tasks(&gpu, schedule, len))?;
    }

    let output = Command::new(peer)
        .args([options.device, SHORT as usize, RUNS].map(|n| n.to_string()))
        .output()?;
    ensure!(output.status.success(), "CUDASTF failed: {}", String::from_utf8_lossy(&output.stderr));
    let each: f64 = String::from_utf8(output.stdout)?.trim().parse()?;
    println!("{:26} {SHORT:7} {each:8.2}", "CUDASTF tasks on streams");
    Ok(())
}
