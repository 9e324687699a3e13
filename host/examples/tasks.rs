//! Tasks on host slices: a job counts the elements that differ, and a host task prints the count.

mod common;

use common::{Result, open_device};
use warpfold::prelude::*;

#[gpu]
fn count_differences(a: In<f64>, b: In<f64>, count: Atomics<u32>) -> impl Plan<Output = ()> {
    a.zip(b).for_each(move |(a, b)| {
        if a != b {
            count.fetch_add(0, 1);
        }
    })
}

fn main() -> Result<()> {
    let gpu = open_device()?;
    let x: [f64; 12] = std::array::from_fn(|i| i as f64);
    let y = x.map(|i| 2.0 * i - 3.0);

    for schedule in [Schedule::Streams, Schedule::Graph] {
        let mut counts = [[0], [0]];
        let drawing = gpu.tasks(schedule, |tasks| {
            tasks.trace();
            let (x, y) = (tasks.slice("X", &x)?, tasks.slice("Y", &y)?);
            for ((pair, other), count) in
                [("(X, Y)", y), ("(X, X)", x)].into_iter().zip(&mut counts)
            {
                let count = tasks.slice_mut("count", count)?;
                tasks.run(pair, count_differences(x, other, count))?;
                tasks.on_host("print", count.read(), move |count| {
                    println!("{schedule:?}: {} elements differ in {pair}", count[0]);
                    Ok(())
                })?;
            }
            Ok(tasks.to_graphviz())
        })?;
        assert_eq!(counts, [[11], [0]]);
        if schedule == Schedule::Graph {
            print!("{}", drawing.ok_or("the tasks were traced")?);
        }
    }
    Ok(())
}
