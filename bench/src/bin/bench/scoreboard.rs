//! Measures the scoreboard in a worker process, which is replaced if a kernel hangs or kills its
//! CUDA context. One bad cell then costs only itself.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};
use std::{env, thread};

use anyhow::{Context, Result, ensure};
use serde::de::DeserializeOwned;
use warpfold_bench::Data;
use warpfold_bench::results::scoreboard::{self, Row};

use crate::Options;
use crate::measure::{Timer, measure};
use crate::peer::Peer;

/// How long a cell may take, the making of its data included.
const PATIENCE: Duration = Duration::from_secs(20);
const MAX_WORKERS: usize = 4;

pub(crate) fn run(options: &Options) -> Result<()> {
    let start = Instant::now();
    let cells = options.cells()?;
    let (mut rows, mut failures) = (Vec::new(), Vec::new());
    let mut next = 0;
    for _ in 0..MAX_WORKERS {
        let worker = Worker::start(next)?;
        let (gpu, cub): (String, String) = worker.receive().context("could not open the GPU")?;
        let path = options.results_path(&gpu);
        println!("{gpu}, CUB {cub}; results go to {}", path.display());
        while let Some(&(cell, n)) = cells.get(next) {
            next += 1;
            match worker.receive::<Result<Row, String>>() {
                Ok(Ok(row)) => {
                    scoreboard::merge(&path, &row)?;
                    rows.push(row);
                }
                Ok(Err(failure)) => failures.push(format!("{cell} {n}: {failure}")),
                Err(error) => {
                    failures.push(format!("{cell} {n}: the worker hung or died ({error})"));
                    // Its larger sizes would most likely do the same.
                    next += cells[next..].iter().take_while(|(other, _)| *other == cell).count();
                    break;
                }
            }
        }
        if next == cells.len() {
            break;
        }
    }
    scoreboard::print(&rows);
    for failure in &failures {
        println!("FAILED {failure}");
    }
    let summary = format!("measured {} of {} in {:.1?}", rows.len(), cells.len(), start.elapsed());
    ensure!(rows.len() == cells.len(), summary);
    println!("{summary}");
    Ok(())
}

/// The worker's side: prints one line of JSON on opening the device, and one for each cell.
pub(crate) fn work(options: &Options, first: usize) -> Result<()> {
    let gpu = options.open()?;
    let peer = Peer::open(options.device, &gpu)?;
    println!("{}", serde_json::to_string(&(gpu.name(), peer.cub_versions()))?);
    let mut data = Data::new(&gpu);
    for &(cell, n) in &options.cells()?[first..] {
        let work = cell.prepare(&mut data, n);
        let row = work.and_then(|work| measure(Timer::new(&peer, &gpu, work), cell, n));
        if let Err(error) = &row {
            // Takes a failure that the stream still holds, and then sees if the device works.
            let _ = gpu.synchronize();
            peer.time(|| Ok(())).with_context(|| format!("{cell} {n}: {error:#}"))?;
        }
        println!("{}", serde_json::to_string(&row.map_err(|error| format!("{error:#}")))?);
    }
    Ok(())
}

struct Worker {
    process: Child,
    lines: Receiver<String>,
}

impl Worker {
    fn start(first: usize) -> Result<Self> {
        let mut process = Command::new(env::current_exe()?)
            .arg(format!("--worker={first}"))
            .args(env::args_os().skip(1))
            .stdout(Stdio::piped())
            .spawn()?;
        let output = BufReader::new(process.stdout.take().expect("stdout is piped"));
        let (sender, lines) = mpsc::channel();
        thread::spawn(move || {
            output.lines().map_while(Result::ok).try_for_each(|l| sender.send(l))
        });
        Ok(Self { process, lines })
    }

    fn receive<T: DeserializeOwned>(&self) -> Result<T> {
        Ok(serde_json::from_str(&self.lines.recv_timeout(PATIENCE)?)?)
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        // Both fail only if the process is gone already.
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
