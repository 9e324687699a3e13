//! Times the examples from end to end, beside Thrust.

use std::time::Instant;

use anyhow::{Context, Result};
use warpfold_bench::results::rounded;
use warpfold_bench::{Data, EXAMPLES, Example};

use crate::Options;
use crate::measure::alternate;
use crate::peer::Peer;

const SIDES: [&str; 2] = ["warpfold", "Thrust"];

/// Each number of rows, with the runs in a batch.
const SIZES: [(usize, u32); 3] = [(1 << 16, 10), (1 << 20, 5), (1 << 24, 1)];

pub(crate) fn run(options: &Options) -> Result<()> {
    let gpu = options.open()?;
    let peer = Peer::open(options.device, &gpu)?;
    println!(
        "{}, Thrust {}: microseconds until the host has the answer",
        gpu.name(),
        peer.newest_cub()
    );
    let mut rows = Vec::new();
    for (name, prepare) in EXAMPLES {
        let thrust = peer.find(&format!("thrust {name}")).context("the peer lacks the example")?;
        let run = |example: &mut dyn Example, side: usize| match side {
            0 => example.run(&gpu),
            // SAFETY: the routine is this example's, and waits for its work.
            _ => unsafe { peer.run(thrust, example.arrays(), 0..1) },
        };
        for (n, batch) in SIZES {
            let example = &mut *prepare(&Data::new(&gpu), n)?;
            let what = |side: usize| format!("{name} of {n} rows in {}", SIDES[side]);
            let times = alternate(SIDES.len(), |side| {
                gpu.synchronize()?;
                let start = Instant::now();
                (0..batch).try_for_each(|_| run(example, side)).with_context(|| what(side))?;
                Ok(rounded(start.elapsed().as_secs_f64() * 1e6 / f64::from(batch)))
            })?;
            for side in 0..SIDES.len() {
                example.clear(&gpu)?;
                run(example, side).and_then(|()| example.check()).with_context(|| what(side))?;
            }
            let (warpfold_us, thrust_us) = (times[0], times[1]);
            let ratio = thrust_us / warpfold_us;
            println!(
                "{name:9} 2^{} {warpfold_us:9.1}, Thrust {thrust_us:9.1}: {ratio:.2}",
                n.ilog2()
            );
            rows.push(warpfold_bench::results::Example {
                example: name.into(),
                n,
                warpfold_us,
                thrust_us,
            });
            options.save(&gpu, &rows)?;
        }
    }
    Ok(())
}
