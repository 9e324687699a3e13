//! Times the collectives beside each of CUB's algorithms. docs/kernels.md has the method.

use anyhow::{Context, Result};
use warpfold_bench::results::Collective;
use warpfold_bench::{Cell, Data};

use crate::Options;
use crate::measure::{Side, Timer, alternate};
use crate::peer::Peer;

/// Enough to fill any GPU several times over.
const THREADS: usize = 1 << 20;

/// As bench/peer/collectives.cu names them. No collective has all.
const ALGORITHMS: [&str; 4] = ["shuffles", "raking", "raking_commutative", "raking_memoize"];

pub(crate) fn run(options: &Options) -> Result<()> {
    let gpu = options.open()?;
    let peer = Peer::open(options.device, &gpu)?;
    let (mut data, path) = (Data::new(&gpu), options.results_path(gpu.name()));
    println!("{}, CUB {}; results go to {}", gpu.name(), peer.newest_cub(), path.display());
    println!("The fastest CUB's time over ours, then microseconds a launch");
    let mut rows = Vec::new();
    for cell in Cell::collectives() {
        let timer = Timer::new(&peer, &gpu, cell.prepare(&mut data, THREADS)?).with_batch(1);
        rows.push(measure(timer, &peer, cell).with_context(|| cell.to_string())?);
    }
    options.save(&gpu, &rows)
}

fn measure(mut timer: Timer, peer: &Peer, cell: &Cell) -> Result<Collective> {
    let cub = |name| Some((name, Side::Peer(peer.find(&format!("{name} {cell}"))?)));
    let mut sides = vec![("warpfold", Side::Ours)];
    sides.extend(ALGORITHMS.into_iter().filter_map(cub));
    let times = alternate(sides.len(), |i| timer.time(sides[i].1).context(sides[i].0))?;
    for &(name, side) in &sides {
        timer.check(side).context(name)?;
    }

    let fastest = (1..sides.len()).min_by(|&a, &b| times[a].total_cmp(&times[b]));
    let fastest = fastest.context("the peer lacks this cell")?;
    let all = sides.iter().zip(&times).map(|((name, _), time)| format!("  {name} {time:.0}"));
    println!("{cell:24} {:4.2}{}", times[fastest] / times[0], String::from_iter(all));

    let (collective, threads) = cell.op.rsplit_once('_').context("the cell has no block size")?;
    Ok(Collective {
        collective: collective.into(),
        r#type: cell.item.into(),
        threads: threads.parse()?,
        warpfold_us: times[0].round(),
        cub_us: times[fastest].round(),
        cub_algorithm: sides[fastest].0.into(),
    })
}
