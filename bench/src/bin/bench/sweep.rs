//! Looks for cliffs off the scoreboard. docs/performance.md has the method.

use std::time::Instant;

use anyhow::{Context, Result, ensure};
use warpfold::Device;
use warpfold_bench::results::{Swept, rounded};
use warpfold_bench::{Data, Probe};

use crate::Options;
use crate::measure::{Side, Timer, alternate};
use crate::peer::Peer;

pub(crate) fn run(options: &Options) -> Result<()> {
    let (start, seed) = (Instant::now(), options.seed.unwrap_or_else(|| fastrand::u32(..)));
    let probes: Vec<_> = Probe::all().filter(|probe| options.selects(probe.cell)).collect();
    ensure!(!probes.is_empty(), "nothing in the sweep passes the filters");
    let gpu = options.open()?;
    let peer = Peer::open(options.device, &gpu)?;
    let mut data = Data::new(&gpu).with_seed(seed);
    println!("{}, CUB {}, seed {seed}", gpu.name(), peer.cub_versions());
    println!("CUB's time over ours at each size; `!` marks a job or a task that is behind");

    let (mut rows, mut failures) = (Vec::new(), Vec::new());
    for probe in &probes {
        print!("{probe:42}");
        for n in probe.sizes(seed) {
            match measure(&gpu, &peer, &mut data, probe, (n, seed)) {
                Ok(row) => {
                    let mark = if row.is_behind() { "!" } else { " " };
                    print!(" {:.0e}: {:.2}{mark}", n as f64, row.cub_us / row.warpfold_us);
                    rows.push(row);
                }
                Err(error) => {
                    failures.push(format!("{probe}, {n} items: {error:#}"));
                    // The stream may still hold the failure.
                    _ = gpu.synchronize();
                }
            }
        }
        println!();
        options.save(&gpu, &rows)?;
    }
    let behind = rows.iter().filter(|row| row.is_behind()).count();
    println!("{behind} of {} points are behind, in {:.1?}", rows.len(), start.elapsed());
    ensure!(failures.is_empty(), "these points failed:\n{}", failures.join("\n"));
    Ok(())
}

fn measure(
    gpu: &Device,
    peer: &Peer,
    data: &mut Data,
    probe: &Probe,
    (n, seed): (usize, u32),
) -> Result<Swept> {
    let mut timers = vec![Timer::new(peer, gpu, probe.prepare(data, n)?)];
    if let Some(cell) = probe.stand_in() {
        timers.push(Timer::new(peer, gpu, cell.prepare(data, n)?));
    }
    let (theirs, versions) = (timers.len() - 1, peer.find_all(&format!("cub {}", probe.cell)));
    timers[theirs].fit_batch(Side::Peer(*versions.first().context("the peer lacks it")?))?;
    let (_, cub) = timers[theirs].fastest(Side::Peer, versions)?;
    timers[0].fit_batch(Side::Ours)?;

    let sides = [
        ("warpfold", 0, Side::Ours),
        ("warpfold's tasks", 0, Side::OursAsTasks(gpu)),
        ("CUB", theirs, Side::Peer(cub)),
    ];
    let times =
        alternate(sides.len(), |i| timers[sides[i].1].time(sides[i].2).context(sides[i].0))?;
    for (name, timer, side) in sides {
        timers[timer].check(side).context(name)?;
    }
    Ok(Swept {
        seed,
        op: probe.cell.op.into(),
        r#type: probe.cell.item.into(),
        variant: probe.variant(),
        n,
        warpfold_us: rounded(times[0]),
        task_us: rounded(times[1]),
        cub_us: rounded(times[2]),
        allowed_us: rounded(probe.allowed_us(times[2])),
    })
}
